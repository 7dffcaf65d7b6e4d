"""The nearest points of many small convex sets, given one point that is in each.

Arrays have a first axis for the sets. Each set is stated as rows on the step from the point that is in it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # It loads each of its packages on first use.

from droreg.aliases import Floats, Ints, Mask
from droreg.formulations.terms.allowed_planes import AllowedPlanes

# The sets are often a single point or flat. They are widened by this, so that rounding cannot empty them.
_WIDENING = 1e-12
ALLOWED_VIOLATION = 1e-9
_MAX_CUTS = 60


@dataclass(frozen=True, eq=False)
class Halfspaces:
    """`normals[k] @ step ≤ rooms[k]` for each set k. No room is negative, and an infinite one pads a set."""

    normals: Floats
    rooms: Floats

    @classmethod
    def of_bounds(cls, lower: Floats, upper: Floats) -> Self:
        """Return rows on the points themselves, given bounds with a row for each set."""
        count, width = lower.shape
        normals = np.vstack([np.eye(width), -np.eye(width)])
        return cls(np.tile(normals, (count, 1, 1)), np.hstack([upper, -lower]))

    def from_inside(self, inside: Floats) -> Self:
        """Turn rows on the points into rows on the steps from these, which may miss them by a tolerance."""
        return type(self)(self.normals, np.maximum(self.slacks(inside), 0))

    def take(self, sets: Ints | Mask) -> Self:
        return type(self)(self.normals[sets], self.rooms[sets])

    def followed_by(self, other: Self) -> Self:
        return type(self)(np.hstack([self.normals, other.normals]), np.hstack([self.rooms, other.rooms]))

    def slacks(self, steps: Floats) -> Floats:
        return np.asarray(self.rooms - np.einsum("kij,kj->ki", self.normals, steps))


# Given some sets and a step in each, it returns rows that block the step, if there are any. Few rows bind, so
# a set's many other rows need never be listed.
type BlockingRows = Callable[[Ints, Floats], Halfspaces]


def project(
    target: Floats, inside: Floats, rows: Halfspaces, blocking: BlockingRows, ball: AllowedPlanes
) -> Floats:
    """Return the point of each set, and of the ball, that is nearest `target`. A failure gives NaN."""
    wishes = target - inside
    steps = wishes.copy()
    sets = np.arange(len(inside))
    cuts = np.zeros(len(inside), dtype=np.intp)
    while len(sets):
        rows = rows.followed_by(blocking(sets, steps[sets]))
        is_blocked = np.asarray((rows.slacks(steps[sets]) < -ALLOWED_VIOLATION).any(axis=1))
        if not ball.is_box:
            tangents = _tangents(ball, inside[sets], steps[sets])
            is_outside = (tangents.slacks(steps[sets])[:, 0] < -ALLOWED_VIOLATION) & (cuts[sets] < _MAX_CUTS)
            cuts[sets] += is_outside
            rows = rows.followed_by(tangents)
            is_blocked |= is_outside
        sets, rows = sets[is_blocked], _without_padding(rows.take(is_blocked))
        steps[sets] = _least_distance(wishes[sets], rows)
        is_found = ~np.isnan(steps[sets, 0])
        sets, rows = sets[is_found], rows.take(is_found)
    return inside + steps if ball.is_box else _drawn_into(ball, inside, steps)


def _without_padding(rows: Halfspaces) -> Halfspaces:
    is_used = np.isfinite(rows.rooms).any(axis=0)
    return Halfspaces(rows.normals[:, is_used], rows.rooms[:, is_used])


def _tangents(ball: AllowedPlanes, inside: Floats, steps: Floats) -> Halfspaces:
    normals = ball.normals(inside + steps) / (ball.radius or 1)
    rooms = np.maximum(bool(ball.radius) - np.einsum("kj,kj->k", normals, inside), 0)
    return Halfspaces(normals[:, None], rooms[:, None])


def _drawn_into(ball: AllowedPlanes, inside: Floats, steps: Floats) -> Floats:
    """Shorten any step that still leaves the ball. By convexity, this share of it does not."""
    start, end = ball.norms(inside), ball.norms(inside + steps)
    is_outside = end > np.maximum(ball.radius, start) * (1 + 2 * ALLOWED_VIOLATION)
    shares = np.divide(
        np.maximum(ball.radius - start, 0), end - start, out=np.ones(len(end)), where=is_outside
    )
    return np.asarray(inside + shares[:, None] * steps)


def _least_distance(wishes: Floats, rows: Halfspaces) -> Floats:
    """Return the steps nearest those wished for, by nonnegative least squares (Lawson and Hanson)."""
    count, width = wishes.shape
    reaches = np.linalg.norm(wishes, axis=1)[:, None]
    slacks = rows.slacks(wishes) + _WIDENING
    lengths = np.sqrt(np.einsum("kij,kij->ki", rows.normals, rows.normals))
    # The answer is no further from the wish than a step of zero is, so no other row can bind.
    is_near = slacks < reaches * lengths
    factors = np.divide(1, lengths, out=np.zeros(lengths.shape), where=is_near)
    normals, slacks = rows.normals * factors[..., None], np.where(is_near, slacks, 0) * factors
    systems = -np.concatenate([normals.transpose(0, 2, 1), (slacks / reaches)[:, None]], axis=1)

    goal = np.append(np.zeros(width), 1.0)
    multipliers = np.zeros(slacks.shape)
    for k in range(count):
        try:
            multipliers[k] = scipy.optimize.nnls(systems[k], goal, maxiter=100 * len(goal))[0]
        except RuntimeError:
            continue  # The check below fails.
    # The multipliers of nearly opposite rows are huge and cancel, so only which rows bind is taken from them.
    binding = np.arange(count)[:, None], np.argsort(-multipliers, axis=1)[:, : width + 1]
    equations = normals[binding] * (multipliers[binding] > 0)[..., None]
    left, sizes, right = np.linalg.svd(equations, full_matrices=False)
    parts = np.einsum("kij,ki->kj", left, slacks[binding])
    parts = np.divide(parts, sizes, out=np.zeros(parts.shape), where=sizes > 1e-15 * sizes[:, :1])
    steps = wishes + np.einsum("kij,ki->kj", right, parts)
    return np.asarray(
        np.where((rows.slacks(steps) >= -ALLOWED_VIOLATION).all(axis=1, keepdims=True), steps, np.nan)
    )
