"""Turn a solver's result into a proven lower bound, and into duals in the model's own units."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from droreg import thresholds
from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints
from droreg.lazy.scaling import Scaling
from droreg.solvers.backend import SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem
from droreg.solvers.table import backend_for
from droreg.solving.dual_bound import DualBound, DualCertificate
from droreg.solving.program import Program
from droreg.solving.relaxation import Snapshot
from droreg.solving.sources import Sources

_BINDING = 1e-4  # A row binds if it has less slack than this, in the solver's units.
_SAME_OBJECTIVE = 1e-8


@dataclass(frozen=True, eq=False)
class Duals:
    """In the model's own units, and with the sign of its own objective.

    `parts[r]` is what the solver's row r adds to the dual of the constraint that it came from.
    """

    sources: Sources
    parts: Floats
    reduced_costs: Floats

    def of_family(self, number: int) -> Floats:
        """Return the duals of a family's constraints, for the keys in the relaxation."""
        return self.sources.totals(number, self.parts)

    def _binding(self, number: int) -> Ints:
        """Return the keys of a family's rows whose duals are above its average."""
        sizes = np.abs(self.parts[self.sources.families == number])
        return np.asarray(self.sources.keys_by_row(number)[sizes * len(sizes) > sizes.sum()])

    def seed(self, program: Program) -> Program:
        """Return the program with the lazy rows that bind here among those that it starts from."""
        families = [
            replace(compiled, binding_before=self._binding(number)) if compiled.is_linear else compiled
            for number, compiled in enumerate(program.families)
        ]
        return replace(program, families=families)


@dataclass(eq=False)
class Prover:
    """A cost of 1 in the solver is `cost_unit` in the model, where one term usually costs `typical_cost`."""

    program: Program
    scaling: Scaling
    options: SolverOptions
    cost_unit: float
    typical_cost: float
    second_solve_seconds: float = 0.0

    def prove(
        self, answer: SolverResult, snapshot: Snapshot, may_repair: bool, deadline: Deadline
    ) -> tuple[DualBound, Duals | None]:
        """Return the bound that a result proves for the problem that it solved. It may be −∞."""
        problem, scaling, unit = snapshot.problem, self.scaling, self.cost_unit
        at_origin = self.program.objective_at(scaling.origin)
        if answer.bound is not None:
            return DualBound(at_origin + answer.bound * unit, "solver"), None
        assert answer.values is not None
        duals, source = answer.duals, "duals"
        if duals is None and not problem.integer.any():
            start = perf_counter()
            second = SolverOptions("clarabel" if problem.cones else "highs", threads=self.options.threads)
            duals, source = (
                _solve_for_duals(problem, answer.values, second, deadline),
                f"{second.solver} duals",
            )
            self.second_solve_seconds += perf_counter() - start
        if duals is None:
            return DualBound(-np.inf, source), None
        found = DualCertificate(problem, answer.values, duals, self.typical_cost / unit)
        if may_repair and len(problem.linking) <= thresholds.DUAL_REPAIR_MAX_LINKS:
            found = found.repaired(self.options.accuracy * scaling.objective_unit / unit, deadline)
        rounding = found.rounding(scaling.origin / scaling.unit)
        bound = DualBound(at_origin + found.bound * unit, source, rounding * unit)
        return bound, self.in_model_units(snapshot.sources, found.duals, found.reduced)

    def in_model_units(self, sources: Sources, duals: Floats, reduced_costs: Floats) -> Duals:
        per_unit, unit = self.program.sense * self.cost_unit, self.scaling.unit
        return Duals(sources, per_unit * duals * sources.shifts, per_unit * reduced_costs[: len(unit)] / unit)


def _solve_for_duals(
    problem: Problem, values: Floats, options: SolverOptions, deadline: Deadline
) -> Floats | None:
    """Have a second solver find a dual for each row, where the first gave a point alone.

    Dropping rows can only lower a minimum, and at an optimum it is enough to keep the rows that bind. So
    those are solved first, and all the rows only if they leave a gap.
    """
    objective = float(problem.cost @ values)
    is_binding = problem.rows.excess(values) > -_BINDING
    for is_kept in (is_binding, np.ones_like(is_binding)):
        backend = backend_for(options.solver)(options)
        answer = backend.load_and_solve(replace(problem, rows=problem.rows.take(is_kept)), deadline)
        if answer.status is not Status.OPTIMAL or answer.values is None or answer.duals is None:
            continue
        if is_kept.all() or problem.cost @ answer.values >= objective - _SAME_OBJECTIVE * (
            1 + abs(objective)
        ):
            duals = np.zeros(len(is_kept))
            duals[is_kept] = answer.duals
            return duals
    return None
