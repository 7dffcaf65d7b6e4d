"""The data of bounds on norms, which each of their forms is made from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg import thresholds
from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import ROUNDING, Affine
from droreg.lazy.norms.lp import vector_norms


@dataclass(frozen=True, eq=False)
class BoundedVectors:
    """The constraints `‖vector r‖ ≤ bounds[r]`, where `entries` lists vectors of one length in turn."""

    entries: Affine
    bounds: Affine
    order: float

    def __len__(self) -> int:
        return len(self.bounds.constant)

    @property
    def length(self) -> int:
        """The number of entries in each vector."""
        return len(self.entries.constant) // len(self)

    @property
    def is_curved(self) -> bool:
        """Whether no finite set of linear rows says the same."""
        return 1 < self.order < np.inf and self.length > 1

    @property
    def is_one_long_norm(self) -> bool:
        """Whether it is a single ℓ2 norm, as a sum of squares gives, that cuts would be slow to shape."""
        return len(self) == 1 and self.order == 2 and self.length >= thresholds.LONG_NORM_MIN_ENTRIES

    def take(self, positions: Ints) -> Self:
        entries = (positions[:, None] * self.length + np.arange(self.length)).ravel()
        return type(self)(self.entries.take(entries), self.bounds.take(positions), self.order)

    def vectors(self, values: Floats) -> Floats:
        return self.entries.at(values).reshape(len(self), self.length)

    def excess(self, values: Floats) -> Floats:
        """Return how far each norm is above its bound, beyond rounding."""
        return (1 - ROUNDING) * vector_norms(self.vectors(values), self.order) - self.bounds.at(values)
