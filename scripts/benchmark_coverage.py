"""Measure by simulation how often a 95% bootstrap interval holds the population's optimum.

Usage: python scripts/benchmark_coverage.py [--samples N] [--draws N] [--jobs N] [--only NAME]
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import droreg
from drodata import Dataset

ROWS = 200
GROUP_SIZE = 4


def linear_data(rows: int, rng: np.random.Generator) -> Dataset:
    """The noise is heavy-tailed, and grows with the first predictor."""
    X = rng.uniform(0, 2, (rows, 2))
    return Dataset.from_arrays(X, X @ [2, -1] + (0.5 + X[:, 0] / 2) * rng.standard_t(5, rows))


def grouped_data(rows: int, rng: np.random.Generator) -> Dataset:
    """The rows of a group share a predictor, and half of their noise's variance."""
    groups = np.arange(rows) // GROUP_SIZE
    X = np.column_stack([rng.uniform(0, 2, rows)[groups], rng.uniform(0, 2, rows)])
    noise = rng.standard_normal(rows)[groups] + rng.standard_normal(rows)
    return Dataset.from_arrays(X, X @ [2, -1] + noise / 2, groups=groups)


def concave_data(rows: int, rng: np.random.Generator) -> Dataset:
    X = np.column_stack([rng.uniform(1, 10, rows), rng.uniform(0, 2, rows)])
    return Dataset.from_arrays(X, 3 * np.log(X[:, 0]) + X[:, 1] + rng.standard_t(5, rows) / 2)


def surface_data(rows: int, rng: np.random.Generator) -> Dataset:
    X = rng.uniform(1, 10, (rows, 2))
    return Dataset.from_arrays(X, 3 * X[:, 0] ** 0.5 * X[:, 1] ** 0.3 + rng.standard_t(5, rows) / 2)


class Case(NamedTuple):
    model: str
    generate: Callable[[int, np.random.Generator], Dataset]
    options: dict[str, Any]
    at: list[list[float]] | None = None
    population: int = 100_000


CASES = {
    "quantile": Case("mlr", linear_data, {"radius": 0.02, "quantile": 0.8}, at=[[1.5, 0.5]]),
    "groups": Case("mlr", grouped_data, {"radius": 0.02, "loss": "squared"}, at=[[1.5, 0.5]]),
    "concave": Case("concave", concave_data, {"radius": 0.01, "linear": "x1"}),
    "surface": Case("concave", surface_data, {"radius": 0.01}, population=3000),
}


def intervals(case: Case, seed: int, draws: int) -> pd.DataFrame:
    data = case.generate(ROWS, np.random.default_rng(seed))
    return droreg.bootstrap(
        droreg.fit(case.model, data, **case.options), data, draws=draws, at=case.at, seed=seed
    )


def population_optimum(case: Case) -> "pd.Series[float]":
    data = case.generate(case.population, np.random.default_rng(2**31))
    fit = droreg.fit(case.model, data, **case.options).required_fit
    at = None if case.at is None else np.array(case.at)
    return fit.estimates(data.X.to_numpy(), np.full(case.population, 1 / case.population), at)


@click.command(help=__doc__)
@click.option("--samples", default=200, help="Simulated data sets for each case.")
@click.option("--draws", default=79, help="Bootstrap draws for each data set.")
@click.option("--jobs", default=1, help="Processes.")
@click.option("--only", type=click.Choice(list(CASES)), help="One case.")
def main(samples: int, draws: int, jobs: int, only: str | None) -> None:
    click.echo("| Case | Figure | Population | Coverage |\n|---|---|---|---|")
    for name in [only] if only else CASES:
        truth = population_optimum(CASES[name])
        found = Parallel(jobs)(delayed(intervals)(CASES[name], seed, draws) for seed in range(samples))
        shares = np.mean([truth.between(each["lower"], each["upper"]) for each in found], axis=0)
        for (figure, value), share in zip(truth.items(), shares, strict=True):
            click.echo(f"| {name} | `{figure}` | {value:.3f} | {share:.1%} |")


if __name__ == "__main__":
    main()
