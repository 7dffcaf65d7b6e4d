"""Keep BLAS on one thread, but for large factorisations.

NumPy and SciPy each have a pool, and between small calls the idle threads of one starve the other.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 1500  # the order of a matrix


class _Pools:
    """The limit is global, so the first to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._limit = ExitStack()
        self._usual = 1

    @contextmanager
    def single(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._usual = max((pool["num_threads"] for pool in _blas().info()), default=1)
                self._limit.enter_context(_blas().limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()

    @contextmanager
    def factoring(self, order: int, threads: int | None) -> Iterator[None]:
        """Inside `single`, give a large matrix the threads that were asked for, or the usual number."""
        with ExitStack() as stack:
            if order >= _WORTH_THREADS:
                stack.enter_context(self._lock)
                stack.enter_context(_blas().limit(limits=threads or self._usual))
            yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


POOLS = _Pools()
