"""droreg's own method for LPs with a chain, such as a convex fit of one predictor."""

from importlib import metadata

from droreg.solving.chains.search import KnotSearch
from droreg.solving.controls import Controls
from droreg.solving.deadline import Deadline
from droreg.solving.problem import Problem
from droreg.solving.solvers.backend import Abilities, Answer, Backend
from droreg.solving.status import Status


class Knots(Backend):
    abilities = Abilities(needs_chain=True)
    how_to_install = "it comes with droreg"

    def __init__(self, controls: Controls) -> None:
        super().__init__(controls)
        for name in controls.native_options:
            raise self._refusal(name)
        self._search: KnotSearch | None = None

    def version(self) -> str:
        return metadata.version("droreg")

    def remark(self) -> str:
        return "is only for convex fits of one predictor"

    def solve(self, problem: Problem, deadline: Deadline) -> Answer:
        assert problem.joints is not None
        if problem.has_crossed_bounds:
            return Answer(Status.INFEASIBLE)
        with deadline.deferring_ctrl_c():
            self._search = KnotSearch(problem, problem.joints, self, self._search)
            return self._search.until_done(deadline)
