"""Read a CSV file into a table."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from drodata.columns import DataError, require_distinct
from drodata.layout import DECIMAL_COMMA, Layout, find_layout, split_rows

_SAVED_INDEX_NAMES = ("", "Unnamed: 0")


def read_table(path: str | os.PathLike[str], missing: Sequence[str] = ()) -> pd.DataFrame:
    """Read delimited text, taking the tokens in `missing` for empty cells.

    Each row is labelled with the number that a spreadsheet shows beside it. Empty rows, empty columns
    without a name, and a first column without a name (a saved index) are left out.
    """
    decoded = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise DataError(f"{path}: this is not a text file. Save it as CSV.")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    try:
        layout = find_layout(text)
        table = _name_columns(_cells(text, layout, missing), layout)
        return _with_decimal_points(table) if layout.decimal == "," else table
    except (DataError, csv.Error, pd.errors.ParserError) as error:
        raise DataError(f"{path}: {str(error).strip()}") from error


def _cells(text: str, layout: Layout, missing: Sequence[str]) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=layout.separator,
        decimal=layout.decimal,
        names=range(layout.width),
        skiprows=layout.header_row,
        skip_blank_lines=False,
        skipinitialspace=True,
        na_values=list(missing),
        low_memory=False,
    )
    first_row = layout.header_row + 1
    cells = cells.set_axis(range(first_row, first_row + len(cells)))
    if cells.isna().all(axis="columns").any():  # A row of "NA" is a row, and an empty one is not.
        rows = enumerate(split_rows(text, layout.separator), start=1)
        cells = cells.drop(index=[number for number, row in rows if not any(row)], errors="ignore")
    if cells.empty:
        raise DataError("the file has a header but no rows.")
    return cells


def _name_columns(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    header = layout.header
    overflows = cells.iloc[:, len(header) :].notna().any(axis="columns")
    if overflows.any():
        raise DataError(
            f"row {overflows.idxmax()} has more cells than the {len(header)} in the header "
            f"(row {layout.header_row})."
        )
    names = {
        at: name or f"column {at + 1}"
        for at, name in enumerate(header)
        if (name or cells[at].notna().any()) and not (at == 0 and name in _SAVED_INDEX_NAMES)
    }
    require_distinct(list(names.values()))
    return cells[list(names)].rename(columns=names)


def _with_decimal_points(table: pd.DataFrame) -> pd.DataFrame:
    """Respell the numbers in text columns, so that a later error blames the cell that is really text."""
    for name in table.select_dtypes(exclude=["number", "bool"]):
        cells = table[name].astype("string").str.strip()
        dotted = cells.str.fullmatch(r"[+-]?\d*\.\d+", na=False)
        if dotted.any():
            raise DataError(
                f"column {name!r}, row {dotted.idxmax()}: {cells[dotted].iloc[0]!r} is ambiguous in a "
                "file with decimal commas. Save it with one decimal mark and no thousands separators."
            )
        numeric = cells.str.fullmatch(DECIMAL_COMMA.pattern, na=False)
        table[name] = cells.mask(numeric, cells.str.replace(",", "."))
    return table
