"""The sizes of a sample's columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from drodata import find_column
from droreg.aliases import Floats
from droreg.norms import vector_norms
from droreg.sample import Sample
from droreg.settings import Settings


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
    def of(cls, sample: Sample, settings: Settings) -> Self:
        data = sample.data
        movable = data.predictors + data.responses if settings.is_linear else data.predictors
        costs = {find_column(name, movable, "transported columns"): c for name, c in settings.cost.items()}

        def sizes(values: Floats, names: tuple[str, ...], is_response: bool) -> ColumnSizes:
            centre = np.median(values, axis=0) if settings.intercept else np.zeros(len(names))
            # A far response costs a constant and moves nothing. A far predictor has leverage.
            spread = _usual_size(values - centre) if is_response else _root_mean_square(values - centre)
            scale = (
                _deviation(values, sample.weights) if settings.scale == "standard" else np.ones(len(names))
            )
            return ColumnSizes(scale, np.array([costs.get(name, 1.0) for name in names]), centre, spread)

        return cls(sizes(sample.X, data.predictors, False), sizes(sample.Y, data.responses, True))

    @property
    def slope_spread(self) -> Floats:
        """An ordinary slope of each response (across) in each predictor (down), in the data's units."""
        return np.outer(1 / self.x.spread, self.y.spread)

    @property
    def slope_scale(self) -> Floats:
        """What turns such a slope into scaled units."""
        return np.outer(self.x.scale, 1 / self.y.scale)

    @property
    def loss_spread(self) -> float:
        """An ordinary scaled residual of the response in which that is smallest."""
        return float((self.y.spread / self.y.scale).min())


def _deviation(values: Floats, weights: Floats) -> Floats:
    """Return each column's population standard deviation, or 1 if it is constant."""
    shifted = values - np.median(values, axis=0)  # Makes a constant column exactly zero.
    return _or_one(vector_norms((shifted - weights @ shifted).T * np.sqrt(weights), 2))


def _root_mean_square(values: Floats) -> Floats:
    return _or_one(vector_norms(values.T, 2) / np.sqrt(len(values)))


def _usual_size(values: Floats) -> Floats:
    sizes = [np.abs(column[column != 0]) for column in values.T]
    return np.array([np.quantile(size, 0.75, method="lower") if size.size else 1.0 for size in sizes])


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1.0)
