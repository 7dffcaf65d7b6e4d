"""The distribution within the radius under which a linear fit does worst.

Moving a row z by t u, for a u of unit cost, raises its loss by at most κ t. It rises by just that where the
row's residuals have signs s that attain κ, and s'B̃u = κ. If no row has such signs, the supremum is only
approached, by moving ever less mass ever further.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from droreg.aliases import Floats
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.linear.fit import LinearFit
from droreg.formulations.linear.signs import corner_norms, corners
from droreg.lazy.norms.lp import norm_gradient, vector_norms

_ROUNDING = 1e-9
_SHORTFALL = 1e-6  # The share of a supremum that may be missed, where it is not attained.


@dataclass(frozen=True, eq=False)
class WorstCase:
    """`table` is in the data's units. Its index has each row's label, its probability and how far it moved.

    `loss` is the fit's mean loss under it. That is the `supremum` if it `is_attained`, and otherwise within a
    millionth of it. Both are in scaled units.
    """

    table: pd.DataFrame
    loss: float
    supremum: float
    is_attained: bool

    @property
    def weights(self) -> Floats:
        return self.table.index.get_level_values("weight").to_numpy(dtype=np.float64)


def worst_distribution(fit: LinearFit, fitted: FittedData, radius: float) -> WorstCase:
    units = fitted.units
    mass = fitted.weights
    priced = fit.priced_B_tilde(units)
    norms = corner_norms(priced, fitted.dual_order)
    kappa = float(norms.max())
    best = corners(np.array([norms.argmax()]), len(priced))[0]
    supremum = fitted.mean_loss + radius * kappa

    # A row moves along its own residual signs if those attain κ, and else along the nearer of s and −s.
    residuals = np.where(
        fitted.loss.of(fitted.residuals) > _ROUNDING * units.loss_spread, fitted.residuals, 0
    )
    signs = np.where(residuals @ best >= 0, 1, -1)[:, None] * best
    own = np.where(residuals == 0, signs, np.sign(residuals))
    can_attain = vector_norms(own @ priced, fitted.dual_order) >= kappa * (1 - _ROUNDING)
    signs = np.where(can_attain[:, None], own, signs)
    moved = mass * can_attain
    if not can_attain.any():
        wasted = (fitted.loss.of(residuals) - signs * residuals).sum(axis=1)
        row = wasted.argmin()
        moved[row] = min(mass[row], _SHORTFALL * supremum / wasted[row])
    if not radius * kappa:
        moved[:] = 0

    rows = np.flatnonzero(moved)
    staying = np.flatnonzero(mass > moved)
    distance = radius / moved.sum() if len(rows) else 0.0
    moves = distance * _directions(signs[rows] @ priced, fitted.dual_order) / units.costs
    order = np.argsort(sources := np.append(staying, rows), kind="stable")
    moves = np.vstack([np.zeros((len(staying), len(units.costs))), moves])[order]
    sources = sources[order]
    masses = np.append((mass - moved)[staying], moved[rows])[order]

    table = fitted.data.table[[*fit.predictors, *fit.responses]].iloc[sources]
    table = table + moves * np.append(units.x.scale, units.y.scale)
    levels = [table.index, masses, distance * (order >= len(staying))]
    loss = fitted.loss.mean(fitted.residuals[sources] + moves @ fit.B_tilde(units).T, masses)
    index = pd.MultiIndex.from_arrays(levels, names=["row", "weight", "distance"])
    return WorstCase(table.set_axis(index), loss, supremum, bool(can_attain.any() or not len(rows)))


def _directions(vectors: Floats, order: float) -> Floats:
    """Return the u of unit transport norm with the largest ⟨vector, u⟩."""
    if order < np.inf:
        return norm_gradient(vectors, order)
    return np.asarray(
        np.sign(vectors) * (np.abs(vectors).argmax(axis=1)[:, None] == np.arange(vectors.shape[1]))
    )
