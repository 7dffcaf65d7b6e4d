"""The normal equations  G'DG du = r,  solved block by block.

With L the linking columns of G and B the others, B'DB is block diagonal. Eliminating it leaves the dense

    L'DL − W'W,    where  W = C⁻¹B'DL  and  CC' = B'DB.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, blas, lapack

from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import Matrix, scale_rows
from droreg.solvers.interior.reduction import BlockLayout
from droreg.solvers.interior.threads import POOLS

_SHIFTS = 1e-15 * 30.0 ** np.arange(8)
_BY_PRECISION: dict[type, tuple[Any, Any, Floats]] = {
    np.float64: (lapack.dpotrf, blas.dtrsv, _SHIFTS),
    np.float32: (lapack.spotrf, blas.strsv, np.array([3e-7, 1e-6])),
}
_FLOOR = 1e-14
_BATCH_ENTRIES = 2**18
_LONG_ROW = 100


class NeedsNewLayout(Exception):
    """A new row does not fit the block structure: it has entries in two blocks, or is an equation."""


class Pattern:
    """The sparsity pattern of the normal equations, which is the same for every D."""

    def __init__(self, G: Matrix, layout: BlockLayout) -> None:
        self.layout = layout
        n = layout.n_linking
        size = layout.block_size
        self.linking = G[:, :n]
        self.blocks = G[:, n:]
        rows = np.repeat(np.arange(G.shape[0]), np.diff(self.blocks.indptr))
        blocks, places = np.divmod(self.blocks.indices, size)
        # A row with no entry in any block gets the block number n_blocks.
        block_of_row = np.full(G.shape[0], layout.n_blocks)
        block_of_row[rows] = blocks
        if (block_of_row[rows] != blocks).any():
            raise NeedsNewLayout
        self.local = np.zeros((G.shape[0], size))
        self.local[rows, places] = self.blocks.data

        # W has one short vector for each pair of a block and a linking column that share a row.
        codes = np.repeat(block_of_row, np.diff(self.linking.indptr)) * n + self.linking.indices
        pairs, pair_of_entry = np.unique(codes, return_inverse=True)
        gather = sparse.csc_array(
            (self.linking.data, pair_of_entry, self.linking.indptr), (len(pairs), G.shape[0])
        )
        self.gather = gather
        self.n_pairs = int(np.searchsorted(pairs, layout.n_blocks * n))
        pair_blocks, self.pair_columns = np.divmod(pairs[: self.n_pairs], n)
        self.pair_counts = np.bincount(pair_blocks, minlength=layout.n_blocks)
        self._pair_places = (pair_blocks[:, None] * size + np.arange(size)).astype(np.int32).ravel()

    def by_pair(self, vectors: Floats) -> Matrix:
        """Return the matrix with each pair's vector in its block's columns."""
        size = self.layout.block_size
        starts = np.arange(self.n_pairs + 1, dtype=np.int32) * size
        return sparse.csr_array(
            (vectors.ravel(), self._pair_places, starts), (self.n_pairs, self.blocks.shape[1])
        )


class NormalEquations:
    """Factors in `workspace`, a square array of either precision that is reused from step to step."""

    def __init__(
        self, pattern: Pattern, weights: Floats, squares: list[Floats], workspace: Floats, threads: int | None
    ) -> None:
        """Each vector in `squares`, over the linking columns, adds its outer product to the matrix."""
        self._pattern = pattern
        size = pattern.layout.block_size
        weighted = weights[:, None] * pattern.local
        grams = np.asarray(pattern.blocks.T @ weighted).reshape(-1, size, size)
        self._halves = _inverse_factors(grams)
        couplings = np.asarray(pattern.gather @ weighted)[: pattern.n_pairs]
        self._whitening = self._halves.transpose(0, 2, 1).reshape(-1, size)
        vectors = np.asarray(pattern.by_pair(couplings) @ self._whitening)
        self._W = pattern.by_pair(vectors)

        is_long = (np.diff(pattern.linking.indptr) > _LONG_ROW) & (weights >= 0)
        short = pattern.linking[~is_long] if is_long.any() else pattern.linking
        direct = sparse.coo_array(short.T @ scale_rows(short, weights[~is_long]))
        long = scale_rows(pattern.linking[is_long], np.sqrt(weights[is_long])).toarray()
        long = np.vstack([long, *squares])
        factorise, self._substitute, shifts = _BY_PRECISION[workspace.dtype.type]
        for shift in shifts:
            if len(long):
                np.matmul(long.T, long, out=workspace)
            else:
                workspace.fill(0)
            workspace[direct.row, direct.col] += direct.data
            diagonal = np.einsum("ii->i", workspace)
            diagonal += shift * diagonal + _FLOOR
            self._subtract_squares(vectors.astype(workspace.dtype, copy=False), workspace)
            with POOLS.factoring(len(workspace), threads):
                self._factor, failed = factorise(workspace.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                return
        raise LinAlgError

    def _subtract_squares(self, vectors: Floats, square: Floats) -> None:
        """Subtract W'W. Blocks with equally many pairs are done together."""
        counts = self._pattern.pair_counts
        columns = self._pattern.pair_columns
        starts = np.cumsum(counts) - counts
        order = np.argsort(counts, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(counts[order])) + 1):
            count = int(counts[group[0]]) if len(group) else 0
            for batch in np.array_split(group, 1 + len(group) * count**2 // _BATCH_ENTRIES):
                pairs: Ints = starts[batch, None] + np.arange(count)
                part = vectors[pairs]
                at = columns[pairs]
                products = part @ part.transpose(0, 2, 1).copy()
                np.subtract.at(
                    square.ravel(), (at[:, :, None] * len(square) + at[:, None, :]).ravel(), products.ravel()
                )

    def variances(self, blocks: Matrix) -> Floats:
        """Return b'(B'DB)⁻¹b for each row b of the blocks' columns."""
        whitened = np.asarray(blocks @ self._whitening)
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    def solve(self, right: Floats) -> Floats:
        pattern = self._pattern
        n = self._pattern.layout.n_linking
        half = np.einsum("bij,bj->bi", self._halves, right[n:].reshape(self._halves.shape[:2])).ravel()
        top = right[:n] - np.bincount(pattern.pair_columns, self._W @ half, n)
        top = self._substitute(self._factor, top, lower=True)
        top = self._substitute(self._factor, top, lower=True, trans=1).astype(np.float64)
        half -= top[pattern.pair_columns] @ self._W
        return np.append(top, np.einsum("bji,bj->bi", self._halves, half.reshape(self._halves.shape[:2])))


def _inverse_factors(grams: Floats) -> Floats:
    """Return C⁻¹ for each block. Collinear columns make some singular, and those need a shift."""
    diagonal = np.einsum("bii->bi", grams)
    for shift in _SHIFTS[1:]:
        diagonal += shift * diagonal + _FLOOR
        with suppress(LinAlgError):
            return np.asarray(np.linalg.inv(np.linalg.cholesky(grams)), dtype=np.float64)
    raise LinAlgError
