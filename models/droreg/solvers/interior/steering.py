"""Choose a step's direction: Mehrotra's predictor and corrector, and then Gondzio's further correctors.

Each product s z aims at μ times its row's leverage in its block, so that rows which say the same share one
weight and do not push the path aside.
"""

import numpy as np

from droreg.aliases import Floats
from droreg.solvers.interior.newton import Direction, NewtonEquations

JAMMED = 0.05  # A shorter step than this is as good as none.
_LEAST_LEVERAGE = 0.2
_MOST_CENTRING = 3  # The gap may have to rise again.
_CORRECTORS = 3
_LONGER = 0.4  # A corrector tries for a step that is longer by this,
_BAND = 5  # and draws in the products that would then be this many times too large or too small.


class Steering:
    def __init__(self, equations: NewtonEquations, mu: float, accuracy: float) -> None:
        self._equations = equations
        self._accuracy = accuracy
        shares = equations.normal.leverages()[: len(equations.s)] + _LEAST_LEVERAGE
        for run in equations.constraints.cones:
            shares[run.rows] = 0
            shares[run.heads] = run.length  # With less, steps are cut short by the cone's curved side.
        self._aims = mu * (shares / shares.mean())

    def to_the_centre(self, share: float = 1.0) -> Direction:
        """Aim at the point of the central path that has this share of the gap."""
        centre = share * self._aims
        return self._corrected(centre - self._equations.products, centre)

    def to_the_optimum(self, least_share: float) -> Direction:
        """Aim at as small a share of the gap as the predictor's step suggests, but at least this one."""
        share, target = self._predicted()
        centre = min(max(share, least_share), _MOST_CENTRING) * self._aims
        target += centre
        return self._corrected(target, centre)

    def _predicted(self) -> tuple[float, Floats]:
        """Return the share of the gap to aim at, and the change in the products that would close it."""
        equations = self._equations
        s, z = equations.s, equations.z
        affine = equations.direction(-equations.products, self._accuracy)
        left = (s + min(affine.primal_room, 1) * affine.s) @ (z + min(affine.dual_room, 1) * affine.z)
        share = min(float(left / np.maximum(s @ z, np.finfo(np.float64).tiny)), 1) ** 3
        return share, affine.target - equations.second_order(affine)

    def _corrected(self, target: Floats, centre: Floats) -> Direction:
        """Return the direction for a change of `target` in s z, with outlying products drawn inwards."""
        equations = self._equations
        direction = equations.direction(target, self._accuracy)
        for _ in range(_CORRECTORS):
            if direction.room > 0.9:
                break
            primal, dual = (min(room + _LONGER, 1) for room in (direction.primal_room, direction.dual_room))
            products = (equations.s + primal * direction.s) * (equations.z + dual * direction.z)
            inwards = np.maximum(products.clip(centre / _BAND, centre * _BAND) - products, -_BAND * centre)
            for run in equations.constraints.cones:
                inwards[run.rows] = 0
            trial = equations.direction(direction.target + inwards, self._accuracy)
            if trial.progress < 1.01 * direction.progress:
                break
            direction = trial
        return direction
