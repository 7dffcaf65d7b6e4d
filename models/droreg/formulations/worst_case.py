"""The distribution within the radius under which a fit does worst.

Moving a row by t u, for a u of unit cost, raises its loss by at most κ t, where κ is the fit's Lipschitz
constant. Each formulation knows the rows and the directions for which it rises by just that. If there are
none, the supremum is only approached, by moving ever less mass ever further.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from droreg.aliases import Floats, Ints
from droreg.formulations.fit import Fit
from droreg.formulations.fitted_data import FittedData
from droreg.lazy.norms.lp import norm_gradient

_ROUNDING = 1e-9
_SHORTFALL = 1e-6  # The share of a supremum that may be missed, where it is not attained.


@dataclass(frozen=True, eq=False)
class WorstCase:
    """What `worst_case` returns.

    Attributes:
        table: The distribution, in the data's units. Its index has each row's label, its probability and how
            far it moved.
        loss: The fit's mean loss under it, in scaled units.
        supremum: The least upper bound on that loss over all distributions within the radius.
        is_attained: Whether `loss` is the supremum. If not, it is within a millionth of it.
    """

    table: pd.DataFrame
    loss: float
    supremum: float
    is_attained: bool

    @property
    def weights(self) -> Floats:
        return self.table.index.get_level_values("weight").to_numpy(dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Ascent:
    """How each row's loss rises at the rate `kappa`, once the row is far enough along its direction.

    `wasted` is how far it has fallen behind that rate by then. `gradients(rows)` are those of the loss out
    there, in scaled z = (x, y), with each entry divided by its transport cost.
    """

    kappa: float
    wasted: Floats
    gradients: Callable[[Ints], Floats]


def rounded_residuals(fitted: FittedData) -> Floats:
    """Return the residuals, with 0 for those that differ from it only by rounding."""
    return np.where(np.abs(fitted.residuals) > _ROUNDING * fitted.units.loss_spread, fitted.residuals, 0)


def worst_distribution(fit: Fit, fitted: FittedData, radius: float, ascent: Ascent) -> WorstCase:
    mass = fitted.weights
    supremum = fitted.mean_loss + radius * ascent.kappa
    can_attain = ascent.wasted <= _ROUNDING * fitted.units.loss_spread
    moved = mass * can_attain
    if not can_attain.any():
        row = ascent.wasted.argmin()
        moved[row] = min(mass[row], _SHORTFALL * supremum / ascent.wasted[row])
    if not radius * ascent.kappa:
        moved[:] = 0

    rows = np.flatnonzero(moved)
    distances = np.ones(len(rows))
    if fitted.loss.wasserstein_type == 2 and fitted.mean_loss:
        # Minkowski's inequality is tight where each move is in proportion to its residual.
        distances = np.abs(fitted.residuals[rows, 0])
    if len(rows):
        distances *= radius / fitted.loss.root(moved[rows] @ distances**fitted.loss.wasserstein_type)
    directions = _directions(ascent.gradients(rows), fitted.dual_order) / fitted.units.costs

    table = _moved_table(fit, fitted, moved, distances, directions)
    X, Y = np.hsplit(table.to_numpy(), [len(fit.predictors)])
    masses = table.index.get_level_values("weight").to_numpy()
    loss = fitted.loss.mean((Y - fit.evaluate(X)) / fitted.units.y.scale, masses)
    return WorstCase(table, loss, supremum, bool(can_attain.any() or not len(rows)))


def _moved_table(
    fit: Fit, fitted: FittedData, moved: Floats, distances: Floats, directions: Floats
) -> pd.DataFrame:
    """Return the data in its order, with a row for each mass that stays and for each that is `moved`."""
    rows = np.flatnonzero(moved)
    staying = np.flatnonzero(fitted.weights > moved)
    sources = np.append(staying, rows)
    masses = np.append((fitted.weights - moved)[staying], moved[rows])
    distances = np.append(np.zeros(len(staying)), distances)
    directions = np.vstack([np.zeros((len(staying), directions.shape[1])), directions])

    table = fitted.data.table[[*fit.predictors, *fit.responses]].iloc[sources]
    table = table + distances[:, None] * directions * np.append(fitted.units.x.scale, fitted.units.y.scale)
    index = pd.MultiIndex.from_arrays([table.index, masses, distances], names=["row", "weight", "distance"])
    return table.set_axis(index).iloc[np.argsort(sources, kind="stable")]


def _directions(vectors: Floats, order: float) -> Floats:
    """Return the u of unit transport norm with the largest ⟨vector, u⟩."""
    if order < np.inf:
        return norm_gradient(vectors, order)
    return np.asarray(
        np.sign(vectors) * (np.abs(vectors).argmax(axis=1)[:, None] == np.arange(vectors.shape[1]))
    )
