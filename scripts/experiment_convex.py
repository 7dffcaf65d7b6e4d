"""Blanchet, Glynn, Yan and Zhou's experiment: error against the true function, by the number of rows.

It writes convex.csv, convex.png and curve.png. Errors are at the training points, but for those marked fresh.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import droreg
from drodata import Dataset, convex_experiment
from droreg.aliases import Floats
from droreg.results.figures import new_figure, save_figure
from support.convex_rivals import kernel_smoother, least_squares
from support.experiments import Record, experiment, records, summarised

# Draws by size. Errors vary more in small samples, which are also quicker.
DRAWS = {50: 400, 100: 150, 150: 80, 200: 40, 250: 30, 300: 20, 350: 20}
FURTHER_DRAWS = {500: 8, 1000: 6, 2000: 4, 5000: 3}
FRESH_POINTS = 2000
# The authors' plotted values, from their repository JunYan65/DRCR_NIPS2019_Code, at the sizes of DRAWS.
PUBLISHED = {
    ("l1", "DRCR"): (0.1493, 0.1454, 0.1451, 0.1407, 0.1399, 0.1372, 0.1365),
    ("l1", "LSE(10)"): (0.1599, 0.1582, 0.1540, 0.1529, 0.1477, 0.1456, 0.1436),
    ("l1", "LSE(0.8)"): (0.2012, 0.2050, 0.2050, 0.2139, 0.2118, 0.2119, 0.2133),
    ("l1", "kernel"): (0.1534, 0.1561, 0.1552, 0.1534, 0.1538, 0.1521, 0.1520),
    ("l2", "DRCR"): (0.1858, 0.1825, 0.1816, 0.1763, 0.1755, 0.1725, 0.1724),
    ("l2", "LSE(10)"): (0.1987, 0.1975, 0.1934, 0.1920, 0.1856, 0.1835, 0.1807),
    ("l2", "LSE(0.8)"): (0.2518, 0.2576, 0.2568, 0.2676, 0.2660, 0.2661, 0.2683),
    ("l1", "DRCR, t(10)"): (0.1464, 0.1491, 0.1442, 0.1414, 0.1414, 0.1387, 0.1367),
}


def drcr(data: Dataset) -> droreg.Result:
    """With the authors' radius, and their cap on the slopes."""
    result = droreg.fit("convex", data, radius="rule", scale="none", max_slope=np.log(len(data)))
    if result.status != "optimal":
        raise droreg.SolveError(result)
    return result


def draw(n: int, seed: int) -> list[Record]:
    sample, fresh = convex_experiment(n, seed=seed), convex_experiment(FRESH_POINTS, seed=seed + 1)
    X, y = sample.data.X.to_numpy(), sample.data.Y.to_numpy().ravel()
    both, truth = (
        np.vstack([X, fresh.data.X.to_numpy()], dtype=np.float64),
        np.append(sample.truth, fresh.truth),
    )
    misses = {"DRCR": drcr(sample.data).predict(both).ravel() - truth}
    if n in DRAWS:
        for cap in (10, 0.8):  # Their slopes are the solver's, so they are not judged at fresh points.
            misses[f"LSE({cap})"] = least_squares(sample.data, cap).predict(X).ravel() - sample.truth
        misses["kernel"] = kernel_smoother(X, y, both) - truth
        heavy = convex_experiment(n, degrees_of_freedom=10, seed=seed)
        misses["DRCR, t(10)"] = drcr(heavy.data).predict(heavy.data.X).ravel() - heavy.truth
    return [
        {"n": n, "method": method, **_sizes(miss[:n], ""), **_sizes(miss[n:], "fresh_")}
        | {f"published_{norm}": _published(norm, method, n) for norm in ("l1", "l2")}
        for method, miss in misses.items()
    ]


def _sizes(misses: Floats, prefix: str) -> Record:
    return (
        {f"{prefix}l1": np.abs(misses).mean(), f"{prefix}l2": np.sqrt(np.square(misses).mean())}
        if len(misses)
        else {}
    )


def _published(norm: str, method: str, n: int) -> float:
    return dict(zip(DRAWS, PUBLISHED.get((norm, method), ()), strict=False)).get(n, np.nan)


def plot_errors(table: pd.DataFrame, path: Path) -> None:
    figure = new_figure(13, 4)
    *published, further = figure.subplots(1, 3)
    for axes, norm in zip(published, ("l1", "l2"), strict=True):
        for at, (method, rows) in enumerate(table[table["n"].isin(DRAWS)].groupby("method", sort=False)):
            axes.errorbar(
                rows["n"],
                rows[norm],
                rows[f"{norm}_se"],
                fmt="o-",
                color=f"C{at}",
                label=method,
                markersize=4,
            )
            axes.plot(rows["n"], rows[f"published_{norm}"], "x:", color=f"C{at}")
        axes.set(title=f"{norm} error (crosses are the authors')", xlabel="Rows")
    figure.legend(*published[0].get_legend_handles_labels(), loc="outside left upper")
    rows = table[table["method"] == "DRCR"]
    for column, label in (("l1", "at the training points"), ("fresh_l1", "at fresh points")):
        further.errorbar(rows["n"], rows[column], rows[f"{column}_se"], fmt="o-", label=label, markersize=4)
    further.set(title="l1 error of DRCR", xlabel="Rows", xscale="log", ylim=(0, None))
    further.legend()
    save_figure(figure, path)


def plot_curve(seed: int, path: Path) -> None:
    data = convex_experiment(60, n_predictors=1, seed=seed).data
    x, y = data.X.to_numpy(), data.Y.to_numpy().ravel()
    grid, figure = np.linspace(x.min(), x.max(), 400)[:, None], new_figure(6.5, 4)
    axes = figure.subplots()
    axes.scatter(x, y, s=10, color="grey")
    axes.plot(grid, np.abs(grid), "k:", label="true")
    axes.plot(grid, drcr(data).predict(grid), label="DRCR")
    for cap in (10, 0.8):
        axes.plot(grid, least_squares(data, cap).predict(grid), label=f"LSE({cap})")
    axes.plot(grid, kernel_smoother(x, y, grid), label="kernel")
    axes.set(title="One predictor, 60 rows", xlabel="x", ylabel="y")
    axes.legend()
    save_figure(figure, path)


@experiment
def main(quick: bool, seed: int, jobs: int, folder: Path) -> None:
    counts = {50: 3, 500: 2} if quick else DRAWS | FURTHER_DRAWS
    tasks = [
        (n, s)
        for n, count in counts.items()
        for s in np.random.SeedSequence([seed, n]).generate_state(count).tolist()
    ]
    table = summarised(records(draw, tasks, jobs), ["n", "method"], folder / "convex.csv")
    plot_errors(table, folder / "convex.png")
    plot_curve(seed, folder / "curve.png")


if __name__ == "__main__":
    main()
