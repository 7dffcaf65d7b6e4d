"""Time the export of a whole convex model against a bare Pyomo script that builds and writes it.

The data is that of Blanchet, Glynn, Yan and Zhou's experiment. Each run has a process of its own, so that its
peak memory is its own. Times include building the model, and leave out imports.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import permutations
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr import LinearExpression

from drodata import Dataset, convex_experiment
from droreg import build, write
from support.timing import peak_mib

RADIUS = 0.05


def bare_pyomo(data: Dataset, path: Path) -> None:
    """As quick as plain Pyomo gets: `LinearExpression`s from lists, with the garbage collector paused."""
    X, y = data.X.to_numpy().tolist(), data.Y.to_numpy().ravel().tolist()
    points, columns = range(len(X)), range(len(X[0]))
    with PauseGC():
        m = pyo.ConcreteModel()
        m.value, m.slope, m.penalty = pyo.Var(points), pyo.Var(points, columns), pyo.Var(bounds=(0, None))
        m.above, m.below = pyo.Var(points, bounds=(0, None)), pyo.Var(points, bounds=(0, None))
        values, slopes = list(m.value.values()), [[m.slope[i, k] for k in columns] for i in points]
        m.residual = pyo.Constraint(points, rule=lambda m, i: m.value[i] + m.above[i] - m.below[i] == y[i])
        m.bound = pyo.Constraint(
            points, columns, (-1, 1), rule=lambda m, i, k, s: s * m.slope[i, k] <= m.penalty
        )
        m.convexity = pyo.Constraint(pyo.Any)
        for i, j in permutations(points, 2):
            coefficients = [1.0, -1.0, *(a - b for a, b in zip(X[i], X[j], strict=True))]
            body = LinearExpression(linear_coefs=coefficients, linear_vars=[values[j], values[i], *slopes[i]])
            m.convexity[i, j] = (0, body, None)
        m.objective = pyo.Objective(
            expr=(sum(m.above.values()) + sum(m.below.values())) / len(X) + RADIUS * m.penalty
        )
        m.write(str(path), io_options={"symbolic_solver_labels": True})


def with_droreg(data: Dataset, path: Path) -> None:
    write(build("convex", data, radius=RADIUS, scale="none"), path)


def measure(export: Callable[[Dataset, Path], None], n: int, path: Path) -> tuple[float, float]:
    """Return the seconds, and the process's peak memory in MiB."""
    data, start = convex_experiment(n, seed=0).data, perf_counter()
    export(data, path)
    return perf_counter() - start, peak_mib()


@click.command(help=__doc__)
@click.option("--n", default=1000, type=click.IntRange(min=2), help="The number of points.")
@click.option("--keep", type=click.Path(file_okay=False, exists=True), help="A folder to leave the files in.")
def main(n: int, keep: str | None) -> None:
    click.echo("format  Pyomo s  droreg s  ratio  Pyomo MiB  droreg MiB")
    processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as scratch, processes:
        for form in ("lp", "mps"):
            (theirs, their_peak), (ours, our_peak) = (
                processes.submit(
                    measure, export, n, Path(keep or scratch, f"{export.__name__}.{form}")
                ).result()
                for export in (bare_pyomo, with_droreg)
            )
            times = f"{theirs:7.1f}  {ours:8.1f}  {ours / theirs:5.2f}"
            click.echo(f"{form:6}  {times}  {their_peak:9.0f}  {our_peak:10.0f}")
