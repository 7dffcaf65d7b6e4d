"""Read a file, or standard input, into a table."""

import csv
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from drodata.cells import without_tokens
from drodata.columns import DataError
from drodata.delimited import read_delimited
from drodata.workbooks import sheet_text

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKS = {None: None, "point": ".", "comma": ","}


def read_table(
    path: str | os.PathLike[str],
    missing: Sequence[str] = (),
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, an Excel workbook or Parquet. The path "-" is standard input.

    The tokens in `missing` stand for empty cells. `decimal` is "point" or "comma", for a file that does not
    show which. Each row is labelled with the number that a spreadsheet shows beside it. `attrs["notes"]` says
    what was left out or read in an unusual way, and a `Dataset` passes that on to its fits.
    """
    if decimal not in _MARKS:
        raise DataError(f"decimal must be 'point' or 'comma', not {decimal!r}.")
    content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    try:
        table, notes = _parsed(content, missing, sheet, _MARKS[decimal])
    except (DataError, csv.Error, pd.errors.ParserError) as error:
        raise DataError(f"{'standard input' if path == '-' else path}: {str(error).strip()}") from error
    table = without_tokens(table, missing)
    table.attrs = {"notes": tuple(notes)}
    return table


def _parsed(
    content: bytes, missing: Sequence[str], sheet: str | int | None, mark: str | None
) -> tuple[pd.DataFrame, list[str]]:
    if content.startswith(_WORKBOOK_STARTS):
        text, sheet_notes = sheet_text(content, sheet)
        table, notes = read_delimited(text, missing, mark)
        return table, sheet_notes + notes
    if sheet is not None:
        raise DataError("this is not a workbook, so it has no sheets.")
    if content.startswith(b"PAR1") and b"\0" in content:
        return _parquet(content)
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise DataError("this is not a text file, a workbook or Parquet. Save it as CSV.")
    return read_delimited(str(decoded), missing, mark)


def _parquet(content: bytes) -> tuple[pd.DataFrame, list[str]]:
    try:
        table = pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError) as error:
        raise DataError(f"this Parquet file cannot be read ({error}).") from error
    is_counter = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return table, [] if is_counter else ["The saved index labels the rows, and is not a column."]
