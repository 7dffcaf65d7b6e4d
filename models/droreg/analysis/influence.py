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
_MOST_CELLS = 4_000_000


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

    def __init__(self, design: AnyMatrix, weights: Floats, units: Ints, noise_grows: bool) -> None:
        """If `noise_grows`, it is taken to be larger in the rows that are far from the others."""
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
        self.rank = int((~is_null).sum())
        self._inverse = vectors[:, ~is_null] / values[~is_null] @ vectors[:, ~is_null].T

        # Simulated noise, of which the rows of a group share half the variance.
        self._noise_sizes = np.sqrt(1 + self._relative_leverages()) if noise_grows else np.ones(len(units))
        rng = np.random.default_rng(0)
        count = int(np.clip(_MOST_CELLS // len(units), 8, _MOST_SIMULATIONS))
        own, shared = (rng.standard_normal((size, count)) for size in (len(units), units.max() + 1))
        noise = (own + shared[units]) * self._noise_sizes[:, None]
        self._residuals = noise - self._design @ (self._inverse @ (weighted.T @ noise))

    def is_identified(self, direction: Floats) -> bool:
        direction = direction / self._sizes
        return bool(np.linalg.norm(direction @ self._null_space) <= _NULL_SHARE * np.linalg.norm(direction))

    def spread(self, direction: Floats) -> Spread:
        by_row = self._weights * (self._design @ (self._inverse @ (direction / self._sizes)))
        by_row /= np.abs(by_row).max()
        summing = sparse.csr_array((by_row, (self._units, np.arange(len(by_row)))))
        seen = np.square(summing @ self._residuals).sum(axis=0).mean()
        visible = min(seen / self._variances(by_row * self._noise_sizes).sum(), 1)
        # The noise's full growth would count little but the farthest row, and make intervals far too wide.
        units = _effective_count(self._variances(by_row * np.sqrt(self._noise_sizes)))
        return Spread(units, _effective_count(by_row**2), visible)

    def _variances(self, by_row: Floats) -> Floats:
        """Return what each unit adds to the variance of a sum of the rows' noise, with these coefficients."""
        return np.asarray(np.bincount(self._units, by_row**2) + np.bincount(self._units, by_row) ** 2)

    def _relative_leverages(self) -> Floats:
        step = max(_MOST_CELLS // len(self._inverse), 1)
        slabs = (dense(self._design[first : first + step]) for first in range(0, len(self._units), step))
        leverages = np.concatenate([(slab @ self._inverse * slab).sum(axis=1) for slab in slabs])
        return np.asarray(leverages / (leverages.mean() or 1))


def _effective_count(variances: Floats) -> float:
    return float(variances.sum() ** 2 / np.square(variances).sum())
