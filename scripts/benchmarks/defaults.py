"""Judge the default settings on real data: held-out error, and time.

FOLDER holds the CSV files that `support/real_data.py` names, at any depth.
Each measure prints a Markdown table.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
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

from droreg import DROConvexRegressor, DROLinearRegressor
from support.real_data import CASES, Case, files_in, folder_and_only
from support.reports import echo_header, echo_row

LARGEST_SAMPLE = 1500
RIVALS = {
    "Least squares": LinearRegression(),
    "Ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 4, 33))),
    "Median": make_pipeline(StandardScaler(), MultiOutputRegressor(QuantileRegressor(alpha=0))),
}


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
    "time": ["Rows", "Radii", "One fit", "Default", "In fits"],
}


@click.command(help=__doc__)
@click.argument("measure", type=click.Choice(list(TITLES)))
@folder_and_only
def main(measure: str, folder: Path, only: tuple[str, ...]) -> None:
    cells = errors if measure == "error" else times
    echo_header("Data", "Model", *TITLES[measure])
    for case, path in files_in(folder, CASES, only):
        echo_row(case.name, f"`{case.model}`", *cells(case, path))
