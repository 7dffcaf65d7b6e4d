"""Read a file, or standard input, into a table."""

import bz2
import csv
import gzip
import io
import lzma
import math
import os
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

import pandas as pd
from charset_normalizer import from_bytes
from pandas.api.types import infer_dtype

from drodata.columns import DataError, listed
from drodata.grids import DelimitedText, open_sheet
from drodata.options import FileOptions
from drodata.parsing import without_tokens
from drodata.tables import ParsedFile, table_of

FilePath = str | os.PathLike[str]

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".tgz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_TAR_MARKS = (b"ustar\0", b"ustar  \0")
_TAR_MARK_AT = 257
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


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
        return _parsed(*_content_and_suffix(path), options)
    except (DataError, csv.Error, pd.errors.ParserError) as error:
        raise DataError(f"{'standard input' if path == '-' else path}: {str(error).strip()}") from error


def _parsed(content: bytes, suffix: str, options: FileOptions) -> ParsedFile:
    if content.startswith(_WORKBOOK_STARTS):
        options.refuse_layout("a workbook", ["separator"])
        sheet, notes = open_sheet(content, options)
        found = table_of(sheet)
        found.table.attrs["notes"] = (*notes, *found.table.attrs["notes"])
        return found
    if options.sheet is not None:
        raise DataError("this is not a workbook, so it has no sheets.")
    is_parquet = content.startswith(b"PAR1") and b"\0" in content
    if not (is_parquet or suffix == ".dta" or content.startswith(b"<stata_dta>")):
        return table_of(DelimitedText(_text_of(content), options))
    options.refuse_layout("Parquet or Stata")
    typed = _parquet_table(content) if is_parquet else _stata_table(content)
    table = without_tokens(typed, options.missing)
    table.attrs = typed.attrs
    return ParsedFile(table)


def _content_and_suffix(path: FilePath) -> tuple[bytes, str]:
    """Return the bytes of a file, unpacked if its name says so, and the suffix of what they hold."""
    content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    content, suffix = _unpacked(content, PurePath(os.fspath(path).lower()))
    if content.startswith(_TAR_MARKS, _TAR_MARK_AT):
        raise DataError("this is a tar archive. Unpack the file to read.")
    return content, suffix


def _unpacked(content: bytes, name: PurePath) -> tuple[bytes, str]:
    try:
        if name.suffix == ".zip":
            return _only_member(zipfile.ZipFile(io.BytesIO(content)))
        if name.suffix in _DECOMPRESSORS:
            return _DECOMPRESSORS[name.suffix](content), PurePath(name.stem).suffix
    except _DAMAGE as error:
        raise DataError(f"this {name.suffix} file cannot be unpacked: {error}") from error
    return content, name.suffix


def _only_member(archive: zipfile.ZipFile) -> tuple[bytes, str]:
    # macOS adds a folder of its own to every archive.
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise DataError(
            f"it must hold one file, and holds {listed(names) or 'none'}. Unpack the one to read."
        )
    return archive.read(names[0]), PurePath(names[0].lower()).suffix


def _text_of(content: bytes) -> str:
    # A sample of one character keeps the library from ranking encodings by how well a table reads as prose.
    text = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise DataError("this is not a text file, a workbook, Parquet or Stata. Save it as CSV.")
    return str(text)


def _parquet_table(content: bytes) -> pd.DataFrame:
    try:
        table = pd.read_parquet(io.BytesIO(content), engine="pyarrow")
    except ImportError:
        raise DataError('Parquet needs pyarrow. To get it: pip install "droreg[parquet]".') from None
    except (ValueError, OSError) as error:
        raise DataError(f"this Parquet file cannot be read ({error}).") from error
    is_counter = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    table.attrs = {"notes": () if is_counter else ("The saved index labels the rows, and is not a column.",)}
    return table


def _stata_table(content: bytes) -> pd.DataFrame:
    """Labelled values are categories. Where only some numbers have a label, those are bad cells."""
    try:
        table, by_code = _labelled_stata(content)
    except (ValueError, OSError, KeyError, IndexError, struct.error) as error:
        raise DataError(f"this Stata file cannot be read ({' '.join(str(error).split())}).") from error
    for name in table.drop(columns=by_code).select_dtypes("category"):
        if infer_dtype(table[name].cat.categories) != "string":
            table[name] = table[name].astype(object).infer_objects()
    table = table.mask(table.isin([""]))  # This is Stata's missing text.
    table.index = pd.RangeIndex(1, len(table) + 1)
    note = f"Read as codes, since several of those share a label: {listed(by_code)}."
    table.attrs = {"notes": (note,) if by_code else ()}
    return table


def _labelled_stata(content: bytes) -> tuple[pd.DataFrame, list[str]]:
    """pandas refuses a whole file for one column whose labels repeat. Return such columns' names too."""
    codes = pd.read_stata(io.BytesIO(content), convert_categoricals=False)
    by_code: list[str] = []
    while others := [name for name in codes.columns if name not in by_code]:
        try:
            labelled = pd.read_stata(io.BytesIO(content), columns=others)
        except ValueError as error:
            if not (repeats := re.search(r"labels for column (\S+) are not unique", str(error))):
                raise
            by_code.append(repeats[1])
        else:
            codes[others] = labelled
            break
    return codes.astype(dict.fromkeys(by_code, "category")), by_code
