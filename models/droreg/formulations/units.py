"""The sizes of a sample's columns."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from droreg.aliases import Floats
from droreg.formulations.predictors import centred, medians, nonzero_sizes, positions, quantile_or, slabs
from droreg.formulations.sample import Sample
from droreg.lazy.matrices import AnyMatrix, row_of_entries
from droreg.options.settings import ModelOptions


class ColumnSizes(NamedTuple):
    """One entry per column.

    `scale` is part of the problem. `centre` and `spread` only condition it for the solver, and never change
    its optimum.
    """

    scale: Floats
    centre: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Units:
    """The sizes of the `predictors`, `x`, and of the responses, `y`.

    Where the loss sees the logarithm of a surface, `y` is for that, and `height` is for the surface.
    """

    predictors: tuple[str, ...]
    x: ColumnSizes
    y: ColumnSizes
    height: ColumnSizes
    point_predictors: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Sample, options: ModelOptions) -> Self:
        def sizes(values: AnyMatrix, is_response: bool) -> ColumnSizes:
            scale, centre, spread = _measure(values, sample.weights, options, is_response)
            return ColumnSizes(np.where(scale > 0, scale, 1.0), centre, np.where(spread > 0, spread, 1.0))

        predictors, x, y = sample.data.predictors, sizes(sample.matrix, False), sizes(sample.Y, True)
        if options.is_distance:  # It is in steps of the direction, and its response says nothing of that.
            steps = np.array([options.direction.get(name, 0.0) for name in predictors]) / x.spread
            y = y._replace(spread=1 / steps.sum(keepdims=True))
        if not sample.is_log:
            return cls(predictors, x, y, y)
        height = sizes(np.exp(sample.Y), True)
        if options.scale == "standard":
            height = height._replace(scale=sample.weights @ np.exp(sample.Y))
        if not np.ptp(sample.Y):
            height = height._replace(spread=height.centre)
        return cls(predictors, x, y._replace(scale=np.ones(1)), height, sample.point_predictors)

    def of_predictors(self, predictors: tuple[str, ...]) -> Self:
        """Return the units of the term that has these predictors."""
        own = positions(self.predictors, predictors)
        y = self.height if predictors == self.point_predictors else self.y
        return type(self)(predictors, ColumnSizes(*(sizes[own] for sizes in self.x)), y, y)

    @property
    def slope_spread(self) -> Floats:
        """A typical slope of each response (across) in each predictor (down), in the data's units."""
        return (1 / self.x.spread[:, None]) * self._by_predictor(self.height.spread, self.y.spread)

    @property
    def slope_scale(self) -> Floats:
        """What turns such a slope into scaled units."""
        return self.x.scale[:, None] * (1 / self._by_predictor(self.height.scale, self.y.scale))

    def _by_predictor(self, of_surface: Floats, of_others: Floats) -> Floats:
        if not self.point_predictors:
            return of_others
        return np.where(np.isin(self.predictors, self.point_predictors)[:, None], of_surface, of_others)

    @property
    def loss_spread(self) -> float:
        """A typical scaled residual of the response in which that is smallest."""
        return float((self.y.spread / self.y.scale).min())

    def is_same_loss(self, one: float, other: float | None) -> bool:
        """Whether two losses differ by no more than rounding and a solver's tolerance explain."""
        return other is not None and math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-5 * self.loss_spread)


def scales_under(sample: Sample, weights: Floats, options: ModelOptions) -> tuple[Floats, Floats]:
    """Return the scales that the predictors and the responses have under other weights, which may be zero."""
    is_kept = weights > 0
    x, y = (_scales(each[is_kept], weights[is_kept], options) for each in (sample.matrix, sample.Y))
    return x, y


def _scales(X: AnyMatrix, weights: Floats, options: ModelOptions) -> Floats:
    if options.scale != "standard":
        return np.ones(X.shape[1])
    deviations = standard_deviations(centred(X, medians(X)), weights)
    return np.where(deviations > 0, deviations, 1.0)


def _measure(X: AnyMatrix, weights: Floats, options: ModelOptions, is_response: bool) -> Floats:
    """Return each column's scale, centre and spread."""
    if isinstance(X, np.ndarray) and len(parts := list(slabs(X))) > 1:
        return np.hstack([_measure(X[:, part], weights, options, is_response) for part in parts])
    middle = medians(X)
    shifted = centred(X, middle)  # Makes a constant column exactly zero.
    centre, from_centre = (middle, shifted) if options.intercept else (np.zeros(len(middle)), X)
    scale = np.ones(len(middle))
    if options.scale == "standard":
        scale = standard_deviations(shifted, weights)
    # Only under a squared loss does an outlier in a response move the fit, and so set the size.
    if is_response and not options.is_squared:
        spread = np.array([quantile_or(sizes, 0.75, 0.0) for sizes in nonzero_sizes(from_centre)])
    else:
        spread = _root_mean_square(
            from_centre, np.zeros(len(middle)), np.full(len(weights), 1 / len(weights))
        )
    return np.array([scale, centre, spread])


def standard_deviations(X: AnyMatrix, weights: Floats) -> Floats:
    return _root_mean_square(X, np.asarray(weights @ X), weights)


def _root_mean_square(X: AnyMatrix, means: Floats, weights: Floats) -> Floats:
    """Return that of each column about its mean. Dividing by the largest entry avoids overflow."""
    if isinstance(X, np.ndarray):
        X = X - means
        largest = np.maximum(X.max(axis=0), -X.min(axis=0))
        X /= np.where(largest > 0, largest, 1.0)
        return np.asarray(largest * np.sqrt(weights @ np.square(X, out=X)))
    largest = np.maximum(abs(X).max(axis=0).toarray(), np.finfo(np.float64).tiny)
    own = weights[row_of_entries(X)]
    squares = np.bincount(
        X.indices, own * ((X.data - means[X.indices]) / largest[X.indices]) ** 2, len(means)
    )
    of_zeros = np.maximum(weights.sum() - np.bincount(X.indices, own, len(means)), 0) * (means / largest) ** 2
    return np.asarray(largest * np.sqrt(squares + of_zeros))
