"""The process of one run: `python -m droreg.studies.worker FOLDER`. What it prints is the run's log."""

import json
import os
import pickle
import sys
import threading
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.errors import InputError, LicenceError, SolverMissingError
from droreg.fitting.refitting import Refitter, solver_version
from droreg.formulations.base import formulation_for
from droreg.studies.grid import Run
from droreg.studies.isolation import ANSWER, TASK, kill_tree

_REFUSALS: dict[type, str] = {SolverMissingError: "missing", LicenceError: "licence"}


def measured(run: Run, radius: float) -> dict[str, Any]:
    """Build and solve. Canonical slopes are left out, since they are no work of the solver's."""
    name = run.solver.name.lower()
    deadline = Deadline(run.limits.time_limit)
    settings = run.problem.settings(
        radius=radius,
        rows=run.rows,
        cone=run.cone or "cuts",
        solver=name,
        solver_options={name: run.solver.options} if run.solver.options else {},
        threads=run.limits.threads,
        slopes="solver",
        tee=True,
    )
    refitter = Refitter(formulation_for(settings).checked_sample(run.problem.data), settings)
    result = refitter.fit(radius, deadline)
    figures = asdict(refitter.measurements)
    outcome = "failed check" if result.status is Status.UNVERIFIED else result.status.replace("_", " ")
    return {
        "outcome": "licence" if figures.pop("is_licence_error") else outcome,
        "message": " ".join([result.message, *result.notes]),
        "solver_version": solver_version(result.solver),
        **result.model_dump(include={"rounds", "iterations", "objective", "lower_bound"}),
        **figures,
    }


def _end_with_the_study() -> None:
    """Stop when standard input closes. The study holds its other end, so a killed study stops it too."""
    os.read(sys.stdin.fileno(), 1)
    kill_tree(psutil.Process())


def main(folder: Path) -> None:
    threading.Thread(target=_end_with_the_study, daemon=True).start()
    try:
        row = measured(*pickle.loads((folder / TASK).read_bytes()))
    except InputError as error:
        row = {"outcome": _REFUSALS.get(type(error), "refused"), "message": str(error)}
    except Exception as error:
        traceback.print_exc()
        outcome = "memory limit" if isinstance(error, MemoryError) else "crash"
        row = {"outcome": outcome, "message": f"{type(error).__name__}: {error}"}
    (folder / ANSWER).write_text(json.dumps(row))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
