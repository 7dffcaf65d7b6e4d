"""Test each way to choose the radius on real shifts, beside scikit-learn's tuned and robust regressions.

Each data set is sorted by one column, or left in the order of time. The first two thirds are fitted, and the
last third is tested. FOLDER holds the CSV files that `support/real_data.py` names, at any depth.
"""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor, LassoCV, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import drodata
from droreg import DROLinearRegressor
from droreg.aliases import Floats
from support.real_data import CASES, files_in, folder_and_only
from support.reports import echo_header, echo_row

LARGEST_SAMPLE = 600
SHIFTS = {
    "stackloss": "AIRFLOW",
    "engel": "income",
    "barro": "lgdp2",
    "concrete_slump": "cement",
    "energy_enb2012": "X1",
    "jura": "Xloc",
    "water_quality": "std_temp",
    "air_quality_sensors": None,
    "oecd_ghg": "CPNK",
    "cps1988": "education",
    "power_plant": "AT",
    "nber_ces": "year",
}
RIVALS = {"LassoCV": LassoCV(), "RidgeCV": RidgeCV(np.logspace(-4, 4, 33)), "Huber": HuberRegressor()}
METHODS = ["Radius 0", "Random folds", "`clusters`", "`target`", "`target`, lasso", *RIVALS]


def split(data: drodata.Dataset, column: str | None) -> list[tuple[Floats, Floats]]:
    order = (
        np.arange(len(data)) if column is None else np.argsort(data.table[column].to_numpy(), kind="stable")
    )
    rng = np.random.default_rng(0)
    parts = (rng.permutation(rows)[:LARGEST_SAMPLE] for rows in np.split(order, [2 * len(data) // 3]))
    return [(data.X.to_numpy()[rows], data.Y.to_numpy()[rows]) for rows in parts]


def errors(train: tuple[Floats, Floats], test: tuple[Floats, Floats]) -> Floats:
    """Return each method's mean absolute error, over the least of them."""
    ours: list[dict[str, Any]] = [{"radius": 0}, {}, {"cv": "clusters"}, {"target": test[0]}]
    ours.append({"target": test[0], "norm": "inf"})
    theirs = (
        TransformedTargetRegressor(
            make_pipeline(StandardScaler(), MultiOutputRegressor(each)), transformer=StandardScaler()
        )
        for each in RIVALS.values()
    )
    methods = [*(DROLinearRegressor(**options) for options in ours), *theirs]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        misses = [method.fit(*train).predict(test[0]) - test[1] for method in methods]
    means = np.mean(np.abs(misses) / train[1].std(axis=0), axis=(1, 2))
    return np.asarray(means / means.min())


@click.command(help=__doc__)
@folder_and_only
def main(folder: Path, only: tuple[str, ...]) -> None:
    def show(name: str, column: str, ratios: Floats) -> None:
        echo_row(name, column, *(f"{ratio:.2f}" for ratio in ratios))

    echo_header("Data", "Shift in", *METHODS)
    found = []
    for case, path in files_in(folder, CASES, only):
        if case.name in SHIFTS:
            found.append(errors(*split(case.read(path), SHIFTS[case.name])))
            show(case.name, SHIFTS[case.name] or "time", found[-1])
    show("Geometric mean", "", np.exp(np.log(found).mean(axis=0)))
