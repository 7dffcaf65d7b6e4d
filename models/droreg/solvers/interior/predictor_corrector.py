"""Choose a step's direction: Mehrotra's predictor and corrector, and then Gondzio's further correctors."""

import numpy as np

from droreg.aliases import Floats
from droreg.solvers.interior.newton import TINY, Direction, NewtonEquations

_MIN_WEIGHT = 0.2  # of a row on the central path, which its leverage is added to

_MAX_SIGMA = 3  # The gap may have to rise again.

# Each of Gondzio's correctors tries for a longer step, by moving the products that it would leave too large
# or too small into a band around their targets.
_MAX_CORRECTORS = 3
_STEP_INCREASE = 0.4
_BAND = 5


class PredictorCorrector:
    def __init__(self, equations: NewtonEquations, mu: float, accuracy: float) -> None:
        self._equations = equations
        self._accuracy = accuracy
        # Near-duplicate rows would repel the central path. Weighted by leverage, they count as one row.
        weights = equations.normal.leverages()[: len(equations.s)] + _MIN_WEIGHT
        for run in equations.constraints.cones:
            weights[run.rows] = 0
            weights[run.heads] = run.length  # With less, steps are cut short by the cone's curved side.
        self._central_products = mu * (weights / weights.mean())

    def centring(self, sigma: float = 1.0) -> Direction:
        """Aim at the point of the central path that has σ times the gap."""
        centre = sigma * self._central_products
        return self._corrected(centre - self._equations.products, centre)

    def predicted_and_corrected(self, min_sigma: float) -> Direction:
        """Aim at as small a σ as the predictor's step suggests, but at least this one."""
        sigma, target = self._predicted()
        centre = min(max(sigma, min_sigma), _MAX_SIGMA) * self._central_products
        target += centre
        return self._corrected(target, centre)

    def _predicted(self) -> tuple[float, Floats]:
        """Return Mehrotra's σ, and the change in the products that would close the gap."""
        equations = self._equations
        s, z = equations.s, equations.z
        affine = equations.direction(-equations.products, self._accuracy)
        primal, dual = min(affine.max_primal_step, 1), min(affine.max_dual_step, 1)
        gap_after = float((s + primal * affine.s) @ (z + dual * affine.z))
        sigma = min(gap_after / max(float(s @ z), TINY), 1) ** 3
        return sigma, affine.target - equations.second_order(affine)

    def _corrected(self, target: Floats, centre: Floats) -> Direction:
        """Return the direction for a change of `target` in s z, after Gondzio's correctors."""
        equations = self._equations
        direction = equations.direction(target, self._accuracy)
        for _ in range(_MAX_CORRECTORS):
            if direction.max_step > 0.9:
                break
            primal = min(direction.max_primal_step + _STEP_INCREASE, 1)
            dual = min(direction.max_dual_step + _STEP_INCREASE, 1)
            products = (equations.s + primal * direction.s) * (equations.z + dual * direction.z)
            inwards = np.maximum(products.clip(centre / _BAND, centre * _BAND) - products, -_BAND * centre)
            for run in equations.constraints.cones:
                inwards[run.rows] = 0
            trial = equations.direction(direction.target + inwards, self._accuracy)
            if trial.progress < 1.01 * direction.progress:
                break
            direction = trial
        return direction
