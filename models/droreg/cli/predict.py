"""`droreg predict`."""

from pathlib import Path
from typing import Any

import click

from droreg.cli.data import file_flags, read_data
from droreg.cli.failures import check_outputs, reported
from droreg.cli.output import OUTPUT_FILE
from droreg.files import write_atomically
from droreg.spreadsheets import as_csv


@click.command()
@click.argument("saved_fit", metavar="FIT.json", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@file_flags
@click.option("--skip-missing", is_flag=True, help="Leave a prediction empty where a predictor is missing.")
@click.option("--subgradients", is_flag=True, help="Convex fits: add the slope in each predictor.")
@click.option("-o", "output", type=OUTPUT_FILE, help="Write the CSV here.")
def predict(
    saved_fit: Path, data: str, skip_missing: bool, subgradients: bool, output: Path | None, **flags: Any
) -> None:
    """Predict from a saved fit.

    Writes CSV, with a column per response and a row per row of DATA. Predictors are matched by name. The
    --missing tokens that were given to `fit` still count.
    """
    with reported(if_missing="Use --skip-missing to leave such predictions empty."):
        import pandas as pd

        from drodata import find_column
        from drodata.categories import input_names
        from droreg.storage import load

        check_outputs([output], saved_fit, data)
        result = load(saved_fit)
        fit = result.required_fit
        if result.status != "optimal":
            click.echo(f"Warning: this fit's status is {result.status}: {result.message}", err=True)
        table = read_data(data, flags | {"missing": result.missing + flags["missing"]})[0]
        for note in table.attrs.get("notes", ()):
            click.echo(note, err=True)
        X = table[[find_column(name, table.columns) for name in input_names(fit.predictors, fit.categories)]]
        usable = X.dropna() if skip_missing else X
        parts = [pd.DataFrame(result.predict(usable), usable.index, list(fit.responses))]
        if subgradients:
            names = [f"slope in {name}" for name in fit.predictors]
            parts.append(pd.DataFrame(result.subgradients(usable), usable.index, names))
        text = as_csv(pd.concat(parts, axis="columns").reindex(X.index), index=False)
        if output:
            write_atomically(output, text)
        else:
            click.echo(text, nl=False)
