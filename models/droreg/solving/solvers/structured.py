"""droreg's own interior-point method, for LPs of many small blocks. It takes in lazy rows as it iterates."""

from importlib import metadata

import numpy as np

from droreg.solving.controls import Controls
from droreg.solving.deadline import Deadline
from droreg.solving.interior.normal import NeedsNewLayout
from droreg.solving.interior.reduction import Reduction
from droreg.solving.interior.run import Run
from droreg.solving.interior.threads import POOLS
from droreg.solving.problem import Problem
from droreg.solving.solvers.backend import Abilities, Answer, Backend
from droreg.solving.status import Status

MAX_LINKING = 25_000  # Their dense matrix then takes 5 GB.
_MAX_ITERATIONS = 400


class Structured(Backend):
    abilities = Abilities(takes_rows_in=True)
    how_to_install = "it comes with droreg"

    def __init__(self, controls: Controls) -> None:
        super().__init__(controls)
        for name, value in controls.native_options.items():
            if name != "max_iterations" or not isinstance(value, int):
                raise self._refusal(name)

    def version(self) -> str:
        return metadata.version("droreg")

    def solve(self, problem: Problem, deadline: Deadline) -> Answer:
        if problem.has_crossed_bounds:
            return Answer(Status.INFEASIBLE)
        limit = int(self.controls.native_options.get("max_iterations", _MAX_ITERATIONS))
        with POOLS.single(), np.errstate(all="ignore"), deadline.deferring_ctrl_c():
            while (reduction := Reduction(problem)).layout.n_linking <= MAX_LINKING:
                run = Run(problem, reduction, self)
                try:
                    return run.until_done(limit, deadline)
                except NeedsNewLayout:  # The row is in the problem now, so the next layout allows for it.
                    problem = run.problem()
        fault = f"{reduction.layout.n_linking:,} variables link its blocks, and the limit is {MAX_LINKING:,}"
        return Answer(Status.ERROR, message=f"structured does not suit this model: {fault}.")
