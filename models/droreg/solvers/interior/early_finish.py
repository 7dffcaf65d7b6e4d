"""Stop as soon as a point can be repaired to within the tolerance of a proven bound."""

import math
from contextlib import suppress

from scipy.linalg import LinAlgError

from droreg._util.deadline import Deadline
from droreg.aliases import Floats
from droreg.solvers.backend import SOLVER_TOLERANCE, NeededBound
from droreg.solvers.interior.iterate import Iterate
from droreg.solvers.interior.standard_form import StandardForm

DUAL_TOLERANCE = 5 * SOLVER_TOLERANCE
CENTRING_STEPS = 8
_LOST_IN_CENTRING = 0.25  # of the gap
_RETRY_BELOW = 0.75  # A repair is slow, so the next waits until the gap has fallen to this share.


class EarlyFinish:
    """Keeps the best point so far, as `values`, and the best feasible multipliers, as `z`."""

    def __init__(self, form: StandardForm, iterate: Iterate, needed_bound: NeededBound) -> None:
        self._form = form
        self._iterate = iterate
        self._needed_bound = needed_bound
        self._needed = math.inf
        self._proven = -math.inf
        self._retry_below = math.inf
        self.values: Floats | None = None
        self.z: Floats | None = None

    def is_reached(self, deadline: Deadline) -> bool:
        iterate = self._iterate
        if iterate.gap > self._retry_below:
            return False
        values = self._form.values(iterate.u)
        expected = self._form.objective(iterate.primal_objective - (1 + _LOST_IN_CENTRING) * iterate.gap)
        if (needed := self._needed_bound(values, expected)) is None:
            return False
        self._retry_below = _RETRY_BELOW * iterate.gap
        if needed < self._needed:
            self._needed, self.values = needed, values
        if self._proven < self._needed <= expected:
            self.prove_a_bound(deadline)
        return self._needed <= self._proven

    def prove_a_bound(self, deadline: Deadline) -> None:
        """Centre the iterate until its multipliers are feasible, if the time allows."""
        iterate = self._iterate
        with suppress(LinAlgError):
            for _ in range(CENTRING_STEPS):
                if iterate.dual_error <= DUAL_TOLERANCE or deadline.has_passed:
                    break
                iterate.step(only_centre=True)
        bound = self._form.objective(iterate.dual_objective)
        if iterate.dual_error <= DUAL_TOLERANCE and bound > self._proven:
            self._proven, self.z = bound, iterate.z
