"""End a search before its optimum, once a repaired point is proven to be within a loose tolerance."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.expressions import Point
from droreg.lazy.scaling import Scaling
from droreg.solvers.options import SolverOptions
from droreg.solving.program import Program
from droreg.solving.relaxed_families import RelaxedFamilies
from droreg.solving.verification import allowed_gap, verify

_SHARE = 0.97  # of the tolerance, which may be used

# Given a point that may violate lazy rows, it returns one nearby that meets the model's own.
type Repair = Callable[[Point], Point]


@dataclass(frozen=True, eq=False)
class NearEnough:
    program: Program
    scaling: Scaling
    options: SolverOptions
    relaxed: RelaxedFamilies
    repair: Repair

    def needed_bound(self, values: Floats, at_best: float) -> float | None:
        """Return the bound that would prove the solver's point near enough, once it is repaired.

        Bounds are on the objective less its value at the scaling's origin. A repair is slow, so `None` comes
        back without one if even a bound of `at_best` would not do.
        """
        if not self.options.is_loose or not np.isfinite(values).all():
            return None
        unrepaired = self.scaling.to_model(values)
        if self._bound_for(unrepaired) > at_best:
            return None
        point = self.repair(Point(self.program.columns, self.relaxed.restored(unrepaired)))
        options = self.options
        checked = verify(self.program, self.scaling, point, None, options.tolerance, options.row_tolerance)
        return self._bound_for(point.values) if checked.is_feasible else math.inf

    def _bound_for(self, point: Floats) -> float:
        gap = allowed_gap(self.program, self.scaling, point, _SHARE * self.options.tolerance)
        return float(self.program.cost @ (point - self.scaling.origin)) - gap
