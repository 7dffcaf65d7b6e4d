"""Make one run in a process of its own, within its limits. However that ends, the result is a row."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import psutil

from droreg.fitting.refitting import solver_version
from droreg.studies.grid import Run
from droreg.studies.machine import machine, versions
from droreg.studies.study import Limits

TASK = "task.pickle"
STARTED = "started"
ANSWER = "answer.json"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_POLL_SECONDS = 0.02
_POLLS_PER_CHILD_SCAN = 10  # Looking for new processes costs more than reading their memory.


def isolated(run: Run, radius: float) -> tuple[dict[str, Any], bytes]:
    """Return the run's row and its log."""
    with TemporaryDirectory(prefix="droreg-") as name:
        folder = Path(name)
        limits = run.limits
        (folder / TASK).write_bytes(pickle.dumps((run, radius)))
        threads = dict.fromkeys(_THREAD_VARIABLES, str(limits.threads))
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(
                [sys.executable, "-u", "-P", "-m", "droreg.studies.worker", name, str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | threads | {"TMPDIR": name, "PYTHONIOENCODING": "utf-8"},
                start_new_session=True,  # Ctrl-C is for the study, and must not be recorded as a crash.
            ) as process,
        ):
            row = _watch(process, folder, limits)
        try:
            row |= json.loads((folder / ANSWER).read_text())
        except OSError, ValueError:
            row = {"outcome": "crash", "message": f"The process ended with code {process.returncode}."} | row
        known = {
            "run": run.key,
            "problem": run.problem.key,
            **run.description,
            "radius": radius,
            "n_samples": len(run.problem.data),
            "solver_version": solver_version(run.solver.name),
            **limits.model_dump(exclude={"grace", "startup_limit"}),
            "versions": versions(),
            "machine": machine(),
        }
        return known | row, (folder / "log").read_bytes()


def _watch(process: subprocess.Popen[bytes], folder: Path, limits: Limits) -> dict[str, Any]:
    """Wait for the process, and return its peak memory, with an outcome if it had to be killed.

    The time limit runs from when the worker says that it has started, since imports are no part of a solve.
    """
    kill_at = perf_counter() + limits.startup_limit
    has_started = False
    peak = 0.0
    polls = 0
    processes = [psutil.Process(process.pid)]
    try:
        while process.poll() is None:
            with suppress(psutil.Error):
                if not polls % _POLLS_PER_CHILD_SCAN:
                    processes[1:] = processes[0].children(recursive=True)
                peak = max(peak, sum(map(_resident_mib, processes)))
            if peak > limits.memory_limit:
                return {"peak_mib": peak, "outcome": "memory limit", "message": "It was killed."}
            if not has_started and (folder / STARTED).exists():
                has_started = True
                kill_at = perf_counter() + limits.time_limit + limits.grace
            if perf_counter() > kill_at:
                outcome, limit = ("hang", "time limit") if has_started else ("no start", "startup_limit")
                return {"peak_mib": peak, "outcome": outcome, "message": f"It was killed, past its {limit}."}
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            polls += 1
        return {"peak_mib": peak}
    finally:
        for member in processes:  # A solver's own process can outlive the one that started it.
            kill_tree(member)


def _resident_mib(process: psutil.Process) -> float:
    try:
        return process.memory_info().rss / 2**20
    except psutil.Error:
        return 0.0


def kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        process.kill()
