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
from droreg.solvers.interior.blocks import FLOOR, BlockFactors, Ellipsoids
from droreg.solvers.interior.border import BorderFactor
from droreg.solvers.interior.linking import LinkingSolver, Preconditioner
from droreg.solvers.interior.rows import SplitRows
from droreg.solvers.interior.schur import SchurComplement

# Without the border's rows a block can be singular, as when it has three coefficients and one sign vector so
# far. Its huge inverse would leave the border's factor no digits. Refinement takes this term out again.
_FLOOR_WITH_BORDER = 1e-8


class NormalEquations:
    def __init__(self, G: SplitRows, weights: Floats, preconditioner: Preconditioner) -> None:
        self._G = G
        self._n = G.layout.n_linking
        floor = _FLOOR_WITH_BORDER if len(G.border_rows) else FLOOR
        self._blocks = [BlockFactors(part, weights, floor) for part in G.groups]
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
        inner = self._within_blocks(right)
        top = right[: self._n] - self._passed_to_linking(inner)
        if self._border is None:
            x = self.linking.solve(top, accuracy)
            return inner + self._extended(x), border_right
        half = self._border.forward(G.border.times(inner) - border_right)
        x = self.linking.solve(top - half @ self._F, accuracy)
        y = self._border.backward(half + self._F @ x)
        return self._within_blocks(right - G.border.transpose_times(y)) + self._extended(x), y

    def leverages(self) -> Floats:
        """Return how much of its block's curvature each row accounts for."""
        leverages = np.zeros(len(self._G))
        for each in self._blocks:
            leverages[each.part.rows] = each.leverages
        return leverages

    def ellipsoids(self) -> list[Ellipsoids]:
        return [each.ellipsoids for each in self._blocks]

    def _within_blocks(self, right: Floats) -> Floats:
        """Return (B'DB)⁻¹ right, with zeros for the linking columns. It takes a vector or a matrix."""
        parts = (each.solve(right[each.part.group.columns]) for each in self._blocks)
        return np.concatenate([np.zeros_like(right[: self._n]), *parts])

    def _passed_to_linking(self, inner: Floats) -> Floats:
        """Return L'DB inner."""
        forces = np.zeros((len(self._G), *inner.shape[1:]))
        for each in self._blocks:
            forces[each.part.rows] = (
                each.weights * each.part.products.times(inner[each.part.group.columns]).T
            ).T
        return self._G.linking.transpose_times(forces)

    def _extended(self, x: Floats) -> Floats:
        """Return x, and the move of the blocks that leaves their own equations as they were."""
        moves = self._G.linking.times(x)
        parts = (
            each.part.products.transpose_times((each.weights * moves[each.part.rows].T).T)
            for each in self._blocks
        )
        return np.concatenate(
            [x, *(-each.solve(part) for each, part in zip(self._blocks, parts, strict=True))]
        )

    def _reduced_border(self) -> Floats:
        """Return R over the linking columns alone, with the blocks following them."""
        R = self._G.border
        count = len(self._G.border_rows)
        if not self._n:
            return np.zeros((count, 0))
        if self._n <= count:
            return R.times(self._extended(np.eye(self._n)))
        columns = R.transpose_times(np.eye(count))
        return (columns[: self._n] - self._passed_to_linking(self._within_blocks(columns))).T


def _block_diagonal(offset: int, squares: list[Matrix]) -> Matrix:
    """Return the squares along the diagonal, after `offset` rows and columns of zeros."""
    rows = [sparse.csr_array((offset, offset))]
    for square in squares:
        offset += square.shape[0]
        arrays = square.data, square.indices + offset - square.shape[0], square.indptr
        rows.append(sparse.csr_array(arrays, (square.shape[0], offset)))
    return stacked(rows)
