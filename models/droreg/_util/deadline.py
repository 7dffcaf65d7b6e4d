"""One time limit, shared by every step of a call. Ctrl-C ends the time at once."""

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import current_thread, main_thread
from time import perf_counter

from droreg._util.status import Status

_ctrl_c_ends_the_time = ContextVar("ctrl_c_ends_the_time", default=False)


@contextmanager
def ctrl_c_as_time_limit() -> Iterator[None]:
    """Let the first Ctrl-C in a search end it as a time limit would, instead of raising."""
    token = _ctrl_c_ends_the_time.set(True)
    try:
        yield
    finally:
        _ctrl_c_ends_the_time.reset(token)


class OutOfTime(Exception):
    """The deadline passed between two solves."""


class Deadline:
    """Starts counting when it is made. With no limit, it passes only on Ctrl-C."""

    def __init__(self, seconds: float | None = None) -> None:
        self._start = perf_counter()
        self._seconds = math.inf if seconds is None else seconds
        self.was_interrupted = False

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.was_interrupted else max(self._seconds - self.elapsed, 0.0)

    @property
    def has_passed(self) -> bool:
        return not self.remaining

    @property
    def status(self) -> Status:
        """Why it passed, if it has."""
        return Status.INTERRUPTED if self.was_interrupted else Status.TIME_LIMIT

    def check(self) -> None:
        if self.has_passed:
            raise OutOfTime

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Mark a search, which `ctrl_c_as_time_limit` applies to."""
        if not _ctrl_c_ends_the_time.get():
            yield
            return
        usual = signal.getsignal(signal.SIGINT)

        def end_the_time() -> None:
            self.was_interrupted = True
            signal.signal(signal.SIGINT, usual)  # A second Ctrl-C raises.

        with _on_ctrl_c(end_the_time):
            yield

    @contextmanager
    def deferring_ctrl_c(self, by_raising: bool = False) -> Iterator[None]:
        """Run a solver. Ctrl-C sets `was_interrupted` for it to see, and has its usual effect afterwards.

        Raised inside a library's callback, `KeyboardInterrupt` would be swallowed or pass for a failure.
        A solver that never looks at the deadline is stopped `by_raising` it all the same.
        """
        was_pressed = False

        def note() -> None:
            nonlocal was_pressed
            self.was_interrupted = was_pressed = True
            if by_raising:
                raise KeyboardInterrupt

        try:
            with _on_ctrl_c(note):
                yield
        except KeyboardInterrupt:
            if not was_pressed:
                raise
        finally:
            if was_pressed:
                signal.raise_signal(signal.SIGINT)


def reclaim_ctrl_c() -> None:
    """Put Python's handler back. While Xpress runs, Ctrl-C would otherwise kill the process."""
    if current_thread() is main_thread() and (handler := signal.getsignal(signal.SIGINT)) is not None:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """Replace Python's handler for a while. Other threads, and processes that ignore Ctrl-C, have none."""
    usual = signal.getsignal(signal.SIGINT)
    if current_thread() is not main_thread() or not callable(usual):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
