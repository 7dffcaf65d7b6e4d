"""A result's slacks, duals and reduced costs, as tables that state their units."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd
from pyomo.core.base.component_namer import index_repr

from droreg.aliases import Floats
from droreg.formulations.regression import Regression
from droreg.lazy.batch import Rows
from droreg.lazy.keys import Index
from droreg.solving.program import Identity
from droreg.solving.sensitivity import Sensitivity

_OWN_UNIT = "as written"


class UnitNames:
    """Names the unit of each component of a model's fits. It keeps no tie to the model."""

    def __init__(self, regressions: Iterable[Regression]) -> None:
        self._by_block = {
            "" if each.block.parent_block() is None else f"{each.block.name}.": each.component_units()
            for each in regressions
        }

    def __bool__(self) -> bool:
        return bool(self._by_block)

    def of(self, name: str, index: Index) -> str | None:
        """Return the unit of a variable or of a constraint's two sides, or None for an analyst's own."""
        for prefix, units in self._by_block.items():
            if name.startswith(prefix):
                component = name.removeprefix(prefix).removesuffix(f".{Rows.row_name}")
                if found := units.get(f"{component}[{index[0]}]" if index else "") or units.get(component):
                    unit, columns = found
                    return unit.format(*index, **columns)
        return None


@dataclass(frozen=True, eq=False)
class Tables:
    found: Sensitivity
    units: UnitNames
    has_duals: bool

    def slacks(self) -> pd.DataFrame:
        members = self.found.constraints
        return _table(members, self._units(members), slack=self.found.slacks)

    def duals(self) -> pd.DataFrame:
        members = self.found.constraints
        return _table(members, self._rates(members), dual=self.found.duals)

    def reduced_costs(self) -> pd.DataFrame:
        members = self.found.variables
        return _table(
            members, self._rates(members), value=self.found.values, reduced_cost=self.found.reduced_costs
        )

    def _units(self, members: Sequence[Identity]) -> list[str]:
        return [self.units.of(*member) or _OWN_UNIT for member in members]

    def _rates(self, members: Sequence[Identity]) -> list[str]:
        objective = "scaled objective" if self.units else "objective"
        return [f"{objective} per unit ({unit})" for unit in self._units(members)]


def _subscript(index: tuple[Hashable, ...]) -> str:
    """Spell an index as Pyomo does, so that a component's `name` finds its row."""
    return str(index_repr(index if len(index) > 1 else index[0])) if index else ""


def _table(members: Sequence[Identity], units: list[str], **numbers: Floats) -> pd.DataFrame:
    names = pd.Index([name + _subscript(index) for name, index in members], name="name")
    columns = {name: column + 0.0 for name, column in numbers.items()}  # Adding zero turns −0 into 0.
    return pd.DataFrame({**columns, "unit": units}, names)
