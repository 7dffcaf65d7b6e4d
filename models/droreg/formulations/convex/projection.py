"""The nearest point of a small convex set, given one point that is in it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from droreg.aliases import Floats
from droreg.lazy.norms.lp import norm_gradient, vector_norms

# The sets are often a single point or flat. They are widened by this, so that rounding cannot empty them.
_ROOM = 1e-12
_ALLOWED_VIOLATION = 1e-9
_MAX_CUTS = 60
_ROWS_PER_ROUND = 8  # times the dimension


@dataclass(frozen=True, eq=False)
class Ball:
    """‖weights ∘ z‖ ≤ radius, in the ℓp norm with p = `order`."""

    weights: Floats
    order: float
    radius: float

    def norm(self, z: Floats) -> float:
        return float(vector_norms(self.weights * z, self.order))


def project(
    target: Floats, inside: Floats, normals: Floats, limits: Floats, ball: Ball | None
) -> Floats | None:
    """Return the z nearest `target` with `normals @ z ≤ limits` and in the ball, or None if that failed.

    A row that `inside` misses is widened to take it in.
    """
    limits = np.maximum(limits, normals @ inside)
    for _ in range(_MAX_CUTS):
        nearest = _project_on_many_rows(target, inside, normals, limits)
        if nearest is None or ball is None or ball.norm(nearest) <= ball.radius * (1 + _ALLOWED_VIOLATION):
            return nearest
        tangent = ball.weights * norm_gradient(ball.weights * nearest, ball.order)
        normals = np.vstack([normals, tangent])
        limits = np.append(limits, max(ball.radius, float(tangent @ inside)))
    assert nearest is not None
    assert ball is not None
    # By convexity, this far along the way from `inside` is in the ball.
    share = max(ball.radius - ball.norm(inside), 0) / (ball.norm(nearest) - ball.norm(inside))
    return inside + share * (nearest - inside)


def _project_on_many_rows(target: Floats, inside: Floats, normals: Floats, limits: Floats) -> Floats | None:
    """Few rows bind, so work with those that first block the way from `inside` to the answer so far."""
    room = limits + _ROOM - normals @ inside
    count = _ROWS_PER_ROUND * len(target)
    nearest = target
    working = np.arange(0)
    while True:
        blocking = (normals @ (nearest - inside)) / np.maximum(room, _ALLOWED_VIOLATION)
        blocking[working] = 0
        if not len(violated := np.flatnonzero(blocking > 1)):
            return nearest
        if len(violated) > count:
            violated = violated[np.argpartition(blocking[violated], -count)[-count:]]
        working = np.append(working, violated)
        if (found := _project_on_rows(target, inside, normals[working], limits[working])) is None:
            return None
        nearest = found


def _project_on_rows(target: Floats, inside: Floats, normals: Floats, limits: Floats) -> Floats | None:
    """Solve the least-distance problem through its dual, a nonnegative least squares (Lawson and Hanson)."""
    reach = float(np.linalg.norm(inside - target))
    slack = limits + _ROOM - normals @ target
    if not reach or (slack >= 0).all():
        return target
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    near = slack < reach * lengths  # The answer is no further off than `inside`, so no other row can bind.
    system = -np.column_stack([normals[near], slack[near] / reach]).T / lengths[near]
    goal = np.append(np.zeros(len(target)), 1.0)
    try:
        multipliers = nnls(system, goal, maxiter=100 * len(goal))[0]
    except RuntimeError:
        return None
    # The multipliers of nearly opposite rows are huge and cancel, so only which rows bind is taken from them.
    binding = np.flatnonzero(near)[multipliers > 0]
    step = np.linalg.lstsq(normals[binding] / lengths[binding, None], slack[binding] / lengths[binding])[0]
    nearest = np.asarray(target + step, dtype=np.float64)
    return nearest if (normals @ nearest - limits).max() <= _ALLOWED_VIOLATION else None
