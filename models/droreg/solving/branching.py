"""Branch and bound, for a model with few integer variables.

Each node is a continuous model, so it gets the solver that suits that, native cones and a dual bound.
A MILP solver would need a whole search of its tree for every round of lazy rows.
"""

import heapq
import math
from dataclasses import dataclass, field, replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.solvers.options import TIGHT, SolverOptions
from droreg.solving.dual_bound import DualBound
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.near_enough import Repair
from droreg.solving.program import Program
from droreg.solving.verification import allowed_gap

_WHOLE = 1e-6
_HUGE = 1e100  # Stands for an infinite bound, which a zero could not multiply.


@dataclass(frozen=True, order=True)
class _Node:
    """Bounds on the integer variables, and one on the objective within them."""

    bound: float
    lower: Floats = field(compare=False)
    upper: Floats = field(compare=False)


class BranchAndBound(CuttingPlaneLoop):
    """The rows that one node generates stay for the others."""

    def __init__(self, program: Program, options: SolverOptions, estimate: Floats | None = None) -> None:
        tight = replace(options, tolerance=options.row_tolerance)
        super().__init__(program.continuous(), tight, estimate)
        self.program = program
        self._integers = np.flatnonzero(program.integer)
        self._tolerance = options.tolerance
        self._rising, self._falling = program.rows.matrix.maximum(0), program.rows.matrix.minimum(0)
        self._row_sizes = program.rows.sizes(self.scaling)

    def search(
        self, deadline: Deadline, repair: Repair | None = None, keeps_gaps: bool = False
    ) -> LoopResult:
        program = self.program
        at = self._integers
        nodes = [_Node(-math.inf, program.lower[at], program.upper[at])]
        best = LoopResult(Status.INFEASIBLE)
        closed = math.inf  # the least bound of the nodes that are done with
        rounds = iterations = 0
        seconds = 0.0
        while nodes and nodes[0].bound < self._cutoff(best):
            node = heapq.heappop(nodes)
            if self._is_ruled_out(node):
                continue
            found = self._solve(node, deadline)
            rounds, iterations = rounds + found.rounds, iterations + found.iterations
            seconds += self.solver_seconds
            if found.status is Status.TIME_LIMIT:
                heapq.heappush(nodes, node)
                best = replace(best, status=Status.TIME_LIMIT)
                break
            if found.status is Status.INFEASIBLE:
                continue
            if found.status is not Status.OPTIMAL or found.point is None or found.dual_bound is None:
                return LoopResult(Status.ERROR, message=found.message or "A node has no proven optimum.")
            node = replace(node, bound=max(node.bound, found.dual_bound.bound))
            if (node.lower < node.upper).any():
                nodes += _children(node, found.point.values[at], dives=best.point is None)
                heapq.heapify(nodes)
                continue
            found.point.values[at] = node.lower
            closed = min(closed, node.bound)
            best = min(best, found, key=self._objective)

        self.solver_seconds = seconds
        bound = min([closed, *(node.bound for node in nodes)])
        rounding = best.dual_bound.rounding if best.dual_bound else 0.0
        proven = DualBound(bound, "solver", rounding) if math.isfinite(bound) else None
        return replace(best, dual_bound=proven, duals=None, rounds=rounds, iterations=iterations, gaps=())

    def _solve(self, node: _Node, deadline: Deadline) -> LoopResult:
        whole = self.program
        lower, upper = self._bounds(node)
        self.program = own = replace(whole.continuous(), lower=lower, upper=upper)
        try:
            with self.relaxation.confined(self.scaling.to_solver(lower), self.scaling.to_solver(upper)):
                found = super().search(deadline)
        finally:
            self.program = whole
        if found.status in (Status.OPTIMAL, Status.TIME_LIMIT) or self.options.solver == "highs":
            return found
        # Only the simplex method's word is taken that a node is infeasible.
        simplex = replace(self.options, solver="highs", cone="cuts", relaxes=False)
        return CuttingPlaneLoop(own, simplex, self.estimate).search(deadline)

    def _is_ruled_out(self, node: _Node) -> bool:
        """Whether the bounds alone break a row, as when too many of some binaries are 1."""
        lower, upper = (side.clip(-_HUGE, _HUGE) for side in self._bounds(node))
        rows = self.program.rows
        rising, falling = self._rising, self._falling
        width = rows.matrix.shape[1]
        least = rising @ lower[:width] + falling @ upper[:width]
        most = rising @ upper[:width] + falling @ lower[:width]
        excess = np.maximum(least - rows.upper, rows.lower - most) / self._row_sizes
        return bool((node.lower > node.upper).any() or (excess > TIGHT).any())

    def _bounds(self, node: _Node) -> tuple[Floats, Floats]:
        lower, upper = self.program.lower.copy(), self.program.upper.copy()
        lower[self._integers], upper[self._integers] = node.lower, node.upper
        return lower, upper

    def _objective(self, found: LoopResult) -> float:
        return (
            float(self.program.cost @ found.point.values) + self.program.offset if found.point else math.inf
        )

    def _cutoff(self, best: LoopResult) -> float:
        """Return the bound from which a node cannot hold a point that is enough better."""
        if best.point is None:
            return math.inf
        return self._objective(best) - allowed_gap(
            self.program, self.scaling, best.point.values, self._tolerance / 10
        )


def _children(node: _Node, values: Floats, dives: bool) -> list[_Node]:
    """Split on the variable that is furthest from whole.

    If all are whole, or if it `dives` for a first point, also try the values rounded up: a switch that is
    partly on is then on.
    """
    whole = values.round().clip(node.lower, node.upper)
    distances = np.where(node.lower < node.upper, np.abs(values - whole), -1)
    at = int(distances.argmax())
    split = np.clip(np.floor(values[at]), node.lower[at], node.upper[at] - 1)
    is_chosen = np.arange(len(values)) == at
    halves = [
        replace(node, upper=np.where(is_chosen, split, node.upper)),
        replace(node, lower=np.where(is_chosen, split + 1, node.lower)),
    ]
    # It is given a slightly lower bound, so that it is solved first.
    rounded = np.ceil(values - _WHOLE).clip(node.lower, node.upper)
    point = _Node(math.nextafter(node.bound, -math.inf), rounded, rounded)
    return [*halves, point] if dives or distances[at] < _WHOLE else halves
