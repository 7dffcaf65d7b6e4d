"""The DATA argument, a file or a bundled example, and the flags that choose its columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from droreg.formulations.table import MODELS

if TYPE_CHECKING:
    from drodata import Dataset
    from drodata.options import Precedent
    from drodata.tables import ParsedFile
    from droreg.results.reading import Reading

IF_MISSING = "Use --drop-missing to leave out such rows."
IF_TEXT = (
    "Mend the cell, declare it with --missing, choose the predictors with -x, or use --categorical. "
    "If the table ends above it, use --last-row."
)


def _row_or_none(context: click.Context, parameter: click.Parameter, given: str | None) -> int | str | None:
    """What is neither is passed on too, for `FileOptions` to refuse."""
    return int(given) if given and given.isdecimal() else given and given.lower()


_FILE_FLAGS = (
    click.option(
        "--missing",
        multiple=True,
        metavar="TOKEN",
        help="A value that stands for a missing one, such as -200.",
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
    click.option(
        "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if it is unclear."
    ),
    click.option("--separator", metavar="S", help="What stands between cells: a character, tab or space."),
    click.option(
        "--header-row", metavar="N|none", callback=_row_or_none, help="The row that names the columns."
    ),
    click.option("--last-row", type=click.IntRange(min=1), metavar="N", help="The last row of data."),
)
_MODEL_AND_COLUMNS = (
    click.argument("model", type=click.Choice(list(MODELS), case_sensitive=False), metavar="MODEL"),
    click.argument("data"),
    click.option(
        "-y",
        "responses",
        multiple=True,
        metavar="COL",
        help="A response, by name or as 'column 2'. Repeat for several.",
    ),
    click.option(
        "-x",
        "predictors",
        multiple=True,
        metavar="COL",
        help="A predictor.  [default: the other named columns, less dates and identifiers]",
    ),
    click.option(
        "--categorical", multiple=True, metavar="COL", help="A predictor whose numbers are categories."
    ),
    click.option("--weights", metavar="COL", help="A column of row weights."),
    click.option(
        "--groups", metavar="COL", help="A column of groups, which cross-validation keeps together."
    ),
    click.option("--drop-missing", is_flag=True, help="Leave out rows that miss a value which the fit uses."),
)


def file_flags(command: Callable[..., None]) -> Any:
    """Give a command the flags that `read_data` takes."""
    for parameter in reversed(_FILE_FLAGS):
        command = parameter(command)
    return command


def model_and_data(command: Callable[..., None]) -> Any:
    """Give a command MODEL, DATA, and the flags that `read_dataset` takes."""
    command = file_flags(command)
    for parameter in reversed(_MODEL_AND_COLUMNS):
        command = parameter(command)
    return command


def read_data(
    data: str, flags: Mapping[str, Any], precedent: Precedent | None = None
) -> tuple[ParsedFile, Dataset | None]:
    """Return the file, and the example that it is if it is one."""
    from drodata.bundled import read_source
    from drodata.options import FileOptions

    return read_source(data, FileOptions.among(flags, precedent))


def read_dataset(data: str, flags: Mapping[str, Any], linear: str | Sequence[str] = ()) -> Dataset:
    """Return the rows and columns that the flags choose. `linear` columns are predictors too."""
    from drodata import Dataset
    from drodata.columns import listed
    from droreg.formulations.limits import check_coefficients
    from droreg.formulations.sample import with_linear

    predictors = flags["predictors"] and with_linear(flags["predictors"], linear)
    file, example = read_data(data, {**flags, "predictors": predictors})
    if not (responses := flags["responses"] or (example.responses if example else ())):
        raise click.UsageError(
            f"Name a response column with -y. The columns are {listed(list(file.table.columns))}."
        )
    names = ("weights", "groups", "categorical", "drop_missing", "dates", "exact_codes")
    chosen = {name: flags[name] for name in names if name in flags}
    dataset = Dataset.from_table(
        file.table, responses, predictors or None, check_size=check_coefficients, **chosen
    )
    return replace(dataset, notes=(*dataset.notes, f"Data: {example.credit}")) if example else dataset


def read_again(data: str, reading: Reading) -> Dataset:
    return read_dataset(data, dict(reading))
