"""The DATA argument, a CSV file or a bundled example, and the flags that choose its columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from droreg.settings import MODELS

if TYPE_CHECKING:
    from pandas import DataFrame

    from drodata import Dataset

_EXAMPLE_PREFIX = "example:"
IF_MISSING = "Use --drop-missing to leave out such rows."
IF_TEXT = "Mend the cell, declare it with --missing, or choose the predictors with -x."

missing_option = click.option(
    "--missing", multiple=True, metavar="TOKEN", help="A value that stands for a missing one, such as -200."
)
_PARAMETERS = (
    click.argument("model", type=click.Choice(MODELS, case_sensitive=False), metavar="MODEL"),
    click.argument("data"),
    click.option("-y", "responses", multiple=True, metavar="COL", help="A response. Repeat for several."),
    click.option(
        "-x", "predictors", multiple=True, metavar="COL", help="A predictor.  [default: the other columns]"
    ),
    click.option("--weights", metavar="COL", help="A column of row weights."),
    missing_option,
    click.option("--drop-missing", is_flag=True, help="Leave out rows that miss a value which the fit uses."),
)


def model_and_data(command: Callable[..., None]) -> Any:
    """Give a command MODEL, DATA, and the flags that `read_dataset` takes."""
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


def read_data(data: str, missing: Sequence[str]) -> tuple["DataFrame", "Dataset | None"]:
    """Return the table, and the example that it comes from if it does."""
    import drodata

    if not data.startswith(_EXAMPLE_PREFIX):
        return drodata.read_table(data, missing), None
    example = drodata.example(data.removeprefix(_EXAMPLE_PREFIX))
    return example.table, example


def read_dataset(data: str, flags: Mapping[str, Any]) -> tuple["Dataset", list[str]]:
    """Return the rows and columns that the flags choose, and notes on them for the user."""
    from drodata import Dataset

    table, example = read_data(data, flags["missing"])
    if not (responses := flags["responses"] or (example.responses if example else ())):
        raise click.UsageError("Name a response column with -y.")
    dataset = Dataset.from_table(
        table,
        responses,
        flags["predictors"] or None,
        weights=flags["weights"],
        drop_missing=flags["drop_missing"],
    )
    notes = []
    if dropped := len(table) - len(dataset):
        notes.append(f"Left out for missing values: {dropped:,} of {len(table):,} rows.")
    if example:
        notes.append(f"Data: {example.credit}")
    return dataset, notes
