"""Measure on real data the share of new rows that a 90% prediction interval holds.

FOLDER holds the CSV files that `support/real_data.py` names, at any depth.
"""

from pathlib import Path

import click
import numpy as np
from joblib import Parallel, delayed

import droreg
from drodata import Dataset
from support.real_data import data_sets, folder_and_only
from support.reports import echo_header, echo_row

FEWEST_TEST_ROWS, MOST_TEST_ROWS = 60, 3000


def share_held(model: str, data: Dataset, rows: int, seed: int) -> float:
    ranks = np.random.default_rng([seed, rows]).permutation(len(data))
    test = data.take((rows <= ranks) & (ranks < rows + MOST_TEST_ROWS))
    lower, upper = droreg.fit(model, data.take(ranks < rows), interval=0.9).predict_interval(
        test.X.to_numpy()
    )
    Y = test.Y.to_numpy()
    return float(np.mean((lower <= Y) & (upper >= Y)))


@click.command(help=__doc__)
@folder_and_only
@click.option("--samples", default=12, help="Training samples of each data set.")
@click.option("--rows", default=100, help="Training rows.")
@click.option("--jobs", default=1, help="Processes.")
def main(folder: Path, only: tuple[str, ...], samples: int, rows: int, jobs: int) -> None:
    echo_header("Data", "Model", "Rows", "Held", "Standard error")
    for name, model, data in data_sets(folder, only, rows + FEWEST_TEST_ROWS):
        shares = Parallel(jobs)(delayed(share_held)(model, data, rows, seed) for seed in range(samples))
        error = np.std(shares) / np.sqrt(max(samples - 1, 1))
        echo_row(name, f"`{model}`", f"{rows:,}", f"{np.mean(shares):.1%}", f"{error:.1%}")
