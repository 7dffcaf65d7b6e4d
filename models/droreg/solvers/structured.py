"""droreg's own interior-point method, for many small blocks or dense designs. Lazy rows join on the way."""

from importlib import metadata

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg._util.threads import POOLS
from droreg.solvers.backend import Backend, Capabilities, SolverResult
from droreg.solvers.interior.linking import MAX_FACTORED
from droreg.solvers.interior.run import InteriorPointSolve, NeedsNewLayout, Position
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

_MAX_ITERATIONS = 400
_MAX_ROWS_KEPT = 200_000


class Structured(Backend):
    capabilities = Capabilities(second_order_cones=True, row_callback=True, restates=True)
    how_to_install = "it comes with droreg"

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        # A solve that stopped early is still far enough inside to be a good start for the next radius.
        self._unfinished: InteriorPointSolve | None = None
        self._midway: Position | None = None
        self._start: Position | None = None
        for name, value in options.native_options.items():
            if name != "max_iterations" or not isinstance(value, int):
                raise self._refusal(name)

    def version(self) -> str:
        return metadata.version("droreg")

    def restate(self, problem: Problem) -> None:
        self._start = self._midway

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        if problem.has_crossed_bounds:
            return SolverResult(Status.INFEASIBLE)
        limit = int(self.options.native_options.get("max_iterations", _MAX_ITERATIONS))
        with POOLS.single(), np.errstate(all="ignore"), deadline.deferring_ctrl_c():
            run, self._unfinished = self._unfinished, None
            if run is None or not run.try_warm_start(problem):
                run = InteriorPointSolve(problem, self)
            start, self._start = self._start, None
            if start:
                run.start_near(start)
            while True:
                if run.dense_order > MAX_FACTORED:
                    return _too_dense(run.dense_order)
                try:
                    result = run.until_done(limit, deadline)
                    break
                # The rows that broke the block structure are in the problem now, so lay that out again.
                except NeedsNewLayout:
                    run = InteriorPointSolve(run.problem(), self)
        is_small = len(problem.rows) <= _MAX_ROWS_KEPT
        if result.is_near_enough and is_small:
            self._unfinished = run
        self._midway = run.midway() if result.status is Status.OPTIMAL else None
        return result


def _too_dense(order: int) -> SolverResult:
    fault = f"it needs a dense matrix of order {order:,}, and the limit is {MAX_FACTORED:,}"
    return SolverResult(Status.ERROR, message=f"structured does not suit this model: {fault}.")
