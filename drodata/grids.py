"""Split a file that has no column types into cells: delimited text, or a sheet of a workbook."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from drodata.cells import SYMBOLS, Content, Row, cleaned_row, content_of, filled_width
from drodata.columns import DataError, find_column, listed
from drodata.header import TopRows
from drodata.options import NO_HEADER, SPACES, FileOptions, separator_named

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference. The comma is late because it turns up inside the numbers of files that use others.
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_DECLARED = re.compile(r'"?sep=(.)"?[^\w\n]*(?=\n)', re.IGNORECASE)
_TOP_LINES = 1000
_TOP_CHARACTERS = 200_000  # Past these, only enough lines are taken to show a header and some data.
_FEWEST_LONG_LINES = 5
_MANY_COLUMNS = 100
_TOP_CELLS = 100_000


# Rows count from 1, as in a spreadsheet, and columns from 0.
type CellGrid = DelimitedText | Worksheet


class DelimitedText:
    """Text as cells. pandas parses the bulk, and the `csv` module the few rows that need a closer look."""

    def __init__(self, text: str, options: FileOptions) -> None:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = text.replace("\0", "").removesuffix("\x1a")  # Padding and the end mark of old exports
        separator = separator_named(options.separator)
        if declared := _DECLARED.match(text):
            text = text[declared.end() :]
            separator = separator or declared[1]
        self._text = text
        self._options = options
        self._has_multiline_rows = False  # Whether a quoted line break makes some row span several lines

        lines = _top_lines(text, options.header_row)
        sample = "".join(lines)
        # A file of one column is read with tabs, which it then does not hold.
        of_fit = separator_named(options.precedent.separator) if options.precedent else None
        candidates = separator or [
            c for c in (of_fit, *_SEPARATORS) if c and (c in sample or c in (of_fit, "\t"))
        ]
        splits = {c: TopRows(_cleaned_rows(lines, c), options, is_spaced=c == SPACES) for c in candidates}
        self.separator = separator or (
            of_fit if of_fit and _still_serves(of_fit, splits) else _best_separator(splits)
        )
        self.top = splits[self.separator]

    def cells(self, first_row: int, as_text: Collection[int], mark: str) -> pd.DataFrame:
        """Return the rows from this one on. Columns of plain numbers with this decimal mark may be parsed."""
        width = max(map(len, self.top.rows[first_row - 1 :]), default=1) or 1
        try:
            cells = self._parsed(first_row, width, as_text, mark)
        except pd.errors.ParserError as error:
            rows = list(_split(self._lines, self.separator))[: self._options.last_row]
            longest = max(map(len, rows[first_row - 1 :]), default=1)
            if longest <= width:
                raise DataError(f"row {len(rows)} opens a quotation mark that is never closed.") from error
            cells = self._parsed(first_row, longest, as_text, mark)
        if cells.shape[1] > _MANY_COLUMNS:
            cells = cells.copy()  # This joins the columns of one type, which speeds each later step.
        cells.index = pd.RangeIndex(first_row, first_row + len(cells))
        if '"' in self._text and cells.index.stop - 1 != self._text.count("\n", 0, -1) + 1:
            self._has_multiline_rows = True
            self._refuse_stray_quotes(first_row, cells.index.stop)
        return cells

    def rows(self, numbers: Sequence[int]) -> list[Row]:
        """Return these rows as they are written. A line with nothing on it has no cells."""
        if self._has_multiline_rows and numbers:
            rows = list(_split(_lines_of(self._text), self.separator))
            return [rows[number - 1] for number in numbers]
        return list(_split([self._lines[number - 1] for number in numbers], self.separator))

    def quotes_first_cell(self, number: int) -> bool:
        return self._text.split("\n", number)[number - 1].lstrip().startswith('"')

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.removesuffix("\n").split("\n")

    def _parsed(self, first_row: int, width: int, as_text: Collection[int], mark: str) -> pd.DataFrame:
        # Skipping lines, and not rows, keeps pandas and `csv` from disagreeing about quotes in a title.
        reader = _split(_lines_of(self._text), self.separator)
        for _ in range(first_row - 1):
            next(reader, None)
        lines = zip(range(reader.line_num), _lines_of(self._text), strict=False)
        content = io.BytesIO(self._text.encode())
        content.seek(sum(len(line.encode()) for _, line in lines))
        last_row = self._options.last_row
        return pd.read_csv(
            content,
            sep=r"\s+" if self.separator == SPACES else self.separator,
            decimal=SYMBOLS[mark],
            names=range(width),
            dtype=dict.fromkeys(as_text, "str") or None,
            nrows=None if last_row is None else max(last_row - first_row + 1, 0),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=list(self._options.tokens),
            low_memory=False,
        )

    def _refuse_stray_quotes(self, first_row: int, end_row: int) -> None:
        """Refuse a quotation mark, such as a ditto mark, that would swallow whole rows into one cell."""
        reader = _split(self._lines, self.separator)
        ends = [0, *(reader.line_num for _ in islice(reader, end_row - 1))]
        for number, (start, end) in enumerate(pairwise(ends), start=1):
            if number >= first_row and end - start > 1 and self._are_rows(self._lines[start:end]):
                raise DataError(
                    f"row {number} opens a quotation mark that takes in the rows after it. "
                    "Close it, or remove it."
                )

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether each line, without its quotation marks, is as wide as a row and has its values."""
        rows = _cleaned_rows([line.replace('"', "") for line in lines if line], self.separator)
        return self.top.width > 1 and all(
            len(row) >= self.top.width
            and not any(
                content_of(cell) is Content.TEXT for c, cell in enumerate(row) if c in self.top.value_columns
            )
            for row in rows
        )


def _lines_of(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _top_lines(text: str, header_row: int | str | None) -> list[str]:
    """Return the lines down to any stated header, and enough after it to judge the file by."""
    lines = _lines_of(text)
    top = list(islice(lines, header_row if isinstance(header_row, int) else 0))
    more = list(islice(lines, _TOP_LINES))
    short = sum(size <= _TOP_CHARACTERS for size in accumulate(map(len, more)))
    return top + more[: short + _FEWEST_LONG_LINES]


def _split(lines: Iterable[str], separator: str) -> Reader:
    if separator == SPACES:
        lines = (line.replace("\t", SPACES).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cleaned_rows(lines: list[str], separator: str) -> list[Row]:
    try:
        return [cleaned_row(row) for row in _split(lines, separator)]
    except csv.Error:  # A cell is far too long, so this is not what separates them.
        return []


def _still_serves(separator: str, splits: dict[str, TopRows]) -> bool:
    """Whether a fit's separator splits these rows, and no other finds names that it misses."""
    top = splits[separator]
    if (at := top.row_of_needed_names) is not None:
        return 1 < top.width >= top.widths[at] - 1
    return top.width > 1 and not any(other.has_needed_names for other in splits.values())


def _best_separator(splits: dict[str, TopRows]) -> str:
    """Spaces turn up in any text, so they win only where the header's line bears out no other separator."""
    best = max((separator for separator in splits if separator != SPACES), key=lambda s: _merit(splits[s]))
    other = splits[best]
    spaced = splits.get(SPACES)
    if not (spaced and (_count_digits(spaced) or spaced.has_needed_names)):
        return best
    is_same_line = best == "\t" or spaced.naming_row in (None, other.naming_row)
    is_borne_out = other.width > 1 and _has_header(other) and is_same_line
    return SPACES if _merit(spaced) > _merit(other) and not is_borne_out else best


def _merit(top: TopRows) -> tuple[int, ...]:
    """Rank a separator by whether it yields a header over columns of numbers, then by those numbers."""
    digits = _count_digits(top)
    has_header = _has_header(top)
    is_table = has_header and digits > 0
    splits_rows = top.width > 1 or all(len(row) > 1 for row in top.rows if row)
    return (top.has_needed_names, is_table, is_table and splits_rows, digits, has_header, top.width > 1)


def _has_header(top: TopRows) -> bool:
    stated = top.options.header_row
    if stated == NO_HEADER or (at := top.naming_row if stated is None else int(stated) - 1) is None:
        return False
    names = top.rows[at] if at < len(top.rows) else []
    if top.width <= 1:  # A line of numbers that was left unsplit is no name.
        return any(map(str.isalpha, "".join(names)))
    return len(names) >= max(top.width - 1, 2)


def _count_digits(top: TopRows) -> int:
    """Count the digits that end up in numbers or dates."""
    return sum(
        sum(map(str.isdigit, cell))
        for row, contents in zip(top.rows[:100], top.contents, strict=False)
        for cell, content in zip(row[:100], contents, strict=False)
        if content in (Content.NUMBER, Content.DATE)
    )


class Worksheet:
    """A sheet as cells, which keep their types. Its methods are those of `DelimitedText`."""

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
        count = header_row + min(_TOP_LINES, 20 + _TOP_CELLS // max(sheet.width, 1))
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
    note = f"Read the sheet {chosen.name!r}. Choose {listed(others)} with --sheet."
    return chosen, [note] if others else []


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
