"""The normal equations over the linking columns, once the blocks and the border are eliminated:

S = L'DL − V'V + F'F,    V = C⁻¹B'DL.

C is the Cholesky factor of B'DB, and F has a row for each row of the border.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import Matrix, scale_rows, stacked
from droreg.solvers.interior.blocks import BlockFactors, squared_lengths
from droreg.solvers.interior.panels import PanelMatrix
from droreg.solvers.interior.products import ThreadedMatrix

_BATCH_ENTRIES = 2**17


class SchurComplement:
    def __init__(
        self, linking: PanelMatrix, weights: Floats, blocks: Sequence[BlockFactors], F: Floats
    ) -> None:
        self._linking = linking
        self._F = F
        self._weights = weights.copy()
        # If only one row of a block links, eliminating the block just lowers that row's weight. V omits it.
        self._is_coupling = np.diff(linking.rest.indptr) > 1
        for each in blocks:
            is_only_link = each.part.is_only_link
            self._is_coupling[each.part.rows[~is_only_link]] = True
            self._weights[each.part.rows[is_only_link]] *= np.maximum(1 - each.leverages[is_only_link], 0)
        self._couplings = [
            (each.part.pairs, each.couplings) for each in blocks if len(each.part.pairs.blocks)
        ]
        self.order = linking.rest.shape[1]

    @property
    def has_panels(self) -> bool:
        return bool(self._linking.panels)

    @property
    def entries(self) -> int:
        """About how many numbers `times` has to read."""
        in_V = sum(vectors.size for _, vectors in self._couplings)
        return self._sparse_gram.nnz + 2 * in_V + 2 * self._F.size

    def times(self, x: Floats) -> Floats:
        V = self._V
        return np.asarray(self._sparse_gram @ x - V.transpose_times(V.times(x)) + (self._F @ x) @ self._F)

    @cached_property
    def uncancelled_diagonal(self) -> Floats:
        """The diagonal's positive terms, which its rounding errors are in proportion to."""
        gram = self._dense_gram.diagonal() if self.has_panels else self._sparse_gram.diagonal()
        return np.asarray(np.abs(gram) + self._border_diagonal)

    @cached_property
    def diagonal(self) -> Floats:
        return np.asarray(self._sparse_gram.diagonal() - self._block_diagonal + self._border_diagonal)

    def coupled_shares(self) -> Floats:
        """Return how much of each column's weight is in rows that couple it to others, from 0 to about 1."""
        # Count a coupling row's whole weight, even if its other coefficients are small.
        coupling = (self._weights * self._is_coupling) @ self._linking.rest.power(2)
        return np.asarray((coupling + self._border_diagonal) / np.maximum(self.uncancelled_diagonal, 1e-300))

    def dense(self, columns: Ints, precision: type[np.floating]) -> Floats:
        """Return the rows and columns of S at these positions, which are in order. With panels, all of S."""
        place = np.full(self.order, -1)
        place[columns] = np.arange(len(columns))
        F = self._F[:, columns].astype(precision)
        square = F.T @ F if len(F) else np.zeros((len(columns),) * 2, dtype=precision)
        if self.has_panels:
            square += self._dense_gram
        else:
            is_whole = len(columns) == self.order
            gram = (self._sparse_gram if is_whole else self._sparse_gram[columns][:, columns]).tocoo()
            square[gram.row, gram.col] += gram.data
        for pairs, vectors in self._couplings:
            kept = np.flatnonzero(place[pairs.columns] >= 0)
            _subtract_squares(
                square, pairs.blocks[kept], place[pairs.columns[kept]], vectors[kept].astype(precision)
            )
        return square

    @cached_property
    def _dense_gram(self) -> Floats:
        return self._linking.gram(self._weights)

    @cached_property
    def _sparse_gram(self) -> Matrix:
        """L'DL, where there are no panels."""
        L = self._linking.rest
        return sparse.csr_array((L.T @ scale_rows(L, self._weights)).T)

    @cached_property
    def _V(self) -> ThreadedMatrix:
        parts = [sparse.csr_array((0, self.order))]
        for pairs, vectors in self._couplings:
            starts = np.append(0, np.cumsum(np.bincount(pairs.blocks))).astype(pairs.columns.dtype)
            shape = (len(starts) - 1) * vectors.shape[1], self.order
            parts.append(sparse.bsr_array((vectors[:, :, None], pairs.columns, starts), shape).tocsr())
        return ThreadedMatrix(parts[1] if len(parts) == 2 else stacked(parts))

    @cached_property
    def _block_diagonal(self) -> Floats:
        diagonal = np.zeros(self.order)
        for pairs, vectors in self._couplings:
            diagonal += np.bincount(pairs.columns, squared_lengths(vectors), self.order)
        return diagonal

    @cached_property
    def _border_diagonal(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self._F, self._F))


def _subtract_squares(square: Floats, blocks: Ints, columns: Ints, vectors: Floats) -> None:
    """Subtract V'V, given V by pairs. Blocks with equally many pairs are done together."""
    counts = np.bincount(blocks)
    starts = np.cumsum(counts) - counts
    order = np.argsort(counts, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(counts[order])) + 1):
        if not (count := int(counts[alike].max(initial=0))):
            continue
        step = 1 + _BATCH_ENTRIES // count**2
        for first in range(0, len(alike), step):
            pairs = starts[alike[first : first + step], None] + np.arange(count)
            part = vectors[pairs]
            at = columns[pairs]
            products = part @ part.transpose(0, 2, 1).copy()
            np.subtract.at(
                square.ravel(), (at[:, :, None] * len(square) + at[:, None, :]).ravel(), products.ravel()
            )
