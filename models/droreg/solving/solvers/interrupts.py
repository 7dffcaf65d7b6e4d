"""Ctrl-C while a solver's own code runs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt(pressed: threading.Event) -> Iterator[None]:
    """Make Ctrl-C set `pressed`, for a solver's callback to see, and take its usual effect afterwards.

    Raised inside the callback, `KeyboardInterrupt` would only pass for a failure of the solver.
    """
    pressed.clear()
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed.is_set():
            handler(signal.SIGINT, None)
