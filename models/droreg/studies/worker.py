"""The process of one run: `python -m droreg.studies.worker FOLDER`. What it prints is the run's log."""

import json
import os
import pickle
import sys
import threading
import traceback
from pathlib import Path
from time import perf_counter
from typing import Any

import psutil

from droreg import api
from droreg.errors import InputError
from droreg.reporting import report
from droreg.running import Runner
from droreg.solving.deadline import Deadline
from droreg.solving.status import Status
from droreg.studies.grid import Run
from droreg.studies.isolation import ANSWER, TASK, kill_tree
from droreg.studies.machine import solver_version

# Words in a failure's message, and the outcome that they stand for.
_CAUSES = {"licence": "licence", "license": "licence", "not installed": "missing", "is no solver": "missing"}


def measured(run: Run, radius: float) -> dict[str, Any]:
    """Build and solve. Canonical slopes are left out, since they are no work of the solver's."""
    name, deadline = run.solver.name.lower(), Deadline(run.limits.time_limit)
    options: dict[str, Any] = run.problem.options | {
        "radius": radius,
        "rows": run.rows,
        "cone": run.cone or "cuts",
        "solver": name,
        "solver_options": {name: run.solver.options} if run.solver.options else {},
        "threads": run.limits.threads,
    }
    start = perf_counter()
    model = api.build(run.problem.model, run.problem.data, **options, slopes="solver", tee=True)
    built = perf_counter()
    runner = Runner(model, model.settings, keeps_gaps=False)
    compiled = perf_counter()
    attempt = runner.run(deadline)
    result, session = report(attempt, model.settings, deadline), attempt.session
    problem, backend = session.relaxation.problem, session.relaxation.backend
    outcome = "failed check" if result.status is Status.UNVERIFIED else result.status.replace("_", " ")
    return {
        "outcome": _cause(result.message, outcome) if result.status is Status.ERROR else outcome,
        "solver_status": attempt.search.status,
        "message": " ".join([result.message, *attempt.notes]),
        "build_seconds": built - start,
        "handover_seconds": compiled - built + runner.search_seconds - session.solver_seconds,
        "solve_seconds": session.solver_seconds,
        "cleanup_seconds": perf_counter() - compiled - runner.search_seconds,
        "rows": len(problem.rows),
        "columns": problem.width,
        "nonzeros": problem.rows.matrix.nnz,
        "warm_started": backend.abilities.warm_starts and result.rounds > 1,
        "solver_version": solver_version(result.solver),
        **result.model_dump(include={"rounds", "iterations", "objective", "lower_bound"}),
        "violation": attempt.violation,
    }


def _cause(message: str, otherwise: str) -> str:
    return next((outcome for words, outcome in _CAUSES.items() if words in message.lower()), otherwise)


def _end_with_the_study() -> None:
    """The study holds the other end of standard input, so it closes however the study ends."""
    os.read(sys.stdin.fileno(), 1)
    kill_tree(psutil.Process())


def main(folder: Path) -> None:
    threading.Thread(target=_end_with_the_study, daemon=True).start()
    try:
        row = measured(*pickle.loads((folder / TASK).read_bytes()))
    except InputError as error:
        row = {"outcome": _cause(str(error), "refused"), "message": str(error)}
    except Exception as error:
        traceback.print_exc()
        outcome = "memory limit" if isinstance(error, MemoryError) else "crash"
        row = {"outcome": outcome, "message": f"{type(error).__name__}: {error}"}
    (folder / ANSWER).write_text(json.dumps(row))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
