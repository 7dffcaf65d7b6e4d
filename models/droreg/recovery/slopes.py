"""Canonical slopes.

An optimum seldom fixes a convex fit's slopes, and those at a solver's vertex are extreme and predict badly.
With the values and the slope bound held, each slope moves as near as it can, in scaled units, to the slope
of the least-squares plane through the fitted values. The objective stays as it is.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from droreg.aliases import Floats, Ints, Mask, Model
from droreg.formulations.points import locations
from droreg.lazy import Batch, Deviations, Norms, Rows
from droreg.lazy.batches import widened
from droreg.norms import dual_order
from droreg.recovery.convex import steepest
from droreg.recovery.projection import Ball, project
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Session
from droreg.solving.program import Point
from droreg.solving.status import Status

# A penalty that costs less than this, in ordinary residuals, is within the solver's tolerance of free.
_FREE_PENALTY = 1e-9
_RANK_TOLERANCE = 1e-10
_OWN_FAMILIES = ("convexity", "penalty_bound")  # `_Room` keeps to these.
_MAX_ROUNDS = 50


def canonical(session: Session, point: Point, deadline: Deadline) -> tuple[Point, int]:
    """Return the point with canonical slopes, and how many points had to keep the solver's."""
    start = _with_least_bound(session, point, deadline)
    rows, is_pinned = session.program.rows, (session.program.cost != 0) | session.program.integer
    for _ in range(_MAX_ROUNDS):
        point, kept = _nearest_slopes(session, start.copy(), rows, is_pinned, deadline)
        if not (broken := list(_broken_lazy_constraints(session, start, point))):
            break
        rows = Rows.stack([rows, *(batch for batch in broken if isinstance(batch, Rows))])
        for batch in broken:
            if isinstance(batch, Norms):
                is_pinned[np.append(batch.entries.matrix.indices, batch.bounds.matrix.indices)] = True
            elif isinstance(batch, Deviations):
                is_pinned[batch.columns] = True
    return point, kept


def _nearest_slopes(
    session: Session, point: Point, rows: Rows, is_pinned: Mask, deadline: Deadline
) -> tuple[Point, int]:
    room = _Room(session, point, rows, is_pinned)
    slopes = np.where(room.is_held[:, None], room.current, np.clip(room.trend, room.lower, room.upper))
    kept = int(room.is_held.sum())
    for i in room.points_with_rows():
        nearest = (
            None if deadline.has_passed else project(room.trend, room.current[i], *room.rows(i), room.ball)
        )
        kept += nearest is None
        slopes[i] = room.current[i] if nearest is None else np.clip(nearest, room.lower[i], room.upper[i])
    point[session.program.model.slope] = slopes * room.unit
    return point, kept


def _broken_lazy_constraints(session: Session, before: Point, after: Point) -> Iterator[Batch]:
    """Yield those of the analyst's that the new slopes violate more than the solver's did."""
    scaling = session.scaling
    for attached in session.program.families:
        if attached.name not in _OWN_FAMILIES and len(keys := attached.find(after.values)):
            batch = attached.batch(keys)
            allowed = np.maximum(scaling.excess(batch, before.values), 0) + session.controls.accuracy
            if len(broken := np.flatnonzero(scaling.excess(batch, after.values) > allowed)):
                yield batch.take(broken)


def _with_least_bound(session: Session, point: Point, deadline: Deadline) -> Point:
    """At radius 0 the solver leaves the slope bound anywhere. Minimise it, given the fitted values."""
    model, program, scaling = session.program.model, session.program, session.scaling
    bound = program.columns.of([model.penalty])
    if abs(program.cost * scaling.unit)[bound].item() > _FREE_PENALTY * scaling.objective_unit:
        return point
    held = program.cost != 0
    held[program.columns.of_component(model.value)], held[bound] = True, False
    if (
        not session.relaxation.backend.abilities.warm_starts
    ):  # What is left has no interior, and suits simplex.
        session = Session(program, replace(session.controls, solver="highs", cone="cuts"))
    search = session.minimise(bound, point, held, deadline)
    return search.point if search.status is Status.OPTIMAL and search.point else point


class _Room:
    """Where each point's slope may go while everything else stays.

    Slopes here are in scaled units, over one common factor that makes them about 1.
    """

    def __init__(self, session: Session, point: Point, rows: Rows, is_pinned: Mask) -> None:
        model, program = session.program.model, session.program
        units, X = model.units, locations(model)
        scale = units.slope_scale.ravel()
        common = float((units.slope_spread.ravel() * scale).min())
        self.unit: Floats = common / scale
        columns = program.columns.of_component(model.slope).reshape(X.shape)

        self.current: Floats = point.values[columns] / self.unit
        self._curvature = model.curvature
        self._X = (X - units.x.centre) * self.unit / units.y.spread
        self._values = (point[model.value] - units.y.centre) / units.y.spread
        self._pairs = np.ascontiguousarray(model.curvature * self._X.T)
        self._box = np.hstack([np.eye(X.shape[1]), -np.eye(X.shape[1])])
        self.trend = _trend(model, self._X, self._values)

        order, prices = dual_order(model.settings.transport_norm), 1 / units.x.cost
        radius = max(steepest(point.values[columns], units, order), point[model.penalty].item()) / common
        if all(attached.name != "penalty_bound" for attached in program.families):  # An analyst removed it.
            radius = np.inf
        is_box = np.inf in (order, radius) or X.shape[1] == 1
        self.ball = None if is_box else Ball(prices, order, radius)
        # Every ball lies in this box. A pinned column costs nothing, so its side is infinite.
        side = np.divide(radius, prices, out=np.full(len(prices), np.inf), where=prices > 0)
        lower = np.maximum(program.lower[columns] / self.unit, -side)
        upper = np.minimum(program.upper[columns] / self.unit, side)
        if X.shape[1] == 1:
            before, after = _adjoining_secants(X.ravel(), point[model.secant] / self.unit, model.curvature)
            lower, upper = np.maximum(lower, before[:, None]), np.minimum(upper, after[:, None])
        self.lower, self.upper = np.minimum(lower, self.current), np.maximum(upper, self.current)

        self._stated, is_tied = _stated_rows(session, rows, point, columns, self.unit)
        self.is_held: Mask = is_tied | is_pinned[columns].any(axis=1)

    def points_with_rows(self) -> list[int]:
        """Return the free points that have more than bounds to keep."""
        points = range(len(self._X)) if self._X.shape[1] > 1 else self._stated
        return [i for i in points if not self.is_held[i]]

    def rows(self, i: int) -> tuple[Floats, Floats]:
        """Return point i's room as `normals @ slope ≤ limits`."""
        sign, (d, n) = self._curvature, self._pairs.shape
        n *= d > 1
        # Filled by column, which is several times quicker for a matrix this narrow.
        normals = np.empty((d, n + 2 * d))
        np.subtract(self._pairs[:, :n], self._pairs[:, i, None], out=normals[:, :n])
        normals[:, n:] = self._box
        limits = np.concatenate([sign * (self._values[:n] - self._values[i]), self.upper[i], -self.lower[i]])
        if i not in self._stated:
            return normals.T, limits
        more_normals, more_limits = zip(*self._stated[i], strict=True)
        return np.vstack([normals.T, *more_normals]), np.concatenate([limits, *more_limits])


def _trend(model: Model, X: Floats, values: Floats) -> Floats:
    """Return the slope of the weighted, minimum-norm least-squares plane through the fitted values."""
    sample = model.sample
    weights = np.bincount(sample.point_numbers, sample.weights, minlength=len(X))
    roots = np.sqrt(weights)
    centred_X, centred_values = X - weights @ X, values - weights @ values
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
    session: Session, rows: Rows, point: Point, columns: Ints, unit: Floats
) -> tuple[dict[int, list[tuple[Floats, Floats]]], Mask]:
    """Return each point's part of the rows, and mark the points that some row ties together."""
    rows, (n, d) = session.scaling.rows(rows), columns.shape
    activity = np.asarray(rows.matrix @ session.scaling.to_solver(point.values)[: rows.matrix.shape[1]])
    to_solver = unit / session.scaling.unit[columns]
    on_slopes = widened(rows.matrix, len(point.values))[:, columns.ravel()]
    stated, is_tied = defaultdict(list), np.zeros(n, dtype=bool)
    for row in np.flatnonzero(np.diff(on_slopes.indptr)):
        terms = slice(*on_slopes.indptr[row : row + 2])
        owners, predictors = np.divmod(on_slopes.indices[terms], d)
        i = int(owners[0])
        if (owners != i).any():
            is_tied[owners] = True
            continue
        normal = np.bincount(predictors, on_slopes.data[terms], minlength=d) * to_solver[i]
        others = activity[row] - normal @ (point.values[columns[i]] / unit)
        limits = np.array([rows.upper[row] - others, others - rows.lower[row]])
        stated[i].append((np.array([normal, -normal]), limits))
    return dict(stated), is_tied
