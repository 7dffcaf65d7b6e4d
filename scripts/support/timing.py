"""Time one function in a process of its own, which can be stopped and has its own peak memory."""

import resource
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import psutil
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Solve = Callable[[Floats, Floats, float], float]


@dataclass(frozen=True)
class Timing:
    """A run that was stopped has no `objective`. `mib` is the peak above the imports, the data included."""

    seconds: float
    objective: float | None = None
    mib: float | None = None


def preload(*modules: str) -> None:
    """Import these once for all the runs, in place of once in each."""
    get_context("forkserver").set_forkserver_preload(list(modules))


def timed(
    solve: Solve,
    X: Floats,
    Y: Floats,
    radius: float,
    limit: float,
    imports: Sequence[str] = (),
    warm_up: int = 0,
) -> Timing:
    """The first `warm_up` rows and columns are solved untimed, to pay for what a process does only once."""
    context = get_context("forkserver")
    ours, theirs = context.Pipe()
    with TemporaryDirectory() as folder:
        np.savez(data := Path(folder, "data.npz"), X=X, Y=Y)
        process = context.Process(target=_run, args=(solve, data, radius, imports, warm_up, theirs))
        process.start()
        theirs.close()
        try:
            ours.recv()  # It is ready.
            timing: Timing = ours.recv() if ours.poll(limit) else Timing(limit)
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()  # such as a solver's program
            process.kill()
            process.join()
    return timing


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _run(
    solve: Solve, data: Path, radius: float, imports: Sequence[str], warm_up: int, pipe: Connection
) -> None:
    for module in imports:
        import_module(module)
    before, arrays = peak_mib(), np.load(data)
    X, Y = arrays["X"], arrays["Y"]
    if warm_up:
        solve(X[:warm_up, :warm_up], Y[:warm_up], radius)
    pipe.send(None)
    start = perf_counter()
    objective = solve(X, Y, radius)
    pipe.send(Timing(perf_counter() - start, objective, peak_mib() - before))
