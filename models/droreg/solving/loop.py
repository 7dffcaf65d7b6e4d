"""The cutting-plane loop: solve, add what is violated, and solve again."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.expressions import Point
from droreg.solvers.backend import SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import backend_for
from droreg.solving.dual_bound import DualBound
from droreg.solving.duals import Duals
from droreg.solving.near_enough import NearEnough, Repair
from droreg.solving.program import Program
from droreg.solving.proving import Prover
from droreg.solving.relaxation import Relaxation, Snapshot
from droreg.solving.scaling import scaling_of
from droreg.solving.separation import Separator
from droreg.solving.stand_ins import StandIns
from droreg.solving.verification import is_closed

# Half-widths of the boxes tried on an unbounded relaxation. Past the last, rounding exceeds the tolerance.
_BOXES = (1e2, 1e4, 1e6, 1e8)
# If the duals prove too weak a bound, the costs are scaled up, which makes the solver's duals more accurate.
_COST_FACTORS = (1.0, 1e3, 1e6)
# On the first try no cost is larger than this, since simplex codes lose accuracy beyond it.
_LARGEST_COST = 1e6
_NEARLY_FEASIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class LoopResult:
    """Where the loop stopped. `OPTIMAL` here only means that it found no more to do.

    `last_dual` is the last solver result that can give a bound, with the problem that it solved. A nonlinear
    program has no bound. Its fit is held to the objective at the solver's `local_optimum` instead.
    """

    status: Status
    point: Point | None = None
    last_dual: tuple[SolverResult, Snapshot] | None = None
    rounds: int = 0
    iterations: int = 0
    message: str = ""
    is_licence_error: bool = False
    dual_bound: DualBound | None = None
    duals: Duals | None = None
    gaps: tuple[float, ...] = ()
    local_optimum: DualBound | None = None


class CuttingPlaneLoop:
    """One model in one solver. Its rows and basis last from one search to the next."""

    def __init__(self, program: Program, options: SolverOptions, estimate: Floats | None = None) -> None:
        """Long sums of absolute values are screened around the initial `estimate`, if there is one."""
        self.program = program
        self.options = options
        self.estimate = estimate
        self.scaling = scaling = scaling_of(program)
        self._stand_ins = StandIns(program, options.relaxes)
        problem = replace(
            program.stated_problem(scaling),
            cost=np.zeros(len(program.cost)),  # Each search sets it.
            linking=self._stand_ins.linking,
            n_stated=len(program.rows),
        )
        backend = backend_for(options.solver)(options)
        self.relaxation = Relaxation(backend, problem, 1 / program.rows.sizes(scaling))
        self.separator = Separator(self._stand_ins.families, scaling, self.relaxation, options, estimate)
        if backend.capabilities.row_callback:
            backend.row_callback = self.separator.add_nearby
        self._gaps: list[float] = []
        self._repair: Repair | None = None
        self._keeps_gaps = False
        self._cost_unit = 1.0
        self.solver_seconds = self.second_solve_seconds = 0.0
        backend.report_gap = lambda gap: self._note_gap(gap * self._cost_unit)
        backend.needed_bound = self._needed_bound

    def search(
        self, deadline: Deadline, repair: Repair | None = None, keeps_gaps: bool = False
    ) -> LoopResult:
        """Minimise the objective over every row.

        With a `repair`, a loose tolerance ends the search early, and the gap after each round can be kept.
        """
        self._gaps = []
        self._repair = repair
        self._keeps_gaps = keeps_gaps
        self.solver_seconds = self.second_solve_seconds = 0.0
        search = self._search(deadline)
        if not (self._is_closed(search) or deadline.has_passed) and self.relaxation.release_bounds():
            search = self._search(deadline)
        return replace(search, gaps=tuple(self._gaps))

    def _search(self, deadline: Deadline) -> LoopResult:
        cost = self.program.cost
        search = LoopResult(Status.OPTIMAL)
        largest = float(np.abs(cost * self.scaling.unit).max(initial=0.0))
        searches = []
        for factor in _COST_FACTORS:
            self._set_cost(cost, max(self._ordinary_cost, largest / _LARGEST_COST) / factor)
            search = self._with_dual_bound(
                self._with_estimate(self._converge_in_boxes(deadline, search)), deadline
            )
            if self._is_closed(search):
                return search
            searches.append(search)
            if search.status is not Status.OPTIMAL:
                break
        return next((earlier for earlier in searches if earlier.dual_bound), search)

    def minimise(self, columns: Ints, point: Point, held: Mask, deadline: Deadline) -> LoopResult:
        """Minimise the sum of some columns, while the `held` ones keep their values in `point`."""
        cost = np.zeros(len(held))
        self._repair = None
        cost[columns] = 1.0
        self._set_cost(cost, float(self.scaling.unit[columns].max()))
        bounds = (np.where(held, point.values, bound) for bound in (self.program.lower, self.program.upper))
        with self.relaxation.confined(*map(self.scaling.to_solver, bounds)):
            return self._converge(deadline, LoopResult(Status.OPTIMAL))

    def repeats(self, other: CuttingPlaneLoop) -> bool:
        """Whether the two differ only in that the other was free to relax, and found nothing to."""
        return not other._stand_ins and self.options == replace(other.options, relaxes=False)

    def _note_gap(self, gap: float) -> None:
        if np.isfinite(gap):
            self._gaps.append(max(gap, 0.0))
            progress.report_gap(self._gaps[-1])

    def _needed_bound(self, values: Floats, at_best: float) -> float | None:
        if self._repair is None:
            return None
        near_enough = NearEnough(self.program, self.scaling, self.options, self._stand_ins, self._repair)
        needed = near_enough.needed_bound(values, at_best * self._cost_unit)
        return None if needed is None else needed / self._cost_unit

    def _is_near_enough(self, answer: SolverResult) -> bool:
        """Whether the optimum of this round, once repaired, is within a loose tolerance of the best."""
        assert answer.values is not None
        if answer.is_near_enough:
            return True
        bound = float(self.relaxation.problem.cost @ answer.values) if answer.bound is None else answer.bound
        needed = self._needed_bound(answer.values, bound)
        return needed is not None and needed <= bound

    def _point(self, values: Floats) -> Point:
        return Point(self.program.columns, self._stand_ins.restored(self.scaling.to_model(values)))

    def _is_closed(self, search: LoopResult) -> bool:
        point = search.point
        dual_bound = search.dual_bound
        tolerance = self.options.tolerance
        return bool(
            point
            and dual_bound
            and is_closed(self.program, self.scaling, point.values, dual_bound, tolerance)
        )

    @property
    def _ordinary_cost(self) -> float:
        """Return the cost that the solver sees as 1: that of one term in an objective of ordinary size."""
        return self.scaling.objective_unit / max(self.program.n_objective_terms, 1)

    def _set_cost(self, cost: Floats, cost_unit: float) -> None:
        self._cost_unit = cost_unit
        self.relaxation.set_cost(cost * self.scaling.unit / self._cost_unit)

    def _converge_in_boxes(self, deadline: Deadline, search: LoopResult) -> LoopResult:
        """If the relaxation is unbounded, generate rows inside a growing box. They may bound it."""
        search = boxed = self._converge(deadline, search)
        for half_width in _BOXES:
            if search.status is not Status.UNBOUNDED:
                return search
            with self.relaxation.confined(*self._box(half_width)):
                boxed = replace(self._converge(deadline, search), last_dual=None)
            # A problem in a box is bounded, so "unbounded or infeasible" means infeasible.
            if boxed.status is Status.UNBOUNDED:
                boxed = replace(boxed, status=Status.INFEASIBLE)
            search = self._converge(deadline, boxed)
        is_in_doubt = search.status is Status.UNBOUNDED and boxed.status is not Status.OPTIMAL
        return boxed if is_in_doubt else search

    def _box(self, half_width: float) -> tuple[Floats, Floats]:
        lower, upper = self.scaling.to_solver(self.program.lower), self.scaling.to_solver(self.program.upper)
        centre = np.clip(0.0, lower, upper)
        return np.maximum(lower, centre - half_width), np.minimum(upper, centre + half_width)

    def _converge(self, deadline: Deadline, search: LoopResult) -> LoopResult:
        relaxation = self.relaxation
        gathers = relaxation.backend.capabilities.relaxes_integers and bool(relaxation.problem.integer.any())
        if gathers:
            self._gather_rows(None, deadline)
        while not deadline.has_passed:
            answer = self._round(deadline)
            search = self._after(search, answer)
            if answer.status is not Status.OPTIMAL or answer.values is None:
                break
            if self._is_near_enough(answer):
                return search
            # Without a basis, dropped rows soon come back.
            if relaxation.backend.capabilities.warm_starts and not gathers:
                relaxation.prune(answer.values)
            if not self.separator.add_violated(answer.values):
                return search
            if gathers:
                self._gather_rows(answer.values, deadline)
            if self._repair and self._keeps_gaps and search.point and np.isfinite(search.point.values).all():
                self._note_gap(
                    float(self.program.cost @ (self._repair(search.point).values - search.point.values))
                )
        return replace(search, status=Status.TIME_LIMIT) if deadline.has_passed else search

    def _round(self, deadline: Deadline) -> SolverResult:
        start = perf_counter()
        answer = self.relaxation.solve(deadline)
        self.solver_seconds += perf_counter() - start
        # The deadline passed, or Ctrl-C was pressed.
        if deadline.has_passed and answer.status in (Status.ERROR, Status.SOLVER_LIMIT):
            return replace(answer, status=Status.TIME_LIMIT)
        # droreg's own limits on iterations only guard against cycling, so to reach one is to fail.
        is_analysts_limit = self.options.native_options or self.program.integer.any()
        if answer.status is Status.SOLVER_LIMIT and not is_analysts_limit:
            return SolverResult(Status.ERROR, iterations=answer.iterations, message=answer.message)
        return answer

    def _gather_rows(self, held: Floats | None, deadline: Deadline) -> None:
        """Add the rows that the continuous problem needs, with the integers free or else `held`.

        A round of that goes on from its basis, where one of the integer problem would search its whole tree.
        """
        start = perf_counter()
        first = len(self.relaxation.problem.rows)
        with self.relaxation.continuous(held):
            while not deadline.has_passed:
                answer = self.relaxation.solve(deadline)
                if answer.status is not Status.OPTIMAL or answer.values is None:
                    break
                self.relaxation.prune(answer.values, first)
                if not self.separator.add_violated(answer.values):
                    break
        self.solver_seconds += perf_counter() - start

    def _after(self, search: LoopResult, answer: SolverResult) -> LoopResult:
        point, last_dual = (search.point, search.last_dual) if answer.status in LIMITS else (None, None)
        if answer.values is not None and (point is None or self._is_incumbent(answer.values)):
            point = self._point(answer.values)
        if answer.status is Status.OPTIMAL or answer.duals is not None or answer.bound is not None:
            last_dual = answer, self.relaxation.now
        rounds = search.rounds + 1
        iterations = search.iterations + answer.iterations
        return LoopResult(
            answer.status, point, last_dual, rounds, iterations, answer.message, answer.is_licence_error
        )

    def _is_incumbent(self, values: Floats) -> bool:
        """A stopped simplex code can be far outside its rows. The last round's point is then better."""
        relaxation = self.relaxation
        is_near = relaxation.problem.rows.excess(values).max(initial=0.0) <= _NEARLY_FEASIBLE
        return bool(is_near) or relaxation.backend.capabilities.row_callback

    def _with_estimate(self, search: LoopResult) -> LoopResult:
        """At a limit, fall back on the initial estimate if the solver has no point."""
        if search.status in LIMITS and search.point is None and self.estimate is not None:
            return replace(search, point=Point(self.program.columns, self.estimate.copy()))
        return search

    def _with_dual_bound(self, search: LoopResult, deadline: Deadline) -> LoopResult:
        """Add the lower bound that the last solve proves. At a limit, zero duals may still prove one."""
        solves = [search.last_dual] if search.last_dual else []
        if search.status in LIMITS:
            problem = self.relaxation.problem
            nothing = SolverResult(search.status, np.zeros(problem.width), np.zeros(len(problem.rows)))
            solves.append((nothing, self.relaxation.now))
        prover = self._prover()
        best = -np.inf
        for solve in solves:
            dual_bound, duals = prover.prove(*solve, search.status is Status.OPTIMAL, deadline)
            if best < dual_bound.bound < np.inf:
                best = dual_bound.bound
                search = replace(search, last_dual=solve, dual_bound=dual_bound, duals=duals)
        self.second_solve_seconds += prover.second_solve_seconds
        return search

    def _prover(self) -> Prover:
        return Prover(self.program, self.scaling, self.options, self._cost_unit, self._ordinary_cost)
