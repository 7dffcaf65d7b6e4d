"""Time the estimators against their peers, side by side, and check that the optima agree.

It prints a Markdown table. A peer that is missing is left out. `pip install ".[benchmark]"` has them all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import click
import pandas as pd

from drodata import convex_experiment, linear_experiment
from droreg import DROConvexRegressor, DROLinearRegressor
from support import peers, plain_cvxpy
from support.reports import echo_header, echo_row, require_same_optimum
from support.timing import Floats, Solve, Timing, preload, timed

REAL = {"power_plant": (["AT", "V", "AP", "RH", "PE"], 1), "nber_ces": (["K", "L", "M", "Y"], -1)}
PEERS: dict[str, tuple[Solve, str]] = {
    "highspy": (peers.highspy_generation, "highspy"),
    "pyStoNED": (peers.pystoned, "pystoned.CQER"),
    "CVXPY": (plain_cvxpy.optimum, "cvxpy"),
    "QuantileRegressor": (peers.quantile_regressor, "sklearn"),
}


@dataclass(frozen=True, eq=False)
class Case:
    """The peer is stopped once it has taken `patience` times as long as droreg."""

    name: str
    X: Floats
    Y: Floats
    radius: float
    peer: str | None = None
    patience: float = math.inf
    limit: float = 600
    tolerance: float = 1e-6


def estimate(X: Floats, Y: Floats, radius: float, increasing: bool = False, tolerance: float = 1e-6) -> float:
    if Y.ndim == 2:
        result = DROLinearRegressor(radius=radius, scale="none").fit(X, Y).result_
    else:
        rising = [f"x{j}" for j in range(X.shape[1])] if increasing else []
        result = (
            DROConvexRegressor(radius=radius, scale="none", increasing=rising, tolerance=tolerance)
            .fit(X, Y)
            .result_
        )
    assert result.status == "optimal"
    assert result.objective is not None
    return result.objective


def convex(d: int, n: int) -> tuple[str, Floats, Floats, float]:
    data = convex_experiment(n, n_predictors=d, seed=1).data
    return f"convex, d = {d}", data.X.to_numpy(), data.Y.to_numpy().ravel(), n ** (-2 / max(d, 5))


def linear(n: int) -> tuple[str, Floats, Floats]:
    data = linear_experiment(n, n_predictors=20, seed=1).train
    return "mlr, p = 20, K = 3", data.X.to_numpy(), data.Y.to_numpy()


def real(folder: Path, name: str, n: int | None) -> tuple[str, Floats, Floats, float]:
    """Standardised, and a concave fit as the convex one of −y, so that the peer needs neither option."""
    columns, sign = REAL[name]
    table = pd.read_csv(folder / f"{name}.csv")[columns].dropna()
    table = table if n is None else table.sample(n, random_state=1)
    cells = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
    return name, cells[:, :-1], sign * cells[:, -1], 0.01


def cases(quick: bool, folder: Path | None) -> Iterator[Case]:
    if quick:
        yield Case(*convex(5, 150), "highspy")
        yield Case(*linear(1000), 0.01, "CVXPY")
        yield Case(*linear(600), 0, "QuantileRegressor")
        return
    for n in (100, 300, 1000, 2000):
        yield Case(*convex(5, n), "highspy")
    for d in (2, 3, 10, 20):
        for n in (100, 400, 2000):
            yield Case(*convex(d, n), "highspy", patience=6 if n == 2000 else math.inf)
    yield Case("convex, increasing", *convex(5, 200)[1:3], 0, "pyStoNED")
    for n in (500, 5000, 50_000):
        yield Case(*linear(n), 0.01, "CVXPY")
    yield Case(*linear(1_000_000), 0.01)
    yield Case("mlr, radius 0", *linear(5000)[1:], 0, "QuantileRegressor")
    yield Case(*convex(1, 10_000))
    yield Case(*convex(1, 100_000))
    yield Case(*convex(1, 1_000_000))
    for name in REAL if folder else ():
        yield Case(*real(Path(folder or ""), name, 1000), "highspy", patience=30)
    yield Case(*convex(5, 10_000))
    yield Case("convex, d = 5, to 1%", *convex(5, 100_000)[1:], tolerance=0.01)
    for name in REAL if folder else ():
        yield Case(*real(Path(folder or ""), name, None))


def compare(case: Case) -> tuple[Timing, Timing | None]:
    solve = partial(estimate, increasing=case.peer == "pyStoNED", tolerance=case.tolerance)
    ours = timed(solve, case.X, case.Y, case.radius, case.limit, imports=[])
    if case.peer is None or not find_spec(PEERS[case.peer][1].partition(".")[0]):
        return ours, None
    peer, module = PEERS[case.peer]
    theirs = timed(peer, case.X, case.Y, case.radius, min(case.patience * ours.seconds, case.limit), [module])
    require_same_optimum(case.name, ours.objective, theirs.objective, 1e-6)
    return ours, theirs


def cells(timing: Timing | None) -> list[str]:
    if timing is None:
        return ["", ""]
    if timing.mib is None:
        return [f"over {timing.seconds:.0f}", ""]
    return [f"{timing.seconds:.2f}", f"{timing.mib:,.0f}"]


def plot(points: pd.DataFrame, path: Path) -> None:
    figure = import_module("matplotlib.figure").Figure(figsize=(9, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("convex, d = 5", "mlr, p = 20, K = 3"), strict=True):
        for solver, runs in points[points["name"] == name].groupby("solver", sort=False):
            axes.loglog(runs["rows"], runs["seconds"], "o-", label=solver)
        axes.set(title=name, xlabel="Rows", ylabel="Seconds to the optimum")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Three small cases.")
@click.option("--only", default="", help="Only the cases whose name holds this text.")
@click.option(
    "--data", type=click.Path(exists=True, path_type=Path), help="Has power_plant.csv and nber_ces.csv."
)
@click.option("--plot", "picture", type=click.Path(path_type=Path), help="Draw time against size.")
def main(quick: bool, only: str, data: Path | None, picture: Path | None) -> None:
    preload(__name__, "droreg.estimators")
    echo_header("Model", "Rows", "droreg s", "MiB", "Peer", "Peer s", "MiB", "Peer / droreg")
    points = []
    for case in (case for case in cases(quick, data) if only in case.name):
        ours, theirs = compare(case)
        ratio = (
            "" if theirs is None else f"{'over ' * (theirs.mib is None)}{theirs.seconds / ours.seconds:.1f}"
        )
        peer = case.peer if theirs else ""
        echo_row(case.name, f"{len(case.X):,}", *cells(ours), peer, *cells(theirs), ratio)
        runs = ("droreg", ours), (case.peer, theirs)
        points += [
            (case.name, len(case.X), solver, run.seconds) for solver, run in runs if run and run.objective
        ]
    if picture:
        plot(pd.DataFrame(points, columns=["name", "rows", "solver", "seconds"]), picture)
