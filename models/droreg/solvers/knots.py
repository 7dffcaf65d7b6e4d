"""droreg's own method for LPs with a chain, such as a convex fit of one predictor."""

from importlib import metadata

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.solvers.backend import Backend, Capabilities, SolverResult
from droreg.solvers.chains.search import KnotSearch
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem


class Knots(Backend):
    capabilities = Capabilities(needs_chain=True)
    how_to_install = "it comes with droreg"

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        for name in options.native_options:
            raise self._refusal(name)
        self._search: KnotSearch | None = None

    def version(self) -> str:
        return metadata.version("droreg")

    def remark(self) -> str:
        return "is only for convex fits of one predictor"

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        assert problem.joints is not None
        if problem.has_crossed_bounds:
            return SolverResult(Status.INFEASIBLE)
        with deadline.deferring_ctrl_c():
            self._search = KnotSearch(problem, problem.joints, self, self._search)
            return self._search.until_done(deadline)
