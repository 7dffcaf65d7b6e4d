"""The cutting-plane loop: solve, add what is violated, and solve again."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats
from droreg.lazy.expressions import Point
from droreg.solvers.backend import SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import backend_for
from droreg.solving.dual_bound import DualBound
from droreg.solving.duals import Duals, Prover
from droreg.solving.near_enough import NearEnough, Repair
from droreg.solving.program import Program
from droreg.solving.relaxation import Relaxation, Snapshot
from droreg.solving.relaxed_families import RelaxedFamilies
from droreg.solving.scaling import scaling_of
from droreg.solving.separation import Separator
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
    program has no bound. Its fit must match the objective at the solver's `local_optimum` instead.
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
    nodes: int | None = None


_START = LoopResult(Status.OPTIMAL)  # before the first round


class CuttingPlaneLoop:
    """One model in one solver. Its rows and basis last from one search to the next.

    `_cut` is the loop itself. `converge` copes with a relaxation that is unbounded, and `search` adds the
    proof.
    """

    def __init__(self, program: Program, options: SolverOptions, estimate: Floats | None = None) -> None:
        """Long sums of absolute values are screened around the initial `estimate`, if there is one."""
        self.program = program
        self.options = options
        self.estimate = estimate
        self.solver_seconds = self.second_solve_seconds = 0.0
        given = program.continuous() if options.branches else program
        self.scaling = scaling = scaling_of(given)
        self._relaxed = RelaxedFamilies(given, options.relaxes)
        problem = replace(
            given.stated_problem(scaling),
            cost=np.zeros(len(program.cost)),  # Each search sets it.
            linking=self._relaxed.linking,
            n_stated=len(program.rows),
        )
        backend = backend_for(options.solver)(options)
        self.relaxation = Relaxation(backend, problem, 1 / program.rows.sizes(scaling))
        self.separator = Separator(self._relaxed.families, scaling, self.relaxation, options, estimate)
        self._gaps: list[float] = []
        self._repair: Repair | None = None
        self._keeps_gaps = False
        self._cost_unit = 1.0
        backend.row_callback = self.separator.add_nearby
        backend.report_gap = lambda gap: self._note_gap(gap * self._cost_unit)
        backend.needed_bound = self._needed_bound

    def search(
        self, deadline: Deadline, repair: Repair | None = None, keeps_gaps: bool = False
    ) -> LoopResult:
        """Minimise the objective over every row, and try again while the bound leaves a gap.

        With a `repair`, a loose tolerance ends the search early, and the gap after each round can be kept.
        """
        self._gaps, self._repair, self._keeps_gaps = [], repair, keeps_gaps
        self.solver_seconds = self.second_solve_seconds = 0.0
        largest_cost = float(np.abs(self.program.cost * self.scaling.unit).max(initial=0.0))
        first_unit = max(self.typical_cost, largest_cost / _LARGEST_COST)
        tries: list[LoopResult] = []
        while True:
            unit = first_unit / _COST_FACTORS[len(tries)]
            found = self.converge(unit, deadline, tries[-1] if tries else _START)
            tries.append(found := self._with_dual_bound(found, deadline))
            if self.is_closed(found):
                break
            if found.status is Status.OPTIMAL and len(tries) < len(_COST_FACTORS):
                continue  # with larger costs
            if deadline.has_passed or not self.relaxation.release_bounds():
                found = next((each for each in tries if each.dual_bound), found)
                break
            tries = []  # The solver had capped bounds, so start again with the true ones.
        return replace(found, gaps=tuple(self._gaps))

    def converge(self, cost_unit: float, deadline: Deadline, so_far: LoopResult = _START) -> LoopResult:
        """Minimise the objective, of which the solver sees `cost_unit` as 1. Nothing is proved.

        If the relaxation is unbounded, rows are generated inside a growing box. They may bound it.
        """
        self._set_cost(self.program.cost, cost_unit)
        found = boxed = self._cut(so_far, deadline)
        for half_width in _BOXES:
            if found.status is not Status.UNBOUNDED:
                break
            boxed = self._cut_in_box(half_width, found, deadline)
            found = self._cut(boxed, deadline)
        if found.status is Status.UNBOUNDED and boxed.status is not Status.OPTIMAL:
            found = boxed  # With no feasible point, it is in doubt that the model is unbounded.
        if found.status in LIMITS and found.point is None and self.estimate is not None:
            return replace(found, point=Point(self.program.columns, self.estimate.copy()))
        return found

    @property
    def can_restate(self) -> bool:
        is_tied = self.options.branches or self._relaxed.reads_coefficients
        return self.relaxation.backend.capabilities.restates and not is_tied

    def restate(self, program: Program) -> None:
        """Take other numbers for the bounds and the stated rows. The generated rows stay."""
        self.program = program
        self.relaxation.restate(program.stated_problem(self.scaling), 1 / program.rows.sizes(self.scaling))

    def repeats(self, other: CuttingPlaneLoop) -> bool:
        """Whether the two differ only in that the other was free to relax, and found nothing to."""
        return not other._relaxed and self.options == replace(other.options, relaxes=False)

    @property
    def typical_cost(self) -> float:
        """The cost of one term in an objective of typical size."""
        return self.scaling.objective_unit / max(self.program.n_objective_terms, 1)

    def prover(self) -> Prover:
        return Prover(self.program, self.scaling, self.options, self._cost_unit, self.typical_cost)

    def _set_cost(self, cost: Floats, cost_unit: float) -> None:
        self._cost_unit = cost_unit
        self.relaxation.set_cost(cost * self.scaling.unit / cost_unit)

    def _cut(self, found: LoopResult, deadline: Deadline) -> LoopResult:
        """Solve, add the violated rows, and repeat until there are none. `found` is the result so far."""
        relaxation = self.relaxation
        capabilities = relaxation.backend.capabilities
        gathers = capabilities.relaxes_integers and bool(relaxation.problem.integer.any())
        if gathers:
            self._gather_rows(None, deadline)
        while not deadline.has_passed:
            answer = self._solve(deadline)
            found = self._updated(found, answer)
            if answer.status is not Status.OPTIMAL or answer.values is None:
                break
            if self._is_near_enough(answer):
                return found
            if capabilities.warm_starts and not gathers:  # Without a basis, dropped rows soon come back.
                relaxation.prune(answer.values)
            if not self.separator.add_violated(answer.values):
                return found
            if gathers:
                self._gather_rows(answer.values, deadline)
            self._note_gap_to_repair(found.point)
        return replace(found, status=Status.TIME_LIMIT) if deadline.has_passed else found

    def _cut_in_box(self, half_width: float, found: LoopResult, deadline: Deadline) -> LoopResult:
        problem, width = self.relaxation.problem, len(self.program.cost)
        lower, upper = problem.lower[:width], problem.upper[:width]
        centre = np.clip(0.0, lower, upper)
        box = np.maximum(lower, centre - half_width), np.minimum(upper, centre + half_width)
        with self.relaxation.confined(*box):
            found = replace(self._cut(found, deadline), last_dual=None)
        # A problem in a box is bounded, so "unbounded or infeasible" means infeasible.
        return replace(found, status=Status.INFEASIBLE) if found.status is Status.UNBOUNDED else found

    def _gather_rows(self, fixed_at: Floats | None, deadline: Deadline) -> None:
        """Add the rows that the continuous problem needs, with the integers free or else `fixed_at` values.

        A round of that goes on from its basis, where one of the integer problem would search its whole tree.
        """
        start = perf_counter()
        first = len(self.relaxation.problem.rows)
        with self.relaxation.continuous(fixed_at):
            while not deadline.has_passed:
                answer = self.relaxation.solve(deadline)
                if answer.status is not Status.OPTIMAL or answer.values is None:
                    break
                self.relaxation.prune(answer.values, first)
                if not self.separator.add_violated(answer.values):
                    break
        self.solver_seconds += perf_counter() - start

    def _solve(self, deadline: Deadline) -> SolverResult:
        start = perf_counter()
        answer = self.relaxation.solve(deadline)
        self.solver_seconds += perf_counter() - start
        # The deadline passed, or Ctrl-C was pressed.
        if deadline.has_passed and answer.status in (Status.ERROR, Status.SOLVER_LIMIT):
            return replace(answer, status=Status.TIME_LIMIT)
        # droreg's own limits on iterations only guard against cycling, so to reach one is to fail.
        is_analysts_limit = self.options.native_options or self.relaxation.problem.integer.any()
        if answer.status is Status.SOLVER_LIMIT and not is_analysts_limit:
            return SolverResult(Status.ERROR, iterations=answer.iterations, message=answer.message)
        return answer

    def _updated(self, found: LoopResult, answer: SolverResult) -> LoopResult:
        """Count a round. At a limit, the last round's point and duals stay unless this one has better."""
        point, last_dual = (found.point, found.last_dual) if answer.status in LIMITS else (None, None)
        if answer.values is not None and (point is None or self._is_incumbent(answer.values)):
            point = Point(self.program.columns, self._relaxed.restored(self.scaling.to_model(answer.values)))
        if answer.status is Status.OPTIMAL or answer.duals is not None or answer.bound is not None:
            last_dual = answer, self.relaxation.now
        rounds, iterations = found.rounds + 1, found.iterations + answer.iterations
        nodes = found.nodes if answer.nodes is None else (found.nodes or 0) + answer.nodes
        return LoopResult(
            answer.status,
            point,
            last_dual,
            rounds,
            iterations,
            answer.message,
            answer.is_licence_error,
            nodes=nodes,
        )

    def _is_incumbent(self, values: Floats) -> bool:
        """A stopped simplex code can be far outside its rows. The last round's point is then better."""
        worst = self.relaxation.problem.rows.excess(values).max(initial=0.0)
        return bool(worst <= _NEARLY_FEASIBLE) or self.options.is_structured

    def _with_dual_bound(self, found: LoopResult, deadline: Deadline) -> LoopResult:
        """Add the lower bound that the last solve proves. At a limit, zero duals may still prove one."""
        solves = [found.last_dual] if found.last_dual else []
        if found.status in LIMITS:
            problem = self.relaxation.problem
            zeros = SolverResult(found.status, np.zeros(problem.width), np.zeros(len(problem.rows)))
            solves.append((zeros, self.relaxation.now))
        prover = self.prover()
        best = -np.inf
        for solve in solves:
            dual_bound, duals = prover.prove(*solve, found.status is Status.OPTIMAL, deadline)
            if best < dual_bound.bound < np.inf:
                best = dual_bound.bound
                found = replace(found, last_dual=solve, dual_bound=dual_bound, duals=duals)
        self.second_solve_seconds += prover.second_solve_seconds
        return found

    def is_closed(self, found: LoopResult) -> bool:
        if found.point is None or found.dual_bound is None:
            return False
        return is_closed(
            self.program, self.scaling, found.point.values, found.dual_bound, self.options.tolerance
        )

    def _is_near_enough(self, answer: SolverResult) -> bool:
        """Whether the optimum of this round, once repaired, is within a loose tolerance of the best."""
        assert answer.values is not None
        if answer.is_near_enough:
            return True
        bound = float(self.relaxation.problem.cost @ answer.values) if answer.bound is None else answer.bound
        needed = self._needed_bound(answer.values, bound)
        return needed is not None and needed <= bound

    def _needed_bound(self, values: Floats, at_best: float) -> float | None:
        if self._repair is None:
            return None
        near_enough = NearEnough(self.program, self.scaling, self.options, self._relaxed, self._repair)
        needed = near_enough.needed_bound(values, at_best * self._cost_unit)
        return None if needed is None else needed / self._cost_unit

    def _note_gap_to_repair(self, point: Point | None) -> None:
        """A round's point gives a lower bound on the optimum, and its repair an upper one."""
        if self._repair and self._keeps_gaps and point and np.isfinite(point.values).all():
            self._note_gap(float(self.program.cost @ (self._repair(point).values - point.values)))

    def _note_gap(self, gap: float) -> None:
        if np.isfinite(gap):
            self._gaps.append(max(gap, 0.0))
            progress.report_gap(self._gaps[-1])
