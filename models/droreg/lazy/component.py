"""The Pyomo component that stands for a lazy family."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, TextIO

import numpy as np
import pyomo.core as pyo
from pyomo.core.base.block import ScalarBlock

from droreg.aliases import Component, Ints, Model
from droreg.errors import InputError
from droreg.lazy.batch import Rows
from droreg.lazy.expressions import to_expressions, unfixed
from droreg.lazy.family import Family
from droreg.lazy.fingerprint import Fingerprint
from droreg.lazy.keys import Index
from droreg.lazy.listing import list_family
from droreg.lazy.matrices import Affine
from droreg.lazy.rules import Rule, shortened

_ROWS_SHOWN = 3


class Lazy(ScalarBlock):  # type: ignore[misc]
    """A Pyomo component whose constraints are generated only as a solve needs them.

    The block holds *placeholders* for its family: a guard that stops other solver interfaces, or with
    `rows="all"` all of its rows. A solve reads the family in their place unless they were edited. The rows
    that it generates never appear on the model.

    Args:
        family: A subclass of `Family`, or any function that makes one from the model.
        doc: A description, which `pprint` shows.
        rule: `rule(model, *index)` states one of the constraints in Pyomo, for `pprint` to show. The family
            is the fast implementation of that rule.
    """

    def __init__(
        self,
        family: Callable[[Model], Family],
        doc: str = "",
        *,
        rule: Callable[..., Any] | Rule | None = None,
    ) -> None:
        super().__init__(concrete=True, doc=doc)
        self.make_family = family
        self.rule = rule if rule is None or isinstance(rule, Rule) else Rule(rule)
        self.is_listed = False
        # Other solver interfaces would solve the model without these rows. Reading a Param that has no
        # value stops them, with its name in the message.
        self.use_droreg_solve_or_build_with_rows_all = unset = pyo.Param(mutable=True, domain=pyo.Reals)
        self.nothing = pyo.Var(bounds=(0, 0))
        self.guard = pyo.Constraint(expr=unset * self.nothing >= 1)
        self._placeholders = list(map(Fingerprint, self.component_objects()))

    @property
    def owner(self) -> Model:
        """The block that it was added to, which its family and its rule are given."""
        block = self.parent_block()
        return block.owner if isinstance(block, Lazy) else block

    def family(self) -> Family:
        """Return the family for the model as it is now."""
        family: Family = self.make_family(self.owner)
        return family

    @property
    def placeholders(self) -> list[Component]:
        return [fingerprint.component for fingerprint in self._placeholders]

    @property
    def is_edited(self) -> bool:
        """Whether a listed row or variable was changed, or the guard, and so the family, was switched off."""
        if self.is_listed:
            return not all(fingerprint.is_unchanged for fingerprint in self._placeholders)
        guard = self.component("guard")
        return guard is None or not guard.active

    @property
    def is_explicit(self) -> bool:
        """Whether a solve reads the placeholders. Listed linear rows say all that their family does."""
        return any(fingerprint.name == Rows.row_name for fingerprint in self._placeholders) or self.is_edited

    def list_rows(self) -> None:
        """State the whole family as explicit Pyomo components, so that any solver interface can read it."""
        if self.is_edited and not self.is_listed:
            return
        if self.is_edited:
            raise InputError(f"The rows of {self.name} were edited, so they cannot be listed again.")
        family = self._family_with_no_value_built_in()
        for component in self.placeholders:
            self.del_component(component)
        self._placeholders = list(map(Fingerprint, list_family(self, family)))
        self.is_listed = True

    def load_auxiliary_values(self) -> None:
        """Give the listed rows' own variables their values, after a solve that read the family instead."""
        own = [each for part in self.placeholders if part.ctype is pyo.Var for each in part.values()]
        if not (own and self.is_listed) or self.is_explicit:
            return
        family = self.family()
        values = np.array([variable.value for variable in family.variables], dtype=np.float64)
        for variable, value in zip(own, family.batch(family.every()).auxiliary_values(values), strict=True):
            variable.set_value(None if np.isnan(value) else float(value), skip_validation=True)

    def _family_with_no_value_built_in(self) -> Family:
        """A fixed variable may be freed later, so it is read as a number only if it multiplies another."""
        fixed = [variable for variable in self.model().component_data_objects(pyo.Var) if variable.fixed]
        with suppress(InputError), unfixed(fixed):
            return self.family()
        return self.family()

    def _pprint_blockdata_components(self, ostream: TextIO, sort: object) -> None:
        """Pyomo prints a block through this. Show the rule and a few rows, in place of the guard."""
        if self.is_listed or self.is_edited or self.parent_block() is None:
            super()._pprint_blockdata_components(ostream, sort)
            return
        ostream.write("".join(f"{line}\n" for line in self._description()))
        placeholders = set(map(id, self.placeholders))
        for component in self.component_objects(descend_into=False):
            if id(component) not in placeholders:
                component.pprint(ostream=ostream)

    def _description(self) -> Iterator[str]:
        family = self.family()
        yield f"Lazy constraints, generated as a solve needs them: {len(family):,}"
        if self.rule:
            yield self.rule.source
        for key in family.examples(_ROWS_SHOWN) if len(family) else ():
            index = family.label(key)
            yield f"{', '.join(map(str, index)) or None} : {self._row_text(family, key, index)}"

    def _row_text(self, family: Family, key: Ints, index: Index) -> str:
        if self.rule:
            return self.rule.row_text(self.owner, index)
        if (rows := family.batch(np.array([key])).linear_rows) is None:
            return "not linear"
        body = next(to_expressions(Affine(rows.matrix, np.zeros(1)), family.variables))
        return f"{rows.lower[0]:g} <= {shortened(body)} <= {rows.upper[0]:g}"


def lazy_components(model: Model) -> list[Lazy]:
    """Return the model's active lazy components."""
    return [block for block in model.block_data_objects(active=True) if isinstance(block, Lazy)]


def stated_components(model: Model, kind: type, families: Collection[Lazy]) -> Iterator[Component]:
    """Yield the active data of one kind, less the placeholders of these families."""
    placeholders = {id(component) for block in families for component in block.placeholders}
    for block in model.block_data_objects(active=True):
        for member in block.component_data_objects(kind, active=True, descend_into=False):
            if not isinstance(block, Lazy) or id(member.parent_component()) not in placeholders:
                yield member
