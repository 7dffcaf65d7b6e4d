"""Keep BLAS on one thread, and give the other threads to the few jobs that are large enough to use them.

NumPy and SciPy each have a pool, and between small calls the idle threads of one starve the other.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 1e9  # floating-point operations
_max_threads: ContextVar[int | None] = ContextVar("max_threads", default=None)


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Allow large jobs this many threads. By default they get as many as BLAS usually has."""
    token = _max_threads.set(count)
    try:
        yield
    finally:
        _max_threads.reset(token)


def map_threads[Item, Found](
    function: Callable[[Item], Found], items: Iterable[Item], is_large: bool
) -> list[Found]:
    """Apply a function to each item, on several threads if the job `is_large`."""
    if not is_large:
        return list(map(function, items))
    with POOLS.single():
        pool = ThreadPoolExecutor(POOLS.threads)
        try:
            return list(pool.map(function, items))
        finally:
            pool.shutdown(cancel_futures=True)


class _Pools:
    """The limit is global, so the first to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._limit = ExitStack()
        self._usual = 1

    @property
    def threads(self) -> int:
        """Inside `single`, the number that a large job may use."""
        return _max_threads.get() or self._usual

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
    def shared(self, operations: float) -> Iterator[None]:
        """Inside `single`, give BLAS its threads back for one call, if that is large."""
        with ExitStack() as stack:
            if operations >= _WORTH_THREADS:
                stack.enter_context(self._lock)
                stack.enter_context(_blas().limit(limits=self.threads))
            yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


POOLS = _Pools()
