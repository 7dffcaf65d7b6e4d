"""Clarabel, an interior-point solver for cones. It takes  Ax + s = b,  with s in a product of cones."""

from functools import partial
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats
from droreg.lazy.batch import Cones
from droreg.lazy.matrices import Matrix, fixed_width_matrix, stacked
from droreg.solvers.backend import SOLVER_TOLERANCE, Backend, Capabilities, SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

_OPTIONS = dict.fromkeys(["tol_feas", "tol_gap_abs", "tol_gap_rel"], SOLVER_TOLERANCE / 10)
_STATUSES = {
    "PrimalInfeasible": Status.INFEASIBLE,
    "AlmostPrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
    "AlmostDualInfeasible": Status.UNBOUNDED,
    "MaxTime": Status.TIME_LIMIT,
    "CallbackTerminated": Status.TIME_LIMIT,
    "MaxIterations": Status.SOLVER_LIMIT,
    "Solved": Status.OPTIMAL,
    # A near solution is passed on, and droreg's own verification accepts or rejects it.
    "AlmostSolved": Status.OPTIMAL,
}
_Block = tuple[Matrix, Floats, list[Any]]


class Clarabel(Backend):
    capabilities = Capabilities(second_order_cones=True, power_cones=True)
    how_to_install = "pip install clarabel"

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._settings = clarabel.DefaultSettings()
        common = {"verbose": options.tee, "max_threads": options.threads or 0}
        self._set_options(partial(setattr, self._settings), common | _OPTIONS)

    def version(self) -> str:
        return str(clarabel.__version__)

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        every = problem.rows_and_bounds
        matrix, lower, upper = every.matrix, every.lower, every.upper
        is_equal = lower == upper
        equal, above, below = map(
            np.flatnonzero, (is_equal, ~is_equal & (upper < np.inf), ~is_equal & (lower > -np.inf))
        )
        blocks: list[_Block] = [
            (matrix[equal], upper[equal], [clarabel.ZeroConeT(len(equal))]),
            (matrix[above], upper[above], [clarabel.NonnegativeConeT(len(above))]),
            (-matrix[below], -lower[below], [clarabel.NonnegativeConeT(len(below))]),
        ]
        for cones in problem.cones:
            width = max(block[0].shape[1] for block in blocks)
            blocks += [_second_order(cones)] if cones.order == 2 else _powers(cones, width)

        with deadline.deferring_ctrl_c():
            solution = self._run(problem, blocks, deadline)
        status = _STATUSES.get(str(solution.status), Status.ERROR)
        values: Floats | None = None
        duals: Floats | None = None
        if status is Status.OPTIMAL:
            rows = np.concatenate([equal, above, below])
            signs = np.repeat([-1.0, 1.0], [len(equal) + len(above), len(below)])
            duals = np.zeros(len(lower))
            np.add.at(duals, rows, signs * solution.z[: len(rows)])
            duals = duals[: len(problem.rows)]
        if status in (Status.OPTIMAL, *LIMITS):
            values = np.clip(solution.x[: problem.width], problem.lower, problem.upper)
        return SolverResult(
            status, values, duals, None, solution.iterations, f"Clarabel reported: {solution.status}."
        )

    def _run(self, problem: Problem, blocks: list[_Block], deadline: Deadline) -> Any:
        matrices, sides, cones = zip(*blocks, strict=True)
        A = stacked(matrices).tocsc()
        width = A.shape[1]
        hessian = sparse.csc_array((width, width))
        if problem.hessian is not None:
            upper = sparse.triu(problem.hessian, format="coo")
            hessian = sparse.csc_array((upper.data, (upper.row, upper.col)), (width, width))
        solver = clarabel.DefaultSolver(
            hessian,
            np.append(problem.cost, np.zeros(width - problem.width)),
            A,
            np.concatenate(sides),
            [cone for block in cones for cone in block],
            self._settings,
        )

        def should_stop(info: Any) -> bool:
            self.report_gap(max(info.gap_abs, info.mu * len(problem.rows)))
            return deadline.has_passed  # Its own `time_limit` leaves out the time that it took to set up.

        solver.set_termination_callback(should_stop)
        return solver.solve()


def _second_order(cones: Cones) -> _Block:
    members = np.column_stack([cones.heads, cones.tails])
    kinds = [clarabel.SecondOrderConeT(members.shape[1])] * len(members)
    return fixed_width_matrix(members.reshape(-1, 1), -1), np.zeros(members.size), kinds


def _powers(cones: Cones, first_free_column: int) -> list[_Block]:
    """‖v‖_q ≤ t holds when shares that sum to t have  share_j^(1/q) t^(1 − 1/q) ≥ |v_j|."""
    count, length = cones.tails.shape
    shares = first_free_column + np.arange(cones.tails.size).reshape(count, length)
    sums = fixed_width_matrix(np.column_stack([shares, cones.heads]), np.append(np.ones(length), -1))
    triples = np.stack(np.broadcast_arrays(shares, cones.heads[:, None], cones.tails), axis=-1)
    kinds = [clarabel.PowerConeT(1 / cones.order)] * shares.size
    return [
        (sums, np.zeros(count), [clarabel.ZeroConeT(count)]),
        (fixed_width_matrix(triples.reshape(-1, 1), -1), np.zeros(triples.size), kinds),
    ]
