"""What a loss provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import AnyMatrix

# `fitted(block, observation, response)` returns the model's fit there, in the data's units.
type FittedRule = Callable[[Model, int, str], Expression]


@dataclass(frozen=True, eq=False)
class Design:
    """The fits of response k are `matrix` times column k of `variables`, whose rows are listed in turn."""

    matrix: AnyMatrix
    variables: list[Variable]

    def columns(self) -> Ints:
        """Return the positions, among `variables`, of those of each response."""
        return np.arange(len(self.variables)).reshape(self.matrix.shape[1], -1).T


class LossRows(ABC):
    """The variables and rows that state a loss on one block."""

    units: ClassVar[Mapping[str, str]]
    """The unit of each of its components. See `Formulation.unit_template`."""

    @abstractmethod
    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        """Give its variables the least values that these residuals, in the data's units, allow."""


class Loss(ABC):
    """A sample's loss is the p-th root of the mean of `of`, where p is its `wasserstein_type`."""

    name: str
    wasserstein_type: ClassVar[int] = 1
    slopes: tuple[float, float] = (-1, 1)
    """The least and the greatest slope of one residual's loss, after that root."""

    @abstractmethod
    def of(self, residuals: Floats) -> Floats:
        """Return the loss of each residual y − fit."""

    @abstractmethod
    def declare(self, block: Model, fitted: FittedRule, design: Design | None) -> LossRows:
        """Declare `block.loss`. With a `design` it may need no Pyomo object for each row."""

    @property
    def lipschitz_factor(self) -> float:
        """The most that it can change when a residual changes by 1."""
        return max(map(abs, self.slopes))

    @property
    def is_symmetric(self) -> bool:
        return self.slopes[0] == -self.slopes[1]

    def root(self, means: Floats) -> Floats:
        return means ** (1 / self.wasserstein_type)

    def mean(self, residuals: Floats, weights: Floats) -> float:
        """Return the loss of a sample, whose residuals have a column for each response."""
        return float(self.root(weights @ self.of(residuals).sum(axis=1)))

    def comparable(self, Y: Floats, low: Floats, high: Floats) -> Floats:
        """Return responses that rank predictions from `low` to `high` as Y does, with less rounding."""
        return Y
