"""The Pyomo component that stands for a lazy family."""

from collections.abc import Callable, Iterator

import pyomo.core as pyo
from pyomo.core.base.block import ScalarBlock

from droreg.aliases import Component, Model
from droreg.lazy.family import Family
from droreg.lazy.listing import list_family


class Lazy(ScalarBlock):  # type: ignore[misc]
    """Adds a family to a model: `model.name = Lazy(MyFamily)`, where `MyFamily(model)` is a `Family`.

    The rows that a solve generates belong to that solve, and never appear on the model.
    """

    def __init__(self, family: Callable[[Model], Family], doc: str = "") -> None:
        super().__init__(concrete=True, doc=doc)
        self.make_family = family
        self.is_listed = False
        # Other solver interfaces would solve the model without these rows. Reading a Param that has no
        # value stops them, with its name in the message.
        self.use_droreg_solve_or_build_with_rows_all = unset = pyo.Param(mutable=True, domain=pyo.Reals)
        self.nothing = pyo.Var(bounds=(0, 0))
        self.guard = pyo.Constraint(expr=unset * self.nothing >= 1)

    def family(self) -> Family:
        """Return the family for the model as it is now."""
        family: Family = self.make_family(self.model())
        return family

    def list_rows(self) -> None:
        """State the whole family as ordinary Pyomo components, so that any solver interface can read it."""
        family = self.family()
        for component in list(self.component_objects(descend_into=False)):
            self.del_component(component)
        list_family(self, family)
        self.is_listed = True

    @property
    def is_ordinary(self) -> bool:
        """Whether its components are the whole truth. Norms and sums are always solved as declared."""
        return self.component("row") is not None


def lazy_components(model: Model) -> list[Lazy]:
    """Return the model's active lazy components."""
    return [block for block in model.block_data_objects(active=True) if isinstance(block, Lazy)]


def stated_components(model: Model, kind: type) -> Iterator[Component]:
    """Yield the active data of one kind, less those that only stand in for a family."""
    for block in model.block_data_objects(active=True):
        if not isinstance(block, Lazy) or block.is_ordinary:
            yield from block.component_data_objects(kind, active=True, descend_into=False)
