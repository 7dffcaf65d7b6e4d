"""Solve a model whose only nonlinear rows are those of a multiplicative error, by a few convex steps.

Each step replaces ln φ by its tangent at the current fit φ⁰, which is ln φ⁰ + φ/φ⁰ − 1, and solves the
convex rest. It is then halved until the true objective falls. The search ends when a further step gains
nothing.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats
from droreg.fitting.judging import recover
from droreg.formulations.edits import Edits
from droreg.formulations.regression import Regression
from droreg.lazy.batch import Rows
from droreg.lazy.expressions import Point
from droreg.lazy.formulas import Definitions
from droreg.lazy.matrices import widened
from droreg.solvers.options import SolverOptions
from droreg.solving.dual_bound import DualBound
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.methods import Methods, Search
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of
from droreg.solving.verification import allowed_gap

_MAX_STEPS = 100
_FREE_STEPS = 6  # Most searches end within these.
_MAX_HALVINGS = 20
_MOST_SHRINKAGE = 3  # of a value in one step. Further down, a tangent is far from the logarithm.
_FEASIBLE = 1e-7
_NO_GAIN = 0.5  # of the tolerance


def has_only_logarithms(program: Program, edits: Mapping[Regression, Edits]) -> bool:
    """Whether the program is nonlinear only in the rows `log_definition`, as they were declared."""
    declared = [
        each.block.log_definition
        for each, own in edits.items()
        if each.sample.is_log and "log_definition" not in own.components
    ]
    return bool(declared) and set(program.definitions.owners) <= {
        str(row) for rows in declared for row in rows.values()
    }


class ConvexSteps:
    """A search starts from the values that the model's variables have."""

    def __init__(self, program: Program, edits: Mapping[Regression, Edits], requested: SolverOptions) -> None:
        self._program = program
        self._edits = edits
        self._requested = requested
        self._methods: Methods | None = None
        self._arguments = np.ravel(program.definitions.arguments)
        # Each formula is this multiple of the logarithm of its argument.
        self._signs = program.definitions.at(np.full(len(program.cost), np.exp(1)))

    def change_objective(self, program: Program) -> None:
        self._program = program

    def search(self, deadline: Deadline) -> Search:
        loop, found = self._first_step(deadline)
        counts = np.array([found.rounds, found.iterations])
        seconds = loop.solver_seconds
        if found.point is None or found.status is not Status.OPTIMAL:
            return self._ended(loop, found, None)
        current = self._exact(found.point.values)
        limits, moves = np.full(len(self._arguments), np.inf), np.zeros(len(self._arguments))
        for number in range(_MAX_STEPS):
            at = current[self._arguments]
            step = self._tangent_program(
                at, at * np.maximum(1 - limits, 1 / _MOST_SHRINKAGE), at * (1 + limits)
            )
            loop, found = self._solve(step, deadline)
            counts += found.rounds, found.iterations
            loop.solver_seconds = seconds = seconds + loop.solver_seconds
            found = replace(found, rounds=int(counts[0]), iterations=int(counts[1]))
            if found.point is None or found.status is not Status.OPTIMAL:
                status = found.status if found.status in LIMITS else Status.ERROR
                return self._ended(loop, replace(found, status=status), current)
            least_gain = _NO_GAIN * allowed_gap(step, loop.scaling, current, self._requested.tolerance)
            if (better := self._better(loop, current, found.point.values, least_gain)) is not None:
                # Steps zigzag around an optimum that is at no vertex, so a value that turns is reined in.
                before, moves, current = moves, better[self._arguments] - at, better
                has_turned = (before * moves < 0) & (number >= _FREE_STEPS)
                limits = np.where(has_turned, np.minimum(limits, 1) / 2, 1.2 * limits)
            elif np.isfinite(limits).any():
                limits[:] = np.inf  # Only a free step can show that nothing is left to gain.
            else:
                optimum = DualBound(self._program.objective_at(current), "solver")
                return self._ended(loop, replace(found, local_optimum=optimum), current)
        message = f"The fit was still changing after {_MAX_STEPS} convex steps."
        return self._ended(loop, replace(found, status=Status.SOLVER_LIMIT, message=message), current)

    def _first_step(self, deadline: Deadline) -> Search:
        """The start need not be convex, so this is taken whole. Its floor must not pass for a conflict."""
        program = self._program
        typical = scaling_of(program.convex_part()).origin
        at = np.array([program.columns.variables[j].value or typical[j] for j in self._arguments.tolist()])
        at = np.maximum(at, program.lower[self._arguments])
        loop, found = self._solve(self._tangent_program(at, at.min() / _MOST_SHRINKAGE), deadline)
        if found.point is None and found.status not in LIMITS:
            return self._solve(self._tangent_program(at, 0.0), deadline)
        return loop, found

    def _solve(self, step: Program, deadline: Deadline) -> Search:
        if self._methods:
            self._methods.change_numbers(step)
        else:
            # A step's points are no fits, so none can be repaired to meet a loose tolerance.
            self._methods = Methods(step, replace(self._requested, tolerance=self._requested.row_tolerance))
        return self._methods.first_proved(deadline)

    def _tangent_program(
        self, at: Floats, floor: Floats | float, ceiling: Floats | float = np.inf
    ) -> Program:
        """Put each logarithm's tangent in its place. The column that stood for it is left at 0, in no row."""
        program, defined = self._program, self._program.definitions.columns
        width = len(program.cost)
        diagonal, constants = np.ones(width), np.zeros(width)
        diagonal[defined] = 0
        constants[defined] = self._signs * (np.log(at) - 1)
        slopes = sparse.csr_array((self._signs / at, (defined, self._arguments)), shape=(width, width))
        matrix = widened(program.rows.matrix, width)
        shifts = matrix @ constants
        substituted = sparse.csr_array(matrix @ (sparse.diags_array(diagonal) + slopes))
        substituted.sort_indices()
        lower, upper = program.lower.copy(), program.upper.copy()
        lower[defined] = upper[defined] = 0
        lower[self._arguments] = np.clip(floor, lower[self._arguments], upper[self._arguments])
        upper[self._arguments] = np.clip(ceiling, lower[self._arguments], upper[self._arguments])
        rows = Rows(substituted, program.rows.lower - shifts, program.rows.upper - shifts)
        return replace(program, rows=rows, lower=lower, upper=upper, definitions=Definitions())

    def _better(
        self, loop: CuttingPlaneLoop, current: Floats, target: Floats, least_gain: float
    ) -> Floats | None:
        """Return a better point on the way to `target`, if there is one.

        A row on the logarithms, such as `no_crossing`, holds for the tangents alone. It is mended first.
        """
        program = self._program

        def violation(values: Floats) -> float:
            return float(program.rows.violations(values, loop.scaling).max())

        objective, before = program.objective_at(current), violation(current)
        promised = objective - program.objective_at(target)
        for halvings in range(1 if program.integer.any() else _MAX_HALVINGS):
            share = 0.5**halvings
            if before <= _FEASIBLE and share * promised <= least_gain:
                break
            trial = self._exact(current + share * (target - current))
            if before > _FEASIBLE:
                if violation(trial) < before:
                    return trial
            elif objective - program.objective_at(trial) > max(least_gain, share * promised / 4):
                return trial
        return None

    def _exact(self, values: Floats) -> Floats:
        """Return the point with its true logarithms and losses. An edit may rule out any further change."""
        columns = self._program.columns
        exact = recover(self._edits, Point(columns, values))[0].values
        if any(own.components for own in self._edits.values()):
            is_kept = np.ones(len(values), dtype=bool)
            for each in self._edits:
                for variable in (*each.loss_variables, *each.fit_variables):
                    is_kept[columns.of_component(variable)] = False
            exact[is_kept] = values[is_kept]
        self._program.settle(exact)
        return exact

    def _ended(self, loop: CuttingPlaneLoop, found: LoopResult, values: Floats | None) -> Search:
        """Hand the point over, to be verified against the true logarithms. A step's bound does not hold."""
        if values is None:
            return loop, replace(found, point=None, dual_bound=None)
        loop.program = self._program
        return loop, replace(found, point=Point(self._program.columns, values), dual_bound=None, gaps=())
