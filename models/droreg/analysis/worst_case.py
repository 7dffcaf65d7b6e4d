"""The distribution within the radius under which a fit does worst.

Moving a row by t u, for a u of unit cost, raises its loss by at most κ t, where κ is the fit's Lipschitz
constant. An `Ascent` has the rows and the directions for which it rises by just that. If there are
none, the supremum is only approached, by moving ever less mass ever further.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.aliases import Floats
from droreg.analysis.adversary import ROUNDING, Ascent
from droreg.analysis.pairing import Pairing
from droreg.errors import InputError, NotApplicableError
from droreg.formulations.limits import check_cells
from droreg.formulations.sample import Table
from droreg.results.result import Fitted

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


def worst_case(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    radius: float | None = None,
) -> WorstCase:
    """Return the distribution near the data under which a fit has its largest loss.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        radius: How far the distribution may be from the data. By default it is the fit's own radius.
    """
    pairing = Pairing.of(result, X, Y, weights)
    pairing.require_declared_loss("The worst-case distribution is")
    check_cells(len(pairing.data), len(pairing.data.predictors), "The worst-case distribution")
    radius = (pairing.result.radius or 0.0) if radius is None else radius
    if not 0 <= radius < np.inf:
        raise InputError(f"The radius must be a finite number of at least 0, not {radius}.")
    if not pairing.is_attained:
        raise NotApplicableError(
            f"For a {pairing.result.model} fit under the {pairing.loss.name}, only a bound on the worst case "
            "is known, and no distribution."
        )
    return _worst_distribution(pairing, radius)


def _worst_distribution(pairing: Pairing, radius: float) -> WorstCase:
    fit, loss, mass = pairing.fit, pairing.loss, pairing.weights
    ascent = Ascent(pairing)
    supremum = pairing.mean_loss + radius * ascent.kappa
    can_attain = ascent.shortfalls <= ROUNDING * pairing.units.loss_spread
    moved = mass * can_attain
    if not can_attain.any():
        row = ascent.shortfalls.argmin()
        moved[row] = min(mass[row], _SHORTFALL * supremum / ascent.shortfalls[row])
    if not radius * ascent.kappa:
        moved[:] = 0

    rows = np.flatnonzero(moved)
    distances = np.ones(len(rows))
    if loss.wasserstein_type == 2 and pairing.mean_loss:
        # Minkowski's inequality is tight where each move is in proportion to its residual.
        distances = np.abs(pairing.residuals[rows, 0])
    if len(rows):
        distances *= radius / loss.root(moved[rows] @ distances**loss.wasserstein_type)

    table = _moved_table(pairing, moved, distances, pairing.transport.steepest_moves(ascent.gradients[rows]))
    X, Y = np.hsplit(table.to_numpy(), [len(fit.predictors)])
    masses = table.index.get_level_values("weight").to_numpy()
    reached = loss.mean((Y - fit.evaluate(X)) / pairing.units.y.scale, masses)
    return WorstCase(table, reached, supremum, bool(can_attain.any() or not len(rows)))


def _moved_table(pairing: Pairing, moved: Floats, distances: Floats, directions: Floats) -> pd.DataFrame:
    """Return the data in its order, with a row for each mass that stays and for each that is `moved`."""
    data, units = pairing.data, pairing.units
    rows = np.flatnonzero(moved)
    staying = np.flatnonzero(pairing.weights > moved)
    sources = np.append(staying, rows)
    masses = np.append((pairing.weights - moved)[staying], moved[rows])
    distances = np.append(np.zeros(len(staying)), distances)
    directions = np.vstack([np.zeros((len(staying), directions.shape[1])), directions])

    table = data.table[[*data.predictors, *data.responses]].iloc[sources]
    table = table + distances[:, None] * directions * np.append(units.x.scale, units.y.scale)
    index = pd.MultiIndex.from_arrays([table.index, masses, distances], names=["row", "weight", "distance"])
    return table.set_axis(index).iloc[np.argsort(sources, kind="stable")]
