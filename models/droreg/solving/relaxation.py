"""The problem that a solver holds, with our own copy to check its answers against."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg.aliases import Floats
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.chain import Joints
from droreg.solvers.backend import Backend, SolverResult
from droreg.solvers.problem import Problem
from droreg.solving.sources import Sources

_CLEAR_SLACK = 1e-6
_IDLE_ROUNDS = 2
_MAX_BOUND = 1e4  # Solvers that lose accuracy on huge bounds are first given none larger than this.


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A problem, and where its rows came from. The model's stated rows are first."""

    problem: Problem
    sources: Sources


class Relaxation:
    """The rows so far. Every edit replaces `now`, and is passed to the solver."""

    def __init__(self, backend: Backend, problem: Problem, shifts: Floats) -> None:
        self.backend = backend
        self._now = Snapshot(problem, Sources.stated(shifts))
        # An interior-point method adds rows at every step, so they are stacked only when someone looks.
        self._pending: list[tuple[Rows, Sources]] = []
        self._idle_rounds = np.zeros(len(shifts), dtype=np.intp)
        self._objective_at_last_prune = -np.inf
        # Only checked duals can show that tighter bounds changed nothing, and simplex codes need none.
        has_checked_duals = not (problem.integer.any() or problem.definitions)
        self._max_bound = _MAX_BOUND if has_checked_duals and not backend.capabilities.warm_starts else np.inf
        backend.load(self._with_capped_bounds(problem))

    @property
    def now(self) -> Snapshot:
        if self._pending:
            rows, sources = zip(*self._pending, strict=True)
            now = self._now
            problem = replace(now.problem, rows=Rows.stack([now.problem.rows, *rows]))
            self._now = Snapshot(problem, Sources.stack([now.sources, *sources]))
            self._pending = []
        return self._now

    @property
    def width(self) -> int:
        return self._now.problem.width

    @property
    def problem(self) -> Problem:
        return self.now.problem

    def solve(self, deadline: Deadline) -> SolverResult:
        return self.backend.solve(self._with_capped_bounds(self.problem), deadline)

    def _with_capped_bounds(self, problem: Problem) -> Problem:
        """Tighten very large bounds, such as an outlier's, which cost some solvers their accuracy.

        The dual bound uses the true ones, so an answer is optimal only if the tightening changed nothing.
        """
        lower, upper = problem.lower, problem.upper
        return replace(
            problem,
            lower=np.where(np.isfinite(lower) & (upper > 0), np.maximum(lower, -self._max_bound), lower),
            upper=np.where(np.isfinite(upper) & (lower < 0), np.minimum(upper, self._max_bound), upper),
        )

    def release_bounds(self) -> bool:
        """Give the solver the true bounds, and return whether it had others."""
        given = self._with_capped_bounds(self.problem)
        true = self.problem
        self._max_bound = np.inf
        if np.array_equal([given.lower, given.upper], [true.lower, true.upper]):
            return False
        self._set_bounds(true.lower, true.upper)
        return True

    def add_columns(self, lower: Floats, cones: tuple[Cones, ...] = ()) -> None:
        """Add continuous columns that have no upper bound, and any cones that they make up."""
        new = slice(self.width, None)
        self._now = replace(self._now, problem=self._now.problem.with_columns(lower, cones=cones))
        given = self._with_capped_bounds(self._now.problem)
        self.backend.add_columns(given.lower[new], given.upper[new], given.integer[new])
        for batch in cones:
            self.backend.add_cones(batch)

    def add_rows(self, rows: Rows, sources: Sources) -> None:
        self.backend.add_rows(rows)
        self._pending.append((rows, sources))
        self._idle_rounds = np.append(self._idle_rounds, np.zeros(len(rows), dtype=np.intp))

    def restate(self, stated: Problem, shifts: Floats) -> None:
        """Replace the first rows, and the bounds of the first columns, by those of `stated`."""
        problem, sources = self.problem, self.now.sources
        is_generated = np.arange(len(problem.rows)) >= len(stated.rows)
        problem = replace(problem, rows=Rows.stack([stated.rows, problem.rows.take(is_generated)]))
        self._now = Snapshot(
            problem, replace(sources, shifts=np.append(shifts, sources.shifts[is_generated]))
        )
        self._set_bounds(stated.lower, stated.upper)
        self.backend.restate(self._with_capped_bounds(self.problem))

    def mark_chain(self, joints: Joints) -> None:
        earlier = self.problem.joints
        self._edit(replace(self.problem, joints=earlier.followed_by(joints) if earlier else joints))

    def prune(self, values: Floats, first: int = 0) -> None:
        """Remove rows from `first` on that stay slack. Only doing so as the objective rises avoids cycles."""
        is_slack = self.problem.rows.excess(values) < -_CLEAR_SLACK
        self._idle_rounds = np.where(is_slack, self._idle_rounds + 1, 0)
        objective = float(self.problem.cost @ values)
        if objective <= self._objective_at_last_prune + _CLEAR_SLACK * (1 + abs(objective)):
            return
        self._objective_at_last_prune = objective
        keep = (self._idle_rounds < _IDLE_ROUNDS) | ~self.now.sources.is_removable
        keep[:first] = True
        if not keep.all():
            self.backend.remove_rows(np.flatnonzero(~keep))
            problem = replace(self.problem, rows=self.problem.rows.take(keep))
            self._now = Snapshot(problem, self.now.sources.take(keep))
            self._idle_rounds = self._idle_rounds[keep]

    def set_cost(self, cost: Floats) -> None:
        """Set the costs of the first columns. The others cost nothing."""
        self._edit(replace(self.problem, cost=np.append(cost, np.zeros(self.problem.width - len(cost)))))
        self._objective_at_last_prune = -np.inf
        self.backend.set_cost(self.problem.cost)

    @contextmanager
    def confined(self, lower: Floats, upper: Floats) -> Iterator[None]:
        """Replace the bounds of the first columns for a while."""
        before = self.problem.lower[: len(lower)], self.problem.upper[: len(upper)]
        self._set_bounds(lower, upper)
        yield
        self._set_bounds(*before)

    @contextmanager
    def continuous(self, fixed_at: Floats | None) -> Iterator[None]:
        """Drop integrality for a while. The integer columns are free, or else `fixed_at` these values."""
        problem = self.problem
        integers = np.flatnonzero(problem.integer)
        lower, upper = problem.lower.copy(), problem.upper.copy()
        if fixed_at is not None:
            lower[integers] = upper[integers] = fixed_at[integers].round()
        self._objective_at_last_prune = -np.inf
        self.backend.set_integers(integers, is_integer=False)
        with self.confined(lower, upper):
            yield
        self.backend.set_integers(integers, is_integer=True)

    def _set_bounds(self, lower: Floats, upper: Floats) -> None:
        rest = slice(len(lower), None)
        lower, upper = np.append(lower, self.problem.lower[rest]), np.append(upper, self.problem.upper[rest])
        self._edit(replace(self.problem, lower=lower, upper=upper))
        given = self._with_capped_bounds(self.problem)
        self.backend.set_bounds(given.lower, given.upper)

    def _edit(self, problem: Problem) -> None:
        self._now = replace(self.now, problem=problem)
