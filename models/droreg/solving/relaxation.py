"""The linear program that a solver holds, with our own copy to check its answers against."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.lazy import Rows
from droreg.solving.backend import Backend

_CLEAR_SLACK = 1e-6
_IDLE_ROUNDS = 2


class Relaxation:
    """Minimise `cost @ x` within bounds and the rows so far. Every edit is passed to the solver."""

    def __init__(self, backend: Backend, lower: Floats, upper: Floats, integer: Mask, rows: Rows) -> None:
        self.backend = backend
        self.cost, self.lower, self.upper, self.rows = np.zeros(len(lower)), lower, upper, rows
        self.tags: set[Hashable] = set()
        self._row_tags: list[Hashable] = [None] * len(rows)
        self._idle_rounds = np.zeros(len(rows), dtype=np.intp)
        self._objective_at_last_prune = -np.inf
        backend.add_columns(lower, upper, integer)
        backend.add_rows(rows)

    @property
    def width(self) -> int:
        return len(self.cost)

    def add_nonnegative_columns(self, count: int) -> None:
        lower, upper = np.zeros(count), np.full(count, np.inf)
        self.backend.add_columns(lower, upper, np.zeros(count, dtype=bool))
        self.cost = np.append(self.cost, np.zeros(count))
        self.lower, self.upper = np.append(self.lower, lower), np.append(self.upper, upper)

    def add_rows(self, rows: Rows, tags: Sequence[Hashable] | None = None) -> None:
        """Add rows. Those with tags may be pruned later, and their tags are in `tags` until they are."""
        self.backend.add_rows(rows)
        self.rows = Rows.stack([self.rows, rows])
        self._row_tags.extend(tags or [None] * len(rows))
        self.tags.update(tags or ())
        self._idle_rounds = np.append(self._idle_rounds, np.zeros(len(rows), dtype=np.intp))

    def prune(self, values: Floats) -> None:
        """Remove tagged rows that stay slack. Doing so only after the objective rose rules out cycling."""
        is_slack = self.rows.excess(values) < -_CLEAR_SLACK
        self._idle_rounds = np.where(is_slack, self._idle_rounds + 1, 0)
        objective = float(self.cost @ values)
        if objective <= self._objective_at_last_prune + _CLEAR_SLACK * (1 + abs(objective)):
            return
        self._objective_at_last_prune = objective
        remove = (self._idle_rounds >= _IDLE_ROUNDS) & np.array(
            [tag is not None for tag in self._row_tags], dtype=bool
        )
        if remove.any():
            self.backend.remove_rows(np.flatnonzero(remove))
            self.tags.difference_update(self._row_tags[at] for at in np.flatnonzero(remove))
            self._row_tags = [self._row_tags[at] for at in np.flatnonzero(~remove)]
            self.rows, self._idle_rounds = self.rows.take(~remove), self._idle_rounds[~remove]

    def set_cost(self, cost: Floats) -> None:
        """Set the costs of the first columns. The others cost nothing."""
        self.cost = np.append(cost, np.zeros(self.width - len(cost)))
        self._objective_at_last_prune = -np.inf
        self.backend.set_cost(self.cost)

    @contextmanager
    def confined(self, lower: Floats, upper: Floats) -> Iterator[None]:
        """Replace the bounds of the first columns for a while."""
        before = self.lower[: len(lower)], self.upper[: len(upper)]
        self._set_bounds(lower, upper)
        yield
        self._set_bounds(*before)

    def _set_bounds(self, lower: Floats, upper: Floats) -> None:
        self.lower = np.append(lower, self.lower[len(lower) :])
        self.upper = np.append(upper, self.upper[len(upper) :])
        self.backend.set_bounds(lower, upper)
