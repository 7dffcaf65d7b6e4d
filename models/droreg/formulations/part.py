"""How a term, a loss or a penalty finds the regression that it is a part of."""

from typing import TYPE_CHECKING

from droreg.aliases import Model

if TYPE_CHECKING:
    from droreg.formulations.regression import Regression


def regression_of(block: Model) -> Regression:
    regression: Regression = block.droreg
    return regression
