"""Time `droreg.fit` on generated data of several sizes, at one radius and cross-validated."""

import click

import drodata
import droreg
from support.reports import echo_header, echo_row

RADIUS = 0.01
# model, norm, rows, predictors, and whether to cross-validate too
CASES = [
    ("mlr", "2", 100, 20, True),
    ("decomp", "2", 1000, 20, True),
    ("mlr", "2", 1000, 20, True),
    ("exact", "2", 1000, 20, True),
    ("mlr", "inf", 1000, 20, True),
    ("mlr", "2", 5000, 20, False),
    ("convex", "1", 100, 5, True),
    ("convex", "1", 400, 5, True),
    ("convex", "2", 400, 5, False),
    ("convex", "1", 1000, 2, False),
    ("convex", "1", 1000, 1, True),
    ("convex", "1", 10_000, 1, False),
]


def seconds(model: str, data: drodata.Dataset, norm: str, radius: float | str) -> str:
    result = droreg.fit(model, data, norm=norm, radius=radius)
    if result.status != "optimal":
        raise click.ClickException(result.message)
    return f"{result.seconds:.2f}"


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Only the smallest cases.")
def main(quick: bool) -> None:
    seconds("mlr", drodata.example("stackloss"), "2", "cv")  # Imports are not timed.
    echo_header("Model", "Norm", "Rows", "Predictors", "One radius", "Cross-validated")
    for model, norm, rows, predictors, cross_validate in CASES:
        if quick and rows > 100:
            continue
        if model == "convex":
            data = drodata.convex_experiment(rows, n_predictors=predictors).data
        else:
            data = drodata.linear_experiment(rows, n_predictors=predictors).train
        single = seconds(model, data, norm, RADIUS)
        tuned = seconds(model, data, norm, "cv") if cross_validate else ""
        echo_row(f"`{model}`", norm, f"{rows:,}", predictors, single, tuned)
