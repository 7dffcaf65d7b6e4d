"""A dense Cholesky factor, of a matrix that rounding may have left a little short of positive definite."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, get_blas_funcs, get_lapack_funcs

from droreg._util.threads import POOLS
from droreg.aliases import Floats
from droreg.solvers.interior.blocks import REGULARISATION

# Relative shifts of the diagonal, tried in turn until a factor exists, by the bytes in a float.
_SHIFTS = {8: 1e-15 * 30.0 ** np.arange(8), 4: np.array([3e-7, 3e-6])}


class Cholesky:
    def __init__(self, form: Callable[[], Floats], diagonal: Floats) -> None:
        """`form` gives the matrix afresh, in either precision. `diagonal` is its size before cancellation."""
        square = form()
        factorise: Any = get_lapack_funcs("potrf", [square])
        self._of_vector: Any = get_blas_funcs("trsv", [square])
        self._of_matrix: Any = get_blas_funcs("trsm", [square])
        for count, shift in enumerate(_SHIFTS[square.itemsize]):
            square = form() if count else square
            np.einsum("ii->i", square)[:] += shift * diagonal + REGULARISATION
            with POOLS.shared(len(square) ** 3 / 3):
                self._factor, failed = factorise(square.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                return
        raise LinAlgError

    def solve(self, right: Floats) -> Floats:
        return self.backward(self.forward(right))

    def forward(self, right: Floats) -> Floats:
        """Return the inverse of the lower triangular factor, times a vector or a matrix."""
        if not right.size:
            return right
        if right.ndim == 1:
            return np.asarray(self._of_vector(self._factor, right, lower=True))
        return np.asarray(self._of_matrix(1.0, self._factor, right.T, side=1, lower=True, trans_a=1).T)

    def backward(self, right: Floats) -> Floats:
        """Return the inverse of its transpose, times a vector."""
        if not right.size:
            return right
        return np.asarray(self._of_vector(self._factor, right, lower=True, trans=1), dtype=np.float64)
