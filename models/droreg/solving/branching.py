"""Branch and bound, for a model with few integer variables.

Each node is a continuous model, so it gets the solver that suits that, native cones and a dual bound.
A MILP solver would need a whole search of its tree for every round of lazy rows.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.lazy.scaling import Scaling
from droreg.solvers.options import TIGHT
from droreg.solving.dual_bound import DualBound
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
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

    def bounds_in(self, program: Program) -> tuple[Floats, Floats]:
        """Return the bounds of all the program's columns."""
        lower, upper = program.lower.copy(), program.upper.copy()
        lower[program.integer], upper[program.integer] = self.lower, self.upper
        return lower, upper


def branch_and_bound(loop: CuttingPlaneLoop, tolerance: float, deadline: Deadline) -> LoopResult:
    """Search a loop whose options say that it `branches`. The rows of one node stay for the others."""
    program = loop.program
    is_ruled_out = _bounds_test(program, loop.scaling)
    nodes = [_Node(-math.inf, program.lower[program.integer], program.upper[program.integer])]
    best = LoopResult(Status.INFEASIBLE)
    best_objective = math.inf
    cutoff = math.inf  # From this bound on, a node cannot hold a point that is enough better.
    closed = math.inf  # the least bound of the nodes that are done with
    rounds = iterations = explored = 0
    seconds = 0.0
    while nodes and nodes[0].bound < cutoff:
        node = heapq.heappop(nodes)
        if is_ruled_out(node):
            continue
        found = _solve(loop, node, deadline)
        rounds, iterations = rounds + found.rounds, iterations + found.iterations
        explored += 1
        seconds += loop.solver_seconds
        if found.status is Status.TIME_LIMIT:
            heapq.heappush(nodes, node)
            best = replace(best, status=Status.TIME_LIMIT)
            break
        if found.status is Status.INFEASIBLE:
            continue
        if found.status is not Status.OPTIMAL or found.point is None or found.dual_bound is None:
            return LoopResult(Status.ERROR, message=found.message or "A node has no proven optimum.")
        node = replace(node, bound=max(node.bound, found.dual_bound.bound))
        values = found.point.values
        if (node.lower < node.upper).any():
            nodes += _children(node, values[program.integer], dives=best.point is None)
            heapq.heapify(nodes)
            continue
        values[program.integer] = node.lower
        closed = min(closed, node.bound)
        if (objective := program.objective_at(values)) < best_objective:
            best, best_objective = found, objective
            cutoff = objective - allowed_gap(program, loop.scaling, values, tolerance / 10)

    loop.solver_seconds = seconds
    bound = min([closed, *(node.bound for node in nodes)])
    rounding = best.dual_bound.rounding if best.dual_bound else 0.0
    proven = DualBound(bound, "solver", rounding) if math.isfinite(bound) else None
    return replace(
        best, dual_bound=proven, duals=None, rounds=rounds, iterations=iterations, gaps=(), nodes=explored
    )


def _solve(loop: CuttingPlaneLoop, node: _Node, deadline: Deadline) -> LoopResult:
    lower, upper = node.bounds_in(loop.program)
    with loop.relaxation.confined(loop.scaling.to_solver(lower), loop.scaling.to_solver(upper)):
        found = loop.search(deadline)
    if found.status in (Status.OPTIMAL, Status.TIME_LIMIT) or loop.options.solver == "highs":
        return found
    # Only the simplex method's word is taken that a node is infeasible.
    simplex = replace(loop.options, solver="highs", cone="cuts", relaxes=False)
    program = replace(loop.program, lower=lower, upper=upper)
    return CuttingPlaneLoop(program, simplex, loop.estimate).search(deadline)


def _bounds_test(program: Program, scaling: Scaling) -> Callable[[_Node], bool]:
    """Return a test of whether a node's bounds alone break a row, as when too many binaries are 1."""
    rows = program.rows
    rising, falling, sizes = rows.matrix.maximum(0), rows.matrix.minimum(0), rows.sizes(scaling)

    def is_ruled_out(node: _Node) -> bool:
        lower, upper = (side[: rows.matrix.shape[1]].clip(-_HUGE, _HUGE) for side in node.bounds_in(program))
        least, most = rising @ lower + falling @ upper, rising @ upper + falling @ lower
        excess = np.maximum(least - rows.upper, rows.lower - most) / sizes
        return bool((node.lower > node.upper).any() or (excess > TIGHT).any())

    return is_ruled_out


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
