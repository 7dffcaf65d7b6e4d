"""Where long work says what it is doing. Nothing listens unless `watched` has been entered."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class State:
    """The task in hand, and its latest gap in the objective's units."""

    task: str = "Starting"
    gap: float | None = None


_state: ContextVar[State | None] = ContextVar("progress", default=None)


@contextmanager
def watched() -> Iterator[State]:
    token = _state.set(state := State())
    try:
        yield state
    finally:
        _state.reset(token)


def is_watched() -> bool:
    return _state.get() is not None


def begin(task: str) -> None:
    if state := _state.get():
        state.task = task
        state.gap = None


def report_gap(gap: float) -> None:
    if state := _state.get():
        state.gap = gap
