"""Chen and Paschalidis's experiment: test error against the share of outliers, for nine methods.

It writes linear.csv and linear.png. A column ending in _over_mlr is the difference from mlr on the same
draws.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import droreg
from drodata import linear_experiment
from droreg.aliases import Floats
from droreg.results.figures import new_figure, save_figure
from support.experiments import Record, experiment, records, summarised
from support.linear_rivals import RIVALS

# The correlation of the outliers' noise, and its size.
SETTINGS = {"correlation 0.5": (0.5, 1), "correlation 0.1": (0.1, 1), "ten times larger": (0.5, 10)}
SHARES = (0.1, 0.3, 0.5, 0.8)
MODELS = ("decomp", "mlr", "exact")
DRAWS = 50


def weighted_error(training: Floats, test: Floats, n_coefficients: int) -> float:
    """WMSE, from the two sets of residuals."""
    covariance = training.T @ training / (len(training) - n_coefficients)
    return float(np.mean(np.sum(test * np.linalg.solve(covariance, test.T).T, axis=1)))


def draw(setting: str, share: float, seed: int) -> list[Record]:
    correlation, size = SETTINGS[setting]
    data = linear_experiment(
        outlier_share=share, outlier_correlation=correlation, outlier_size=size, seed=seed
    )
    X, Y, new_X, new_Y = (
        table.to_numpy() for table in (data.train.X, data.train.Y, data.test.X, data.test.Y)
    )
    fits = {name: rival.cross_validated(X, Y) for name, rival in RIVALS.items()}
    for model in MODELS:
        estimator = droreg.DROLinearRegressor(model, scale="none", intercept=False, outliers="keep")
        fits[model] = estimator.fit(X, Y).coef_.T
    errors = {
        name: np.array(
            [
                weighted_error(Y - X @ B, new_Y - new_X @ B, B.size),
                np.square(new_Y - new_X @ B).sum(axis=1).mean(),
            ]
        )
        for name, B in fits.items()
    }
    names = ("wmse", "mse", "wmse_over_mlr", "mse_over_mlr")
    return [
        {"setting": setting, "share": share, "method": method}
        | dict(zip(names, [*error, *(error - errors["mlr"])], strict=True))
        for method, error in errors.items()
    ]


def plot(table: pd.DataFrame, path: Path) -> None:
    figure = new_figure(12.5, 6.8)
    grid = figure.subplots(2, len(SETTINGS), sharex=True)
    for axes, (measure, setting) in zip(grid.ravel(), product(("wmse", "mse"), SETTINGS), strict=True):
        for method, rows in table[table["setting"] == setting].groupby("method", sort=False):
            style = "o-" if method in MODELS else ".--"
            axes.errorbar(
                rows["share"], rows[measure], rows[f"{measure}_se"], fmt=style, label=method, elinewidth=0.5
            )
        axes.set(title=f"Outliers: {setting}", ylabel=measure.upper())
    figure.supxlabel("Share of outliers among the training rows", fontsize="medium")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")
    save_figure(figure, path)


@experiment
def main(quick: bool, seed: int, jobs: int, folder: Path) -> None:
    seeds = np.random.SeedSequence(seed).generate_state(2 if quick else DRAWS).tolist()
    draws = records(draw, product(SETTINGS, SHARES[1:2] if quick else SHARES, seeds), jobs)
    plot(summarised(draws, ["setting", "share", "method"], folder / "linear.csv"), folder / "linear.png")


if __name__ == "__main__":
    main()
