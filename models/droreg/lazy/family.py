"""The interface of a family of lazy constraints."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

import numpy as np

from droreg.aliases import Component, Floats, Ints, Mask, Variable
from droreg.lazy.batch import Batch
from droreg.lazy.expressions import Columns
from droreg.lazy.keys import Index, distinct, is_among
from droreg.lazy.matrices import Matrix


class Usage(Protocol):
    """What a whole model does with its variables. The arrays have an entry for each of its `columns`."""

    columns: Columns
    lower: Floats
    upper: Floats

    def coefficients(self, constraint: Component) -> Matrix:
        """Return a row for each member of a stated constraint."""

    def is_used(self, apart_from: Sequence[Component]) -> Mask:
        """Mark those that have a cost, are integer, or are in a constraint besides these and the family."""


class Family(ABC):
    """Constraints that are too many to build, each named by a key.

    Keys come as integer arrays with one row, or one entry, per constraint. An instance is made from the
    model at the start of each solve, so it sees the model as it is then.
    """

    variables: Sequence[Variable]
    """The variables that the columns of a batch, and the `values` given to `find`, stand for."""

    @abstractmethod
    def __len__(self) -> int:
        """Count the constraints."""

    @abstractmethod
    def batch(self, keys: Ints) -> Batch:
        """Return some of the constraints, usually as `Rows`.

        Args:
            keys: Which ones, in order.
        """

    def every(self) -> Ints:
        """Return all the keys."""
        return np.arange(len(self))

    def examples(self, count: int) -> Ints:
        """Return a few keys."""
        keys = self.start()
        return (keys if len(keys) else self.every())[:count]

    def start(self) -> Ints:
        """Return the keys for the first round."""
        return np.arange(0)

    def find(self, values: Floats, threshold: float) -> Ints:
        """Return keys of constraints that are violated or nearly so: any of them, and always the worst.

        Args:
            values: A value for each of `variables`.
            threshold: The slack below which a constraint counts.
        """
        keys = self.every()
        return keys[self.batch(keys).excess(values) > -threshold]

    def nearest(self, values: Floats, held: Ints) -> Ints:
        """Return keys of constraints that have little slack, the worst violated among them.

        An interior-point solver needs rows before they are violated, and is quicker if this is overridden.

        Args:
            values: A value for each of `variables`.
            held: The keys that the solver has already, which are to be left out.
        """
        keys = distinct(self.find(values, 0.0))
        return keys[~is_among(keys, held)]

    def relaxed(self, usage: Usage) -> Relaxed | None:
        """Return rows that an interior-point solver is quicker on, if the rest of the model allows any."""
        return None

    def labels(self, keys: Ints) -> Iterable[Iterable[Hashable]]:
        """Return the `label` of each key, in a form that holds no part of the model."""
        return list(map(self.label, keys))

    def label(self, key: Ints) -> Index:
        """Return a key's index in the Pyomo constraint that lists the family."""
        return tuple(np.atleast_1d(key).tolist())


class GivenBatch(Family):
    """A family that is small enough to be one batch. By default all of it is in the first round."""

    def __init__(self, variables: Sequence[Variable], batch: Batch, labels: Sequence[Hashable] = ()) -> None:
        """A single constraint needs no `labels`."""
        self.variables = variables
        self._batch = batch
        self._labels = labels

    def __len__(self) -> int:
        return len(self._batch)

    def batch(self, keys: Ints) -> Batch:
        return self._batch if np.array_equal(keys, self.every()) else self._batch.take(keys)

    def start(self) -> Ints:
        return self.every()

    def find(self, values: Floats, threshold: float) -> Ints:
        return np.flatnonzero(self._batch.excess(values) > -threshold)

    def label(self, key: Ints) -> Index:
        return (self._labels[key.item()],) if self._labels else ()


class Relaxed(Family):
    """A relaxation of a family, key for key, that has the same optimum and the same duals."""

    linking: Ints
    """The positions, among its `variables`, of those that tie its rows together."""
    unused: Ints
    """The positions of those that are in none of its rows, and so no longer link."""
    reads_coefficients = False
    """Whether its rows hold only while the program's own keep their `Usage.coefficients`."""

    @abstractmethod
    def restore(self, values: Floats) -> None:
        """Change values that meet these rows into ones that meet the family's own, and cost no more."""
