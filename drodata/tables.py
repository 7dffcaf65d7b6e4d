"""Keep the rows and columns of a grid that are data, and say what was left out or read in an unusual way."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from drodata.cells import VALUES, Content, cleaned_row, content_of, filled_width, written
from drodata.columns import (
    DataError,
    find_positions,
    listed,
    named,
    names_by_place,
    note_places,
    place_name,
    plain,
    refuse_ruled_lines,
    told_apart,
    with_places_in_names,
)
from drodata.grids import CellGrid
from drodata.header import Header, TopRows, find_header
from drodata.options import SPACES, FileOptions
from drodata.parsing import DecimalMarks, NumberParser, replaced, with_marks_settled, without_tokens
from drodata.roles import Kind, is_identifier_name, kinds_of
from drodata.summaries import summary_rows

_FEW_GAPS = 3
_ROWS_FOR_KINDS = 2000
_SAVED_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?")

_MAX_ROWS = 200
_REMARK = re.compile(r"[*†‡#`]|[^\W\d][^:]*:(\s|$)|\(.*\)$")

_STARTS_EXAMINED = 20
_ROWS_OF_A_START = 8
_FEWEST_ROWS_FOR_A_RANGE = 5


@dataclass(frozen=True)
class ParsedFile:
    """A `table`. If it came from a `grid`, `positions` are those of its columns there."""

    table: pd.DataFrame
    grid: CellGrid | None = None
    positions: Sequence[int] = ()

    def values(self, names: Sequence[str], categorical: Collection[str]) -> pd.DataFrame:
        """Return these columns, which are the ones in use."""
        table = with_places_in_names(self._columns(), names)
        table = table.iloc[:, find_positions(names, table.columns.tolist())]
        numeric = list(compress(table.columns.tolist(), (name not in categorical for name in names)))
        return with_marks_settled(table, DecimalMarks.of(self.table), numeric)[0]

    def as_written(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the text of these columns."""
        by_place = names_by_place(self.table)
        names = [named(name, by_place) for name in names]
        table = with_places_in_names(self._columns(), names)
        columns = find_positions(names, table.columns.tolist())
        if self.grid is None or not columns:
            return table.iloc[:, columns].astype(object).map(written, na_action="ignore")
        places = [self.positions[column] for column in columns]
        rows = self.grid.rows(table.index.tolist())
        cells = [[written(row[at]) if at < len(row) else "" for at in places] for row in rows]
        return pd.DataFrame(cells, table.index, table.columns[columns])

    def _columns(self) -> pd.DataFrame:
        """Return the table with text for names. A saved index that has a name counts as a column."""
        table = self.table.set_axis(list(map(str, self.table.columns.tolist())), axis="columns")
        levels = {str(name): at for at, name in enumerate(table.index.names) if name is not None}
        saved = {name: table.index.get_level_values(at) for name, at in levels.items() if name not in table}
        return table.assign(**saved)


def table_of(grid: CellGrid) -> ParsedFile:
    """Find the header, read the numbers, and keep the rows and columns that are data."""
    options = grid.top.options
    header = find_header(grid.top)
    names = ["", *header.names] if _has_row_names(grid, header) else header.names
    parser = NumberParser(grid, header.first_data_row)
    cells = parser.read()
    if cells.shape[1] < len(names):
        cells = cells.reindex(columns=range(len(names)))
    given = names + [""] * (cells.shape[1] - len(names))
    labels = [name or place_name(at + 1) for at, name in enumerate(given)]
    cells = without_tokens(
        parser.parsed(cells, told_apart(labels, range(1, len(labels) + 1))), options.missing
    )

    notes = _note("Left out above the data", header.skipped)
    if len(header.naming_rows) > 1:
        notes += _note("Read as the names of the columns", header.naming_rows)
    cells = _without(cells, _empty_rows(cells, grid, len(names), keeps_gaps=options.precedent is not None))
    if options.precedent is None and not cells.empty:
        cells, footer_notes = _without_footers(cells, grid, header, given, parser.number_columns)
        notes += footer_notes
    if cells.empty:
        raise DataError("the file has a header but no rows.")
    if header.row:
        _refuse_ragged_rows(cells, grid, header, len(names))

    positions = [at for at, name in enumerate(given) if name or cells[at].notna().any()]
    if header.row and positions and _SAVED_INDEX.fullmatch(given[positions[0]]) and not options.precedent:
        del positions[0]
        notes.append("Left out the first column, which has no name and was taken for a saved index.")
    table = _with_plain_types(cells, is_typed=not grid.separator).iloc[:, positions]
    table.columns = pd.Index([labels[at] for at in positions])
    notes += parser.notes()
    table.attrs = {"notes": tuple(notes), "subheader": tuple(header.subheader)}
    parser.marks.attach_to(table)
    note_places(table, [at + 1 for at in positions], [labels[at] for at in positions if not given[at]])
    return ParsedFile(table, grid, positions)


def _has_row_names(grid: CellGrid, header: Header) -> bool:
    """Whether each row starts with a name of its own that the header passes over, as R writes them."""
    width = len(header.names) + 1
    rows = grid.top.rows[header.first_data_row - 1 :]
    firsts = [row[0] for row in rows if len(row) == filled_width(row) == width]
    if not (
        header.names and all(header.names) and grid.top.width == width and 0 < len(firsts) == len(set(firsts))
    ):
        return False
    are_quoted = grid.quotes_first_cell(header.row) and grid.quotes_first_cell(header.first_data_row)
    counts_rows = any(firsts == [str(start + at) for at in range(len(firsts))] for start in (0, 1))
    are_names = counts_rows or all(content_of(cell) is Content.TEXT for cell in firsts)
    return are_quoted or (
        grid.separator in ("\t", SPACES) and are_names and not is_identifier_name(header.names[0])
    )


def _empty_rows(cells: pd.DataFrame, grid: CellGrid, width: int, keeps_gaps: bool) -> list[int]:
    """Return the rows with nothing written in them. A row of "NA" is not one.

    With `keeps_gaps`, a row of empty cells stays. So does an empty line among the rows of a single column.
    """
    suspects = cells[cells[0].isna()] if cells.shape[1] else cells
    numbers = suspects.index[suspects.isna().all(axis="columns")].tolist()
    rows = dict(zip(numbers, grid.rows(numbers), strict=True))
    if not keeps_gaps:
        return [number for number, row in rows.items() if not filled_width(cleaned_row(row))]
    lines = {number for number, row in rows.items() if not row or (width > 1 and row == [""])}
    if width > 1:
        return sorted(lines)
    last = max((number for number in cells.index[-len(lines) - 1 :] if number not in lines), default=0)
    return [number for number in lines if number > last]


def _without(cells: pd.DataFrame, rows: Sequence[int]) -> pd.DataFrame:
    """pandas copies the whole table even to drop nothing."""
    return cells.drop(index=rows) if rows else cells


def _without_footers(
    cells: pd.DataFrame, grid: CellGrid, header: Header, names: list[str], number_columns: list[int]
) -> tuple[pd.DataFrame, list[str]]:
    """Leave out summaries and notes, and refuse a second table. A stated last row is data."""
    options = grid.top.options
    ends_with_data = cells.index[-1] == options.last_row
    filled = cells.iloc[: len(grid.top.rows)].notna().any().to_numpy()
    number_columns = [at for at in number_columns if filled[at]]

    def notes_below(rows: pd.DataFrame) -> list[int]:
        is_open = number_columns and not ends_with_data
        return _footnote_rows(rows, number_columns, grid.top.is_spaced) if is_open else []

    footnotes = notes_below(cells)
    cells = _without(cells, footnotes)
    after_gaps = (np.flatnonzero(np.diff(cells.index) > 1) + 1).tolist()
    _refuse_second_header(cells, grid, header.names, after_gaps)
    used = _used_columns(cells, names, number_columns, options)
    summaries, doubts = summary_rows(cells[used], _label_columns(cells, number_columns), ends_with_data)
    gaps = cells.index[after_gaps]
    cells = _without(cells, summaries)
    above_totals = notes_below(cells) if summaries else []
    cells = _without(cells, above_totals)

    notes = _note("Left out as summaries of other rows", summaries)
    notes += _note("Read as data, though like summaries of other rows", doubts)
    notes += _note("Left out below the data, as notes", above_totals + footnotes)
    # Empty rows that recur are a habit of layout, but one of a few may end the table.
    starts = cells.index.get_indexer(gaps.intersection(cells.index)).tolist()
    for start in starts if len(starts) <= _FEW_GAPS and not ends_with_data else ():
        _refuse_second_range(cells[number_columns], start)
        notes.append(f"Read on past an empty row. To stop there, use --last-row {cells.index[start - 1]}.")
    return cells, notes


def _used_columns(
    cells: pd.DataFrame, names: list[str], number_columns: list[int], options: FileOptions
) -> list[int]:
    """Return the columns of numbers that the fit uses: those chosen, or else those used by default."""
    chosen = set(map(plain, (*options.predictors, *options.responses)))
    found = []
    top = cells.iloc[:_ROWS_FOR_KINDS, number_columns].set_axis([names[at] for at in number_columns], axis=1)
    for at, kind in zip(number_columns, kinds_of(top), strict=True):
        place = place_name(at + 1)
        is_chosen = not chosen.isdisjoint(map(plain, (names[at], place, f"{names[at]} ({place})")))
        is_default = kind is Kind.NUMBER and not (any(names) and _SAVED_INDEX.fullmatch(names[at]))
        if is_chosen or (is_default and not options.predictors):
            found.append(at)
    return found


def _label_columns(cells: pd.DataFrame, number_columns: list[int]) -> list[pd.Series[Any]]:
    """Labels stand before the numbers or in their first column, or else in the first column of text."""
    leading = [at for at in range(min(number_columns, default=-1) + 1) if cells[at].dtype.kind in "OM"]
    texts = sorted(set(range(cells.shape[1])) - set(number_columns))
    return [cells[at] for at in leading[:2] or texts[:1]]


def _refuse_ragged_rows(cells: pd.DataFrame, grid: CellGrid, header: Header, width: int) -> None:
    in_header = f"cells than the {len(header.names)} in the header (row {header.row})"
    if (overflows := cells.iloc[:, width:].notna().any(axis="columns")).any():
        raise DataError(
            f"row {overflows.idxmax()} has more {in_header}. Mend it, or say how the file is laid out with "
            "--separator, --header-row or --last-row."
        )
    if grid.separator == SPACES:
        numbers = cells.index[cells[width - 1].isna()].tolist()
        for number, row in zip(numbers, grid.rows(numbers), strict=True):
            if filled_width(row) < width:
                refuse_ruled_lines(cells.loc[[number]])
                raise DataError(
                    f"row {number} has fewer {in_header}. Cells that are set apart by spaces do not show "
                    "which is missing. Write NA for it, and put quotes around a name that has spaces."
                )


def _with_plain_types(cells: pd.DataFrame, is_typed: bool) -> pd.DataFrame:
    """Give a column of numbers their type, once the text above and below them is gone."""
    loose = [at for at, dtype in enumerate(cells.dtypes) if pd.api.types.is_object_dtype(dtype)]
    cells = replaced(cells, {at: cells[at].infer_objects() for at in loose})
    if not is_typed:
        return cells
    # A workbook keeps whole numbers as floats.
    floats = [at for at, dtype in enumerate(cells.dtypes) if dtype.kind == "f"]
    values = cells[floats].to_numpy(dtype=float)
    is_whole = ((values == np.floor(values)) & (np.abs(values) < 2**53)).all(axis=0)
    return replaced(cells, {at: cells[at].astype(int) for at in compress(floats, is_whole)})


def _note(subject: str, rows: Sequence[int]) -> list[str]:
    """Return a note on these rows, if there are any."""
    if len(rows) < 2:
        return [f"{subject}: row {row}." for row in rows]
    if rows[-1] - rows[0] < 2 * len(rows):
        return [f"{subject}: rows {rows[0]} to {rows[-1]}."]
    return [f"{subject}: rows {listed(rows)}."]


def _footnote_rows(cells: pd.DataFrame, number_columns: Collection[int], is_spaced: bool) -> list[int]:
    """Return the last rows that are notes, and not data that lacks its numbers or has a bad cell.

    The notes start after the last row that could be data, at one that stands apart or reads as a note.
    """
    tail = cells.tail(min(_MAX_ROWS, 10 + 20_000 // cells.shape[1]))
    numbers = tail.index.tolist()
    columns = set(number_columns)
    rows = [_LateRow.of(row, columns, is_spaced) for row in tail.to_numpy(dtype=object).tolist()]
    fewest_values = min((row.values for row in rows if row.could_be_data and not row.is_remark), default=0)
    start = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        row = rows[at]
        # A remark may spill a number into the next cell, as "Source: a survey, 2019" does.
        if row.could_be_data and not (row.is_remark and row.values < min(fewest_values, 2)):
            break
        # In a file with an empty line after each row, no row stands apart.
        is_apart = numbers[at] - numbers[at - 1] > 1 and numbers[at - 1] - numbers[max(at - 2, 0)] <= 1
        if row.is_remark or row.is_prose or (is_apart and row.has_text):
            start = at
    return numbers[start:]


@dataclass(frozen=True)
class _LateRow:
    """What a row near the end holds. `values` counts those in the columns of numbers."""

    values: int
    could_be_data: bool
    has_text: bool
    is_remark: bool
    is_prose: bool

    @classmethod
    def of(cls, row: list[Any], number_columns: Collection[int], is_spaced: bool) -> Self:
        cells = {at: cell for at, cell in enumerate(row) if not pd.isna(cell)}
        contents = {at: content_of(cell) for at, cell in cells.items()}
        texts = {at: cells[at] for at, content in contents.items() if content is Content.TEXT}
        values = sum(at in number_columns and content in VALUES for at, content in contents.items())
        misplaced = sum(at in number_columns for at in texts)
        first = str(next(iter(cells.values()), ""))
        words = len(texts) if is_spaced else len(next(iter(texts.values()), "").split())
        # A lone word in a column of numbers is a bad cell only if that is the only one.
        is_stray = len(cells) == misplaced == 1 < len(number_columns)
        is_prose = words > 2 and (is_spaced or (not values and (len(cells) == 1 or misplaced > 0)))
        return cls(
            values,
            could_be_data=values > misplaced,
            has_text=bool(texts) and (not values or words > 1),
            is_remark=bool(texts and _REMARK.match(first)),
            is_prose=is_prose or is_stray,
        )


def _refuse_second_header(
    cells: pd.DataFrame, grid: CellGrid, names: Sequence[str], after_gaps: list[int]
) -> None:
    """Refuse another header among the rows: one that follows an empty row, or repeats the first."""
    texts = [at for at, name in enumerate(names[:2]) if cells[at].dtype.kind == "O"]
    repeats = [int(row) + 1 for at in texts for row in np.flatnonzero(cells[at].iloc[1:].isin([names[at]]))]
    starts = sorted({*after_gaps, *repeats})[:_STARTS_EXAMINED]
    windows = [cells.index[start : start + _ROWS_OF_A_START].tolist() for start in starts]
    rows = iter(grid.rows([number for window in windows for number in window]))
    for start, window in zip(starts, windows, strict=True):
        top = TopRows([cleaned_row(next(rows)) for _ in window], FileOptions(grid.top.options.missing))
        if (at := top.naming_row) is None or at >= min(max(top.full_rows, default=0), _ROWS_OF_A_START // 2):
            continue
        # One year is a value, and several are names.
        if top.columns_with(at, Content.TEXT) or len(top.columns_with(at, *VALUES)) > 1:
            raise DataError(
                f"row {window[at]} has names, as if another table began there. Read the first with "
                f"--last-row {cells.index[start - 1]}, or the next with --header-row {window[at]}."
            )


def _refuse_second_range(numbers: pd.DataFrame, start: int) -> None:
    """Refuse the rows from this position on if in most columns they lie well off the range of those above."""
    values = numbers.apply(pd.to_numeric, errors="coerce").astype(float)
    above = values.iloc[:start]
    below = values.iloc[start:]
    is_off = (below.min() > above.max() + above.std()) | (below.max() < above.min() - above.std())
    if start >= _FEWEST_ROWS_FOR_A_RANGE and is_off.mean() > 0.5:
        raise DataError(
            f"row {numbers.index[start]} follows an empty row and has numbers of another size, as if another "
            f"table began there. Use --last-row {numbers.index[start - 1]} to stop above it, or "
            f"--last-row {numbers.index[-1]} if it is all one table."
        )
