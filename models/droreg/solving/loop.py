"""The lazy-row loop: solve, add what is violated, and solve again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.solving import progress
from droreg.solving.controls import Controls
from droreg.solving.deadline import Deadline
from droreg.solving.generation import Generator
from droreg.solving.prices import Prices
from droreg.solving.problem import Problem
from droreg.solving.program import Point, Program
from droreg.solving.proof import Multipliers, Proof
from droreg.solving.relaxation import Relaxation, Snapshot
from droreg.solving.scaling import Scaling
from droreg.solving.solvers.backend import Answer
from droreg.solving.solvers.table import backend_for
from droreg.solving.status import Status
from droreg.solving.verification import is_closed

# Half-widths in the solver's units. Past the last, rounding is larger than the solver's tolerance.
_BOXES = (1e2, 1e4, 1e6, 1e8)
# Duals that prove too little are too coarse. Larger costs make the solver's tolerance on them finer.
_MAGNIFICATIONS = (1.0, 1e3, 1e6)
# At first, though, costs stay below this, past which simplex codes lose their way.
_LARGEST_COST = 1e6
# With more linking columns than this, repairing duals would take longer than solving again.
_LARGEST_REPAIR = 2000


@dataclass(frozen=True, eq=False)
class Search:
    """Where the loop stopped. `OPTIMAL` here only means that no violated row was left.

    `claim` is the last answer that may prove a bound, with the problem that it answers.
    """

    status: Status
    point: Point | None = None
    claim: tuple[Answer, Snapshot] | None = None
    rounds: int = 0
    iterations: int = 0
    message: str = ""
    proof: Proof | None = None
    prices: Prices | None = None
    gaps: tuple[float, ...] = ()


class Session:
    """One model in one solver. Its rows and basis last from one search to the next."""

    def __init__(self, program: Program, controls: Controls, pilot: Floats | None = None) -> None:
        """Long sums of absolute values are screened around the `pilot` values, if there are any."""
        self.program, self.controls, self.pilot = program, controls, pilot
        self.scaling = scaling = Scaling.of(program)
        lower, upper = scaling.to_solver(program.lower), scaling.to_solver(program.upper)
        problem = Problem(np.zeros(len(lower)), lower, upper, program.integer, scaling.rows(program.rows))
        problem = replace(problem, linking=program.linking, n_stated=len(program.rows))
        backend = backend_for(controls.solver)(controls)
        self.relaxation = Relaxation(backend, problem, 1 / scaling.sizes(program.rows))
        self.generator = Generator(program, scaling, self.relaxation, controls, pilot)
        if backend.abilities.takes_rows_in:
            backend.nearby_rows = self.generator.add_nearby
        self._gaps: list[float] = []
        self._attainable: Callable[[Point], float] | None = None
        self._cost_unit, self.solver_seconds = 1.0, 0.0
        backend.report_gap = lambda gap: self._note_gap(gap * self._cost_unit)

    def search(self, deadline: Deadline, attainable: Callable[[Point], float] | None = None) -> Search:
        """Minimise the objective over every row, and keep the `gaps` on the way.

        `attainable` gives the cost of a point that has been mended to meet the lazy rows.
        """
        self._gaps, self._attainable = [], attainable
        search = self._search(deadline)
        if not (self._is_closed(search) or deadline.has_passed) and self.relaxation.release_bounds():
            search = self._search(deadline)
        return replace(search, gaps=tuple(self._gaps))

    def _search(self, deadline: Deadline) -> Search:
        cost, search = self.program.cost, Search(Status.OPTIMAL)
        largest = float(np.abs(cost * self.scaling.unit).max(initial=0.0))
        searches = []
        for magnification in _MAGNIFICATIONS:
            self._set_cost(cost, max(self._ordinary_cost, largest / _LARGEST_COST) / magnification)
            search = self._proven(self._salvaged(self._converge_or_diverge(deadline, search)), deadline)
            if self._is_closed(search):
                return search
            searches.append(search)
            if search.status is not Status.OPTIMAL:
                break
        return next((earlier for earlier in searches if earlier.proof), search)

    def minimise(self, columns: Ints, point: Point, held: Mask, deadline: Deadline) -> Search:
        """Minimise the sum of some columns, while the `held` ones keep their values in `point`."""
        cost, self._attainable = np.zeros(len(held)), None
        cost[columns] = 1.0
        self._set_cost(cost, float(self.scaling.unit[columns].max()))
        bounds = (np.where(held, point.values, bound) for bound in (self.program.lower, self.program.upper))
        with self.relaxation.confined(*map(self.scaling.to_solver, bounds)):
            return self._converge(deadline, Search(Status.OPTIMAL))

    def _note_gap(self, gap: float) -> None:
        if np.isfinite(gap):
            self._gaps.append(max(gap, 0.0))
            progress.report_gap(self._gaps[-1])

    def _is_closed(self, search: Search) -> bool:
        point, proof, tolerance = search.point, search.proof, self.controls.tolerance
        return bool(point and proof and is_closed(self.program, self.scaling, point.values, proof, tolerance))

    @property
    def _ordinary_cost(self) -> float:
        """One term's share of an ordinary objective."""
        return self.scaling.objective_unit / max(int(np.count_nonzero(self.program.cost)), 1)

    def _set_cost(self, cost: Floats, cost_unit: float) -> None:
        self._cost_unit = cost_unit
        self.relaxation.set_cost(cost * self.scaling.unit / self._cost_unit)

    def _converge_or_diverge(self, deadline: Deadline, search: Search) -> Search:
        """Rows that are not there yet may be all that bounds the objective. A box lets the loop find them."""
        search = boxed = self._converge(deadline, search)
        for half_width in _BOXES:
            if search.status is not Status.UNBOUNDED:
                return search
            with self.relaxation.confined(*self._box(half_width)):
                boxed = replace(self._converge(deadline, search), claim=None)
            if boxed.status is Status.UNBOUNDED:  # In a box, that can only have meant "or infeasible".
                boxed = replace(boxed, status=Status.INFEASIBLE)
            search = self._converge(deadline, boxed)
        is_in_doubt = search.status is Status.UNBOUNDED and boxed.status is not Status.OPTIMAL
        return boxed if is_in_doubt else search

    def _box(self, half_width: float) -> tuple[Floats, Floats]:
        lower, upper = self.scaling.to_solver(self.program.lower), self.scaling.to_solver(self.program.upper)
        centre = np.clip(0.0, lower, upper)
        return np.maximum(lower, centre - half_width), np.minimum(upper, centre + half_width)

    def _converge(self, deadline: Deadline, search: Search) -> Search:
        relaxation = self.relaxation
        while not deadline.has_passed:
            start = perf_counter()
            answer = relaxation.solve(deadline)
            self.solver_seconds += perf_counter() - start
            if deadline.has_passed and answer.status is Status.ERROR:  # It was stopped.
                answer = replace(answer, status=Status.TIME_LIMIT)
            search = self._after(search, answer)
            if answer.status is not Status.OPTIMAL or answer.values is None:
                break
            if relaxation.backend.abilities.warm_starts:  # Other solvers move too far from round to round.
                relaxation.prune(answer.values)
            if not self.generator.add_violated(answer.values):
                return search
            if self._attainable and search.point and np.isfinite(search.point.values).all():
                self._note_gap(
                    self._attainable(search.point) - float(self.program.cost @ search.point.values)
                )
        return replace(search, status=Status.TIME_LIMIT) if deadline.has_passed else search

    def _after(self, search: Search, answer: Answer) -> Search:
        point, claim = (search.point, search.claim) if answer.status is Status.TIME_LIMIT else (None, None)
        if answer.values is not None:
            point = Point(self.program.columns, self.scaling.to_model(answer.values))
        if answer.duals is not None or answer.bound is not None:
            claim = answer, self.relaxation.now
        rounds, iterations = search.rounds + 1, search.iterations + answer.iterations
        return Search(answer.status, point, claim, rounds, iterations, answer.message)

    def _salvaged(self, search: Search) -> Search:
        """A search that was stopped early still has the pilot for a point, and zero for duals."""
        if search.status is not Status.TIME_LIMIT:
            return search
        if search.point is None and self.pilot is not None:
            search = replace(search, point=Point(self.program.columns, self.pilot.copy()))
        if search.claim is None:
            problem = self.relaxation.problem
            nothing = Answer(search.status, np.zeros(problem.width), np.zeros(len(problem.rows)))
            search = replace(search, claim=(nothing, self.relaxation.now))
        return search

    def _proven(self, search: Search, deadline: Deadline) -> Search:
        """Return the search with the bound that its claim proves, if any."""
        if search.claim is None:
            return search
        (answer, snapshot), scaling, unit = search.claim, self.scaling, self._cost_unit
        at_origin = float(self.program.cost @ scaling.origin) + self.program.offset
        if answer.bound is not None:
            proof, prices = Proof(at_origin + answer.bound * unit, "solver"), None
        else:
            assert answer.values is not None
            assert answer.duals is not None
            found = Multipliers(snapshot.problem, answer.values, answer.duals, self._ordinary_cost / unit)
            if search.status is Status.OPTIMAL and len(snapshot.problem.linking) <= _LARGEST_REPAIR:
                found = found.repaired(self.controls.accuracy * scaling.objective_unit / unit, deadline)
            rounding = found.rounding(scaling.origin / scaling.unit)
            proof = Proof(at_origin + found.bound * unit, "duals", rounding * unit)
            reduced = found.reduced[: len(scaling.unit)] / scaling.unit
            per_unit = self.program.sense * unit
            prices = Prices(snapshot.sources, per_unit * found.duals * snapshot.shifts, per_unit * reduced)
        return replace(search, proof=proof, prices=prices) if np.isfinite(proof.bound) else search
