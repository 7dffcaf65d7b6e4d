"""Turn a solver's result into a lower bound and duals, in the model's own units."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from droreg._util.deadline import Deadline
from droreg.aliases import Floats
from droreg.lazy.scaling import Scaling
from droreg.solvers.backend import SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solving.dual_bound import DualBound, DualCertificate
from droreg.solving.duals import Duals
from droreg.solving.program import Program
from droreg.solving.relaxation import Snapshot
from droreg.solving.second_solve import duals_at, second_solver

# With more linking columns than this, repairing duals would take longer than solving again.
_LARGEST_REPAIR = 2000


@dataclass(eq=False)
class Prover:
    """A cost of 1 in the solver is `cost_unit` in the model, where one term usually costs `ordinary_cost`."""

    program: Program
    scaling: Scaling
    options: SolverOptions
    cost_unit: float
    ordinary_cost: float
    second_solve_seconds: float = 0.0

    def prove(
        self, answer: SolverResult, snapshot: Snapshot, may_repair: bool, deadline: Deadline
    ) -> tuple[DualBound, Duals | None]:
        """Return the bound that a result proves for the problem that it solved. It may be −∞."""
        problem, scaling, unit = snapshot.problem, self.scaling, self.cost_unit
        at_origin = float(self.program.cost @ scaling.origin) + self.program.offset
        if answer.bound is not None:
            return DualBound(at_origin + answer.bound * unit, "solver"), None
        assert answer.values is not None
        duals, source = answer.duals, "duals"
        if duals is None and not problem.integer.any():
            start = perf_counter()
            duals = duals_at(problem, answer.values, self.options.threads, deadline)
            source = f"{second_solver(problem)} duals"
            self.second_solve_seconds += perf_counter() - start
        if duals is None:
            return DualBound(-np.inf, source), None
        found = DualCertificate(problem, answer.values, duals, self.ordinary_cost / unit)
        if may_repair and len(problem.linking) <= _LARGEST_REPAIR:
            found = found.repaired(self.options.accuracy * scaling.objective_unit / unit, deadline)
        rounding = found.rounding(scaling.origin / scaling.unit)
        bound = DualBound(at_origin + found.bound * unit, source, rounding * unit)
        return bound, self.in_model_units(snapshot, found.duals, found.reduced)

    def in_model_units(self, snapshot: Snapshot, duals: Floats, reduced_costs: Floats) -> Duals:
        per_unit = self.program.sense * self.cost_unit
        unit = self.scaling.unit
        return Duals(
            snapshot.sources, per_unit * duals * snapshot.shifts, per_unit * reduced_costs[: len(unit)] / unit
        )
