"""Judge the default settings on real data: held-out error, with and without outliers, and time.

Usage: python scripts/benchmark_defaults.py error|outliers|time FOLDER [--only TEXT]

FOLDER holds the CSV files that are named below, at any depth. Each measure prints a Markdown table.
"""

import json
import math
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import click
import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, QuantileRegressor, RidgeCV
from sklearn.model_selection import RepeatedKFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import drodata
import droreg
from droreg import DROConvexRegressor, DROLinearRegressor
from droreg.aliases import Floats
from droreg.formulations.losses.table import losses_for
from droreg.options.settings import ModelOptions

LARGEST_SAMPLE = 1500
OUTLIERS = ("Clean", "One x cell", "2% of x rows", "10% of y", "x rows and y", "x cell and y")
OUTLIER_SAMPLES, OUTLIER_ROWS = 5, 200
HINDSIGHT_RADII = [0.0, *np.geomspace(1e-7, 100, 24).tolist()]
RIVALS = {
    "Least squares": LinearRegression(),
    "Ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 4, 33))),
    "Median": make_pipeline(StandardScaler(), MultiOutputRegressor(QuantileRegressor(alpha=0))),
}


@dataclass(frozen=True)
class Case:
    """Columns are given by position. Without `predictors`, they are the others."""

    name: str
    model: str
    responses: slice
    predictors: slice | list[int] | None = None

    def read(self, path: Path) -> drodata.Dataset:
        table = drodata.read_table(path)
        predictors = None if self.predictors is None else list(table.columns[self.predictors])
        return drodata.Dataset.from_table(
            table, list(table.columns[self.responses]), predictors, drop_missing=True
        )


def last(count: int) -> slice:
    return slice(-count, None)


CASES = [
    Case("linnerud", "mlr", last(3)),
    Case("stackloss", "mlr", slice(1)),
    Case("engel", "mlr", last(1)),
    Case("barro", "mlr", slice(1)),
    Case("tobacco", "mlr", slice(3)),
    Case("concrete_slump", "mlr", last(3)),
    Case("energy_enb2012", "mlr", last(2)),
    Case("jura", "mlr", last(3)),
    Case("water_quality", "mlr", last(14)),
    Case("atp1d", "mlr", last(6)),
    Case("air_quality_sensors", "mlr", last(4)),
    Case("rabbit_lens", "concave", last(1)),
    Case("chwirut1", "convex", last(1)),
    Case("oecd_ghg", "concave", slice(4, 5), [2, 3, 5]),
    Case("cps1988", "concave", slice(1)),
    Case("power_plant", "convex", last(1)),
    Case("nber_ces", "concave", slice(2, 3), last(3)),
]


def errors(case: Case, path: Path) -> Iterator[str]:
    """Mean absolute error over five folds, in standard deviations of each response.

    Small sets get repeats.
    """
    data = case.read(path)
    rows = np.random.default_rng(0).permutation(len(data))[:LARGEST_SAMPLE]
    X, Y = data.X.to_numpy()[rows], data.Y.to_numpy()[rows]
    ours: Any = DROLinearRegressor() if case.model == "mlr" else DROConvexRegressor(case.model)
    splits = list(RepeatedKFold(n_splits=5, n_repeats=3 if len(X) < 200 else 1, random_state=0).split(X))
    means = []
    for method in (ours, *RIVALS.values()):
        y = Y[:, 0] if isinstance(method, DROConvexRegressor) else Y
        misses = [
            clone(method).fit(X[train], y[train]).predict(X[test]).reshape(len(test), -1) - Y[test]
            for train, test in splits
        ]
        means.append(np.mean(np.abs(np.vstack(misses)) / Y.std(axis=0)))
    yield from (f"{len(X):,}", *(f"{mean:.3f}" for mean in means), f"{means[0] / min(means[1:]):.2f}")


def with_outliers(kind: str, X: Floats, Y: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A cell is off by 10,000 standard deviations, and each entry of a row by 20, up or down."""
    X, Y = X.copy(), Y.copy()
    if "cell" in kind:
        column = rng.integers(X.shape[1])
        X[rng.integers(len(X)), column] += 1e4 * X[:, column].std()
    for table, share in ((X, 0.02 * ("rows" in kind)), (Y, 0.1 * kind.endswith("y"))):
        rows = rng.choice(len(table), math.ceil(share * len(table)), replace=False)
        table[rows] += 20 * table.std(axis=0) * rng.choice([-1, 1], (len(rows), table.shape[1]))
    return X, Y


def regrets(
    model: str, train: tuple[Floats, Floats], test: tuple[Floats, Floats], options: dict[str, Any]
) -> list[float]:
    """Return the test loss of the default, and of tuning by the plain mean, over the best in hindsight."""
    [loss] = losses_for(ModelOptions(**options))

    def mean_loss(y: Floats, prediction: Floats, scale: Floats) -> float:
        return loss.mean((y - prediction) / scale, np.full(len(y), 1 / len(y)))

    plain_mean = partial(mean_loss, scale=train[1].std(axis=0))
    choices: list[dict[str, Any]] = [{}, {"cv_loss": plain_mean}, *({"radius": r} for r in HINDSIGHT_RADII)]
    fits = [droreg.fit(model, train[0], train[1], **options | choice) for choice in choices]
    means = np.array([mean_loss(test[1], fit.predict(test[0]), test[1].std(axis=0)) for fit in fits])
    return list(means[:2] / means.min())


def outliers(cases: list[tuple[Case, Path]], samples: int, options: dict[str, Any]) -> Iterator[list[str]]:
    """Yield a row for each data set, and then the means. Small sets leave too few rows to test on."""
    found: dict[str, list[Floats]] = {"linear": [], "convex": []}

    def cells(table: Floats) -> list[str]:
        return [f"{ours:.3f} ({plain:.3f})" for ours, plain in table]

    for case, path in cases:
        data = case.read(path)
        X, Y = data.X.to_numpy(), data.Y.to_numpy()
        if len(X) < 60 or X.shape[1] > OUTLIER_ROWS:
            continue
        table = np.zeros((len(OUTLIERS), 2))
        for seed, (at, kind) in product(range(samples), enumerate(OUTLIERS)):
            rng = np.random.default_rng([seed, len(X)])
            train, test = np.split(rng.permutation(len(X)), [min(OUTLIER_ROWS, 2 * len(X) // 3)])
            spoilt, test = with_outliers(kind, X[train], Y[train], rng), test[:LARGEST_SAMPLE]
            table[at] += np.array(regrets(case.model, spoilt, (X[test], Y[test]), options)) / samples
        found["linear" if case.model == "mlr" else "convex"].append(table)
        yield [case.name, f"`{case.model}`", *cells(table)]
    for family, tables in (*found.items(), ("all", found["linear"] + found["convex"])):
        if tables:
            yield ["Mean", family, *cells(np.mean(tables, axis=0))]


def times(case: Case, path: Path) -> Iterator[str]:
    """The default command, and then the same at the radius that it chose."""
    data = case.read(path)
    columns = [*(f"-y{name}" for name in data.responses), *(f"-x{name}" for name in data.predictors)]
    command = [
        sys.executable,
        "-m",
        "droreg",
        "fit",
        case.model,
        str(path),
        *columns,
        "--drop-missing",
        "--json",
    ]

    def run(*flags: str) -> tuple[float, dict[str, Any]]:
        start = perf_counter()
        printed = subprocess.run([*command, *flags], capture_output=True, check=True).stdout
        return perf_counter() - start, json.loads(printed)

    whole, result = run()
    single, _ = run(f"--radius={result['radius']}")
    yield from (
        f"{len(data):,}",
        str(len(result["path"]["radii"])),
        f"{single:.1f}",
        f"{whole:.1f}",
        f"{whole / single:.1f}",
    )


TITLES = {
    "error": ["Rows", "droreg", *RIVALS, "droreg / best"],
    "outliers": list(OUTLIERS),
    "time": ["Rows", "Radii", "One fit", "Default", "In fits"],
}


@click.command(help=__doc__)
@click.argument("measure", type=click.Choice(list(TITLES)))
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, default=[""], help="Only the data whose name holds this text.")
@click.option("--samples", default=OUTLIER_SAMPLES, help="Training samples of each data set, for outliers.")
@click.option("--loss", default="absolute", help="The loss under outliers.")
@click.option("--quantile", type=float, help="The quantile under outliers.")
def main(
    measure: str, folder: Path, only: tuple[str, ...], samples: int, loss: str, quantile: float | None
) -> None:
    cases = [
        (case, path)
        for case in CASES
        if any(text in case.name for text in only) and (path := next(folder.rglob(f"{case.name}.csv"), None))
    ]
    cells = errors if measure == "error" else times
    rows = ([case.name, f"`{case.model}`", *cells(case, path)] for case, path in cases)
    click.echo(
        f"| Data | Model | {' | '.join(TITLES[measure])} |\n" + "|---" * (2 + len(TITLES[measure])) + "|"
    )
    options = {"loss": loss, "quantile": quantile}
    for row in outliers(cases, samples, options) if measure == "outliers" else rows:
        click.echo(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
