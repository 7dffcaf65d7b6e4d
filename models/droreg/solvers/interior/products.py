"""Products with a large sparse matrix, whose rows are shared out among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from scipy import sparse

from droreg._util.threads import POOLS
from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix

_ENTRIES_PER_THREAD = 400_000


class ThreadedMatrix:
    def __init__(self, matrix: Matrix) -> None:
        count = max(min(POOLS.threads, matrix.nnz // _ENTRIES_PER_THREAD), 1)
        ends = np.searchsorted(matrix.indptr, np.arange(1, count) * matrix.nnz // count)
        self._rows = [slice(*pair) for pair in pairwise([0, *ends.tolist(), matrix.shape[0]])]
        self._parts = [_view(matrix, rows) for rows in self._rows] if count > 1 else [matrix]
        self._transposes = [_transpose(part) for part in self._parts] if count > 1 else [matrix.T]

    def times(self, x: Floats) -> Floats:
        parts = self._each(lambda at: np.asarray(self._parts[at] @ x))
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def transpose_times(self, y: Floats) -> Floats:
        first, *others = self._each(lambda at: np.asarray(self._transposes[at] @ y[self._rows[at]]))
        return sum(others, first)

    def _each(self, product: Callable[[int], Floats]) -> list[Floats]:
        if len(self._parts) == 1:
            return [product(0)]
        with ThreadPoolExecutor(len(self._parts) - 1) as pool:
            others = pool.map(product, range(1, len(self._parts)))
            return [product(0), *others]


def _view(matrix: Matrix, rows: slice) -> Matrix:
    """Return some rows without a copy, which SciPy's constructor would make of a small part of an array."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    part = sparse.csr_array((len(starts) - 1, matrix.shape[1]))
    entries = slice(starts[0], starts[-1])
    part.data, part.indices, part.indptr = matrix.data[entries], matrix.indices[entries], starts - starts[0]
    return part


def _transpose(matrix: Matrix) -> sparse.csc_array[np.float64]:
    transpose = sparse.csc_array(matrix.shape[::-1])
    transpose.data, transpose.indices, transpose.indptr = matrix.data, matrix.indices, matrix.indptr
    return transpose
