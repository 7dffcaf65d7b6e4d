"""droreg's own interior-point method, for LPs of many small blocks. It takes in lazy rows as it iterates."""

from importlib import metadata

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.solvers.backend import Backend, Capabilities, SolverResult
from droreg.solvers.interior.normal import NeedsNewLayout
from droreg.solvers.interior.reduction import Reduction
from droreg.solvers.interior.run import InteriorPointSolve
from droreg.solvers.interior.threads import POOLS
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

MAX_LINKING = 25_000  # With this many linking columns, the dense matrix takes 5 GB.
_MAX_ITERATIONS = 400


class Structured(Backend):
    capabilities = Capabilities(long_cones=True, row_callback=True)
    how_to_install = "it comes with droreg"

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        for name, value in options.native_options.items():
            if name != "max_iterations" or not isinstance(value, int):
                raise self._refusal(name)

    def version(self) -> str:
        return metadata.version("droreg")

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        if problem.has_crossed_bounds:
            return SolverResult(Status.INFEASIBLE)
        limit = int(self.options.native_options.get("max_iterations", _MAX_ITERATIONS))
        with POOLS.single(), np.errstate(all="ignore"), deadline.deferring_ctrl_c():
            while (reduction := Reduction(problem)).layout.n_linking <= MAX_LINKING:
                run = InteriorPointSolve(problem, reduction, self)
                try:
                    return run.until_done(limit, deadline)
                # A new row broke the block structure. It is in the problem now, so lay that out again.
                except NeedsNewLayout:
                    problem = run.problem()
        fault = f"{reduction.layout.n_linking:,} variables link its blocks, and the limit is {MAX_LINKING:,}"
        return SolverResult(Status.ERROR, message=f"structured does not suit this model: {fault}.")
