"""The sizes of a sample's columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from drodata import find_column
from drodata.categories import indicator_names
from droreg.aliases import Floats, Mask
from droreg.formulations.sample import Sample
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

        def sizes(values: Floats, names: tuple[str, ...], is_response: bool) -> ColumnSizes:
            measures = [_measure(column, sample.weights, options, is_response) for column in values.T]
            scale, centre, spread = np.transpose(measures)
            return ColumnSizes(scale, np.array([costs.get(name, 1.0) for name in names]), centre, spread)

        return cls(sizes(sample.X, data.predictors, False), sizes(sample.Y, data.responses, True))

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


def _measure(column: Floats, weights: Floats, options: ModelOptions, is_response: bool) -> tuple[float, ...]:
    """Return a column's scale, centre and spread. Neither size is ever zero."""
    median = _quantile(column, 0.5)
    shifted = column - median  # Makes a constant column exactly zero.
    centre, centred = (median, shifted) if options.intercept else (0.0, column)
    deviation = (
        _root_mean_square(shifted - weights @ shifted, weights) if options.scale == "standard" else 1.0
    )
    # Only under a squared loss does an outlier in a response move the fit, and so set the size.
    if is_response and not options.is_squared:
        spread = _quantile(np.abs(centred[centred != 0]), 0.75) if centred.any() else 0.0
    else:
        spread = _root_mean_square(centred, np.full(len(column), 1 / len(column)))
    return deviation or 1.0, centre, spread or 1.0


def _quantile(values: Floats, share: float) -> float:
    """Return a quantile with no interpolation, several times faster than `np.quantile` does."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def _root_mean_square(values: Floats, weights: Floats) -> float:
    largest = float(max(values.max(), -values.min()))  # Dividing by it keeps squares from overflowing.
    return largest and largest * float(np.sqrt(weights @ np.square(values / largest)))
