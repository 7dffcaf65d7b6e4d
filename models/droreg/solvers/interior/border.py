"""The border's normal equations once the blocks are eliminated:  D⁻¹ + RMR',  where M = (B'DB)⁻¹.

It is factored piece by piece. The designs of two responses often share no block, and that part is then zero.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from droreg._util.threads import POOLS, map_threads
from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import Matrix
from droreg.solvers.interior.cholesky import Cholesky
from droreg.solvers.interior.panels import PanelRows

_WORTH_THREADS = 2e7  # multiplications


class BorderFactor:
    """A Cholesky factor, with a row and a column of dense parts for each piece of the border."""

    def __init__(self, pieces: Sequence[PanelRows], M: Matrix, inverse_weights: Floats) -> None:
        self._rows = [piece.panel.rows for piece in pieces]
        self._diagonal: list[Cholesky] = []
        # For each piece, the parts of the factor's transpose in its row, by their later piece.
        self._right: list[dict[int, Floats]] = []
        left = _products(pieces, M)
        sizes = []
        for at, rows in enumerate(self._rows):
            square = left[at].setdefault(at, np.zeros((len(rows),) * 2))
            np.einsum("ii->i", square)[:] += inverse_weights[rows]
            sizes.append(square.diagonal().copy())

        for at, parts in enumerate(left):
            self._diagonal.append(factor := Cholesky(parts.pop(at).copy, sizes[at]))
            self._right.append(right := {later: factor.forward(part) for later, part in parts.items()})
            for one, other in ((a, b) for a in right for b in right if a <= b):
                with POOLS.shared(right[one].size * right[other].shape[1]):
                    product = right[one].T @ right[other]
                if other in left[one]:
                    left[one][other] -= product
                else:
                    left[one][other] = np.negative(product, out=product)

    def forward(self, right: Floats) -> Floats:
        """Return the inverse of the factor, times a vector or a matrix."""
        right = right.copy()
        for rows, factor, parts in zip(self._rows, self._diagonal, self._right, strict=True):
            right[rows] = solved = factor.forward(right[rows])
            for later, part in parts.items():
                right[self._rows[later]] -= part.T @ solved
        return right

    def backward(self, right: Floats) -> Floats:
        """Return the inverse of its transpose, times a vector."""
        right = right.copy()
        for rows, factor, parts in reversed(list(zip(self._rows, self._diagonal, self._right, strict=True))):
            known = sum(part @ right[self._rows[later]] for later, part in parts.items())
            right[rows] = factor.backward(right[rows] - known)
        return right


def _products(pieces: Sequence[PanelRows], M: Matrix) -> list[dict[int, Floats]]:
    """Return the parts of RMR' on and above its diagonal, less those that are zero."""
    uses = np.zeros((M.shape[0], len(pieces)))
    for at, piece in enumerate(pieces):
        uses[piece.panel.columns, at] = uses[piece.rest.indices, at] = 1
    meets = np.asarray(uses.T @ (abs(M) @ uses) > 0)

    work = sum(piece.panel.entries.size * len(piece.panel.rows) for piece in pieces)
    return map_threads(partial(_products_from, pieces, M, meets), range(len(pieces)), work >= _WORTH_THREADS)


def _products_from(pieces: Sequence[PanelRows], M: Matrix, meets: Mask, at: int) -> dict[int, Floats]:
    one = pieces[at]
    from_panel, from_rest = M[one.panel.columns], one.rest @ M
    found = {}
    for later in (at + np.flatnonzero(meets[at, at:])).tolist():
        other = pieces[later]
        product: Any = (from_rest @ other.rest.T).toarray()
        if len(other.panel.columns) and (part := from_rest[:, other.panel.columns]).nnz:
            product += part @ other.panel.transposed
        if len(one.panel.columns) and (part := other.rest @ from_panel.T).nnz:
            product += (part @ one.panel.transposed).T
        if len(one.panel.columns) and len(other.panel.columns):
            product += one.panel.entries @ (from_panel[:, other.panel.columns] @ other.panel.transposed)
        found[later] = product
    return found
