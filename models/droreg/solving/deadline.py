"""One time limit, shared by every step of a call."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import current_thread, main_thread
from time import perf_counter

_ctrl_c_ends_the_time = ContextVar("ctrl_c_ends_the_time", default=False)


@contextmanager
def ctrl_c_as_time_limit() -> Iterator[None]:
    """Let the first Ctrl-C in a search end it as a time limit would."""
    token = _ctrl_c_ends_the_time.set(True)
    try:
        yield
    finally:
        _ctrl_c_ends_the_time.reset(token)


class Deadline:
    """Starts counting when it is made. With no limit it never passes."""

    def __init__(self, seconds: float | None = None) -> None:
        self._start = perf_counter()
        self._seconds = math.inf if seconds is None else seconds
        self.was_interrupted = False

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Mark a search, which `ctrl_c_as_time_limit` applies to."""
        usual = signal.getsignal(signal.SIGINT)
        if not (_ctrl_c_ends_the_time.get() and callable(usual) and current_thread() is main_thread()):
            yield
            return

        def expire(*_: object) -> None:
            self._seconds, self.was_interrupted = 0.0, True
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, expire)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return max(self._seconds - self.elapsed, 0.0)

    @property
    def has_passed(self) -> bool:
        return not self.remaining
