"""The root mean square error, and the loss of the expectile τ, of which it is the case τ = ½:

ρ(r)² = 2 ω r²,    ω = τ where r > 0, and else 1 − τ.
"""

import math
from typing import ClassVar

from droreg.aliases import Model
from droreg.formulations.losses.base import Loss, LossRows
from droreg.formulations.losses.root_mean_square import FactoredSquares, SplitSquares, Squares
from droreg.formulations.part import regression_of


class Squared(Loss):
    wasserstein_type: ClassVar[int] = 2

    @property
    def name(self) -> str:
        return "root mean square error"

    @property
    def slopes(self) -> tuple[float, float]:
        return -1.0, 1.0

    def declare(self, block: Model) -> LossRows:
        if design := regression_of(block).design:
            return FactoredSquares(block, design)
        # An expectile needs each residual's two parts. So does the two-sided form, of several predictors.
        return Squares(block) if self.is_symmetric and len(block.predictors) == 1 else SplitSquares(block)


class Expectile(Squared):
    level: float

    @property
    def name(self) -> str:
        return f"loss of the {self.level:g} expectile"

    @property
    def slopes(self) -> tuple[float, float]:
        return -math.sqrt(2 * (1 - self.level)), math.sqrt(2 * self.level)
