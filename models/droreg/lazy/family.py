"""The interface of a family of lazy constraints."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

import numpy as np

from droreg.aliases import Floats, Ints, Variable
from droreg.lazy.batch import Batch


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
        """State the constraints with these keys, in order."""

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
        """Return keys whose slack at `values` is below `threshold`: any of them, and always the worst."""
        keys = self.every()
        return keys[self.batch(keys).excess(values) > -threshold]

    def nearest(self, values: Floats, held: Ints) -> Ints:
        """Return keys that are not `held` and have little slack at `values`, the worst violated among them.

        An interior-point solver needs rows before they are violated, and is quicker if this is overridden.
        """
        keys = self.find(values, 0.0)
        if not len(keys) or not len(held):
            return keys
        both = np.concatenate([held, keys])
        first = np.unique(both, axis=0, return_index=True)[1]
        return np.asarray(both[first[first >= len(held)]])

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        """Return a key's index in the Pyomo constraint that lists the family."""
        return tuple(np.atleast_1d(key).tolist())
