"""The process of one run: `python -m droreg.studies.worker FOLDER STUDY_PID`. It prints the run's log."""

import json
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.errors import InputError, LicenceError, SolverMissingError
from droreg.fitting.refitting import Refitter, solver_version
from droreg.outliers.screen import screened
from droreg.studies.grid import Run
from droreg.studies.isolation import ANSWER, STARTED, TASK, kill_tree

_REFUSALS: dict[type, str] = {SolverMissingError: "missing", LicenceError: "licence"}
_FROM_RESULT = {"model_class", "rounds", "iterations", "objective", "lower_bound", "bound_source"}
_POLL_SECONDS = 0.1


def measured(run: Run, radius: float, announce_start: Callable[[], object] = lambda: None) -> dict[str, Any]:
    """Build and solve. Canonical slopes are left out, since they are no work of the solver's."""
    name = run.solver.name.lower()
    solver_version(name)  # Finds and imports the solver, which is no part of its time.
    settings = run.problem.settings(
        radius=radius,
        rows=run.rows,
        cone=run.cone or "cuts",
        solver=name,
        solver_options={name: run.solver.options} if run.solver.options else {},
        threads=run.limits.threads,
        tolerance=run.tolerance,
        slopes="solver",
        tee=True,
    )
    # The default solver judges any outliers, so that every run has the same rows.
    refitter = Refitter(screened(run.problem.data, run.problem.settings(), Deadline())[1], settings)
    announce_start()
    start = _processor_seconds()
    result = refitter.fit(radius, Deadline(run.limits.time_limit))
    figures = asdict(refitter.measurements) | {"cpu_seconds": _processor_seconds() - start}
    outcome = "failed check" if result.status is Status.UNVERIFIED else result.status.replace("_", " ")
    return {
        "outcome": "licence" if figures.pop("is_licence_error") else outcome,
        "message": " ".join([result.message, *result.notes]),
        "solver_version": solver_version(result.solver),
        **result.model_dump(include=_FROM_RESULT),
        **figures,
    }


def _processor_seconds() -> float:
    """Return the time of all this process's threads, and of the solver programs that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _end_with(study: int) -> None:
    """Stop if the study is killed. This polls, since on Windows a thread that waits on a pipe blocks DLLs."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(study)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    kill_tree(psutil.Process())


def main(folder: Path, study: int) -> None:
    threading.Thread(target=_end_with, args=[study], daemon=True).start()
    try:
        run, radius = pickle.loads((folder / TASK).read_bytes())
        row = measured(run, radius, announce_start=(folder / STARTED).touch)
    except InputError as error:
        row = {"outcome": _REFUSALS.get(type(error), "refused"), "message": str(error)}
    except Exception as error:
        traceback.print_exc()
        outcome = "memory limit" if isinstance(error, MemoryError) else "crash"
        row = {"outcome": outcome, "message": f"{type(error).__name__}: {error}"}
    (folder / ANSWER).write_text(json.dumps(row))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
