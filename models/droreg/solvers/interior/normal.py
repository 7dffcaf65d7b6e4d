"""The normal equations  G'DG du = r,  solved by elimination: the blocks, then the border, then the rest.

The border's rows R would fill the matrix in, so each keeps an unknown y of its own:

    ⎡ H   R'  ⎤ ⎡ du ⎤   ⎡ r ⎤
    ⎣ R  −D⁻¹ ⎦ ⎣ y  ⎦ = ⎣ e ⎦,    where H is G'DG without them.

With L the linking columns of the other rows and B the rest, H holds B'DB, which is block diagonal.
"""

import numpy as np
from scipy import sparse

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix, stacked
from droreg.solvers.interior.blocks import REGULARISATION, BlockFactors, Ellipsoids
from droreg.solvers.interior.border import BorderFactor
from droreg.solvers.interior.linking import LinkingSolver, Preconditioner
from droreg.solvers.interior.rows import SplitRows
from droreg.solvers.interior.schur import SchurComplement

# Without the border's rows a block can be singular: say three coefficients, with only one cut on them so far.
# Its huge inverse would swamp the border's factor. Iterative refinement removes this term's effect.
_REGULARISATION_WITH_BORDER = 1e-8


class NormalEquations:
    def __init__(self, G: SplitRows, weights: Floats, preconditioner: Preconditioner) -> None:
        self._G = G
        self._n = G.layout.n_linking
        regularisation = _REGULARISATION_WITH_BORDER if len(G.border_rows) else REGULARISATION
        self._blocks = [BlockFactors(part, weights, regularisation) for part in G.groups]
        self._border: BorderFactor | None = None
        self._F = np.zeros((0, self._n))
        if len(G.border_rows):
            inverse = _block_diagonal(self._n, [each.inverse() for each in self._blocks])
            self._border = BorderFactor(G.border.pieces(), inverse, 1 / weights[G.border_rows])
            self._F = self._border.forward(self._reduced_border())
        self.linking = LinkingSolver(
            SchurComplement(G.linking, weights, self._blocks, self._F), preconditioner
        )

    def solve(self, right: Floats, border_right: Floats, accuracy: float) -> tuple[Floats, Floats]:
        """Return du and y. The residual is within `accuracy`, and is all in the linking columns."""
        G = self._G
        inner = self._solve_blocks(right)
        top = right[: self._n] - self._coupling_times(inner)
        if self._border is None:
            x = self.linking.solve(top, accuracy)
            return inner + self._back_substituted(x), border_right
        half = self._border.forward(G.border.times(inner) - border_right)
        x = self.linking.solve(top - half @ self._F, accuracy)
        y = self._border.backward(half + self._F @ x)
        return self._solve_blocks(right - G.border.transpose_times(y)) + self._back_substituted(x), y

    def leverages(self) -> Floats:
        """Return how much of its block's curvature each row accounts for."""
        leverages = np.zeros(len(self._G))
        for each in self._blocks:
            leverages[each.part.rows] = each.leverages
        return leverages

    def ellipsoids(self) -> list[Ellipsoids]:
        return [each.ellipsoids for each in self._blocks]

    def _solve_blocks(self, right: Floats) -> Floats:
        """Return (B'DB)⁻¹ right, with zeros for the linking columns. It takes a vector or a matrix."""
        parts = (each.solve(right[each.part.group.columns]) for each in self._blocks)
        return np.concatenate([np.zeros_like(right[: self._n]), *parts])

    def _coupling_times(self, inner: Floats) -> Floats:
        """Return L'DB inner."""
        weighted = np.zeros((len(self._G), *inner.shape[1:]))
        for each in self._blocks:
            activity = each.part.products.times(inner[each.part.group.columns])
            weighted[each.part.rows] = (each.weights * activity.T).T
        return self._G.linking.transpose_times(weighted)

    def _back_substituted(self, x: Floats) -> Floats:
        """Return x, followed by the blocks' part of the step: −(B'DB)⁻¹B'DL x."""
        moves = self._G.linking.times(x)
        parts = [x]
        for each in self._blocks:
            weighted = (each.weights * moves[each.part.rows].T).T
            parts.append(-each.solve(each.part.products.transpose_times(weighted)))
        return np.concatenate(parts)

    def _reduced_border(self) -> Floats:
        """Return R over the linking columns alone, once the blocks are eliminated."""
        R = self._G.border
        count = len(self._G.border_rows)
        if not self._n:
            return np.zeros((count, 0))
        if self._n <= count:
            return R.times(self._back_substituted(np.eye(self._n)))
        columns = R.transpose_times(np.eye(count))
        return (columns[: self._n] - self._coupling_times(self._solve_blocks(columns))).T


def _block_diagonal(offset: int, squares: list[Matrix]) -> Matrix:
    """Return the squares along the diagonal, after `offset` rows and columns of zeros."""
    rows = [sparse.csr_array((offset, offset))]
    for square in squares:
        offset += square.shape[0]
        arrays = square.data, square.indices + offset - square.shape[0], square.indptr
        rows.append(sparse.csr_array(arrays, (square.shape[0], offset)))
    return stacked(rows)
