"""The part of the normal equations within one group of blocks: B'DB, which is block diagonal."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix, scale_columns
from droreg.solvers.interior.rows import GroupRows

# Collinear columns make a block singular. These are added to its diagonal.
_RELATIVE_REGULARISATION = 3e-14
REGULARISATION = 1e-14


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    """The Dikin ellipsoid of each block of a group. `whitening` stacks the transposes of C⁻¹."""

    columns: slice
    whitening: Floats

    def variances(self, rows: Matrix) -> Floats:
        """Return b'(B'DB)⁻¹b for each row's entries b in this group."""
        return squared_lengths(np.asarray(rows[:, self.columns] @ self.whitening))


class BlockFactors:
    """Holds C⁻¹ for each block, where CC' is its part of B'DB."""

    def __init__(self, part: GroupRows, weights: Floats, regularisation: float = REGULARISATION) -> None:
        self.part = part
        self.weights = weights[part.rows]
        size = part.group.size
        grams = part.products.transpose_times(self.weights[:, None] * part.local).reshape(-1, size, size)
        diagonals = np.einsum("bii->bi", grams)
        diagonals += _RELATIVE_REGULARISATION * diagonals + regularisation
        self._inverses = np.linalg.inv(np.linalg.cholesky(grams))
        self.ellipsoids = Ellipsoids(part.group.columns, self._inverses.mT.reshape(-1, size))
        whitened = part.products.times(self.ellipsoids.whitening)
        # How much of its block's curvature each row accounts for, from 0 to 1.
        self.leverages: Floats = self.weights * squared_lengths(whitened)
        # C⁻¹B'DL, as a short vector for each of the part's pairs.
        self.couplings = np.asarray(scale_columns(part.pairs.gather, self.weights) @ whitened)

    def solve(self, right: Floats) -> Floats:
        """Return (B'DB)⁻¹ right, for a vector or a matrix."""
        blocks = right.reshape(*self._inverses.shape[:2], -1)
        if right.ndim > 1:
            return np.asarray(self._inverses.mT @ (self._inverses @ blocks)).reshape(right.shape)
        half = np.einsum("bij,bjk->bik", self._inverses, blocks)
        return np.asarray(np.einsum("bji,bjk->bik", self._inverses, half)).reshape(right.shape)

    def inverse(self) -> Matrix:
        """Return (B'DB)⁻¹."""
        blocks: Floats = self._inverses.mT @ self._inverses
        places = np.arange(len(blocks) + 1)
        return sparse.bsr_array((blocks, places[:-1], places), (self.part.matrix.shape[1],) * 2).tocsr()


def squared_lengths(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))
