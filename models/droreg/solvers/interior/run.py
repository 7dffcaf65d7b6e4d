"""One solve by the interior-point method: when to add lazy rows, and when to stop."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.solvers.backend import Backend, SolverResult
from droreg.solvers.interior.early_finish import CENTRING_STEPS, DUAL_TOLERANCE, EarlyFinish
from droreg.solvers.interior.iterate import Iterate
from droreg.solvers.interior.standard_form import StandardForm
from droreg.solvers.problem import Problem

_FIRST_SEPARATION = 2  # Lazy rows are looked for from this iteration on.
# A new row disturbs the duals. So within this factor of the gap's tolerance, only violated rows join.
_ENDGAME = 100
# Errors are multiples of their tolerances. An acceptable iterate may still verify, so it is returned.
_ACCEPTABLE_ERROR = 1000
_SMALL_ERROR = 10
# The steps without progress after which the method gives up.
_PATIENCE = 40
_PATIENCE_IF_SMALL_ERROR = 3
# A similar problem goes on from the last iterate with this relative gap. A later one can stall for long.
_MIDWAY_GAP = 5e-3
_DIVERGED = 1e13
_MAX_NEW_BORDER_ROWS = 100


class NeedsNewLayout(Exception):
    """New rows do not fit the block structure: many span blocks, or one is an equation."""


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    error: float
    iteration: int
    u: Floats
    z: Floats


@dataclass(frozen=True, eq=False)
class Position:
    """An iterate, in an order that no layout affects. `sides` names its rows, by source and sign."""

    values: Floats
    sides: Floats
    s: Floats
    z: Floats


class InteriorPointSolve:
    """Keeps its best iterate, since the last ones can lose accuracy."""

    def __init__(self, problem: Problem, backend: Backend) -> None:
        self._first = problem
        self._form = StandardForm(problem)
        first = self._form.pop_first_inequalities()
        self._backend = backend
        options = backend.options
        self._typical_objective = problem.typical_objective * self._form.cost_factor
        self._gap_tolerance = options.accuracy / 5 * self._typical_objective
        self._primal_tolerance = 5 * options.row_accuracy
        self._iterate = Iterate(self._form, first, self._gap_tolerance / 3)
        self._midway = self._iterate.u, self._iterate.s, self._iterate.z
        self._added: list[Rows] = []
        self._n_rows = len(problem.rows)
        self._sources = [first.sources]
        self._signs = [first.signs]
        self._max_border_rows = len(self._iterate.constraints.G.border_rows) + _MAX_NEW_BORDER_ROWS

    @property
    def dense_order(self) -> int:
        """The order of the largest matrix that has to be factored whole."""
        G = self._iterate.constraints.G
        return max(len(G.border_rows), G.layout.n_linking if G.linking.panels else 0)

    def problem(self) -> Problem:
        """Return the problem with the rows that have joined."""
        return replace(self._first, rows=Rows.stack([self._first.rows, *self._added]))

    def try_warm_start(self, problem: Problem) -> bool:
        """Go on to a problem that differs only in the sizes of its costs. Return false for any other."""
        before = self._first
        if before.width != problem.width or len(problem.rows) != self._n_rows:
            return False
        pairs = (
            (before.lower, problem.lower),
            (before.upper, problem.upper),
            np.sign([before.cost, problem.cost]),
        )
        if not all(np.array_equal(*pair) for pair in pairs):
            return False
        self._first, self._added = problem, []
        self._form.set_cost(problem.cost)
        self._iterate.warm_start(self._form.cost)
        return True

    def midway(self) -> Position:
        sides, order = self._sorted_sides()
        u, s, z = self._midway
        later = np.full(len(order) - len(s), np.nan)
        return Position(self._form.values(u), sides, np.append(s, later)[order], np.append(z, later)[order])

    def start_near(self, earlier: Position) -> None:
        """Start from the `midway` of a problem with slightly different numbers, if it had the same rows."""
        sides, order = self._sorted_sides()
        if np.array_equal(sides, earlier.sides):
            ranks = np.argsort(order)
            self._iterate.resume(self._form.reduced(earlier.values), earlier.s[ranks], earlier.z[ranks])

    def _sorted_sides(self) -> tuple[Floats, Ints]:
        sides = np.array([np.concatenate(self._sources), np.concatenate(self._signs)])
        order = np.lexsort(sides)
        return sides[:, order], order

    def until_done(self, max_iterations: int, deadline: Deadline) -> SolverResult:
        iterate = self._iterate
        best = _Checkpoint(np.inf, 0, iterate.u, iterate.z)
        self._backend.log(
            "structured, droreg's interior-point method\niteration     rows      gap   primal     dual"
        )
        start = deadline.elapsed
        early = EarlyFinish(self._form, iterate, self._backend.needed_bound)
        for count in range(max_iterations + 1):
            # Shortly before a time limit, make the duals feasible, so that the last fit has a proven gap.
            step_seconds = (deadline.elapsed - start) / max(count, 1)
            if early.z is None and deadline.remaining <= CENTRING_STEPS * step_seconds:
                early.prove_a_bound(deadline)
            if deadline.has_passed:
                return self._stopped(count, early.z)
            if early.is_reached(deadline) and early.z is not None:
                duals = self._duals(early.z)
                return SolverResult(
                    Status.OPTIMAL, early.values, duals, iterations=count, is_near_enough=True
                )
            latest = self._measure(count)
            if iterate.gap > _MIDWAY_GAP * self._typical_objective:
                self._midway = iterate.u, iterate.s, iterate.z
            if best.error / 2 < latest.error < _ACCEPTABLE_ERROR and iterate.gap < 2 * iterate.min_gap:
                iterate.min_gap /= 10  # The dual residual stalls at a size of about μ.
            if latest.error < best.error * (0.5 if best.error < _SMALL_ERROR else 1) or latest.error <= 1:
                best = latest
            patience = _PATIENCE_IF_SMALL_ERROR if best.error < _SMALL_ERROR else _PATIENCE
            if best.error <= 1 or count > best.iteration + patience or not iterate.size < _DIVERGED:
                break
            try:
                iterate.step()
            except LinAlgError:
                break
        if best.error > _ACCEPTABLE_ERROR:
            message = f"structured did not converge in {count} steps."
            if count == max_iterations:
                return replace(self._stopped(count, None), status=Status.SOLVER_LIMIT, message=message)
            return SolverResult(Status.ERROR, iterations=count, message=message)
        duals = self._duals(best.z)
        return SolverResult(Status.OPTIMAL, self._form.values(best.u), duals, iterations=count)

    def _measure(self, count: int) -> _Checkpoint:
        """Measure the iterate's error against every row, lazy or not, and add the lazy rows that are near."""
        iterate = self._iterate
        state = (iterate.u, iterate.z)
        gap = iterate.objective_error
        dual = iterate.dual_error
        primal = iterate.primal_error
        violation = max(primal, self._add_lazy_rows()) if count >= _FIRST_SEPARATION else np.inf
        self._backend.log(f"{count:9}{self._n_rows:9}{gap:9.1e}{violation:9.1e}{dual:9.1e}")
        self._backend.report_gap(gap / self._form.cost_factor)
        error = max(gap / self._gap_tolerance, violation / self._primal_tolerance, dual / DUAL_TOLERANCE)
        # Far from the end the errors jump about, and only the gap shows progress.
        progress = _ACCEPTABLE_ERROR + iterate.gap / self._gap_tolerance
        return _Checkpoint(error if error <= _ACCEPTABLE_ERROR else progress, count, *state)

    def _add_lazy_rows(self) -> float:
        """Add those that are violated or near the iterate, and return their largest violation."""
        iterate = self._iterate
        form = self._form
        violations = [0.0]
        values = form.values(iterate.u)
        is_endgame = iterate.gap < _ENDGAME * self._gap_tolerance

        def choose(rows: Rows) -> Mask:
            excess = rows.excess(values)
            violations.append(float(excess.max()))
            if is_endgame:
                return excess > self._primal_tolerance
            offered = form.inequalities(rows, np.arange(len(rows)))
            return np.isin(np.arange(len(rows)), offered.sources[iterate.is_near(offered)]) | (excess > 0)

        if batches := self._backend.row_callback(values, choose):
            self._added.append(rows := Rows.stack(batches))
            if (rows.lower == rows.upper).any():
                raise NeedsNewLayout
            iterate.add_rows(new := form.inequalities(rows, self._n_rows + np.arange(len(rows))))
            if len(iterate.constraints.G.border_rows) > self._max_border_rows:
                raise NeedsNewLayout
            self._sources.append(new.sources)
            self._signs.append(new.signs)
            self._n_rows += len(rows)
        return max(violations)

    def _stopped(self, count: int, z: Floats | None) -> SolverResult:
        """Return the latest point, with feasible multipliers if there are any."""
        values = self._form.values(self._iterate.u)
        return SolverResult(
            Status.TIME_LIMIT, values, None if z is None else self._duals(z), iterations=count
        )

    def _duals(self, z: Floats) -> Floats:
        """Return the problem's duals, given multipliers from a time when it may have had fewer rows."""
        sources, signs = np.concatenate(self._sources)[: len(z)], np.concatenate(self._signs)[: len(z)]
        return self._form.duals(self.problem(), sources, signs * z)
