"""Show the progress of long work on standard error, if that is a terminal."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import TextIO

from droreg._util import progress

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_shown(wanted: bool = True) -> Iterator[None]:
    """One line, which appears after a second and is gone at the end."""
    # The stream is held on to, since Pyomo swaps `sys.stderr` for its own while some solvers run.
    stream = sys.stderr
    if not (wanted and stream is sys.__stderr__ and os.isatty(2)) or progress.is_watched():
        yield
        return
    done = threading.Event()
    with progress.watched() as state:
        painter = threading.Thread(target=_paint, args=(state, done, stream), daemon=True)
        painter.start()
        try:
            yield
        finally:
            done.set()
            painter.join()


def _paint(state: progress.State, done: threading.Event, stream: TextIO) -> None:
    start = perf_counter()
    if done.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("line")
    console = Console(file=stream)
    with Live(
        spinner,
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as live:
        while not done.wait(_REFRESH_SECONDS):
            gap = "" if state.gap is None else f", gap {state.gap:.1e}"
            spinner.update(text=f"{state.task}{gap}, {perf_counter() - start:.0f} s")
            live.refresh()
