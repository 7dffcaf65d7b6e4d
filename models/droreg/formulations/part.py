"""How a term, a loss or a penalty finds the regression that it is a part of, and that its components."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyomo.core as pyo

from droreg.aliases import Component, Model
from droreg.lazy.component import Lazy

if TYPE_CHECKING:
    from droreg.formulations.regression import Regression


def regression_of(block: Model) -> Regression:
    regression: Regression = block.droreg
    return regression


def name_within(block: Model, component: Component) -> str:
    name: str = component.getname(fully_qualified=True, relative_to=block)
    return name


def own_components(block: Model) -> Iterator[Component]:
    """Yield those of a block and of the plain blocks in it. A lazy block, or another fit, keeps its own."""
    for component in block.component_objects(descend_into=False):
        yield component
        if component.ctype is pyo.Block and not isinstance(component, Lazy):
            for member in (each for each in component.values() if not hasattr(each, "droreg")):
                yield from own_components(member)
