"""Clarabel as a Pyomo solver: `SolverFactory("clarabel")` takes any LP, convex QP or SOCP."""

from collections.abc import Sequence
from typing import Any

from pyomo.common.collections import ComponentMap
from pyomo.contrib.solver.common.base import Availability, SolverBase
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import Results, SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.solution_loader import NoSolutionSolutionLoader, SolutionLoader
from pyomo.contrib.solver.common.util import NoFeasibleSolutionError, NoOptimalSolutionError

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Component, Model, Variable
from droreg.lazy.expressions import Point
from droreg.solvers.clarabel import Clarabel
from droreg.solvers.options import SolverOptions
from droreg.solving.compiling import compile_model
from droreg.solving.loop import CuttingPlaneLoop
from droreg.solving.planning import plan
from droreg.solving.sensitivity import Sensitivity, by_component, sensitivity
from droreg.solving.verification import verify

_ENDINGS = {
    Status.INFEASIBLE: TerminationCondition.provenInfeasible,
    Status.UNBOUNDED: TerminationCondition.unbounded,
    Status.TIME_LIMIT: TerminationCondition.maxTimeLimit,
}


@SolverFactory.register("clarabel", doc="Clarabel, with each optimum verified by droreg")
class ClarabelSolver(SolverBase):  # type: ignore[misc]
    def available(self) -> Any:
        return Availability.FullLicense

    def version(self) -> tuple[int, ...]:
        return tuple(map(int, Clarabel(SolverOptions()).version().split(".")[:3]))

    def solve(self, model: Model, **options: Any) -> Any:
        config = self.config(value=options, preserve_implicit=True)
        native = {"clarabel": config.solver_options.value()}
        wish = SolverOptions(
            "clarabel", "native", threads=config.threads, tee=bool(config.tee), solver_options=native
        )
        program = compile_model(model)
        loop = CuttingPlaneLoop(program, plan(program, wish)[0])
        search = loop.search(Deadline(config.time_limit))
        verification = search.point and verify(
            program, loop.scaling, search.point, search.dual_bound, wish.tolerance, wish.row_tolerance
        )

        results = Results()
        results.solver_name = self.name
        results.solver_version = self.version()
        results.solver_config = config
        if verification and verification.is_optimal and search.point and search.dual_bound:
            results.termination_condition = TerminationCondition.convergenceCriteriaSatisfied
            results.solution_status = SolutionStatus.optimal
            results.incumbent_objective = verification.objective
            results.objective_bound = program.sense * search.dual_bound.bound
            found = sensitivity(program, search.point.values, loop.relaxation.now, search.duals)
            results.solution_loader = _Solution(model, search.point, found)
            if config.load_solutions:
                results.solution_loader.load_solution()
            return results

        results.termination_condition = _ENDINGS.get(search.status, TerminationCondition.error)
        results.solution_loader = NoSolutionSolutionLoader(model, f"There is no solution. {search.message}")
        if config.raise_exception_on_nonoptimal_result:
            raise NoOptimalSolutionError
        if config.load_solutions:
            raise NoFeasibleSolutionError
        return results


class _Solution(SolutionLoader):  # type: ignore[misc]
    def __init__(self, model: Model, point: Point, found: Sensitivity) -> None:
        self._pyomo_model = model
        self._found = found
        members = zip(point.columns.variables, point.values.tolist(), strict=True)
        self._values = ComponentMap(
            (v, value) for v, value in members if v.model() is not None and not v.fixed
        )

    def get_number_of_solutions(self) -> int:
        return 1

    def get_vars(self, vars_to_load: Sequence[Variable] | None = None) -> Any:
        return _only(vars_to_load, self._values)

    def get_duals(self, cons_to_load: Sequence[Component] | None = None) -> Any:
        found = self._found
        return dict(_only(cons_to_load, by_component(self._pyomo_model, found.constraints, found.duals)))

    def get_reduced_costs(self, vars_to_load: Sequence[Variable] | None = None) -> Any:
        found = self._found
        return _only(vars_to_load, by_component(self._pyomo_model, found.variables, found.reduced_costs))


def _only(wanted: Sequence[Component] | None, numbers: Any) -> Any:
    return numbers if wanted is None else ComponentMap((member, numbers[member]) for member in wanted)
