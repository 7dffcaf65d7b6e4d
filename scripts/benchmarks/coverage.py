"""Measure by simulation how often a 95% bootstrap interval holds the population's optimum.

The exit code is 1 if some figure is covered in under 88% of the samples in which it has an interval.
"""

import sys
from functools import partial
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import droreg
from droreg.errors import NotApplicableError
from support.designs import DESIGNS, Design
from support.reports import echo_header, echo_row

LEAST_COVERAGE = 0.88
# A share of fewer intervals than this says little.
FEWEST_INTERVALS = 50
ROUNDING = 1e-6


def intervals(design: Design, seed: int, draws: int) -> pd.DataFrame:
    data = design.sample(seed)
    result = droreg.fit(design.model, data, **design.options)
    options: dict[str, Any] = {"draws": draws, "at": design.at, "counts": design.counts, "seed": seed}
    bootstrap = partial(droreg.bootstrap, result, data, extend=design.options.get("extend"), **options)
    try:
        return bootstrap(efficiency=bool(design.mean_scores))
    except NotApplicableError:  # The residuals have no split.
        return bootstrap()


def coverage(design: Design, found: list[pd.DataFrame]) -> pd.DataFrame:
    """Return each figure's number of intervals, their coverage, and their width over an exact one's."""
    truth = design.population_optimum()
    table = pd.concat(found)
    table["error"] = (table["estimate"] - truth.loc[table.index].to_numpy()).abs()
    table["covers"] = truth.loc[table.index].between(table["lower"] - ROUNDING, table["upper"] + ROUNDING)
    table["width"] = table["upper"] - table["lower"]
    given = table.dropna(subset="width").groupby("name", sort=False)
    exact_width = 2 * given["error"].quantile(0.95)
    figures = {
        "intervals": given.size(),
        "coverage": given["covers"].mean(),
        "width": given["width"].median() / exact_width.where(exact_width > ROUNDING),
    }
    return pd.DataFrame(figures).reindex(truth.index).fillna({"intervals": 0})


@click.command(help=__doc__)
@click.option("--samples", default=200, help="Simulated data sets for each design.")
@click.option("--draws", default=79, help="Bootstrap draws for each data set.")
@click.option("--jobs", default=1, help="Processes.")
@click.option(
    "--only", multiple=True, type=click.Choice(list(DESIGNS)), help="One design. Repeat for several."
)
def main(samples: int, draws: int, jobs: int, only: tuple[str, ...]) -> None:
    echo_header("Design", "Rows", "Figures", "With an interval", "Least coverage", "Mean", "Width")
    least = []
    for name in only or DESIGNS:
        design = DESIGNS[name]
        figures = coverage(
            design, Parallel(jobs)(delayed(intervals)(design, s, draws) for s in range(samples))
        )
        judged = figures[figures["intervals"] >= min(FEWEST_INTERVALS, samples / 2)]
        least.append(judged["coverage"].min())
        cells = [f"{figures['intervals'].mean() / samples:.0%}", "", "", ""]
        if len(judged):
            cells[1:] = (
                f"{least[-1]:.1%}",
                f"{judged['coverage'].mean():.1%}",
                f"{judged['width'].median():.2f}",
            )
        echo_row(name, f"{design.rows:,}", len(figures), *cells)
    sys.exit(int((np.array(least) < LEAST_COVERAGE).any()))
