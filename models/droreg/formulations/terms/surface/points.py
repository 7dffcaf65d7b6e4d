"""The points of a convex model: its distinct X, each named by the least label among its rows."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from drodata import find_column
from droreg.aliases import Floats
from droreg.formulations.sample import Sample


class Location(tuple[float, ...]):
    """A point's x. It is indexed by position, or by the name of a predictor."""

    predictors: tuple[str, ...]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = self.predictors.index(find_column(key, self.predictors, "predictors"))
        return super().__getitem__(key)


class ReadOnly[Value](Mapping[Hashable, Value]):
    """A read-only mapping. Rows were built from it, so an edit could not be honoured."""

    def __init__(self, entries: dict[Hashable, Value]) -> None:
        self._entries = entries

    def __getitem__(self, key: Hashable) -> Value:
        return self._entries[key]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


class Locations(ReadOnly[tuple[float, ...]]):
    """`location[point]` is a `Location`, and `location[point, predictor]` one of its entries."""

    def __init__(self, entries: dict[Hashable, tuple[float, ...]], predictors: tuple[str, ...]) -> None:
        super().__init__(entries)
        self._predictors = predictors

    def __getitem__(self, key: Hashable) -> Any:
        if isinstance(key, tuple) and len(key) == 2 and key not in self._entries:
            return self[key[0]][key[1]]
        location = Location(self._entries[key])
        location.predictors = self._predictors
        return location

    def find(self, x: tuple[float, ...]) -> Hashable | None:
        return next((point for point, known in self._entries.items() if known == x), None)

    def following(self, point: Hashable) -> Hashable:
        """Return the next point in sorted order."""
        later = [other for other, x in self._entries.items() if x > self._entries[point]]
        return min(later, key=self._entries.__getitem__)

    def add(self, point: Hashable, x: tuple[float, ...]) -> None:
        self._entries[point] = x

    def to_numpy(self) -> Floats:
        return np.array(list(self._entries.values()))


def locate_points(sample: Sample) -> tuple[Locations, ReadOnly[Hashable]]:
    """Return each point's X, and each row's point."""
    is_first = np.diff(sample.point_numbers, prepend=-1) > 0
    number_of_row = sample.point_numbers[sample.observation_of]

    rows = sample.data.table.index
    ranks, labels = pd.factorize(rows, sort=True, use_na_sentinel=False)
    least_rank = np.full(sample.n_points, len(rows))
    np.minimum.at(least_rank, number_of_row, ranks)
    names = labels[least_rank]
    X = dict(zip(names.tolist(), map(tuple, sample.point_columns[is_first].tolist()), strict=True))
    return (
        Locations(X, sample.point_predictors),
        ReadOnly(dict(zip(rows.tolist(), names[number_of_row].tolist(), strict=True))),
    )
