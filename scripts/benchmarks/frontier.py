"""Time a cost frontier with a multiplicative error beside pyStoNED's CNLS, which runs on Ipopt."""

from importlib import import_module

import click
import numpy as np

import droreg
from droreg.aliases import Floats
from gallery.cost_frontier import data
from support.peers import solve_locally
from support.reports import echo_header, echo_row, require_same_optimum
from support.timing import timed

ROWS = (50, 100, 200, 400)
PATIENCE = 150  # seconds
PATIENCE_RATIO = 60  # The peer also gets this many times as long as droreg took.


def ours(X: Floats, y: Floats, radius: float) -> float:
    result = droreg.fit(
        "convex", X, y, radius=radius, loss="squared", increasing=True, error="multiplicative"
    )
    if result.status != "locally_optimal" or result.objective is None:
        raise droreg.SolveError(result)
    return result.objective**2


def pystoned(X: Floats, y: Floats, radius: float) -> float:
    peer = import_module("pystoned.CNLS").CNLS(y.ravel(), X, cet="mult", fun="cost")
    solve_locally(peer, "ipopt")
    return float(np.mean(peer.get_residual() ** 2))


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.IntRange(min=10))
def main(rows: tuple[int, ...]) -> None:
    echo_header("Rows", "droreg s", "pyStoNED s", "pyStoNED / droreg")
    for count in rows or ROWS:
        X, y = (table.to_numpy() for table in data(count))
        own = timed(ours, X, y, 0, PATIENCE, ["droreg.api"])
        peer = timed(pystoned, X, y, 0, max(PATIENCE, PATIENCE_RATIO * own.seconds), ["pystoned.CNLS"])
        require_same_optimum(f"{count} rows", own.objective, peer.objective, 1e-4)
        over = "over " * (peer.objective is None)
        ratio = peer.seconds / own.seconds
        echo_row(count, f"{own.seconds:.2f}", f"{over}{peer.seconds:.1f}", f"{over}{ratio:.1f}")
