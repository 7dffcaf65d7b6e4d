"""The rows that a model is built on: sorted, with equal rows merged, so that their order cannot matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from drodata import Dataset
from droreg.aliases import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Sample:
    """`X`, `Y` and `weights` have one entry per *observation*, a distinct row. The weights sum to 1.

    `data` keeps the original rows that have weight, and `observation_of` maps them to observations.
    """

    data: Dataset
    X: Floats
    Y: Floats
    weights: Floats
    observation_of: Ints

    @classmethod
    def of(cls, data: Dataset) -> Self:
        data = data.take(data.weights > 0)
        cells = np.hstack([data.X.to_numpy(), data.Y.to_numpy()])
        # Sorting by weight last fixes the order in which the weights are summed.
        order = np.lexsort((data.weights, *cells.T[::-1]))
        is_first = starts_a_run(cells[order])
        observation_of = np.empty(len(order), dtype=np.intp)
        observation_of[order] = np.cumsum(is_first) - 1
        weights = np.bincount(observation_of[order], data.weights[order])
        X, Y = np.hsplit(cells[order[is_first]], [len(data.predictors)])
        return cls(data, X, Y, weights / weights.sum(), observation_of)

    def __len__(self) -> int:
        return len(self.weights)


def starts_a_run(rows: Floats) -> Mask:
    """Mark each row that differs from the one before it."""
    return np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
