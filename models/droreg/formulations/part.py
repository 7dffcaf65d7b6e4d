"""What terms and losses share: each states one part of a regression on its Pyomo block."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from droreg.aliases import Model

if TYPE_CHECKING:
    from droreg.formulations.regression import Regression


class Part:
    units: ClassVar[Mapping[str, str]] = {}
    """The unit of each of its components, for tables of duals. A loss's are otherwise scaled units.

    {0} and {1} stand for the entries of an index, {x} for the first predictor and {y} for the first response.
    A name such as `convexity[left]` is for the members whose index starts so.
    """


def regression_of(block: Model) -> Regression:
    regression: Regression = block.droreg
    return regression
