"""The table of runs: its columns, the check of each run against the others, and its CSV file."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from droreg.errors import InputError
from droreg.options.settings import DEFAULT_TOLERANCE

SHIFT_SECONDS = 0.1  # of the geometric means, by default
PROBLEM_COLUMNS = ("instance", "model", "norm", "radius", "extension")
COLUMNS = (
    *PROBLEM_COLUMNS,
    *("model_class", "rows_built", "cone", "tolerance", "solver", "repetition"),
    *("outcome", "success", "solver_status", "objective", "lower_bound", "bound_source", "violation"),
    *("build_seconds", "handover_seconds", "solve_seconds", "bound_seconds", "cleanup_seconds"),
    *("cpu_seconds", "peak_mib"),
    *("n_samples", "rows", "columns", "nonzeros", "rounds", "iterations", "nodes", "warm_started", "message"),
    *("time_limit", "memory_limit", "threads", "shift", "solver_version", "versions", "machine"),
    *("problem", "run"),
)
_IN_EVERY_RUN = ("instance", "model", "solver", "outcome", "success", "time_limit", "problem", "run")
_COUNTS = (
    "repetition",
    "n_samples",
    "rows",
    "columns",
    "nonzeros",
    "rounds",
    "iterations",
    "nodes",
    "threads",
)
_TEXTS = (
    "instance",
    "extension",
    "model_class",
    "cone",
    "solver",
    "solver_version",
    "message",
    "problem",
    "run",
)
# Two verified optima can differ by twice the tolerance. These leave room beyond that for a tight one.
_RELATIVE = 1e-5
_ABSOLUTE = 1e-7


def table_of(rows: Sequence[dict[str, Any]], shift: float = SHIFT_SECONDS) -> pd.DataFrame:
    """Each objective is that of a point which met every row, so a problem's least is the best known."""
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(
        {"objective": float, "tolerance": float, **dict.fromkeys(_COUNTS, "Int64")}
    )
    # A run that was refused or killed takes its problem's class from the others.
    table["model_class"] = table.groupby("problem")["model_class"].transform("first")
    best = table.groupby("problem")["objective"].transform("min")
    room = np.fmax(2 * table["tolerance"] / _RELATIVE, 1)
    is_best = (table["objective"] - best).abs() <= room * (_RELATIVE * best.abs() + _ABSOLUTE)
    is_worse = ~is_best & (table["outcome"] == "optimal")
    is_falsely_infeasible = (table["outcome"] == "infeasible") & best.notna()
    has_optimum = (table["outcome"] == "optimal").groupby(table["problem"]).transform("any")
    is_falsely_unbounded = (table["outcome"] == "unbounded") & has_optimum
    table.loc[is_worse | is_falsely_infeasible | is_falsely_unbounded, "outcome"] = "disagrees"
    return table.assign(shift=shift, success=is_best & table["outcome"].isin(["optimal", "locally optimal"]))


def read_runs(path: str | os.PathLike[str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, dtype=dict.fromkeys(_TEXTS, str), keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise InputError(f"{path} is not a study's runs.csv: {error}") from None
    if lacking := [name for name in _IN_EVERY_RUN if name not in table]:
        raise InputError(f"{path} is not a study's runs.csv: it has no column {lacking[0]!r}.")
    if table.empty:
        raise InputError(f"{path} has no runs yet.")
    return table.reindex(columns=list(COLUMNS)).fillna(
        dict.fromkeys(_TEXTS, "") | {"tolerance": DEFAULT_TOLERANCE, "shift": SHIFT_SECONDS}
    )
