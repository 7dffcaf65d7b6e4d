"""Read a file, or standard input, into a table."""

import csv
import os
from collections.abc import Sequence

import pandas as pd

from drodata.columns import DataError
from drodata.delimited import DelimitedText
from drodata.files import content_and_suffix, text_of
from drodata.options import FileOptions
from drodata.parsing import without_tokens
from drodata.tables import ParsedFile, table_of
from drodata.typed import read_parquet, read_stata
from drodata.workbooks import open_sheet

FilePath = str | os.PathLike[str]

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: FilePath,
    missing: Sequence[str] = (),
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header_row: int | str | None = None,
    last_row: int | None = None,
    separator: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, an Excel workbook, Parquet or Stata, as people really save them.

    The keyword arguments are needed only where a file could be read in two ways.

    Args:
        path: The file, or `"-"` for standard input.
        missing: Further values that stand for a missing one, such as `"-999"`.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: `"point"` or `"comma"`, for any column whose own cells do not show its decimal mark.
        header_row: The number of the row of names, or `"none"`.
        last_row: The number of the last row of data.
        separator: A character, `"tab"`, or `"space"` for any run of spaces and tabs.

    Returns:
        A table whose rows have the numbers that a spreadsheet shows. `attrs["notes"]` says what was left out
        or read in an unusual way, and a `Dataset` passes that on to its fits.
    """
    return read_file(path, FileOptions(missing, sheet, decimal, header_row, last_row, separator)).table


def read_file(path: FilePath, options: FileOptions) -> ParsedFile:
    try:
        return _parsed(*content_and_suffix(path), options)
    except (DataError, csv.Error, pd.errors.ParserError) as error:
        raise DataError(f"{'standard input' if path == '-' else path}: {str(error).strip()}") from error


def _parsed(content: bytes, suffix: str, options: FileOptions) -> ParsedFile:
    if content.startswith(_WORKBOOK_STARTS):
        options.refuse_layout("a workbook", ["separator"])
        sheet, notes = open_sheet(content, options)
        found = table_of(sheet, options)
        found.table.attrs["notes"] = (*notes, *found.table.attrs["notes"])
        return found
    if options.sheet is not None:
        raise DataError("this is not a workbook, so it has no sheets.")
    is_parquet = content.startswith(b"PAR1") and b"\0" in content
    if not (is_parquet or suffix == ".dta" or content.startswith(b"<stata_dta>")):
        return table_of(DelimitedText(text_of(content), options), options)
    options.refuse_layout("Parquet or Stata")
    typed = read_parquet(content) if is_parquet else read_stata(content)
    table = without_tokens(typed, options.missing)
    table.attrs = typed.attrs
    return ParsedFile(table)
