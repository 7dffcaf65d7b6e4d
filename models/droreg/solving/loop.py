"""The lazy-row loop: solve, add what is violated, and solve again."""

from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats, Ints, Mask, Model
from droreg.solving.backend import Answer
from droreg.solving.deadline import Deadline
from droreg.solving.generation import Generator
from droreg.solving.program import Point, compile_model
from droreg.solving.proof import Proof, dual_bound
from droreg.solving.relaxation import Relaxation
from droreg.solving.scaling import Scaling
from droreg.solving.solvers import SOLVERS, choose_solver
from droreg.solving.status import Status

# Half-widths in the solver's units. Past the last, rounding is larger than the solver's tolerance.
_BOXES = (1e2, 1e4, 1e6, 1e8)
# Duals that prove nothing are too coarse. Larger costs make the solver's tolerance on them finer.
_MAGNIFICATIONS = (1.0, 1e3, 1e6)
# At first, though, costs stay below this, past which simplex codes lose their way.
_LARGEST_COST = 1e6


@dataclass(frozen=True, eq=False)
class Search:
    """Where the loop stopped. `OPTIMAL` here only means that no violated row was left."""

    status: Status
    point: Point | None = None
    proof: Proof | None = None
    rounds: int = 0
    iterations: int = 0
    message: str = ""


class Session:
    """One model in one solver. Its rows and basis last from one search to the next."""

    def __init__(self, model: Model, solver: str) -> None:
        self.solver = choose_solver(solver)
        self.model = model
        self.program = program = compile_model(model)
        self.scaling = scaling = Scaling.of(model, program)
        lower, upper = scaling.to_solver(program.lower), scaling.to_solver(program.upper)
        backend = SOLVERS[self.solver]()
        self._relaxation = Relaxation(backend, lower, upper, program.integer, scaling.rows(program.rows))
        self._generator = Generator(program, scaling, self._relaxation)

    def reread_objective(self) -> None:
        """Take up a change to the model that touched nothing but its objective."""
        self.program = self.program.with_current_objective()

    def search(self, deadline: Deadline) -> Search:
        """Minimise the objective over every row."""
        cost, search = self.program.cost, Search(Status.OPTIMAL)
        largest = float(np.abs(cost * self.scaling.unit).max(initial=0.0))
        for magnification in _MAGNIFICATIONS:
            self._set_cost(cost, max(self._ordinary_cost, largest / _LARGEST_COST) / magnification)
            search = self._converge_or_diverge(deadline, search)
            if search.status is not Status.OPTIMAL or search.proof:
                break
        return search

    def minimise(self, columns: Ints, point: Point, held: Mask, deadline: Deadline) -> Search:
        """Minimise the sum of some columns, while the `held` ones keep their values in `point`."""
        cost = np.zeros(len(held))
        cost[columns] = 1.0
        self._set_cost(cost, float(self.scaling.unit[columns].max()))
        bounds = (np.where(held, point.values, bound) for bound in (self.program.lower, self.program.upper))
        with self._relaxation.confined(*map(self.scaling.to_solver, bounds)):
            return replace(self._converge(deadline, Search(Status.OPTIMAL)), proof=None)

    @property
    def _ordinary_cost(self) -> float:
        """One term's share of an ordinary objective."""
        return self.scaling.objective_unit / max(int(np.count_nonzero(self.program.cost)), 1)

    def _set_cost(self, cost: Floats, cost_unit: float) -> None:
        self._cost_unit = cost_unit
        self._relaxation.set_cost(cost * self.scaling.unit / self._cost_unit)

    def _converge_or_diverge(self, deadline: Deadline, search: Search) -> Search:
        """Rows that are not there yet may be all that bounds the objective. A box lets the loop find them."""
        search = boxed = self._converge(deadline, search)
        for half_width in _BOXES:
            if search.status is not Status.UNBOUNDED:
                return search
            with self._relaxation.confined(*self._box(half_width)):
                boxed = replace(self._converge(deadline, search), proof=None)
            search = self._converge(deadline, boxed)
        is_in_doubt = search.status is Status.UNBOUNDED and boxed.status is not Status.OPTIMAL
        return boxed if is_in_doubt else search

    def _box(self, half_width: float) -> tuple[Floats, Floats]:
        lower, upper = self.scaling.to_solver(self.program.lower), self.scaling.to_solver(self.program.upper)
        centre = np.clip(0.0, lower, upper)
        return np.maximum(lower, centre - half_width), np.minimum(upper, centre + half_width)

    def _converge(self, deadline: Deadline, search: Search) -> Search:
        while not deadline.has_passed:
            answer = self._relaxation.backend.solve(deadline.remaining)
            search = self._after(search, answer)
            if answer.status is not Status.OPTIMAL or answer.values is None:
                return search
            self._relaxation.prune(answer.values)
            if not self._generator.add_violated(answer.values):
                return search
        return replace(search, status=Status.TIME_LIMIT)

    def _after(self, search: Search, answer: Answer) -> Search:
        point, proof = (search.point, search.proof) if answer.status is Status.TIME_LIMIT else (None, None)
        if answer.values is not None:
            point = Point(self.program.columns, self.scaling.to_model(answer.values))
            proof = self._proof(answer, answer.values) or proof
        rounds, iterations = search.rounds + 1, search.iterations + answer.iterations
        return Search(answer.status, point, proof, rounds, iterations, answer.message)

    def _proof(self, answer: Answer, values: Floats) -> Proof | None:
        origin = self.scaling.origin
        if answer.bound is not None:
            source, bound, rounding = "solver", answer.bound, 0.0
        elif answer.duals is not None:
            source = "duals"
            bound, rounding = dual_bound(
                self._relaxation,
                values,
                answer.duals,
                origin / self.scaling.unit,
                self._ordinary_cost / self._cost_unit,
            )
        else:
            return None
        at_origin = float(self.program.cost @ origin) + self.program.offset
        proof = Proof(at_origin + bound * self._cost_unit, source, rounding * self._cost_unit)
        return proof if np.isfinite(bound) else None
