"""Time DROConvexRegressor on HiGHS against constraint generation written directly on highspy.

The data is that of Blanchet, Glynn, Yan and Zhou's experiment. The estimator's time includes building the
model, verifying the optimum and making the slopes canonical. The baseline does none of those.
"""

from time import perf_counter

import click

from drodata import convex_experiment
from droreg import DROConvexRegressor
from support.peers import highspy_generation
from support.reports import require_same_optimum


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
        expected = highspy_generation(X, y, radius)
        middle = perf_counter()
        found = DROConvexRegressor(radius=radius, scale="none", solver="highs").fit(X, y).result_.objective
        theirs, ours = middle - start, perf_counter() - middle
        assert found is not None
        require_same_optimum(f"Seed {seed}", found, expected, 1e-6)
        click.echo(f"{seed:4}  {theirs:10.2f}  {ours:8.2f}  {ours / theirs:5.2f}  {found:.8f}")
