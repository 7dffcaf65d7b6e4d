"""Solve with the Schur complement S: by its Cholesky factor if it is small, and else by conjugate gradients.

Early in a solve, the diagonal preconditions S well enough. By the time that it does not, many columns have
come loose from the rest, and a factor of the others preconditions almost exactly.
"""

from functools import partial

import numpy as np
from scipy.linalg import LinAlgError

from droreg.aliases import Floats, Ints
from droreg.solvers.interior.cholesky import Cholesky
from droreg.solvers.interior.schur import SchurComplement

MAX_FACTORED = 25_000  # A factor of this order takes 5 GB.
_FEWEST_FOR_ITERATION = 700
_COUPLED = 1e-2
_FLOPS_PER_ENTRY = 100  # Reading one entry of a sparse matrix takes as long as this many dense operations.
_USUAL_ITERATIONS = 3
_MOST_ITERATIONS = 1000
_MOST_ITERATIONS_WITH_FULL_PRECISION = 10
# The preconditioners, from the cheapest: the diagonal, and then a factor in each precision.
_PRECISIONS: tuple[type[np.floating] | None, ...] = (None, np.float32, np.float64)


class LinkingSolver:
    """Lasts for a whole solve. It moves on to a better preconditioner once iterations cost more than that."""

    def __init__(self) -> None:
        self._level = 0

    def prepare(self, schur: SchurComplement) -> None:
        """Take up the matrix of a new step."""
        self._schur = schur
        self._factor: Cholesky | None = None
        self._is_iterative = schur.order >= _FEWEST_FOR_ITERATION and not schur.has_panels
        if not self._is_iterative:
            self._factor = self._factored(np.arange(schur.order), np.float64)
            return
        shares = schur.coupled_shares()
        count = min(int(np.count_nonzero(shares > _COUPLED)), MAX_FACTORED)
        self._coupled = np.sort(np.argsort(-shares)[:count])
        self._diagonal = np.maximum(schur.diagonal, 1e-14 * (1 + schur.uncancelled_diagonal))
        self._use(self._level)

    def solve(self, right: Floats, accuracy: float) -> Floats:
        """Return an x that leaves no residual above `accuracy`, or the best that rounding allows."""
        if not self._is_iterative:
            assert self._factor is not None
            return self._factor.solve(right)
        x = np.zeros(len(right))
        while not self._iterate(x, right - self._schur.times(x) if x.any() else right.copy(), accuracy):
            self._use(self._level + 1)
        return x

    def _iterate(self, x: Floats, residual: Floats, accuracy: float) -> bool:
        """Improve x in place. Return false on stopping for a better preconditioner."""
        is_last = self._level == len(_PRECISIONS) - 1
        direction = np.zeros(len(x))
        before = 1.0
        for count in range(_MOST_ITERATIONS_WITH_FULL_PRECISION if is_last else _MOST_ITERATIONS):
            if not np.abs(residual).max() > accuracy:
                break
            self._allowance -= count >= _USUAL_ITERATIONS
            if self._allowance < 0 and not is_last:
                return False
            preconditioned = self._preconditioned(residual)
            size = float(residual @ preconditioned)
            direction = preconditioned + size / before * direction
            image = self._schur.times(direction)
            if not (curvature := float(direction @ image)) > 0:
                return is_last
            x += size / curvature * direction
            residual -= size / curvature * image
            before = size
        return True

    def _use(self, level: int) -> None:
        self._level = level
        self._factor = None
        # The next preconditioner costs about this many more iterations, whichever it is.
        order = len(self._coupled)
        self._allowance = order**3 / 3 / (_FLOPS_PER_ENTRY * self._schur.entries) + 10
        if precision := _PRECISIONS[level]:
            try:
                self._factor = self._factored(self._coupled, precision)
            except LinAlgError:
                if precision is np.float64:
                    raise
                self._use(level + 1)

    def _factored(self, columns: Ints, precision: type[np.floating]) -> Cholesky:
        form = partial(self._schur.dense, columns, precision)
        return Cholesky(form, self._schur.uncancelled_diagonal[columns])

    def _preconditioned(self, residual: Floats) -> Floats:
        preconditioned = residual / self._diagonal
        if self._factor is not None:
            preconditioned[self._coupled] = self._factor.solve(residual[self._coupled])
        return preconditioned
