"""A result's slacks, duals and reduced costs, as tables that state their units."""

from collections.abc import Hashable, Sequence

import pandas as pd
from pyomo.core.base.component_namer import index_repr

from droreg.aliases import Floats
from droreg.fits import Fit
from droreg.formulations.unit_names import unit_name
from droreg.solving.program import Identity
from droreg.solving.sensitivity import Sensitivity

_OWN_UNIT = "as written"


def slacks(found: Sensitivity, fit: Fit | None) -> pd.DataFrame:
    return _table(found.constraints, _units(found.constraints, fit), slack=found.slacks)


def duals(found: Sensitivity, fit: Fit | None) -> pd.DataFrame:
    return _table(found.constraints, _rates(found.constraints, fit), dual=found.duals)


def reduced_costs(found: Sensitivity, fit: Fit | None) -> pd.DataFrame:
    rates = _rates(found.variables, fit)
    return _table(found.variables, rates, value=found.values, reduced_cost=found.reduced_costs)


def _units(members: Sequence[Identity], fit: Fit | None) -> list[str]:
    if fit is None:
        return [_OWN_UNIT] * len(members)
    is_linear = fit.kind == "linear"
    return [unit_name(*member, fit.predictors, fit.responses, is_linear) or _OWN_UNIT for member in members]


def _rates(members: Sequence[Identity], fit: Fit | None) -> list[str]:
    objective = "scaled objective" if fit else "objective"
    return [f"{objective} per unit ({unit})" for unit in _units(members, fit)]


def _subscript(index: tuple[Hashable, ...]) -> str:
    """Spell an index as Pyomo does, so that a component's `name` finds its row."""
    return str(index_repr(index if len(index) > 1 else index[0])) if index else ""


def _table(members: Sequence[Identity], units: list[str], **numbers: Floats) -> pd.DataFrame:
    names = pd.Index([name + _subscript(index) for name, index in members], name="name")
    columns = {name: column + 0.0 for name, column in numbers.items()}  # Adding zero turns −0 into 0.
    return pd.DataFrame({**columns, "unit": units}, names)
