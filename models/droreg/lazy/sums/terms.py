"""The data of bounds on long sums of absolute values."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import ROUNDING


@dataclass(frozen=True, eq=False)
class AbsoluteTerms:
    """The constraints `weights @ |targets[r] − design @ x[columns[r]]| ≤ x[bounds[r]]`.

    `cache` keeps what has been worked out from the design and the weights, for every batch taken from this.
    """

    design: Floats
    weights: Floats
    targets: Floats
    columns: Ints
    bounds: Ints
    cache: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.bounds)

    def take(self, positions: Ints) -> Self:
        return replace(
            self,
            targets=self.targets[positions],
            columns=self.columns[positions],
            bounds=self.bounds[positions],
        )

    def terms(self, values: Floats) -> Floats:
        """Return what is inside the absolute values, with a row for each sum."""
        fitted = values[self.columns] @ self.design.T
        return np.subtract(self.targets, fitted, out=fitted)

    def excess(self, values: Floats) -> Floats:
        """Return how far each sum is above its bound, beyond rounding."""
        sums = np.array([(self.weights * np.abs(terms)).sum() for terms in self.terms(values)])
        return np.asarray((1 - ROUNDING) * sums - values[self.bounds])
