"""The sizes of a sample's columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from drodata import find_column
from drodata.categories import indicator_names
from droreg.aliases import Floats, Mask
from droreg.formulations.predictors import centred, medians, nonzero_sizes, quantile_or, slabs
from droreg.formulations.sample import Sample
from droreg.lazy.matrices import AnyMatrix, row_of_entries
from droreg.options.settings import ModelOptions


@dataclass(frozen=True, eq=False)
class ColumnSizes:
    """One entry per column.

    `scale` and `cost` are part of the problem. `centre` and `spread` only condition it for the solver,
    and never change its optimum.
    """

    scale: Floats
    cost: Floats
    centre: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Units:
    """The sizes of the predictors, `x`, and of the responses, `y`."""

    x: ColumnSizes
    y: ColumnSizes

    @classmethod
    def of(cls, sample: Sample, options: ModelOptions, movable: Sequence[str]) -> Self:
        """Only the columns that are `movable` can be given a transport cost."""
        data = sample.data
        costs = transport_costs(options, movable, data.categories)

        def sizes(values: AnyMatrix, names: tuple[str, ...], is_response: bool) -> ColumnSizes:
            scale, centre, spread = _measure(values, sample.weights, options, is_response)
            cost = np.array([costs.get(name, 1.0) for name in names])
            return ColumnSizes(
                np.where(scale > 0, scale, 1.0), cost, centre, np.where(spread > 0, spread, 1.0)
            )

        return cls(sizes(sample.matrix, data.predictors, False), sizes(sample.Y, data.responses, True))

    def of_predictors(self, is_kept: Mask) -> Self:
        """Return these units for some of the predictors."""
        return type(self)(ColumnSizes(*(sizes[is_kept] for sizes in astuple(self.x))), self.y)

    @property
    def slope_spread(self) -> Floats:
        """An ordinary slope of each response (across) in each predictor (down), in the data's units."""
        return np.outer(1 / self.x.spread, self.y.spread)

    @property
    def slope_scale(self) -> Floats:
        """What turns such a slope into scaled units."""
        return np.outer(self.x.scale, 1 / self.y.scale)

    @property
    def costs(self) -> Floats:
        """The transport cost of each entry of z = (x, y)."""
        return np.append(self.x.cost, self.y.cost)

    @property
    def loss_spread(self) -> float:
        """An ordinary scaled residual of the response in which that is smallest."""
        return float((self.y.spread / self.y.scale).min())

    def is_same_loss(self, one: float, other: float | None) -> bool:
        """Whether two losses differ by no more than rounding and a solver's tolerance explain."""
        return other is not None and math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-5 * self.loss_spread)


def transport_costs(
    options: ModelOptions, movable: Sequence[str], categories: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """Return the costs that are not 1, by column. That of a category is each of its indicators'."""
    costs: dict[str, float] = {}
    for name, cost in options.cost.items():
        column = find_column(name, [*movable, *categories], "transported columns")
        levels = categories.get(column)
        costs |= dict.fromkeys(indicator_names(column, levels) if levels else [column], cost)
    return costs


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
