"""Choose a sheet of a workbook, and give its cells with their types."""

import io
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from drodata.cells import Content, Row, cleaned_row, filled_width
from drodata.columns import DataError, find_column, listed
from drodata.options import FileOptions
from drodata.top_rows import TopRows

_TOP_ROWS = 1000
_TOP_CELLS = 100_000


class Worksheet:
    """A `CellGrid`."""

    separator = ""

    def __init__(self, sheet: CalamineSheet, options: FileOptions) -> None:
        self.name = sheet.name
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [["#N/A" if isinstance(cell, CellError) else cell for cell in row] for row in cells]
        _fill_merged_cells(rows, sheet)
        while rows and not filled_width(cleaned_row(rows[-1])):
            rows.pop()
        self._rows = rows[: options.last_row]
        header_row = options.header_row if isinstance(options.header_row, int) else 0
        count = header_row + min(_TOP_ROWS, 20 + _TOP_CELLS // max(sheet.width, 1))
        self.top = TopRows([cleaned_row(row) for row in self._rows[:count]], options)

    @property
    def holds_table(self) -> bool:
        """Whether it has named columns over numbers, as a page of notes does not."""
        top = self.top
        if top.has_needed_names:
            return True
        is_named = top.naming_row is not None or top.options.header_row is not None
        return is_named and top.width > 1 and sum(Content.NUMBER in row for row in top.contents) > 1

    def cells(self, first_row: int, as_text: Collection[int], mark: str) -> pd.DataFrame:
        rows = [[None if cell == "" else cell for cell in row] for row in self._rows[first_row - 1 :]]
        return pd.DataFrame(rows, index=range(first_row, first_row + len(rows)))

    def rows(self, numbers: Sequence[int]) -> list[Row]:
        return [self._rows[number - 1] for number in numbers]

    def quotes_first_cell(self, number: int) -> bool:
        return False


def open_sheet(content: bytes, options: FileOptions) -> tuple[Worksheet, list[str]]:
    """Return the sheet that the options name, or else the first visible one with a table, and notes."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        load = partial(_loaded, book)
        if options.sheet is not None:
            return Worksheet(load(_sheet_name(str(options.sheet), book.sheet_names)), options), []
        if fitted := options.precedent and options.precedent.sheet:
            with suppress(DataError):
                return Worksheet(load(_sheet_name(fitted, book.sheet_names)), options), []
        shown = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        filled = [sheet for sheet in map(load, shown) if sheet.height]
    except CalamineError as error:
        raise DataError(f"this is not a workbook that can be read ({error}).") from error
    if not filled:
        raise DataError("the file is empty.")
    tables = (sheet for found in filled if (sheet := Worksheet(found, options)).holds_table)
    chosen = next(tables, None) or Worksheet(filled[0], options)
    if fitted and (other := next(tables, None)):
        raise DataError(
            f"it lacks the fit's sheet {fitted!r}. Choose one, such as {other.name!r}, with --sheet."
        )
    others = [sheet.name for sheet in filled if sheet.name != chosen.name]
    return chosen, [f"Read the sheet {chosen.name!r}. Choose {listed(others)} with --sheet."] * bool(others)


def _loaded(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdigit() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return find_column(sheet, names, among="sheets")


def _fill_merged_cells(rows: list[Row], sheet: CalamineSheet) -> None:
    """Give each cell of a merged range its value. Text alone in its row is a title or a note, and stays."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    for (top, left), (bottom, right) in ranges:
        if top < len(rows) and left < len(rows[top]) and sum(cell != "" for cell in rows[top]) > 1:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
