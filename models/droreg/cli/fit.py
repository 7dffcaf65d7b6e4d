"""`droreg fit`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from droreg.cli.data import missing_option, read_data
from droreg.cli.failures import check_output, reported
from droreg.cli.options import given_options, settings_flags
from droreg.settings import MODELS

_IF_MISSING = "Use --drop-missing to leave out such rows."
_IF_TEXT = "Mend the cell, declare it with --missing, or choose the predictors with -x."


@click.command()
@click.argument("model", type=click.Choice(MODELS, case_sensitive=False), metavar="MODEL")
@click.argument("data")
@click.option("-y", "responses", multiple=True, metavar="COL", help="A response. Repeat for several.")
@click.option(
    "-x", "predictors", multiple=True, metavar="COL", help="A predictor.  [default: the other columns]"
)
@click.option("--weights", metavar="COL", help="A column of row weights.")
@missing_option
@click.option("--drop-missing", is_flag=True, help="Leave out rows that miss a value which the fit uses.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option(
    "-o", "output", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Save the fit."
)
def fit(
    model: str,
    data: str,
    responses: tuple[str, ...],
    predictors: tuple[str, ...],
    weights: str | None,
    missing: tuple[str, ...],
    drop_missing: bool,
    as_json: bool,
    output: Path | None,
    **flags: Any,
) -> None:
    """Fit a model to a CSV file.

    \b
    MODEL  decomp, mlr or exact (linear), or convex or concave
    DATA   a CSV file, or example:engel, example:linnerud or example:stackloss

    The exit code is 0 only for a verified optimum.
    """
    # Whatever an extension prints must not get into the JSON.
    with reported(_IF_MISSING, _IF_TEXT), redirect_stdout(sys.stderr):
        from drodata import Dataset
        from droreg import api

        check_output(output, data, flags["extend"])
        options = given_options(flags)
        table, example = read_data(data, missing)
        if not (responses := responses or (example.responses if example else ())):
            raise click.UsageError("Name a response column with -y.")
        dataset = Dataset.from_table(
            table, responses, predictors or None, weights=weights, drop_missing=drop_missing
        )
        result = api.fit(model, dataset, **options)

    notes = list(result.notes)
    if dropped := len(table) - len(dataset):
        notes.append(f"Left out for missing values: {dropped:,} of {len(table):,} rows.")
    if example:
        notes.append(f"Data: {example.credit}")
    result = result.model_copy(update={"notes": tuple(notes), "missing": missing})
    with reported():
        try:
            if output and result.fit:
                result.save(output)
        finally:
            click.echo(json.dumps(result.model_dump(mode="json")) if as_json else str(result))
    if result.status != "optimal":
        raise click.ClickException(f"{result.status}: {result.message}")


fit.params.extend(settings_flags())
