"""Time a path of ten radii, as one fold of cross-validation solves it, against ten separate fits.

Usage: python scripts/benchmark_path.py [--quick]
"""

from time import perf_counter

import click
import numpy as np

from drodata import convex_experiment, linear_experiment
from droreg import fit


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Small data.")
def main(quick: bool) -> None:
    click.echo("model     rows  one fit s  path s  path in fits")
    for model, data in (
        ("convex", convex_experiment(30 if quick else 1000, seed=1).data),
        ("mlr", linear_experiment(100 if quick else 50_000, n_predictors=20, seed=1).train),
    ):
        rows = np.arange(len(data))
        fit(model, data.take(rows < 20), cv=2)  # This pays for the imports.
        start = perf_counter()
        result = fit(model, data, cv=[(rows, rows[:10])])
        with_path, seconds = perf_counter() - start, {}
        assert result.path is not None
        for radius in result.path.radii:
            start = perf_counter()
            fit(model, data, radius=radius)
            seconds[radius] = perf_counter() - start
        path, one = with_path - seconds[result.radius or 0], float(np.mean(list(seconds.values())))
        click.echo(f"{model:6}  {len(data):6}  {one:9.2f}  {path:6.2f}  {path / one:12.1f}")


if __name__ == "__main__":
    main()
