"""`droreg predict`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from droreg._util.files import write_atomically
from droreg._util.spreadsheets import as_csv
from droreg._util.status import SOLVED
from droreg.cli.data import file_flags, read_data
from droreg.cli.failures import check_outputs, reported
from droreg.cli.output import OUTPUT_FILE
from droreg.options.settings import UnknownLevels

if TYPE_CHECKING:
    from pandas import DataFrame

    from droreg.aliases import Floats
    from droreg.results.result import Result

_IF_MISSING = "Use --skip-missing to leave such predictions empty, or --last-row if the data ends above it."
_IF_TEXT = "Mend the cell, declare it with --missing, or use --last-row if the data ends above it."


@click.command()
@click.argument("saved_fit", metavar="FIT.json", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@file_flags
@click.option(
    "--keep", multiple=True, metavar="COL", help="Copy this column to the output. Repeat for several."
)
@click.option("--skip-missing", is_flag=True, help="Leave a prediction empty where a predictor is missing.")
@click.option(
    "--unknown-levels",
    type=click.Choice(get_args(UnknownLevels)),
    help="What a new level of a category predicts.  [default: as when it was fitted]",
)
@click.option("--subgradients", is_flag=True, help="Convex fits: add the slope in each predictor.")
@click.option("-o", "output", type=OUTPUT_FILE, help="Write the CSV here.")
def predict(
    saved_fit: Path,
    data: str,
    keep: tuple[str, ...],
    skip_missing: bool,
    unknown_levels: str | None,
    subgradients: bool,
    output: Path | None,
    **flags: Any,
) -> None:
    """Predict from a saved fit.

    Writes CSV, with a column per response and a row per row of DATA, totals and notes included. A fit
    with an interval adds each response's lower and upper end. Predictors are matched by name. The fit's
    decimal marks, --missing tokens and --sheet still count.
    """
    with reported(_IF_MISSING, _IF_TEXT):
        import pandas as pd

        from drodata.categories import input_names
        from drodata.columns import naming_ruled_lines
        from droreg.results.result import load

        check_outputs([output], saved_fit, data)
        result = load(saved_fit)
        reading = result.required_reading
        if unknown_levels:
            fit = result.required_fit.model_copy(update={"unknown_levels": unknown_levels})
            result = result.model_copy(update={"fit": fit})
        if result.status not in SOLVED:
            click.echo(f"Warning: this fit's status is {result.status}: {result.message}", err=True)
        missing = result.missing + flags["missing"]
        file = read_data(data, flags | {"missing": missing}, reading.precedent())[0]
        for note in file.table.attrs.get("notes", ()):
            click.echo(note, err=True)
        kept = file.as_written(list(dict.fromkeys(keep))).reset_index(drop=True)
        X = file.values(
            input_names(result.required_fit.predictors, result.required_fit.categories), reading.categorical
        )
        with naming_ruled_lines(file.table):
            predicted = _predictions(result, X, skip_missing, subgradients)
        kept = kept.rename(columns={name: f"{name} (given)" for name in predicted.columns})
        text = as_csv(pd.concat([kept, predicted], axis="columns"), index=False)
        if output:
            write_atomically(output, text)
        else:
            click.echo(text, nl=False)


def _predictions(result: Result, X: DataFrame, skip_missing: bool, subgradients: bool) -> DataFrame:
    """Return a row for each row of X. They are paired by position, since labels may repeat."""
    import numpy as np
    import pandas as pd

    fit = result.required_fit
    is_usable = X.notna().all(axis="columns").to_numpy() | (not skip_missing)
    names = list(fit.outputs)
    methods: list[Callable[[DataFrame], Floats]] = [result.predict]
    if result.interval:
        names += [f"{name} {end}" for end in ("lower", "upper") for name in fit.responses]
        methods.append(lambda rows: np.hstack(result.predict_interval(rows)))
    if subgradients:
        names += [f"slope in {name}" for name in fit.predictors]
        methods.append(result.subgradients)
    cells = np.full((len(X), len(names)), np.nan)
    if is_usable.any():
        cells[is_usable] = np.hstack([method(X[is_usable]) for method in methods])
    return pd.DataFrame(cells, columns=names)
