"""The data of bounds on many terms that share one design, as the residuals of a linear fit do."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import AnyMatrix
from droreg.lazy.scaling import Scaling


@dataclass(frozen=True, eq=False)
class DesignTerms:
    """Constraint r bounds the terms `targets[r] − design @ x[columns[r]]`, with `weights`, by `x[bounds[r]]`.

    `cache` keeps what has been worked out from the design and the weights, for every batch taken from this.
    """

    design: AnyMatrix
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
        """Return them with a row for each constraint."""
        fitted: Floats = np.asarray(values[self.columns] @ self.design.T)
        return np.subtract(self.targets, fitted, out=fitted)

    def sizes(self, scaling: Scaling) -> Floats:
        return scaling.unit[self.bounds]

    def renumbered(self, columns: Ints, owner: str) -> Self:
        return replace(self, columns=columns[self.columns], bounds=columns[self.bounds])

    def used_columns(self) -> Ints:
        return np.append(self.columns, self.bounds)
