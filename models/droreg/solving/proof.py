"""A lower bound, computed from the rows and from duals that are checked here.

For any multipliers y, and reduced costs r = c − A'y, every feasible x has

    c'x = y'Ax + r'x ≥ Σ_i y_i (the side of row i that y_i's sign picks) + Σ_j r_j (that bound of x_j).

Where that side or bound is infinite, y_i is set to zero, and r_j has to be zero already. In floating point
it never quite is, so an r_j as small as rounding is charged for a move of x_j by its own size plus one unit.
"""

from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.batches import ROUNDING, widened
from droreg.solving.backend import SOLVER_TOLERANCE
from droreg.solving.relaxation import Relaxation

_NEGLIGIBLE = 10 * SOLVER_TOLERANCE


@dataclass(frozen=True)
class Proof:
    """A lower bound on the minimum. `rounding` is how much of a gap floating point alone can explain."""

    bound: float
    source: str
    rounding: float = 0.0


def dual_bound(
    relaxation: Relaxation, values: Floats, duals: Floats, origin: Floats, ordinary_cost: float
) -> tuple[float, float]:
    """Return the bound, and its rounding once `origin` is added to the values. The bound may be −∞."""
    rows = relaxation.rows
    matrix = widened(rows.matrix, relaxation.width)
    sides = np.where(duals > 0, rows.lower, rows.upper)
    duals, sides = (np.where(np.isfinite(sides), array, 0.0) for array in (duals, sides))
    reduced = relaxation.cost - matrix.T @ duals
    term_sizes = np.abs(relaxation.cost) + abs(matrix).T @ np.abs(duals)

    reach = np.where(
        np.abs(reduced) <= _NEGLIGIBLE * (ordinary_cost + term_sizes), 1 + np.abs(values), np.inf
    )
    lowest, highest = (
        np.maximum(relaxation.lower, values - reach),
        np.minimum(relaxation.upper, values + reach),
    )
    bound = duals @ sides + reduced @ np.where(reduced > 0, lowest, highest)
    sizes = np.abs(values) + np.abs(np.append(origin, np.zeros(len(values) - len(origin))))
    return float(bound), float(ROUNDING * term_sizes @ sizes)
