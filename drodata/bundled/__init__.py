"""Small real data sets that come with the package."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path

import pandas as pd

from drodata.columns import find_column
from drodata.dataset import Dataset
from drodata.options import FileOptions
from drodata.reading import read_file, read_table
from drodata.tables import ParsedFile

EXAMPLE_PREFIX = "example:"


@dataclass(frozen=True)
class Example:
    """Where an example comes from, and which of its columns are the responses."""

    load: Callable[[], pd.DataFrame]
    responses: tuple[str, ...]
    credit: str


def _packaged(filename: str) -> pd.DataFrame:
    with as_file(files(__name__) / filename) as path:
        return read_table(path).reset_index(drop=True)


def _linnerud() -> pd.DataFrame:
    from sklearn.datasets import load_linnerud  # slow to import

    table: pd.DataFrame = load_linnerud(as_frame=True).frame
    return table


EXAMPLES = {
    "cobb_douglas": Example(
        lambda: _packaged("cobb_douglas.csv").set_index("year"),
        ("output",),
        "US manufacturing, 1899 to 1922, as indices. Cobb and Douglas (1928). Public domain.",
    ),
    "engel": Example(
        lambda: _packaged("engel.csv"),
        ("foodexp",),
        "Engel (1857), as used by Koenker and Bassett (1982). Public domain, from statsmodels.",
    ),
    "linnerud": Example(
        _linnerud,
        ("Weight", "Waist", "Pulse"),
        "Linnerud's exercise data, in Tenenhaus (1998). Loaded from scikit-learn.",
    ),
    "stackloss": Example(
        lambda: _packaged("stackloss.csv"),
        ("STACKLOSS",),
        "Brownlee (1965). Public domain, from statsmodels.",
    ),
}


def read_source(
    source: str, options: FileOptions, folder: Path | None = None
) -> tuple[ParsedFile, Dataset | None]:
    """Return the table of `example:NAME` with that example, or else that of a file under any `folder`."""
    if not source.startswith(EXAMPLE_PREFIX):
        return read_file(folder / source if folder else source, options), None
    options.refuse_layout("an example")
    found = example(source.removeprefix(EXAMPLE_PREFIX))
    return ParsedFile(found.table), found


def example(name: str) -> Dataset:
    """Load a small public data set.

    Args:
        name: `"cobb_douglas"`, `"engel"`, `"linnerud"` or `"stackloss"`. `EXAMPLES` lists them.
    """
    entry = EXAMPLES[find_column(name, EXAMPLES, among="examples")]
    return Dataset.from_table(entry.load(), entry.responses, credit=entry.credit)
