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
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of

_MAX_STARTS = 4
_MAX_RESCALINGS = 3
# If a formula is this much flatter at the end than at the start, the solver's tolerance was too loose for it.
_FLATTER = 300
_FAR = 1e8  # in the solver's units
_RAN_OFF = "Its points ran off to where the nonlinear terms are flat, so the model may have no optimum."

type _Descent = tuple[LoopResult, float]  # with the solver's seconds


def local_search(
    starts: Sequence[Program], options: SolverOptions, deadline: Deadline
) -> tuple[CuttingPlaneLoop, LoopResult]:
    """Try each of the `starts`, which differ only in their starting points, until one converges."""
    failures = []
    descents: list[_Descent] = []
    for start in starts[:_MAX_STARTS]:
        with deadline.interruptible():
            loop, found = _descend(start, options, deadline, descents)
        # A global solver's answer does not depend on the start.
        is_global = loop.relaxation.backend.capabilities.is_global
        if is_global or found.status in (Status.OPTIMAL, Status.UNBOUNDED, *LIMITS):
            break
        failures.append(found)
    else:
        found = failures[0]
    loop.solver_seconds = sum(seconds for _, seconds in descents)
    rounds = sum(each.rounds for each, _ in descents)
    return loop, replace(found, rounds=rounds, iterations=sum(each.iterations for each, _ in descents))


def _descend(
    program: Program, options: SolverOptions, deadline: Deadline, descents: list[_Descent]
) -> tuple[CuttingPlaneLoop, LoopResult]:
    """Solve, and solve again from the answer while that calls for other units. `descents` logs each."""
    defined, used = program.definitions.columns, program.definitions.used_columns
    for _ in range(_MAX_RESCALINGS):
        loop = CuttingPlaneLoop(program, options, estimate=program.definitions.start)
        found = loop.converge(loop.typical_cost, deadline)
        descents.append((found, loop.solver_seconds))
        if found.point is None:
            return loop, replace(found, last_dual=None)
        program = program.starting_at(found.point.values)
        found.point.values[:] = ended = program.definitions.start
        if found.status is Status.OPTIMAL:
            optimum = DualBound(program.objective_at(ended), "solver")
            found = replace(found, local_optimum=optimum, duals=_solvers_duals(loop, found))
        # The answer is verified in the units that suit it, and not in those of the start.
        before, loop.scaling = loop.scaling, scaling_of(program)
        is_flatter = before.unit[defined] > _FLATTER * loop.scaling.unit[defined]
        if found.status is not Status.OPTIMAL or not is_flatter.any():
            return loop, found
        if np.abs(before.to_solver(ended)[used]).max() > _FAR:
            break
        program = found.duals.seed(program) if found.duals else program
    return loop, LoopResult(Status.ERROR, message=_RAN_OFF)


def _solvers_duals(loop: CuttingPlaneLoop, found: LoopResult) -> Duals | None:
    """Return the duals as the solver gave them. A variable in a formula gets no reduced cost."""
    if found.last_dual is None or found.last_dual[0].duals is None:
        return None
    duals, snapshot = found.last_dual[0].duals, found.last_dual[1]
    reduced = snapshot.problem.cost - snapshot.problem.matrix.T @ duals
    reduced[loop.program.definitions.used_columns] = np.nan
    return loop.prover().in_model_units(snapshot.sources, duals, reduced)
