"""Time DROConvexRegressor against constraint generation written directly on highspy.

Usage: python scripts/benchmark_convex.py [--n 1000] [--seeds 3]

The data is that of Blanchet, Glynn, Yan and Zhou's experiment. The estimator's time includes building the
model, verifying the optimum and making the slopes canonical. The baseline does none of those.
"""

import math
from time import perf_counter

import click
import highspy
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from drodata import convex_experiment
from droreg import DROConvexRegressor


def baseline(X: NDArray[np.float64], y: NDArray[np.float64], radius: float) -> float:
    """Start from 10 neighbours, add each point's 3 most violated pairs per round, and keep the basis."""
    (n, d), highs = X.shape, highspy.Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    points, bound = np.arange(n), n + n * d
    width = bound + 1 + 2 * n  # values, slopes, their bound, and two parts of each residual
    highs.addVars(width, np.where(np.arange(width) < bound, -np.inf, 0.0), np.full(width, np.inf))
    cost = np.concatenate([np.zeros(bound), [radius * n], np.ones(2 * n)])
    highs.changeColsCost(width, np.arange(width, dtype=np.int32), cost)

    def add_rows(columns: NDArray[np.intp], terms: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        count, length = columns.shape
        starts, indices = np.arange(count, dtype=np.int32) * length, columns.astype(np.int32).ravel()
        values = np.full(columns.shape, terms, dtype=np.float64).ravel()
        lower, upper = (np.full(count, side, dtype=np.float64) for side in (lower, upper))
        highs.addRows(count, lower, upper, len(values), starts, indices, values)

    add_rows(np.column_stack([points, bound + 1 + points, bound + 1 + n + points]), [1, 1, -1], y, y)
    for sign in (1, -1):
        add_rows(np.column_stack([np.arange(n, bound), np.full(n * d, bound)]), [sign, -1], -np.inf, 0)

    i, j = np.repeat(points, 10), np.asarray(KDTree(X).query(X, 11)[1])[:, 1:].ravel()
    while len(i):
        columns = np.column_stack([i, j, n + d * i[:, None] + np.arange(d)])
        add_rows(columns, np.column_stack([np.ones(len(i)), -np.ones(len(i)), X[j] - X[i]]), -np.inf, 0)
        highs.run()
        solution = np.array(highs.getSolution().col_value)
        g, slopes = solution[:n], solution[n:bound].reshape(n, d)
        slack = g - slopes @ X.T - (g - (slopes * X).sum(axis=1))[:, None]
        worst = np.argpartition(slack, 3, axis=1)[:, :3]
        is_violated = np.take_along_axis(slack, worst, axis=1) < -2e-7
        i, j = is_violated.nonzero()[0], worst[is_violated]
    return float(highs.getObjectiveValue() / n)


@click.command(help=__doc__)
@click.option("--n", default=1000, type=click.IntRange(min=12), help="The number of points.")
@click.option("--seeds", default=3, help="The number of data sets.")
def main(n: int, seeds: int) -> None:
    radius = n ** (-2 / 5)
    click.echo("seed  baseline s  droreg s  ratio  objective")
    for seed in range(seeds):
        data = convex_experiment(n, seed=seed).data
        X, y = data.X.to_numpy(), data.Y.to_numpy().ravel()
        start = perf_counter()
        expected = baseline(X, y, radius)
        middle = perf_counter()
        found = DROConvexRegressor(radius=radius, scale="none", solver="highs").fit(X, y).result_.objective
        theirs, ours = middle - start, perf_counter() - middle
        if found is None or not math.isclose(found, expected, rel_tol=1e-6):
            raise click.ClickException(f"The optima differ: {found} against the baseline's {expected}.")
        click.echo(f"{seed:4}  {theirs:10.2f}  {ours:8.2f}  {ours / theirs:5.2f}  {found:.8f}")


if __name__ == "__main__":
    main()
