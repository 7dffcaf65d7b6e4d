"""Take a cost matrix as a table or a file, and keep it as numbers by row and column."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from droreg.errors import OptionError

MAHALANOBIS = "mahalanobis"


def as_entries(given: Any) -> object:
    """A first column may name the rows. Rows that have no names are in the order of the columns."""
    if isinstance(given, str) and given.lower() == MAHALANOBIS:
        return MAHALANOBIS
    is_file = isinstance(given, str | os.PathLike) and Path(given).is_file()
    if not (is_file or hasattr(given, "columns")):
        return given
    from drodata import numeric_columns, read_table  # slow to import
    from drodata.columns import as_pandas

    table = read_table(given) if is_file else as_pandas(given)
    if table.shape[1] == len(table) + 1:
        table = table.set_index(table.columns[0])
    columns, rows = list(map(str, table.columns)), list(map(str, table.index))
    if table.index.dtype.kind in "iu" and set(rows) != set(columns):
        rows = columns
    if not len(table) == len(columns) == len(set(columns)) == len(set(rows)):
        raise OptionError("cost_matrix", "must be square, with one row and one column for each name.")
    entries = numeric_columns(table, columns).tolist()
    return {row: dict(zip(columns, own, strict=True)) for row, own in zip(rows, entries, strict=True)}


def with_square_names(entries: Any) -> object:
    for row in entries.values() if isinstance(entries, dict) else ():
        if unmatched := row.keys() ^ entries.keys():
            raise OptionError("cost_matrix", f"must have both a row and a column for {min(unmatched)!r}.")
    return entries


def file_beside(folder: Path, options: Mapping[str, object]) -> dict[str, str]:
    """Return the option with its path taken from a folder, if it names a file."""
    given = options.get("cost_matrix")
    is_path = isinstance(given, str) and given.lower() != MAHALANOBIS
    return {"cost_matrix": str(folder / str(given))} if is_path else {}
