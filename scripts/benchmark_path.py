"""Time a path of ten radii on all the rows, as cross-validation solves a fold, against ten separate fits.

Usage: python scripts/benchmark_path.py [--quick]
"""

from time import perf_counter

import click
import numpy as np

from drodata import convex_experiment, linear_experiment
from droreg import Settings, fit
from droreg._util.deadline import Deadline
from droreg.formulations.sample import Sample
from droreg.tuning.folds import Fold
from droreg.tuning.trials import trials

RADII = np.geomspace(4, 0.001, 10).tolist()  # about the default grid of either data set


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Small data.")
def main(quick: bool) -> None:
    click.echo("model     rows  one fit s  path s  path in fits")
    for model, data in (
        ("convex", convex_experiment(30 if quick else 1000, seed=1).data),
        ("mlr", linear_experiment(100 if quick else 50_000, n_predictors=20, seed=1).train),
    ):
        few = data.take(np.arange(len(data)) < 20)
        fit(model, few, radius=1)  # This pays for the imports.
        start = perf_counter()
        fold = Fold(
            Sample.of(data),
            Sample.of(few),
            weight=1,
            share_used=1,
            settings=Settings.checked({"model": model}),
        )
        trials(fold, RADII, Deadline(), "the path")
        path, start = perf_counter() - start, perf_counter()
        for radius in RADII:
            fit(model, data, radius=radius)
        one = (perf_counter() - start) / len(RADII)
        click.echo(f"{model:6}  {len(data):6}  {one:9.2f}  {path:6.2f}  {path / one:12.1f}")


if __name__ == "__main__":
    main()
