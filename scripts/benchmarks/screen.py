"""Time the screen for outliers beside the tuned fit that follows it, in processor time."""

from time import process_time

import click
import numpy as np
import pandas as pd

import droreg
from drodata import Dataset
from droreg._util.deadline import Deadline
from droreg.outliers.screen import screened
from support.reports import echo_header, echo_row

# The model, and the numbers of rows, predictors, responses and levels of a category.
CASES = [
    ("mlr", 40, 3, 1, 0),
    ("mlr", 500, 10, 1, 0),
    ("mlr", 1000, 16, 14, 0),
    ("mlr", 1500, 250, 1, 0),
    ("mlr", 3200, 3, 1, 400),
    ("mlr", 100_000, 20, 1, 0),
    ("convex", 200, 1, 1, 0),
    ("convex", 150, 5, 1, 0),
    ("convex", 1000, 3, 1, 0),
    ("convex", 20_000, 1, 1, 0),
]


def generated(rows: int, predictors: int, responses: int, levels: int, bad_share: float) -> Dataset:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, predictors))
    Y = X.sum(axis=1, keepdims=True) + rng.standard_normal((rows, responses)) / 2
    bad = round(bad_share * rows)
    X[:bad] += 8
    Y[:bad] = -5
    table = pd.DataFrame(X).add_prefix("x")
    if levels:
        table["site"] = pd.Categorical(np.arange(rows) % levels)
    return Dataset.from_arrays(table, Y)


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Only the smallest case.")
def main(quick: bool) -> None:
    droreg.fit("mlr", generated(40, 3, 1, 0, 0.05), cv=2)  # Imports are no part of either time.
    echo_header("Model", "Rows", "Predictors", "Responses", "Levels", "Clean", "5% outliers")
    for model, *sizes in CASES[:1] if quick else CASES:
        rows, predictors, responses, levels = map(int, sizes)
        shares = []
        for bad_share in (0, 0.05):
            data = generated(rows, predictors, responses, levels, bad_share)
            start = process_time()
            kept, _ = screened(data, droreg.Settings.checked({"model": model}), Deadline())
            middle = process_time()
            droreg.fit(model, kept, outliers="keep")
            shares.append(f"{(middle - start) / (process_time() - middle):.1%}")
        echo_row(f"`{model}`", *(f"{size:,}" for size in sizes), *shares)
