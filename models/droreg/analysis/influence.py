"""How each independent unit, a row or a group, bears on a figure of a weighted least-squares fit.

That depends on the predictors, weights and groups alone. It stands in for the same under any loss.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints
from droreg.formulations.units import standard_deviations
from droreg.lazy.matrices import AnyMatrix, dense

_NULL_EIGENVALUE = 1e-10  # of the largest
_NULL_SHARE = 1e-4
_MOST_SIMULATIONS = 400
_MOST_SIMULATED_CELLS = 4_000_000


class Spread(NamedTuple):
    """How a figure's variance is spread.

    `units` and `rows` are Kish's effective counts of those that make it up. `visible` is the share of it that
    shows in the residuals, and so in a bootstrap. The fit absorbs the rest, as for a level of one row.
    """

    units: float
    rows: float
    visible: float


class Influence:
    """A figure is a `direction`: a linear combination of the coefficients of the `design`."""

    def __init__(self, design: AnyMatrix, weights: Floats, units: Ints) -> None:
        self._weights = weights = weights / weights.sum()
        self._units = units
        sizes = np.hypot(standard_deviations(design, weights), weights @ design)
        self._sizes = np.where(sizes > 0, sizes, 1.0)
        self._design: Any = design @ sparse.diags_array(1 / self._sizes)
        weighted: Any = sparse.diags_array(weights) @ self._design
        gram: Any = dense(self._design.T @ weighted)
        values, vectors = np.linalg.eigh(gram)
        is_null = values <= _NULL_EIGENVALUE * values[-1]
        self._null_space = vectors[:, is_null]
        self._inverse = vectors[:, ~is_null] / values[~is_null] @ vectors[:, ~is_null].T

        # Simulated noise, of which the rows of a unit share half the variance.
        rng = np.random.default_rng(0)
        count = int(np.clip(_MOST_SIMULATED_CELLS // len(units), 8, _MOST_SIMULATIONS))
        noise = (
            rng.standard_normal((len(units), count)) + rng.standard_normal((units.max() + 1, count))[units]
        )
        self._residuals = noise - self._design @ (self._inverse @ (weighted.T @ noise))

    def is_identified(self, direction: Floats) -> bool:
        direction = direction / self._sizes
        return bool(np.linalg.norm(direction @ self._null_space) <= _NULL_SHARE * np.linalg.norm(direction))

    def spread(self, direction: Floats) -> Spread:
        by_row = self._weights * (self._design @ (self._inverse @ (direction / self._sizes)))
        by_row /= np.abs(by_row).max()
        variances: Any = np.bincount(self._units, by_row**2) + np.bincount(self._units, by_row) ** 2
        summing = sparse.csr_array((by_row, (self._units, np.arange(len(by_row)))))
        seen = np.square(summing @ self._residuals).sum(axis=0).mean()
        return Spread(
            _effective_count(variances), _effective_count(by_row**2), min(seen / variances.sum(), 1)
        )


def _effective_count(variances: Floats) -> float:
    return float(variances.sum() ** 2 / np.square(variances).sum())
