"""How delimited text is laid out: its separator, and the rows that name its columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import multimode

from drodata.columns import DataError
from drodata.notation import readings

# The comma is last because it also turns up inside the numbers of files that use the others.
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[^\w\n]*\n', re.IGNORECASE)
_ROWS_EXAMINED = 1000
_HEAD_EXAMINED, _TAIL_EXAMINED = 2_000_000, 5000  # characters
_LABEL = re.compile(r"[^\W\d]|[%\[(]|^[-–]$")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """Rows count from 1, as in a spreadsheet. `width` includes cells past the header's end.

    `skipped` are the rows before the data that hold text and name no column, and `sample` is the first data.
    """

    separator: str
    names: Row
    header_row: int
    first_row: int
    skipped: list[int]
    width: int
    sample: list[Row]


def find_layout(text: str, missing: Collection[str]) -> Layout:
    """Work out the layout from the first rows. Narrower rows above the header are taken for a title."""
    declared, head = _DECLARED.match(text), text[: text.find("\n", _HEAD_EXAMINED) + 1 or None]
    for separator in declared[1] if declared else _SEPARATORS:
        rows = list(islice(split_rows(head, separator), _ROWS_EXAMINED))
        rows[:1] = [[]] if declared else rows[:1]
        widths = [_filled_width(row) for row in rows]
        # Among very few rows, footnotes can outnumber the data.
        counted = [width for width, row in zip(widths, rows, strict=True) if any(map(readings, row))]
        if (usual_width := max(multimode(counted or filter(None, widths)), default=0)) > 1:
            break
    if not usual_width:
        raise DataError("the file is empty.")
    if max(widths) == 1 or not counted:
        _refuse_aligned_columns(rows)

    first_wide = next(at for at, width in enumerate(widths) if width >= usual_width)
    first_wide -= _is_short_header(rows, first_wide)
    header, first = _header(rows, first_wide, missing)
    names, borrows = _names(rows, header)
    tail = text[-_TAIL_EXAMINED:].splitlines()
    return Layout(
        separator,
        names,
        header_row=header + 1,
        first_row=first + 1,
        skipped=[at + 1 for at in range(first) if any(rows[at]) and not header - borrows <= at <= header],
        width=max(
            *map(len, rows[header:]), *(line.count(separator) + 1 for line in tail if '"' not in line), 1
        ),
        sample=rows[first:],
    )


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield the cells of each row, without the spaces around them. Stray separators count as empty."""
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield [cleaned(cell) for cell in row]


def cleaned(cell: str) -> str:
    return cell.strip() if cell.strip().strip(",;") else ""


def _filled_width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _filled(row: Row) -> set[int]:
    return {at for at, cell in enumerate(row) if cell}


def _refuse_aligned_columns(rows: list[Row]) -> None:
    words = [row[0].split() for row in rows if any(row) and not readings(row[0])]
    if 2 * sum(len(line) > 1 and all(map(readings, line)) for line in words) > len(rows):
        raise DataError(
            "its numbers are set apart by spaces, which leaves their columns' names unclear. "
            "Save it as CSV, with one row of names above the data."
        )


def _is_short_header(rows: list[Row], first_wide: int) -> bool:
    """Whether the first wide row is data already, under names that leave out its last column."""
    if not 0 < first_wide < len(rows) - 1:
        return False
    above, row, below = rows[first_wide - 1 : first_wide + 2]
    numbers, next_numbers = ([bool(readings(cell)) for cell in cells] for cells in (row, below))
    names_the_rest = len(_filled(above)) == _filled_width(row) - 1 > 1 and not any(map(readings, above))
    return names_the_rest and any(numbers) and numbers == next_numbers


def _header(rows: list[Row], first_wide: int, missing: Collection[str]) -> tuple[int, int]:
    """Return the header and the first row of data. Rows of labels, such as units, may lie between."""
    body = rows[first_wide + 1 :]
    numeric = [
        at
        for at in range(len(rows[first_wide]))
        if (cells := [row[at] for row in body if row[at:] and row[at]])
        and 2 * sum(bool(readings(cell)) for cell in cells) > len(cells)
    ]

    def is_labels(row: Row) -> bool:
        cells = [row[at] for at in numeric if row[at:] and row[at]]
        is_label = [_LABEL.search(cell) and not readings(cell) and cell not in missing for cell in cells]
        return 2 * len(cells) > max(len(numeric), 1) and all(is_label)

    candidates, first = [first_wide], first_wide + 1
    for at in range(first, len(rows)):
        if any(rows[at]):
            if not is_labels(rows[at]):
                break
            candidates, first = [*candidates, at] if at == first else [at], at + 1
    wanted = set().union(*map(_filled, rows[first : first + 20])) - {0}
    return next((at for at in candidates if wanted <= _filled(rows[at])), candidates[-1]), first


def _names(rows: list[Row], header: int) -> tuple[Row, bool]:
    """Return the names, and whether the row above had to fill a gap in them or tell two apart."""
    own = [" ".join(name.split("\n")) for name in rows[header]]
    if not header or len(_filled(rows[header - 1])) < 2:
        return own, False
    names, group = [], ""
    for name, above in zip(own, rows[header - 1] + [""] * len(own), strict=False):
        group = above or group
        names.append(above if not name else f"{group} {name}".strip() if own.count(name) > 1 else name)
    return names, names != own
