"""Make a chain's rows equations at every joint but its *knots*.

The tight rows give each joint's columns from those of the joint before it, and so from the last knot's.
What is left is a problem in the knots' columns. Its optimum is that of the whole once the duals of the tight
rows all have the right sign. Where one does not, a new knot improves it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.chain import Joints
from droreg.lazy.matrices import Matrix, scale_rows
from droreg.solvers.problem import Problem


class Links:
    """The joints' rows as a triangular system, `matrix @ x[columns] = sides`, with a unit diagonal."""

    def __init__(self, problem: Problem, joints: Joints) -> None:
        self.joints = joints
        self.width = problem.width
        self.n_rows = len(problem.rows)
        rows = problem.rows.take(joints.rows.ravel())
        columns = joints.columns.ravel()
        matrix = problem.matrix[joints.rows.ravel()][:, columns]
        # Only a chain's first and last joint have columns that no row defines.
        self.pivots = np.where(matrix.diagonal() == 0, 1.0, matrix.diagonal())
        self.matrix = scale_rows(matrix, 1 / self.pivots)
        self.sides = np.where(np.isfinite(rows.lower), rows.lower, rows.upper) / self.pivots
        # The sign that each row's dual must have, or 0 for an equation.
        self.signs = np.isfinite(rows.lower) * 1.0 - np.isfinite(rows.upper)


class Straightened:
    """x = `map` @ x[kept] + `offset`. A *piece* is a knot and the joints up to the next."""

    def __init__(self, links: Links, is_knot: Mask) -> None:
        self._links = links
        self.is_knot = is_knot
        columns = links.joints.columns
        size = links.joints.columns.shape[1]
        self._is_tight = is_tight = np.repeat(~is_knot, size)
        self.tight_rows: Ints = links.joints.rows.ravel()[is_tight]
        self.other_rows: Ints = np.delete(np.arange(links.n_rows), self.tight_rows)
        self._system = scale_rows(links.matrix, is_tight.astype(float)) + sparse.diags_array(1.0 * ~is_tight)
        self._system.eliminate_zeros()
        # SuperLU takes only 32-bit indices, and SciPy 1.16 does not convert them.
        self._system.indices, self._system.indptr = sparse.safely_cast_index_arrays(self._system)

        # Pieces do not touch, so one solve follows the same column of every knot.
        starts = np.column_stack([np.kron(is_knot[:, None], np.eye(size)), links.sides * is_tight])
        effects = spsolve_triangular(self._system, starts, lower=True, unit_diagonal=True)
        self.piece_of: Ints = np.cumsum(is_knot) - 1
        origins = np.repeat(columns[is_knot][self.piece_of], size, axis=0)

        is_kept = np.ones(links.width, dtype=bool)
        is_kept[columns[~is_knot]] = False
        self.kept: Ints = np.flatnonzero(is_kept)
        others = np.setdiff1d(self.kept, columns[is_knot], assume_unique=True)
        at, source = effects[:, :size].nonzero()
        places = np.append(columns.ravel()[at], others), np.append(origins[at, source], others)
        entries = np.append(effects[at, source], np.ones(len(others)))
        self.map: Matrix = sparse.csr_array(
            (entries, (places[0], (np.cumsum(is_kept) - 1)[places[1]])), (links.width, len(self.kept))
        )
        self.offset = np.zeros(links.width)
        self.offset[columns.ravel()] = effects[:, size]

    def duals(self, reduced_costs: Floats) -> tuple[Floats, Floats]:
        """Return the tight rows' duals for these costs, and each joint's dual infeasibility."""
        links = self._links
        right = reduced_costs[links.joints.columns.ravel()]
        solved = spsolve_triangular(self._system.T, right, lower=False, unit_diagonal=True)
        duals = solved * self._is_tight / links.pivots
        infeasibility = np.maximum(-links.signs * duals, 0).reshape(links.joints.rows.shape)
        return duals[self._is_tight], infeasibility.sum(axis=1)
