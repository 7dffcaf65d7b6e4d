"""The cutting-plane loop for a nonlinear program. It ends at a local optimum, which no bound can prove."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.solvers.options import SolverOptions
from droreg.solving.dual_bound import DualBound
from droreg.solving.duals import Duals
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.near_enough import Repair
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of

_MOST_STARTS = 4
_MOST_RESCALINGS = 3
# If a formula is this much flatter at the end than at the start, the solver's tolerance was too loose for it.
_FLATTER = 300
_FAR = 1e8  # ordinary changes


class LocalSearch(CuttingPlaneLoop):
    """Tries each of the `starts`, which differ only in their starting points, until one converges."""

    def __init__(self, starts: Sequence[Program], options: SolverOptions) -> None:
        self._starts = starts[:_MOST_STARTS]
        self._descents: list[tuple[LoopResult, float]] = []  # with the solver's seconds in each
        self._load(starts[0], options)

    def _load(self, program: Program, options: SolverOptions) -> None:
        super().__init__(program, options, estimate=program.start)

    def search(
        self, deadline: Deadline, repair: Repair | None = None, keeps_gaps: bool = False
    ) -> LoopResult:
        failures = []
        for start in self._starts:
            found = self._descend(start, deadline)
            if found.status in (Status.OPTIMAL, *LIMITS):
                break
            failures.append(found)
            # A global solver's answer does not depend on the start.
            if self.relaxation.backend.capabilities.is_global or found.status is Status.UNBOUNDED:
                break
        else:
            found = failures[0]
        self.solver_seconds = sum(seconds for _, seconds in self._descents)
        rounds = sum(each.rounds for each, _ in self._descents)
        return replace(found, rounds=rounds, iterations=sum(each.iterations for each, _ in self._descents))

    def _descend(self, program: Program, deadline: Deadline) -> LoopResult:
        """Solve, and solve again from the answer for as long as that calls for other units."""
        assert program.definitions is not None
        defined, used = program.definitions.columns, program.definitions.used_columns
        for _ in range(_MOST_RESCALINGS):
            if program is not self.program:
                self._load(program, self.options)
            self._set_cost(program.cost, self._ordinary_cost)
            found = self._with_estimate(self._converge_in_boxes(deadline, LoopResult(Status.OPTIMAL)))
            self._descents.append((found, self.solver_seconds))
            if found.point is None:
                return replace(found, last_dual=None)
            program = program.starting_at(ended := found.point.values)
            found = self._as_local_optimum(found, program)
            # The answer is verified in the units that suit it, and not in those of the start.
            before, self.scaling = self.scaling, scaling_of(program)
            is_flatter = before.unit[defined] > _FLATTER * self.scaling.unit[defined]
            if found.status is not Status.OPTIMAL or not is_flatter.any():
                return found
            if np.abs(before.to_solver(ended)[used]).max() > _FAR:
                break
            program = found.duals.seed(program) if found.duals else program
        message = (
            "Its points ran off to where the nonlinear terms are flat, so the model may have no optimum."
        )
        return LoopResult(Status.ERROR, message=message)

    def _as_local_optimum(self, found: LoopResult, ended: Program) -> LoopResult:
        assert found.point is not None
        assert ended.start is not None
        found.point.values[:] = ended.start
        if found.status is not Status.OPTIMAL:
            return found
        optimum = DualBound(float(ended.cost @ ended.start) + ended.offset, "solver")
        return replace(found, local_optimum=optimum, duals=self._solvers_duals(found))

    def _solvers_duals(self, found: LoopResult) -> Duals | None:
        """Return the duals as the solver gave them. A variable in a formula gets no reduced cost."""
        if found.last_dual is None or found.last_dual[0].duals is None:
            return None
        assert self.program.definitions is not None
        duals, snapshot = found.last_dual[0].duals, found.last_dual[1]
        reduced = snapshot.problem.cost - snapshot.problem.matrix.T @ duals
        reduced[self.program.definitions.used_columns] = np.nan
        return self._prover().in_model_units(snapshot, duals, reduced)
