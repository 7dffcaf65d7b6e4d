"""The figures of a report, from the table of runs alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from droreg.formulations.table import MODELS

# A solver that declined a problem has shown nothing about how well it solves it.
REFUSALS = ("refused", "missing", "licence", "no start")
_LINEAR_CLASSES = ("LP", "MILP")


def classes(runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the runs by kind of problem. Each gains its `contender`, and the `seconds` that it is charged.

    Those are hand-over and solve, since building and checking are the same for all. A failure costs the
    limit.
    """
    seconds = (runs["handover_seconds"] + runs["solve_seconds"]).where(runs["success"], runs["time_limit"])
    family = runs["model"].map(lambda name: MODELS[name].family.capitalize() if name in MODELS else "Other")
    kinds = (
        family
        + " models, "
        + runs["model_class"].map(lambda name: name if isinstance(name, str) and name else "class unknown")
    )
    # Only a run shows that an extension brings no cone. Its runs under each form are then repetitions.
    cones = runs["cone"].mask(runs["model_class"].isin(_LINEAR_CLASSES), "")
    tolerances = runs["tolerance"].map("tolerance {:g}".format)
    charged = runs.assign(
        seconds=seconds, cone=cones, tolerance=tolerances, refused=runs["outcome"].isin(REFUSALS)
    )
    for kind, part in charged.groupby(kinds):
        varied = [name for name in ("rows_built", "cone", "tolerance") if part[name].nunique() > 1]
        part = part.assign(contender=part[["solver", *varied]].agg(", ".join, axis="columns"))
        has_entered = (~part["refused"]).groupby(part["contender"]).transform("any")
        if has_entered.any():
            yield str(kind), part[has_entered]


def by_problem(runs: pd.DataFrame) -> pd.DataFrame:
    """Take the median of repetitions. Problems that some contender has not run yet are left out."""
    merged = (
        runs.groupby(["problem", "contender"], sort=False)
        .agg(
            seconds=("seconds", "median"),
            success=("success", "all"),
            refused=("refused", "all"),
            n_samples=("n_samples", "first"),
            instance=("instance", "first"),
            limit=("time_limit", "first"),
            shift=("shift", "first"),
        )
        .reset_index()
    )
    merged["seconds"] = merged["seconds"].where(merged["success"], merged["limit"]).mask(merged["refused"])
    counts = merged.groupby("problem")["contender"].transform("size")
    return pd.DataFrame(merged[counts == counts.max()])


def shifted_geometric_mean(seconds: pd.Series[float], shift: float) -> float:
    return float(np.exp(np.log(seconds + shift).mean()) - shift)


def ranking(problems: pd.DataFrame) -> pd.DataFrame:
    """Rank by mean time, over the problems that each contender tried.

    One that refused the large problems would look quick. So `relative` compares it with the leader on the
    same problems, where the leader is the quickest of those that tried the most. One that solved nothing
    has no rank.
    """
    mean = partial(shifted_geometric_mean, shift=problems["shift"].iloc[0])
    table = problems.groupby("contender").agg(
        solved=("success", "sum"),
        tried=("seconds", "count"),
        refused=("refused", "sum"),
        mean=("seconds", mean),
    )
    seconds = problems.pivot(index="problem", columns="contender", values="seconds")
    table = table.sort_values(["tried", "mean"], ascending=[False, True])
    has_solved = table["solved"] > 0
    leader = seconds[has_solved.idxmax()]

    def relative(own: pd.Series[float]) -> float:
        both = own.notna() & leader.notna()
        return mean(own[both]) / mean(leader[both])

    return table.assign(relative=seconds.apply(relative).where(has_solved)).sort_values("relative")


def ratios(problems: pd.DataFrame) -> pd.DataFrame:
    """Return each time over the best for its problem (down), by contender (across).

    A failure is infinite, and a refusal is NaN.
    """
    times = problems.assign(seconds=problems["seconds"].where(problems["success"]))
    table = times.pivot(index="problem", columns="contender", values="seconds")
    is_refused = problems.pivot(index="problem", columns="contender", values="refused")
    return table.div(table.min(axis="columns"), axis="index").fillna(np.inf).mask(is_refused)
