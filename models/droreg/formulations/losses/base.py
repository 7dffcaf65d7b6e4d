"""A loss is given by a convex, piecewise linear ρ with ρ(0) = 0, and the type p of the Wasserstein distance:

loss = (Σ_i w_i Σ_k ρ(r_ik)^p)^(1/p),    r = y − fit, in scaled units.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import reduce
from typing import ClassVar

import numpy as np
import pyomo.core as pyo
from pydantic import BaseModel, ConfigDict

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.part import regression_of
from droreg.lazy.expressions import Point, dot


class Loss(BaseModel, ABC):
    """Its fields are its parameters. A new loss of type 1 needs only a name, slopes and breakpoints."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    wasserstein_type: ClassVar[int] = 1

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages and plots call it."""

    @property
    @abstractmethod
    def slopes(self) -> tuple[float, ...]:
        """The slopes of ρ, from left to right."""

    @property
    def breakpoints(self) -> tuple[float, ...]:
        """Where each of those slopes gives way to the next."""
        return (0.0,)

    def declare(self, block: Model) -> LossRows:
        """Declare `block.loss`."""
        return Epigraph(block)

    @property
    def pieces(self) -> list[tuple[float, float]]:
        """The slope and the intercept of each of the lines of which ρ is the largest."""
        intercepts = np.append(0.0, -np.cumsum(np.diff(self.slopes) * self.breakpoints))
        return list(zip(self.slopes, (intercepts - intercepts.max()).tolist(), strict=True))

    @property
    def tail_slopes(self) -> tuple[float, float]:
        return self.slopes[0], self.slopes[-1]

    @property
    def lipschitz_factor(self) -> float:
        """L, the most that ρ can change when a residual changes by 1."""
        return max(map(abs, self.tail_slopes))

    @property
    def is_symmetric(self) -> bool:
        """Whether its two tails are equally steep."""
        return self.slopes[0] == -self.slopes[-1]

    def rho(self, residuals: Floats) -> Floats:
        return reduce(np.maximum, (slope * residuals + intercept for slope, intercept in self.pieces))

    def of(self, residuals: Floats) -> Floats:
        """Return each residual's part of the sum."""
        return self.rho(residuals) ** self.wasserstein_type

    def root(self, means: Floats) -> Floats:
        return means ** (1 / self.wasserstein_type)

    def mean(self, residuals: Floats, weights: Floats) -> float:
        """Return the loss of a sample, whose residuals have a column for each response."""
        return float(self.root(weights @ self.of(residuals).sum(axis=1)))

    def comparable(self, Y: Floats, low: Floats, high: Floats) -> Floats:
        """Return responses that rank predictions from `low` to `high` as Y does, with less rounding."""
        return Y


class LossRows:
    """The variables and rows that state a loss on one block. Making it declares them."""

    units: ClassVar[Mapping[str, str]] = {}
    """As for a `Term`. Any other component is in scaled units."""

    def __init__(self, m: Model) -> None:
        self.regression = regression_of(m)
        self.sample = self.regression.sample
        self.loss = self.regression.loss
        self.y = self.regression.units.y

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        """Give its variables the least values that these residuals, in the data's units, allow."""

    def residual(self, i: int, k: str) -> Expression:
        return self.sample.observed(i, k) - self.regression.fitted(i, k)


class Epigraph(LossRows):
    """Any loss of type 1: each residual is charged at least what every piece of ρ asks."""

    def __init__(self, m: Model) -> None:
        super().__init__(m)
        self._pieces = self.loss.pieces
        observations = range(len(self.sample))
        m._charge = pyo.Var(observations, m.responses, doc="At least ρ(r_ik)")
        m._residuals = pyo.Constraint(observations, m.responses, range(len(self._pieces)), rule=self.piece)
        weights = np.repeat(self.sample.weights, len(m.responses)).tolist()
        m.loss = pyo.Expression(expr=dot(weights, list(m._charge.values())), doc=f"The {self.loss.name}")
        at_centre = self.loss.rho((self.sample.Y - self.y.centre) / self.y.scale)
        state_size(m, m._charge, self.y.spread / self.y.scale, origin=at_centre)

    def piece(self, m: Model, i: int, k: str, number: int) -> Expression:
        slope, intercept = self._pieces[number]
        return m._charge[i, k] >= slope * self.residual(i, k) / m.scale[k] + intercept

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        point[m._charge] = self.loss.rho(residuals / self.y.scale)
