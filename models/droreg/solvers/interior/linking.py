"""Solve with the Schur complement S: by its Cholesky factor if it is small, and else by conjugate gradients.

Early in a solve, the diagonal preconditions S well enough. Later, many columns are almost uncoupled from the
rest. The diagonal for those, and a factor of the others, then precondition almost exactly.
"""

from contextlib import suppress
from enum import IntEnum
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError

from droreg import thresholds
from droreg.aliases import Floats, Ints
from droreg.solvers.interior.cholesky import Cholesky
from droreg.solvers.interior.schur import SchurComplement

MAX_FACTORED = 25_000  # A factor of this order takes 5 GB.
_MIN_COUPLING = 1e-2
_FLOPS_PER_ENTRY = 100  # Reading one entry of a sparse matrix takes as long as this many dense operations.
_FREE_ITERATIONS = 3  # Any preconditioner needs this many, so they do not count against it.
_MAX_ITERATIONS = 1000
_MAX_ITERATIONS_IN_DOUBLE = 15


class Preconditioner(IntEnum):
    """From the cheapest to the best. The last two are factors, in single and in double precision."""

    DIAGONAL = 0
    SINGLE = 1
    DOUBLE = 2


class LinkingSolver:
    """It moves on to a better `preconditioner` once iterations have cost more than that would."""

    def __init__(self, schur: SchurComplement, preconditioner: Preconditioner) -> None:
        self._schur = schur
        self.preconditioner = preconditioner
        self._is_direct = schur.order < thresholds.CONJUGATE_GRADIENTS_MIN_LINKS or schur.has_panels
        if self._is_direct:
            self._factor: Cholesky | None = self._factored(np.arange(schur.order), np.float64)
            return
        shares = schur.coupled_shares()
        count = min(int(np.count_nonzero(shares > _MIN_COUPLING)), MAX_FACTORED)
        self._coupled = np.sort(np.argsort(-shares)[:count])
        self._diagonal = np.maximum(schur.diagonal, 1e-14 * (1 + schur.uncancelled_diagonal))
        self._use(preconditioner)

    def solve(self, right: Floats, accuracy: float) -> Floats:
        """Return an x that leaves no residual above `accuracy`, or the best that rounding allows."""
        if self._is_direct and self._factor:
            return self._factor.solve(right)
        x = np.zeros(len(right))
        while not self._conjugate_gradients(x, right, accuracy):
            self._use(Preconditioner(self.preconditioner + 1))
        return x

    def _conjugate_gradients(self, x: Floats, right: Floats, accuracy: float) -> bool:
        """Improve x in place. Return false on stopping for a better preconditioner."""
        is_last = self.preconditioner is Preconditioner.DOUBLE
        residual = right - self._schur.times(x) if x.any() else right.copy()
        direction = np.zeros(len(x))
        before = 1.0
        for count in range(_MAX_ITERATIONS_IN_DOUBLE if is_last else _MAX_ITERATIONS):
            if not np.abs(residual).max() > accuracy:
                break
            if count >= _FREE_ITERATIONS:
                self._iterations_left -= 1
            if self._iterations_left < 0 and not is_last:
                return False
            preconditioned = residual / self._diagonal
            if self._factor:
                preconditioned[self._coupled] = self._factor.solve(residual[self._coupled])
            size = float(residual @ preconditioned)
            direction = preconditioned + size / before * direction
            image = self._schur.times(direction)
            if not (curvature := float(direction @ image)) > 0:
                return is_last
            x += size / curvature * direction
            residual -= size / curvature * image
            before = size
        return True

    def _use(self, preconditioner: Preconditioner) -> None:
        self.preconditioner = preconditioner
        self._factor = None
        # A new factor costs about as much as this many iterations.
        self._iterations_left = len(self._coupled) ** 3 / 3 / (_FLOPS_PER_ENTRY * self._schur.entries) + 10
        if preconditioner is Preconditioner.DOUBLE:
            self._factor = self._factored(self._coupled, np.float64)
        elif preconditioner is Preconditioner.SINGLE:
            with suppress(LinAlgError):
                self._factor = self._factored(self._coupled, np.float32)
            if self._factor is None:
                self._use(Preconditioner.DOUBLE)

    def _factored(self, columns: Ints, precision: type[np.floating]) -> Cholesky:
        form = partial(self._schur.dense, columns, precision)
        return Cholesky(form, self._schur.uncancelled_diagonal[columns])
