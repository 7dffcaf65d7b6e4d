"""Read delimited text into a table, and say what was left out or read in an unusual way."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import pandas as pd
from pandas.api.types import infer_dtype

from drodata.cells import MISSING, Notation, retyped
from drodata.columns import DataError, listed, require_distinct
from drodata.layout import Layout, find_layout, split_rows
from drodata.notation import marks_shown, readings

_SAVED_INDEX_NAMES = ("", "Unnamed: 0")
_CODE = re.compile(r"0\d+")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
_MAX_FOOTNOTES = 200


def read_delimited(text: str, missing: Sequence[str], decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    text, tokens = text.replace("\r\n", "\n").replace("\r", "\n"), MISSING | set(missing)
    layout = find_layout(text, tokens)
    notation = Notation(layout.separator, decimal, marks_shown(c for row in layout.sample for c in row))
    # Leading zeros mark a code, such as a postcode. It stays text.
    codes = {at for row in layout.sample for at, cell in enumerate(row) if _CODE.fullmatch(cell)}
    cells = _cells(text, layout, notation.likely, tokens, codes)
    notes = [f"Left out above the data: {_rows(layout.skipped)}."] if layout.skipped else []

    if footer := sorted(_footer(cells, tokens)):
        notes.append(f"Left out below the data, as notes or totals: {_rows(footer)}.")
    if (cells := cells.drop(index=footer)).empty:
        raise DataError("the file has a header but no rows.")
    names = [*layout.names, *[""] * layout.width]
    unusual = defaultdict(list)
    for at in range(layout.width):
        is_typed = cells[at].dtype.kind in "fiub" or infer_dtype(cells[at]) == "boolean"
        if not is_typed and not (at in codes and cells[at].str.isdigit().all()):
            name = names[at] or f"column {at + 1}"
            cells[at], dressings = retyped(cells[at].rename(name), notation, tokens)
            for dressing in dressings if cells[at].dtype.kind == "f" else ():
                unusual[dressing].append(name)
    if notation.likely == "," and any(
        "," in cell and readings(cell) for row in layout.sample for cell in row
    ):
        notes.append("Commas in numbers were read as decimal marks.")
    notes += [f"Read as numbers with {dressing}: {listed(found)}." for dressing, found in unusual.items()]

    if names[0] in _SAVED_INDEX_NAMES and cells[0].notna().any():
        notes.append("Left out the first column, which has no name and was taken for a saved index.")
    return _named(cells, layout), notes


def _cells(text: str, layout: Layout, mark: str, missing: Collection[str], codes: set[int]) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=layout.separator,
        decimal=mark,
        names=range(layout.width),
        dtype=dict.fromkeys(codes, "string"),
        skiprows=layout.first_row - 1,
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=list(missing),
        low_memory=False,
    )
    cells = cells.set_axis(range(layout.first_row, layout.first_row + len(cells)))
    if (
        cells.isna().sum(axis="columns").max() >= layout.width - 1
    ):  # A row of "NA" is a row, and an empty one is not.
        rows = enumerate(split_rows(text, layout.separator), start=1)
        cells = cells.drop(index=[number for number, row in rows if not any(row)], errors="ignore")
    return cells


def _footer(cells: pd.DataFrame, missing: Collection[str]) -> Iterator[int]:
    """Yield the last rows, for as long as they are notes or totals and not data."""
    rows = {
        number: {at: str(cell).strip() for at, cell in enumerate(row) if pd.notna(cell)}
        for number, *row in cells.tail(_MAX_FOOTNOTES).itertuples()
    }
    numeric = {at for row in rows.values() for at, cell in row.items() if readings(cell)}
    widest = max(map(len, rows.values()), default=0)
    for number, row in reversed(rows.items()):
        first = next(iter(row.values()), "")
        is_text = bool(re.search(r"[^\W\d]", first)) and not readings(first) and first not in missing
        has_no_number = not any(map(readings, row.values())) and len(row) < widest
        # Text in a column of labels is a row that lacks its numbers, unless it reads as a remark.
        is_remark = (
            min(row, default=0) in numeric
            or number - 1 not in rows
            or bool(re.search(r"[:*]|\S \S+ \S", first))
        )
        is_set_apart = (
            number - 1 not in rows and len(rows) > 1 and min(row, default=0) in numeric and " " in first
        )
        # A label that other rows have too, such as a rating of "average", is a category.
        is_total = _TOTAL.fullmatch(first) and (cells[min(row)] == cells.at[number, min(row)]).sum() == 1
        if not (is_text and ((has_no_number and is_remark) or is_set_apart or is_total)):
            return
        yield number


def _named(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    header = layout.names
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


def _rows(numbers: Sequence[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {numbers[0]} to {numbers[-1]}"
