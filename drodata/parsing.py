"""Turn the text of a file's cells into numbers, where that is what they are.

A cell such as 1,234 can be two numbers. To settle its decimal mark, its column's other cells count first,
then what the caller states, then the other columns in use, and last the custom for the file's separator.
`read_table` cannot know which columns will be used. So it keeps its `DecimalMarks` with the table, and
`with_marks_settled` has the last word.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from drodata.cells import (
    COMMA,
    POINT,
    SYMBOLS,
    TRUTH_VALUES,
    cleaned,
    formats_in,
    is_ambiguous,
    marks_proved,
    number_in,
    readings,
)
from drodata.columns import DataError, listed, plain
from drodata.grids import CellGrid

_MARKS = "decimal_marks"

_CODE = re.compile(r"0\d+")
_CELLS_SAMPLED = 2000


@dataclass
class DecimalMarks:
    """By column: the mark that its cells `proved`, and the mark that it was `read` with.

    `doubts` has the row and the text of one ambiguous cell, for each column that nothing of its own settled.
    The cells of the `mixed` ones disagree among themselves.
    """

    separator: str = ""
    proved: dict[str, str] = field(default_factory=dict)
    read: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)
    mixed: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: object) -> Self:
        return cls(**json.loads(getattr(table, "attrs", {}).get(_MARKS, "{}")))

    def attach_to(self, table: pd.DataFrame) -> None:
        # As one string, since pandas copies the attributes deeply each time that a column is taken.
        table.attrs[_MARKS] = json.dumps(vars(self))

    def settle(self, name: str, shown: Collection[str]) -> str | None:
        """Return the mark of a column in doubt, given those that other columns show. None means unknown."""
        if name in self.mixed or len(shown) > 1:
            return None
        if self.separator == ",":  # Here "1,2" is as likely a list as a number, so it settles nothing.
            return None if COMMA in shown else POINT
        customary = COMMA if self.separator == ";" else POINT
        _, cell = self.doubts[name]
        return next(iter(shown), customary if SYMBOLS[customary] in cell else None)

    def provisional(self, name: str) -> str | None:
        """Return the mark that a column in doubt has whichever others are used, unless it is refused."""
        shown = set(self.proved.values())
        possible = {self.settle(name, marks) for marks in ((), *({mark} for mark in shown))} - {None}
        return possible.pop() if len(possible) == 1 else None


def with_marks_settled(
    table: pd.DataFrame, marks: DecimalMarks, used: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Read the used columns that were left in doubt, or refuse. Also return each used column's mark."""
    shown = {marks.proved[name] for name in used if name in marks.proved}
    found = {name: marks.read[name] for name in used if name in marks.read}
    parsed = {}
    for name in [name for name in used if name in marks.doubts]:
        if name not in found and table[name].dtype.kind in "fiu":
            continue  # The caller has converted it.
        if (mark := marks.settle(name, shown)) is None:
            row, cell = marks.doubts[name]
            raise DataError(
                f"Column {name!r}, row {row}: {cell!r} is ambiguous. It is {readings(cell)[POINT]:g} with a "
                f"decimal point and {readings(cell)[COMMA]:g} with a decimal comma. "
                "Say which, with --decimal."
            )
        if name not in found:
            found[name] = mark
            parsed[name] = table[name].map(lambda cell, mark=mark: _number_or_cell(cell, mark))
    if len(set(found.values())) == 1:  # Then a column of whole numbers would have had that mark too.
        found = dict.fromkeys(used, next(iter(found.values())))
    return table.assign(**parsed) if parsed else table, found


def _number_or_cell(cell: object, mark: str) -> object:
    number = number_in(cell, mark) if isinstance(cell, str) else None
    return cell if number is None else number


class NumberParser:
    """Parses the columns of one file, from `first_row` on.

    The file's own parser is far quicker. It reads plain numbers with the likeliest mark, in every column
    where that cannot be wrong.
    """

    def __init__(self, grid: CellGrid, first_row: int) -> None:
        self._grid = grid
        self._first_row = first_row
        self._options = options = grid.top.options
        marks_of_fit = options.precedent.marks if options.precedent else {}
        self._marks_of_fit = {plain(name): mark for name, mark in marks_of_fit.items()}
        self._formatted: dict[str, list[str]] = defaultdict(list)
        self.marks = DecimalMarks(grid.separator)
        self.number_columns: list[int] = []

        texts = defaultdict(list)
        for row in grid.top.rows[first_row - 1 :]:
            for column, cell in enumerate(row):
                if isinstance(cell, str) and cell not in self._options.tokens:
                    texts[column].append(cell)
        proofs = {column: marks_proved(cells) for column, cells in texts.items()}
        # Leading zeros mark a code, such as a postcode. It stays text.
        self._codes = {column for column, cells in texts.items() if any(map(_CODE.fullmatch, cells))}

        shown = set().union(*proofs.values())
        usual = self._options.decimal or (COMMA if grid.separator == ";" else POINT)
        self._likely = POINT if grid.separator == "," else next(iter(shown)) if len(shown) == 1 else usual
        self._proving = {column for column, proof in proofs.items() if proof == {self._likely}}
        self._is_settled = {*shown, usual, *self._marks_of_fit.values()} == {self._likely}

    def read(self) -> pd.DataFrame:
        """Return the grid's cells, with text wherever a number may have been parsed with the wrong mark."""
        cells = self._grid.cells(self._first_row, self._codes, self._likely)
        if not self._is_settled and (unproved := set(self._parsed_with_mark(cells)) - self._proving):
            return self._grid.cells(self._first_row, self._codes | unproved, self._likely)
        return cells

    def parsed(self, cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """Return the cells with their numbers read. A column that stays in doubt is left as text."""
        floats = self._parsed_with_mark(cells)
        unproved = [at for at in floats if at not in self._proving]
        values = cells[unproved].to_numpy(dtype=float)
        has_fractions = (np.floor(values) < values).any(axis=0)
        self.marks.proved |= {names[at]: self._likely for at in floats if at in self._proving}
        self.marks.read |= self.marks.proved | {
            names[at]: self._likely for at in compress(unproved, has_fractions)
        }

        kinds = [dtype.kind for dtype in cells.dtypes]
        tokens = self._options.tokens
        untyped = (at for at, kind in enumerate(kinds) if kind == "O")
        texts = {at: _Text(cells[at], tokens) for at in untyped if not _is_tidy_text(cells[at], tokens)}
        numeric = {at: text for at, text in texts.items() if text.is_numeric(at in self._codes)}
        self.number_columns = [at for at, kind in enumerate(kinds) if kind in "fiub" or at in numeric]
        for at, text in numeric.items():
            if len(proved := marks_proved(text.numbers)) == 1:
                self.marks.proved[names[at]] = self.marks.read[names[at]] = proved.pop()

        # The marks of the fit's file count, unless a column that the fit needs proves that this one differs.
        expected = self._marks_of_fit
        if any(expected.get(plain(name), mark) != mark for name, mark in self.marks.proved.items()):
            expected = {}
        marks = {at: self._mark(text, names[at], expected) for at, text in numeric.items()}
        for at, mark in marks.items():
            for form in formats_in(texts[at].numbers, mark) if mark else ():
                self._formatted[form].append(names[at])
        return replaced(cells, {at: text.values(marks.get(at)) for at, text in texts.items()})

    def notes(self) -> list[str]:
        """Say what was unusual in the numbers."""
        notes = [f"Read as numbers with {form}: {listed(names)}." for form, names in self._formatted.items()]
        if COMMA in self.marks.read.values():
            notes.insert(0, "Commas in numbers were read as decimal marks.")
        if doubtful := [name for name in self.marks.doubts if name not in self.marks.read]:
            notes.append(f"The decimal mark is open, so the columns in use settle it: {listed(doubtful)}.")
        return notes

    def _parsed_with_mark(self, cells: pd.DataFrame) -> list[int]:
        """A workbook has no separator, and its numbers were never text."""
        return [at for at, dtype in enumerate(cells.dtypes) if dtype.kind == "f" and self._grid.separator]

    def _mark(self, text: _Text, name: str, expected: Mapping[str, str]) -> str | None:
        doubtful = list(filter(is_ambiguous, text.numbers))
        if name in self.marks.proved or not doubtful:
            # With no ambiguous cell, either mark gives the same numbers.
            return self.marks.proved.get(name, POINT)
        if not (mark := self._options.decimal or expected.get(plain(name))):
            self.marks.doubts[name] = (text.row_of(doubtful[0]), doubtful[0])
            # If its own cells disagree, or use both marks, no other column can speak for it.
            has_both = len({"," in cell for cell in doubtful}) > 1 and self.marks.separator != ","
            if has_both or marks_proved(text.numbers):
                self.marks.mixed.append(name)
            mark = self.marks.provisional(name)
        if mark:
            self.marks.read[name] = mark
        return mark


class _Text:
    """A column that holds some text. Each distinct cell is looked at once."""

    def __init__(self, column: pd.Series[Any], missing: Collection[str]) -> None:
        self._column = column
        self._missing = missing
        self._codes, distinct = pd.factorize(column)
        self._cells = [cleaned(cell) if isinstance(cell, str) else cell for cell in distinct.tolist()]
        self._present = [cell for cell in self._cells if cell not in missing and cell != "None"]
        self.numbers: list[str] = []

    def is_numeric(self, has_codes: bool) -> bool:
        """Whether numbers make up half of the cells, or half of the distinct ones."""
        step = 1 + len(self._present) // _CELLS_SAMPLED
        if not any(map(_is_number, self._present[::step])):
            return False
        self.numbers = [cell for cell in self._present if isinstance(cell, str) and readings(cell)]
        if has_codes and all(map(str.isdigit, self.numbers)):
            return False
        is_number = np.array([_is_number(cell) and cell not in self._missing for cell in self._cells])
        codes = self._codes[self._codes >= 0]
        return bool(2 * is_number.sum() >= len(self._present) or 2 * is_number[codes].sum() >= len(codes))

    def row_of(self, cell: str) -> int:
        return int(self._column.index[int(np.argmax(self._codes == self._cells.index(cell)))])

    def values(self, mark: str | None) -> pd.Series[Any]:
        """Return the column with missing cells emptied. With a mark, its numbers are read too."""

        def value(cell: object) -> object:
            if cell in self._missing or (cell == "None" and (mark or self.numbers)):
                return np.nan
            if not (mark and isinstance(cell, str)):
                return cell
            return TRUTH_VALUES[cell] if cell in TRUTH_VALUES else _number_or_cell(cell, mark)

        distinct = pd.Series([*map(value, self._cells), np.nan], dtype=object).infer_objects()
        return distinct.take(self._codes).set_axis(self._column.index)


def _is_tidy_text(column: pd.Series[Any], missing: Collection[str]) -> bool:
    """Whether a column is text with nothing to parse or to clean, which spares a look at each cell."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    some = column.iloc[:: 1 + len(column) // _CELLS_SAMPLED].dropna().tolist()
    if any(map(_is_number, some)):
        return False
    return not (
        column.isin(missing).any() or column.str.match(r"[,;]").any() or not column.str.strip().equals(column)
    )


def _is_number(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(readings(cell) or cell in TRUTH_VALUES)
    return isinstance(cell, int | float)


def replaced(table: pd.DataFrame, columns: Mapping[int, pd.Series[Any]]) -> pd.DataFrame:
    """Return the table with other columns at these positions, in time that is linear in its width."""
    if not columns:
        return table
    kept = [at for at in range(table.shape[1]) if at not in columns]
    new = pd.DataFrame({at: column.reset_index(drop=True) for at, column in columns.items()})
    joined = pd.concat([table.iloc[:, kept].reset_index(drop=True), new], axis="columns")
    return joined.iloc[:, np.argsort([*kept, *columns])].set_axis(table.columns, axis=1).set_axis(table.index)


def without_tokens(table: pd.DataFrame, missing: Collection[str]) -> pd.DataFrame:
    """Empty the cells that equal a token, as text or as a number however it was written."""
    if not missing:
        return table
    numbers = [number for number in map(number_in, missing) if number is not None]
    is_token = np.zeros(table.shape, dtype=bool)
    is_numeric = np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in table.dtypes])
    is_token[:, is_numeric] = np.isin(table.loc[:, is_numeric].to_numpy(), numbers)
    tokens = {*missing, *numbers}
    for at in np.flatnonzero(~is_numeric).tolist():
        cells = table.iloc[:, at].tolist()
        is_token[:, at] = [isinstance(cell, str | int | float) and cell in tokens for cell in cells]
    found = np.flatnonzero(is_token.any(axis=0)).tolist()
    return replaced(table, {at: table.iloc[:, at].mask(is_token[:, at]) for at in found})
