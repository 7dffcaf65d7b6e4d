"""Time everyday work on small data: tuned fits, bootstrap draws, reports and the command.

Each case is timed beside its peer, or beside the checkout of droreg that --earlier names. The two run at once
on one core, so that they share its noise. It prints the processor milliseconds of one call.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from scipy import sparse

import droreg
from support import plain_cvxpy
from support.reports import echo_header, echo_row
from support.timing import Floats

type Work = Callable[[], object]
_DRAWS = 199
_ROOT = Path(__file__).parents[2]


class Case(NamedTuple):
    """Each function prepares some work. `calls` says how many of what is timed one run of it makes."""

    own: Callable[[], Work]
    peer: Callable[[], Work] | None = None
    peer_name: str = "earlier"
    calls: int = 1


def linear(rows: int, columns: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(24)
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1)) / 2
    return X, X @ rng.standard_normal(columns) + 2 * rng.standard_t(5, rows)


def concave(rows: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(24)
    X = rng.lognormal(0, 0.6, (rows, 3))
    return X, (X ** [0.2, 0.3, 0.4]).prod(axis=1) + 0.25 * rng.standard_normal(rows)


def wide() -> tuple[Any, Floats]:
    rng = np.random.default_rng(24)
    X = sparse.random_array((500, 5000), density=0.01, rng=rng, data_sampler=rng.standard_normal).tocsr()
    return X, X[:, :50] @ rng.standard_normal(50) + rng.standard_normal(500) / 5


def levels(is_spelt_out: bool) -> tuple[Any, Floats]:
    X, y = linear(3200, 3)
    level = np.arange(3200) % 400
    if is_spelt_out:
        return sparse.hstack([X, sparse.eye_array(400, format="csr")[level]], format="csr"), y + np.sin(level)
    return pd.DataFrame(X).add_prefix("x").assign(level=pd.Categorical(level)), y + np.sin(level)


def fit(model: str, data: Callable[[], tuple[Any, Floats]], **options: Any) -> Work:
    return partial(droreg.fit, model, *data(), **options)


def analysis(
    name: str, model: str, data: Callable[[], tuple[Any, Floats]], given: Any, **options: Any
) -> Work:
    X, y = data()
    return partial(getattr(droreg, name), droreg.fit(model, X, y, **options), X, y, **given)


def lasso_cv(rows: int, columns: int) -> Work:
    return partial(import_module("sklearn.linear_model").LassoCV().fit, *linear(rows, columns))


def by_cvxpy(data: Callable[[], tuple[Any, Floats]], radius: float, norm: float) -> Work:
    return partial(plain_cvxpy.optimum, *data(), radius, norm=norm)


def command(*arguments: str) -> Work:
    """It runs in a folder that has a saved fit, and rows to predict."""
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    run([sys.executable, "-P", "-m", "droreg", "fit", "mlr", "example:stackloss", "-o", "fit.json"])
    import_module("drodata").example("stackloss").table.to_csv("rows.csv", index=False)
    return partial(run, [sys.executable, "-P", "-m", "droreg", *arguments])


def cases() -> dict[str, Case]:
    found = {}
    losses: list[dict[str, Any]] = [{}, {"quantile": 0.9}, {"loss": "squared"}, {"expectile": 0.9}]
    for size in (50, 5), (500, 10), (5000, 20):
        data, shape = partial(linear, *size), "{:,} × {}".format(*size)
        for loss in losses:
            name = "".join(f", {option} {value}" for option, value in loss.items()).replace("loss ", "")
            work = partial(analysis, "bootstrap", "mlr", data, {"draws": _DRAWS}, radius=0.02, **loss)
            found[f"A draw, {shape}{name}"] = Case(work, calls=_DRAWS)
        found[f"Tuned, {shape}"] = Case(partial(fit, "mlr", data))
        found[f"Tuned, {shape}, beside a lasso"] = Case(
            partial(fit, "mlr", data), partial(lasso_cv, *size), "`LassoCV`"
        )
    found["One fit, 50 × 5"] = Case(partial(fit, "mlr", partial(linear, 50, 5), radius=0.02))
    for rows in 100, 200, 400:
        data = partial(concave, rows)
        found[f"Tuned, {rows} points"] = Case(partial(fit, "concave", data))
        found[f"Tuned, {rows} points, two quantiles"] = Case(
            partial(fit, "concave", data, quantile=[0.25, 0.75])
        )
        found[f"Radius 0, {rows} points"] = Case(partial(fit, "concave", data, radius=0, increasing=True))
    found["`by_row`, 2,000 points"] = Case(
        partial(analysis, "by_row", "concave", partial(concave, 2000), {}, radius=0.01)
    )
    unscaled = {"radius": 0.002, "scale": "none"}
    found["A sparse lasso, 500 × 5,000"] = Case(
        partial(fit, "mlr", wide, norm="inf", **unscaled), partial(by_cvxpy, wide, 0.002, np.inf), "CVXPY"
    )
    found["400 levels, 3,200 rows"] = Case(
        partial(fit, "mlr", partial(levels, False), **unscaled),
        partial(by_cvxpy, partial(levels, True), 0.002, 2),
        "CVXPY",
    )
    found["The command, tuned, 21 rows"] = Case(partial(command, "fit", "mlr", "example:stackloss"))
    found["The command, `predict`"] = Case(partial(command, "predict", "fit.json", "rows.csv"))
    return found


def processor_seconds() -> float:
    return process_time() + os.times().children_user + os.times().children_system


def time_one_side(name: str, is_peer: bool, seconds: float) -> None:
    """Prepare the work, wait for the other side, and print the mean time of the runs."""
    case = cases()[name]
    droreg.fit("mlr", *linear(30, 2), cv=2)  # Imports are not timed.
    work = (case.peer if is_peer and case.peer else case.own)()
    if case.peer:
        work()
    click.echo("ready")
    sys.stdin.readline()
    start, end, runs = processor_seconds(), perf_counter() + seconds, 0
    while not runs or perf_counter() < end:
        work()
        runs += 1
    click.echo(json.dumps((processor_seconds() - start) / runs / case.calls))


def side_by_side(name: str, other: Path, seconds: float) -> list[float]:
    with TemporaryDirectory() as own, TemporaryDirectory() as theirs:
        sides: list[Any] = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, json.dumps([name, is_peer, seconds])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=folder,
                env=os.environ
                | {
                    "OMP_NUM_THREADS": "1",
                    "PYTHONPATH": os.pathsep.join(map(str, [root / "models", root, _ROOT / "scripts"])),
                },
            )
            for folder, root, is_peer in ((own, _ROOT, False), (theirs, other, True))
        ]
        for side in sides:
            side.stdout.readline()
        for side in sides:
            side.stdin.close()
        return [json.loads(side.stdout.read()) for side in sides]


@click.command(help=__doc__)
@click.option("--earlier", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A checkout.")
@click.option("--only", default="", metavar="TEXT", help="Only the cases whose names hold this text.")
@click.option("--seconds", default=3.0, help="How long each case is repeated for.")
def main(earlier: Path | None, only: str, seconds: float) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    echo_header("Work", "ms", "Against", "Its ms", "Its / droreg")
    for name, case in cases().items():
        if only in name and (case.peer or earlier):
            own, other = side_by_side(name, _ROOT if case.peer or not earlier else earlier.resolve(), seconds)
            echo_row(name, f"{1000 * own:,.1f}", case.peer_name, f"{1000 * other:,.1f}", f"{other / own:.2f}")


if __name__ == "__main__":
    time_one_side(*json.loads(sys.argv[1]))
