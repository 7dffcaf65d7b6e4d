"""The figures of a report, from the table of runs alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from droreg.formulations.table import MODELS

SHIFT_SECONDS = 0.1


def classes(runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the runs by kind of problem. Each gains its `contender`, and the `seconds` that it is charged.

    Those are hand-over and solve, since building and checking are the same for all. A failure costs the
    limit.
    """
    seconds = (runs["handover_seconds"] + runs["solve_seconds"]).where(runs["success"], runs["time_limit"])
    family = runs["model"].map(lambda name: MODELS[name].family.capitalize() if name in MODELS else "Other")
    kinds = family + np.where(runs["cone"] == "", " models, LP", " models, curved norm")
    for kind, part in runs.assign(seconds=seconds).groupby(kinds):
        varied = [name for name in ("rows_built", "cone") if part[name].nunique() > 1]
        part = part.assign(contender=part[["solver", *varied]].agg(", ".join, axis="columns"))
        # A solver that was missing or refused in every run is left out of the ranking.
        has_entered = (
            (~part["outcome"].isin(["refused", "missing"])).groupby(part["contender"]).transform("any")
        )
        if has_entered.any():
            yield str(kind), part[has_entered]


def by_problem(runs: pd.DataFrame) -> pd.DataFrame:
    """Take the median of repetitions. ProblemGrid that some contender has not run yet are left out."""
    merged = (
        runs.groupby(["problem", "contender"], sort=False)
        .agg(
            seconds=("seconds", "median"),
            success=("success", "all"),
            n_samples=("n_samples", "first"),
            instance=("instance", "first"),
            limit=("time_limit", "first"),
        )
        .reset_index()
    )
    merged["seconds"] = merged["seconds"].where(merged["success"], merged["limit"])
    counts = merged.groupby("problem")["contender"].transform("size")
    return pd.DataFrame(merged[counts == counts.max()])


def shifted_geometric_mean(seconds: "pd.Series[float]") -> float:
    return float(np.exp(np.log(seconds + SHIFT_SECONDS).mean()) - SHIFT_SECONDS)


def ranking(problems: pd.DataFrame) -> pd.DataFrame:
    table = problems.groupby("contender").agg(
        solved=("success", "sum"), problems=("success", "size"), mean=("seconds", shifted_geometric_mean)
    )
    return table.assign(relative=table["mean"] / table["mean"].min()).sort_values("mean")


def ratios(problems: pd.DataFrame) -> pd.DataFrame:
    """Return each time over the best for its problem (down), by contender (across). A failure is infinite."""
    times = problems.assign(seconds=problems["seconds"].where(problems["success"]))
    table = times.pivot(index="problem", columns="contender", values="seconds")
    return table.div(table.min(axis="columns"), axis="index").fillna(np.inf)
