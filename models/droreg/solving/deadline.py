"""One time limit, shared by every step of a call."""

import math
from time import perf_counter


class Deadline:
    """Starts counting when it is made. With no limit it never passes."""

    def __init__(self, seconds: float | None = None) -> None:
        self._start = perf_counter()
        self._seconds = math.inf if seconds is None else seconds

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return max(self._seconds - self.elapsed, 0.0)

    @property
    def has_passed(self) -> bool:
        return not self.remaining
