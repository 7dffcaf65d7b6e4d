"""Canonical slopes.

An optimum seldom fixes a convex fit's slopes, and those at a solver's vertex are extreme and predict badly.
With the values and the slope bound fixed, each slope moves as near as it can, in scaled units, to the slope
of the least-squares plane through the fitted values. The objective stays as it is.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from droreg.aliases import Floats, Ints, Mask, Model
from droreg.formulations.part import regression_of
from droreg.formulations.sample import Sample
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.base import OptimalFace
from droreg.formulations.terms.surface.blocking import Blockers
from droreg.formulations.terms.surface.projection import BlockingRows, Halfspaces, project
from droreg.formulations.terms.surface.slope_program import SlopeProgram
from droreg.lazy import Rows
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import widened
from droreg.lazy.norms.lp import vector_norms

_RANK_TOLERANCE = 1e-10
_MAX_ROUNDS = 50
_ROWS_PER_ROUND = 8  # times the number of predictors
_BATCH_ENTRIES = 2**20
_FLATTENED_AT_ONCE = 32
_SAME_NORM = 1e-7


def canonical_slopes(
    block: Model, curvature: int, point: Point, face: OptimalFace
) -> tuple[Point, tuple[str, ...]]:
    """Return the point with canonical slopes, and notes on any way in which they are not."""
    start, notes = point, []
    if face.is_free(block.penalty):  # At radius 0 the solver leaves it anywhere.
        start, is_least = _with_least_penalty(block, curvature, point, face)
        if not is_least:
            notes.append("The penalty may not be the least that these values allow.")
    own_families = [block.component("convexity"), block.component("penalty_bound")]
    rows = face.rows
    is_pinned = face.is_pinned.copy()
    for _ in range(_MAX_ROUNDS):
        point = start.copy()
        kept = _move_slopes(block, point, _SlopeSets(block, curvature, point, face, rows, is_pinned), face)
        if not (broken := list(face.broken(start, point, ignoring=own_families))):
            break
        # An analyst's linear rows join the projection. Any other constraint fixes the slopes that it uses.
        for batch in broken:
            if batch.linear_rows is None:
                is_pinned[batch.used_columns()] = True
            else:
                rows = Rows.stack([rows, batch.linear_rows])
    if kept:
        notes.append(f"{kept} of {len(block.points)} points keep the solver's slopes.")
    return point, tuple(notes)


def _with_least_penalty(block: Model, curvature: int, point: Point, face: OptimalFace) -> tuple[Point, bool]:
    """Lower the penalty as far as other slopes allow, and say whether that is known to be the least."""
    flat = point.copy()
    room = _SlopeSets(block, curvature, flat, face, face.rows, face.is_pinned)
    room.target = np.zeros(room.target.shape)
    _move_slopes(block, flat, room, face)
    # Those slopes have the least ℓ2 norms. Only the steepest few need their least dual norms.
    room = _SlopeSets(block, curvature, flat, face, face.rows, face.is_pinned)
    slopes = room.current.copy()
    norms = room.allowed.norms(slopes)
    order = np.argsort(-norms)
    left = order[~room.is_fixed[order]] if slopes.shape[1] > 1 else order[:0]
    needed = 0.0
    while len(left) and face.has_time():
        points, left = np.split(left, [_FLATTENED_AT_ONCE])
        found = SlopeProgram(
            room.current[points], room.own_rows(points), room.blocking(points), room.allowed
        ).flattest()
        if np.isnan(found).any():
            return point, False
        slopes[points] = found.clip(room.lower[points], room.upper[points])
        needed = max(needed, float(room.allowed.norms(found).max()))
        left = left[norms[left] > needed * (1 + _SAME_NORM)]
    flat[block.slope] = slopes * room.unit

    regression = regression_of(block)
    regression.penalty.recover(
        block, flat, [term.recover(block, flat.copy())[0] for term in regression.terms]
    )
    flat.values[:] = np.maximum(flat.values, np.minimum(face.lower, point.values))
    if not face.allows(point, flat, ignoring=[block.component("convexity")]):
        return point, False
    return flat, not room.is_fixed[room.allowed.norms(slopes).argmax()]


def _move_slopes(block: Model, point: Point, room: _SlopeSets, face: OptimalFace) -> int:
    slopes = np.where(room.is_fixed[:, None], room.current, np.clip(room.target, room.lower, room.upper))
    kept = int(room.is_fixed.sum())
    for points in room.batches():
        inside = room.current[points]
        nearest = np.full(inside.shape, np.nan)
        if face.has_time():
            nearest = project(room.target, inside, room.own_rows(points), room.blocking(points), room.allowed)
        has_failed = np.isnan(nearest[:, :1])
        kept += int(has_failed.sum())
        slopes[points] = np.where(
            has_failed, inside, np.clip(nearest, room.lower[points], room.upper[points])
        )
    point[block.slope] = slopes * room.unit
    return kept


class _SlopeSets:
    """Where each point's slope may go while everything else stays.

    Slopes here are in scaled units, divided by one common factor that makes them about 1.
    """

    def __init__(
        self, block: Model, curvature: int, point: Point, face: OptimalFace, rows: Rows, is_pinned: Mask
    ) -> None:
        regression = regression_of(block)
        units = regression.units.of_predictors(regression.sample.point_predictors)
        X = block.location.to_numpy()
        scale = units.slope_scale.ravel()
        common = float((units.slope_spread.ravel() * scale).min())
        self.unit: Floats = common / scale
        columns = point.columns.of_component(block.slope).reshape(X.shape)

        self.current: Floats = point.values[columns] / self.unit
        self._X = (X - units.x.centre) * self.unit / units.y.spread
        self._values = (point[block.value] - units.y.centre) / units.y.spread
        n_groups = _ROWS_PER_ROUND * X.shape[1] if X.shape[1] > 1 else 0
        self._blockers = Blockers(self._X, self._values, curvature, n_groups)
        self.target = _trend(regression.sample, self._X, self._values)

        self.allowed = _allowed_planes(block, point, face).per(self.unit)
        lower, upper = self.allowed.box
        # An analyst may have changed the bounds, so they are the solved model's own.
        lower = np.maximum(face.lower[columns] / self.unit, lower)
        upper = np.minimum(face.upper[columns] / self.unit, upper)
        if X.shape[1] == 1:
            before, after = _adjoining_secants(X.ravel(), point[block.secant] / self.unit, curvature)
            lower, upper = np.maximum(lower, before[:, None]), np.minimum(upper, after[:, None])
        self.lower, self.upper = np.minimum(lower, self.current), np.maximum(upper, self.current)

        self._stated, is_tied = _stated_rows(face.normalised(rows), point, columns, self.unit)
        self.is_fixed: Mask = is_tied | is_pinned[columns].any(axis=1)

    def batches(self) -> list[Ints]:
        """Return the points whose slopes can move, and are limited by more than their bounds."""
        n, d = self._X.shape
        points = np.arange(n) if d > 1 else np.array(list(self._stated), dtype=np.intp)
        points = points[~self.is_fixed[points]]
        size = max(_BATCH_ENTRIES // (_ROWS_PER_ROUND * d**2), 1)
        return [points[first : first + size] for first in range(0, len(points), size)]

    def own_rows(self, points: Ints) -> Halfspaces:
        """Return the bounds on each point's slope, and the analyst's rows."""
        stated = [self._stated.get(i, []) for i in points.tolist()]
        normals = np.zeros((len(points), 2 * max(map(len, stated)), self._X.shape[1]))
        limits = np.full(normals.shape[:2], np.inf)
        for at, rows in enumerate(stated):
            if rows:
                places = at, slice(2 * len(rows))
                normals[places], limits[places] = map(np.concatenate, zip(*rows, strict=True))
        bounds = Halfspaces.of_bounds(self.lower[points], self.upper[points])
        return bounds.followed_by(Halfspaces(normals, limits)).from_inside(self.current[points])

    def blocking(self, points: Ints) -> BlockingRows:
        """Return what finds the convexity rows of these points."""
        return partial(self._blockers.rows, self._X[points], self._values[points], self.current[points])


def _allowed_planes(block: Model, point: Point, face: OptimalFace) -> AllowedPlanes:
    """Return the ball that the penalty leaves the slopes, beside the other terms."""
    regression = regression_of(block)
    L = regression.loss.lipschitz_factor
    whole = regression.allowed_planes
    unbounded = np.full(len(whole.predictors), np.inf)
    whole = replace(whole, lower=-unbounded, upper=unbounded)
    surface, *others = regression.terms
    # The family may have been removed, or read as explicit rows.
    if not face.has_family(block.component("penalty_bound")):
        return whole.of_term(surface)
    used = [0.0, *(point[block.component(f"{term.name}_norm")].item() / L for term in others)]
    whole = replace(whole, radius=point[block.penalty].item() / L)
    allowed = whole.of_term(surface, float(vector_norms(np.array(used), whole.order)))
    steepest = allowed.norms(point[block.slope].reshape(len(block.points), -1)).max()
    return replace(allowed, radius=max(allowed.radius, float(steepest)))


def _trend(sample: Sample, X: Floats, values: Floats) -> Floats:
    """Return the slope of the weighted, minimum-norm least-squares plane through the fitted values."""
    weights = np.bincount(sample.point_numbers, sample.weights, minlength=len(X))
    roots = np.sqrt(weights)
    centred_X = X - weights @ X
    centred_values = values - weights @ values
    slope = np.linalg.lstsq(roots[:, None] * centred_X, roots * centred_values, rcond=_RANK_TOLERANCE)[0]
    return np.asarray(slope, dtype=np.float64)


def _adjoining_secants(x: Floats, secants: Floats, curvature: int) -> tuple[Floats, Floats]:
    """Return the range that the chords on either side leave each slope, with one predictor."""
    order = np.argsort(x)
    chain = np.concatenate([[-curvature * np.inf], secants[order[:-1]], [curvature * np.inf]])
    left, right = np.empty((2, len(x)))
    left[order], right[order] = chain[:-1], chain[1:]
    return (left, right) if curvature > 0 else (right, left)


def _stated_rows(
    rows: Rows, point: Point, columns: Ints, unit: Floats
) -> tuple[dict[int, list[tuple[Floats, Floats]]], Mask]:
    """Return each point's part of the rows, and mark the points that some row ties together."""
    n, d = columns.shape
    activity = np.asarray(rows.matrix @ point.values[: rows.matrix.shape[1]])
    on_slopes = widened(rows.matrix, len(point.values))[:, columns.ravel()]
    stated = defaultdict(list)
    is_tied = np.zeros(n, dtype=bool)
    for row in np.flatnonzero(np.diff(on_slopes.indptr)):
        terms = slice(*on_slopes.indptr[row : row + 2])
        owners, predictors = np.divmod(on_slopes.indices[terms], d)
        i = int(owners[0])
        if (owners != i).any():
            is_tied[owners] = True
            continue
        normal = np.bincount(predictors, on_slopes.data[terms], minlength=d) * unit
        others = activity[row] - normal @ (point.values[columns[i]] / unit)
        limits = np.array([rows.upper[row] - others, others - rows.lower[row]])
        stated[i].append((np.array([normal, -normal]), limits))
    return dict(stated), is_tied
