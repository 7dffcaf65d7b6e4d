"""The DATA argument: a CSV file, or a bundled example."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pandas import DataFrame

    from drodata import Dataset

_EXAMPLE_PREFIX = "example:"

missing_option = click.option(
    "--missing", multiple=True, metavar="TOKEN", help="A value that stands for a missing one, such as -200."
)


def read_data(data: str, missing: Sequence[str]) -> tuple["DataFrame", "Dataset | None"]:
    """Return the table, and the example that it comes from if it does."""
    import drodata

    if not data.startswith(_EXAMPLE_PREFIX):
        return drodata.read_table(data, missing), None
    example = drodata.example(data.removeprefix(_EXAMPLE_PREFIX))
    return example.table, example
