"""Time the gallery's cost frontier beside pyStoNED's multiplicative CNLS. Both run on Ipopt.

Usage: python scripts/benchmark_frontier.py [ROWS ...]
"""

import math
from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO

import click
import numpy as np

import droreg
from droreg.aliases import Floats
from gallery.cost_frontier import data, extend
from support.timing import timed

ROWS = (50, 100, 200, 400)
PATIENCE = 150  # seconds


def ours(X: Floats, y: Floats, radius: float) -> float:
    result = droreg.fit("convex", X, y, radius=radius, extend=extend)
    if result.status != "locally_optimal" or result.objective is None:
        raise droreg.SolveError(result)
    return result.objective


def pystoned(X: Floats, y: Floats, radius: float) -> float:
    peer = import_module("pystoned.CNLS").CNLS(y.ravel(), X, cet="mult", fun="cost")
    with redirect_stdout(StringIO()):
        peer.optimize(email="local", solver="ipopt")
    return float(np.mean(peer.get_residual() ** 2))


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.IntRange(min=10))
def main(rows: tuple[int, ...]) -> None:
    click.echo("| Rows | droreg s | pyStoNED s | pyStoNED / droreg |\n|---|---|---|---|")
    for count in rows or ROWS:
        X, y = (table.to_numpy() for table in data(count))
        own = timed(ours, X, y, 0, PATIENCE, ["droreg.api"])
        peer = timed(pystoned, X, y, 0, PATIENCE, ["pystoned.CNLS"])
        if own.objective and peer.objective and not math.isclose(own.objective, peer.objective, rel_tol=1e-4):
            raise click.ClickException(f"The optima differ: {own.objective} and {peer.objective}.")
        over = "over " * (peer.objective is None)
        ratio = peer.seconds / own.seconds
        click.echo(f"| {count} | {own.seconds:.2f} | {over}{peer.seconds:.1f} | {over}{ratio:.1f} |")


if __name__ == "__main__":
    main()
