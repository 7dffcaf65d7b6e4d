"""Spoil some training rows of real data, and give each test error over that of droreg on unspoilt rows.

FOLDER holds the CSV files that `support/real_data.py` names, at any depth.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import HuberRegressor, RANSACRegressor, TheilSenRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

import droreg
from drodata import Dataset
from droreg.aliases import Floats
from support.real_data import data_sets, folder_and_only
from support.reports import echo_header, echo_row

KINDS = ("Clean", "One wild cell", "5% scattered", "5% clustered")
MOST_TRAINING_ROWS, MOST_TEST_ROWS = 200, 1500
RIVALS = {
    "HuberRegressor": HuberRegressor(max_iter=1000),
    "TheilSenRegressor": TheilSenRegressor(max_subpopulation=1000, random_state=0),
    "RANSACRegressor": RANSACRegressor(random_state=0),
}


def spoilt(kind: str, data: Dataset, rng: np.random.Generator) -> Dataset:
    """Distances are in standard deviations. Only predictors that have over two values are moved."""
    X, Y = data.X.loc[:, data.X.nunique() > 2].astype(float), data.Y.astype(float)
    x_sizes, y_sizes = X.std().to_numpy(), Y.std().to_numpy()
    rows = rng.choice(len(X), round(0.05 * len(X)), replace=False)
    if kind == "One wild cell":
        column = int(rng.integers(X.shape[1]))
        X.iloc[rows[:1], column] += 1000 * x_sizes[column]
    if kind == "5% scattered":
        X.iloc[rows] += 20 * x_sizes * rng.standard_normal((len(rows), X.shape[1]))
    if kind == "5% clustered":
        X.iloc[rows] += 8 * x_sizes
        Y.iloc[rows] -= 2 * y_sizes
    return replace(data, table=data.table.assign(**dict(X.join(Y).items())))  # type: ignore[arg-type]


def predictions(model: str, train: Dataset, X: pd.DataFrame) -> Iterator[tuple[str, Floats]]:
    result = droreg.fit(model, train)
    yield "droreg", result.predict(X.to_numpy())
    unscreened = droreg.fit(model, train, outliers="keep") if result.outliers else result
    yield 'droreg, `outliers="keep"`', unscreened.predict(X.to_numpy())
    for name, rival in RIVALS.items():
        with warnings.catch_warnings(action="ignore"):
            fitted = make_pipeline(RobustScaler(), MultiOutputRegressor(rival)).fit(train.X, train.Y)
        yield name, fitted.predict(X)


def ratios(name: str, model: str, data: Dataset, seed: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng([seed, len(data)])
    ranks, count = rng.permutation(len(data)), min(MOST_TRAINING_ROWS, 2 * len(data) // 3)
    train, test = data.take(ranks < count), data.take((count <= ranks) & (ranks < count + MOST_TEST_ROWS))
    errors = {
        (kind, method): float(((test.Y - predicted).abs() / test.Y.std()).to_numpy().mean())
        for kind in KINDS
        for method, predicted in predictions(model, spoilt(kind, train, rng), test.X)
    }
    unspoilt = errors["Clean", 'droreg, `outliers="keep"`']
    case = {"data": f"{name} | `{model}`", "is_linear": model == "mlr"}
    return [
        case | {"kind": kind, "method": method, "log": np.log(error / unspoilt)}
        for (kind, method), error in errors.items()
    ]


def echo_means(found: pd.DataFrame, by: str, *titles: str) -> None:
    means = found.pivot_table("log", by, "kind", sort=False)
    echo_header(*titles, *KINDS, "All")
    for label, row in means.assign(All=means.mean(axis="columns")).iterrows():
        echo_row(label, *(f"{np.exp(mean):.3f}" for mean in row))
    click.echo()


@click.command(help=__doc__)
@folder_and_only
@click.option("--samples", default=3, help="Training samples of each data set.")
@click.option("--jobs", default=1, help="Processes.")
def main(folder: Path, only: tuple[str, ...], samples: int, jobs: int) -> None:
    tasks = (delayed(ratios)(*each, seed) for each in data_sets(folder, only, 70) for seed in range(samples))
    found = pd.DataFrame([record for records in Parallel(jobs)(tasks) for record in records])
    echo_means(found[found["method"] == "droreg"], "data", "Data", "Model")
    echo_means(found, "method", "All sets")
    echo_means(found[found["is_linear"]], "method", "Linear sets")
