"""Find the notes below a table."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from drodata.cells import VALUES, Content, content_of

_MAX_ROWS = 200
_REMARK = re.compile(r"[*†‡#`]|[^\W\d][^:]*:(\s|$)|\(.*\)$")
_SENTENCE = re.compile(r"\S\s+\S+\s+\S")


def footnote_rows(cells: pd.DataFrame, number_columns: Collection[int], is_spaced: bool) -> list[int]:
    """Return the last rows that are notes, and not data that lacks its numbers or has a bad cell.

    The notes start after the last row that could be data, at one that stands apart or reads as prose.
    """
    if not number_columns:
        return []
    columns = set(number_columns)
    count = min(_MAX_ROWS, 10 + 20_000 // cells.shape[1])
    tail = cells.tail(count)
    rows = {
        number: {at: cell for at, cell in enumerate(row) if not pd.isna(cell)}
        for number, row in zip(tail.index, tail.to_numpy(dtype=object).tolist(), strict=True)
    }
    numbers = list(rows)
    data = [row for row in rows.values() if _could_be_data(row, columns)]
    # Where many labels look like remarks, that look says nothing.
    has_plain_labels = sum(map(_is_remark, data)) < 3
    fewest_values = min((_count_values(row, columns) for row in data if not _is_remark(row)), default=0)
    start = len(numbers)
    for at in reversed(range(1, len(numbers))):
        row = rows[numbers[at]]
        is_remark = has_plain_labels and _is_remark(row)
        # A remark may spill a number into the next cell, as "Source: a survey, 2019" does.
        is_spilt_remark = is_remark and _count_values(row, columns) < min(fewest_values, 2)
        if _could_be_data(row, columns) and not is_spilt_remark:
            break
        gaps = [numbers[n] - numbers[n - 1] > 1 for n in (at, max(at - 1, 1))]
        is_apart = gaps[0] and (at == 1 or not gaps[1])
        if _opens_notes(row, columns, is_remark, is_apart, is_spaced):
            start = at
    return numbers[start:]


def _words(row: dict[int, Any], columns: Collection[int]) -> list[str]:
    return [cell for at, cell in row.items() if at in columns and content_of(cell) is Content.TEXT]


def _count_values(row: dict[int, Any], columns: Collection[int]) -> int:
    return sum(at in columns and content_of(cell) in VALUES for at, cell in row.items())


def _is_remark(row: dict[int, Any]) -> bool:
    first = next(iter(row.values()), None)
    return isinstance(first, str) and bool(_REMARK.match(first)) and bool(_words(row, row))


def _could_be_data(row: dict[int, Any], columns: Collection[int]) -> bool:
    return _count_values(row, columns) > len(_words(row, columns))


def _opens_notes(
    row: dict[int, Any], columns: Collection[int], is_remark: bool, is_apart: bool, is_spaced: bool
) -> bool:
    texts = _words(row, row)
    if not texts:
        return False
    is_prose = len(texts) > 2 if is_spaced else bool(_SENTENCE.search(texts[0]))
    if _count_values(row, columns):
        return is_remark or (is_prose and (is_apart or is_spaced)) or (is_apart and " " in texts[0])
    is_alone = len(row) == 1
    # A lone word in a column of numbers is a bad cell if that is the only column.
    is_misplaced = is_alone and bool(_words(row, columns)) and len(columns) > 1
    return is_remark or is_apart or is_misplaced or (is_prose and (is_alone or bool(_words(row, columns))))
