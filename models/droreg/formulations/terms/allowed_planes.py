"""The planes that a fit may have: bounds on each slope from the options, and a ball from the penalty.

The model, its canonical slopes and its slope ranges all take them from here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from drodata import find_column
from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.formulations.predictors import positions
from droreg.lazy.norms.lp import norm_gradient, remaining_norm, vector_norms
from droreg.options.settings import ModelOptions

if TYPE_CHECKING:
    from droreg.formulations.terms.base import Term
    from droreg.formulations.terms.fitted import FittedTerm


@dataclass(frozen=True, eq=False)
class AllowedPlanes:
    """lower ≤ ξ ≤ upper, and ‖prices ∘ ξ‖ ≤ radius in the ℓp norm with p = `order`.

    A surface's planes also have the intercepts that its `returns` to scale allow, and ⟨direction, ξ⟩ = 1.
    """

    predictors: tuple[str, ...]
    lower: Floats
    upper: Floats
    prices: Floats
    order: float
    radius: float = np.inf
    returns: str | None = None
    direction: Floats | None = None

    def norms(self, slopes: Floats) -> Floats:
        return vector_norms(self.prices * slopes, self.order)

    def normals(self, slopes: Floats) -> Floats:
        """Return the gradient of the norm at each of these slopes."""
        return self.prices * norm_gradient(self.prices * slopes, self.order)

    def of_term(self, term: Term | FittedTerm, others: float = 0.0) -> Self:
        """Return what is left for one term, once the slopes of the `others` have that norm."""
        own = positions(self.predictors, term.predictors)
        radius = remaining_norm(self.radius, others, self.order)
        sides = self.lower[own], self.upper[own], self.prices[own]
        direction = None if self.direction is None else self.direction[own]
        return type(self)(term.predictors, *sides, self.order, radius, self.returns, direction)

    def intercepts(self, curvature: int) -> tuple[float, float]:
        """Return the range of a plane's height at x = 0. A cost's returns rise where an output's fall."""
        if self.returns in (None, "constant"):
            return (0.0, 0.0) if self.returns else (-np.inf, np.inf)
        return (0.0, np.inf) if (self.returns == "nonincreasing") == (curvature < 0) else (-np.inf, 0.0)

    def rows_at(self, X: Floats, heights: Floats, curvature: int) -> tuple[Floats, Floats]:
        """Return `normals @ ξ ≤ limits` by row of X, for the planes that have these heights there."""
        low, high = self.intercepts(curvature)
        normals, limits = ([X, -X], [heights - low, high - heights]) if self.returns else ([], [])
        if self.direction is not None:
            normals += [np.broadcast_to(sign * self.direction, X.shape) for sign in (1, -1)]
            limits += [np.full(len(X), sign) for sign in (1.0, -1.0)]
        return np.reshape(normals, (-1, *X.shape)).swapaxes(0, 1), np.reshape(limits, (-1, len(X))).T

    def finite_bounds(self, term: Term) -> dict[str, tuple[float, float]]:
        """Return the range of the slope in each of a term's predictors that has one."""
        own = self.of_term(term)
        bounded = np.flatnonzero(np.isfinite(own.lower) | np.isfinite(own.upper))
        return {term.predictors[j]: (own.lower.item(j), own.upper.item(j)) for j in bounded}

    def piece_norms(self, term: FittedTerm) -> Floats:
        """Return the norm of the slope of each piece of a term, in its first response."""
        return self.of_term(term).norms(term.gradients[..., 0])

    def per(self, unit: Floats) -> Self:
        """Return the same for slopes that are measured in this unit, which may be negative."""
        lower, upper = np.sort([self.lower / unit, self.upper / unit], axis=0)
        return replace(self, lower=lower, upper=upper, prices=self.prices * np.abs(unit))

    @property
    def box(self) -> tuple[Floats, Floats]:
        """The tightest bounds that hold the set. A predictor that cannot move has no price, and no side."""
        side = np.divide(
            self.radius, self.prices, out=np.full(len(self.prices), np.inf), where=self.prices > 0
        )
        return self.lower.clip(-side, side), self.upper.clip(-side, side)

    @property
    def is_box(self) -> bool:
        return np.inf in (self.order, self.radius) or len(self.prices) == 1


def slope_bounds(
    options: ModelOptions, predictors: Sequence[str], curved: Sequence[str], slope_scale: Floats
) -> tuple[Floats, Floats]:
    """Return the range that the options leave each predictor's slope, in the data's units."""
    upper = (np.inf if options.max_slope is None else options.max_slope) / slope_scale
    lower = -upper
    rising, falling = named_predictors(options, ("increasing", "decreasing"), predictors, curved)
    limits = [
        *(("increasing", name, 0.0, None) for name in rising),
        *(("decreasing", name, None, 0.0) for name in falling),
        *(("slope", name, low, high) for name, (low, high) in options.slope.items()),
    ]
    for option, name, low, high in limits:
        j = predictors.index(find_column(name, predictors, "predictors"))
        lower[j] = low = lower[j] if low is None else max(low, lower[j])
        upper[j] = high = upper[j] if high is None else min(high, upper[j])
        if not (low <= high and low < np.inf and high > -np.inf):
            raise OptionError(
                option, f"leaves {predictors[j]!r} no slope: it would be from {low:g} to {high:g}."
            )
    return lower, upper


def named_predictors(
    options: ModelOptions,
    pair: tuple[str, str],
    predictors: Sequence[str],
    curved: Sequence[str],
    among: str = "predictors",
) -> list[list[str]]:
    """Return those that each of two opposite options names. True names the rest of the `curved` ones."""
    given = [getattr(options, option) for option in pair]
    if given == [True, True]:
        raise OptionError(pair[0], f"and {pair[1]} cannot both be true. Name the predictors of one.")
    named = [
        [] if each in (True, False) else [find_column(name, predictors, among) for name in each]
        for each in given
    ]
    others = [name for name in curved if name not in named[0] + named[1]]
    return [others if each is True else own for each, own in zip(given, named, strict=True)]
