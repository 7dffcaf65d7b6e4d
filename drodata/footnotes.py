"""Find the notes below a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from drodata.cells import VALUES, Content, content_of

_MAX_ROWS = 200
_REMARK = re.compile(r"[*†‡#`]|[^\W\d][^:]*:(\s|$)|\(.*\)$")


def footnote_rows(cells: pd.DataFrame, number_columns: Collection[int], is_spaced: bool) -> list[int]:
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
