"""Time each loss against the absolute one, or against pyStoNED, side by side."""

import math
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import product
from time import perf_counter
from typing import Any

import click
import numpy as np
import pyomo.environ as pyo

import droreg
from droreg.aliases import Floats
from support.peers import solve_locally
from support.reports import echo_header, echo_row, require_same_optimum
from support.timing import timed

RADIUS = 0.01
PATIENCE = 105  # pyStoNED is stopped once it has taken this many times as long.
OPTIONS: dict[str, dict[str, Any]] = {
    "Quantile": {"quantile": 0.9},
    "Squared": {"loss": "squared"},
    "Expectile": {"expectile": 0.9},
    "3 quantiles": {"quantile": [0.1, 0.5, 0.9]},
}
# model, rows, predictors, and the options that are left out
CASES = [
    ("mlr", 10_000, 20, ()),
    ("mlr", 1_000_000, 20, ()),
    ("convex", 400, 3, ()),
    ("convex", 1000, 3, ()),
    ("convex", 3000, 3, ("3 quantiles",)),
    ("convex", 3000, 1, ()),
]
QUICK_CASES = [("mlr", 100, 3, ()), ("convex", 30, 2, ())]
# pyStoNED's class and its arguments, by the options that give the same fit here
PEERS: dict[str, tuple[str, dict[str, float], dict[str, Any]]] = {
    "CQR": ("CQER", {"tau": 0.9}, OPTIONS["Quantile"]),
    "CER": ("CQER", {"tau": 0.9}, OPTIONS["Expectile"]),
    "CNLS": ("CNLS", {}, OPTIONS["Squared"]),
}


def sample(model: str, rows: int, predictors: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (rows, predictors))
    signal = X @ rng.standard_normal(predictors) if model == "mlr" else np.square(X).sum(axis=1) / 10
    return X, signal + rng.standard_t(3, rows)


def timed_fit(model: str, X: Floats, y: Floats, **options: Any) -> tuple[float, droreg.Result]:
    start = perf_counter()
    result = droreg.fit(model, X, y, **options)
    if result.status != "optimal":
        raise droreg.SolveError(result)
    return perf_counter() - start, result


def against_absolute(quick: bool) -> Iterator[list[str]]:
    yield ["Model", "Rows", "Predictors", "Absolute s", *OPTIONS]
    for model, rows, predictors, left_out in QUICK_CASES if quick else CASES:
        data = sample(model, rows, predictors)
        absolute = timed_fit(model, *data, radius=RADIUS)[0]
        ratios = (
            "" if name in left_out else f"{timed_fit(model, *data, radius=RADIUS, **own)[0] / absolute:.1f}"
            for name, own in OPTIONS.items()
        )
        yield [f"`{model}`", f"{rows:,}", str(predictors), f"{absolute:.2f}", *ratios]


def pystoned_optimum(X: Floats, y: Floats, radius: float, name: str) -> float:
    """A third column of X is a control."""
    module, arguments, _ = PEERS[name]
    make = getattr(import_module(f"pystoned.{module}"), name)
    peer = make(y, X[:, :2], z=X[:, 2] if X.shape[1] > 2 else None, fun="cost", **arguments)
    solve_locally(peer, "highs" if name == "CQR" else "ipopt")
    objective = next(peer.__model__.component_data_objects(pyo.Objective, active=True))
    mean = objective() / len(y) * (1 if name == "CNLS" else 2)
    return float(mean if name == "CQR" else math.sqrt(mean))


def against_pystoned(rows: int) -> Iterator[list[str]]:
    """Convex and increasing in two predictors, at radius 0, with and without a third as a control."""
    yield ["Fit", "Control", "droreg s", "pyStoNED s", "pyStoNED / droreg"]
    every, y = sample("convex", rows, 3)
    for (name, (module, _, options)), has_control in product(PEERS.items(), (False, True)):
        X = every[:, : 2 + has_control]
        shape = {"increasing": True, "linear": ["x2"] * has_control}
        ours, result = timed_fit("convex", X, y, radius=0, scale="none", **shape, **options)
        limit = max(PATIENCE * ours, 20)
        peer = timed(partial(pystoned_optimum, name=name), X, y, 0, limit, [f"pystoned.{module}"])
        require_same_optimum(name, result.objective, peer.objective, 1e-5)
        over = "over " * (peer.objective is None)
        figures = f"{ours:.2f}", f"{over}{peer.seconds:.1f}", f"{over}{peer.seconds / ours:.0f}"
        yield [name, "Yes" if has_control else "No", *figures]


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Only small cases.")
@click.option(
    "--pystoned", type=click.IntRange(min=10), metavar="N", help="Compare on N rows. It needs Ipopt."
)
def main(quick: bool, pystoned: int | None) -> None:
    timed_fit("mlr", *sample("mlr", 30, 2), radius=RADIUS)  # The first call imports the libraries.
    rows = against_pystoned(pystoned) if pystoned else against_absolute(quick)
    echo_header(*next(rows))
    for row in rows:
        echo_row(*row)
