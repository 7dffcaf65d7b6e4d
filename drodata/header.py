"""Name the columns, and find where the data starts.

What lies above the header is a title. A row below it with no values, such as units, is a subheader.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from drodata.cells import VALUES, Content, filled_width, written
from drodata.columns import DataError
from drodata.notation import number_in
from drodata.options import NO_HEADER
from drodata.top_rows import UNIT, TopRows, is_year

_MAX_TITLES_WITH_NUMBERS = 2
_MAX_SUBHEADER_ROWS = 3
_NO_VALUE = (Content.MISSING, Content.PLACEHOLDER)
_RULE = re.compile(r":?[-=_+]{3,}:?")


@dataclass(frozen=True)
class Header:
    """Rows count from 1, as in a spreadsheet. `row` is 0 if the columns have no names.

    `skipped` are the rows above the data that hold something but name no column.
    The `naming_rows` gave the names.
    """

    names: list[str]
    row: int
    first_data_row: int
    skipped: list[int]
    subheader: list[str]
    naming_rows: list[int]


def find_header(top: TopRows) -> Header:
    if not top.width:
        raise DataError("the file is empty.")
    stated = top.options.header_row
    if stated == NO_HEADER:
        first = next(at for at, width in enumerate(top.widths) if width)
        return Header([], 0, first + 1, [], [], [])
    at = top.naming_row if stated is None else int(stated) - 1
    if at is None:
        first = top.full_rows[0]
        raise DataError(
            f"row {first + 1} holds data, such as {_first_value(top, first)!r}, and no row above it "
            f"names the columns. Use --header-row none to call them 'column 1' and so on, or "
            f"--header-row {first + 1} if these are names."
        )
    if not any(top.widths[at : at + 1]):
        raise DataError(f"row {at + 1} cannot be the header: it is empty, or past the last row.")

    above = [row for row in range(at) if top.contents[row].count(Content.NUMBER) > 1]
    if stated is None and not top.is_spaced and len(above) > _MAX_TITLES_WITH_NUMBERS:
        raise DataError(
            f"row {at + 1} names the columns, but rows from {above[0] + 1} hold data too. Read the first "
            f"table with --last-row {above[-1] + 1}, or the next with --header-row {at + 1}."
        )

    below = _subheader_rows(top, at)
    names = own = top.texts(at)
    if top.is_spaced and own[0] == "#" and len(own) > top.width:  # It is written as a comment.
        names = own = own[1:]
    naming = {at}
    if stated is None and not top.is_spaced:
        for lower in below[:1]:
            names = _with_lower_names(top, names, lower)
            naming |= {lower} if names != own else set()
        if (completed := _with_upper_names(top, names, at)) != names:
            names = completed
            naming.add(at - 1)
    end = max([at, *below]) + 1
    skipped = [row + 1 for row in range(end) if top.widths[row] and row not in naming]
    subheader = sorted({cell for row in below for cell in top.texts(row) if cell})
    return Header(names, at + 1, end + 1, skipped, subheader, sorted(row + 1 for row in naming))


def _subheader_rows(top: TopRows, header: int) -> list[int]:
    found: list[int] = []
    for at in range(header + 1, len(top.rows) - 1):
        if top.widths[at]:
            if len(found) == _MAX_SUBHEADER_ROWS or not _is_subheader(top, at, header):
                break
            found.append(at)
    return found


def _is_subheader(top: TopRows, at: int, header: int) -> bool:
    names = dict(enumerate(top.texts(header)))
    # A name that is merged down over both rows adds nothing.
    cells = {c: cell for c, cell in enumerate(top.texts(at)) if cell not in ("", names.get(c))}
    labels = {column: cell for column, cell in cells.items() if column not in top.value_columns}
    kinds = [top.contents[at][column] for column in cells if column in top.value_columns]
    if not cells:
        return False
    if len(cells) > 1 and all(map(_RULE.fullmatch, cells.values())) and Content.MISSING not in kinds:
        return True
    if precedent := top.options.precedent:
        # A row taken out would put the predictions out of line, so doubt counts for data.
        is_known = all(cell in precedent.subheader for cell in cells.values())
        are_units = Content.TEXT in kinds and all(map(UNIT.fullmatch, cells.values()))
        return are_units or (is_known and any(top.contents[at][c] not in _NO_VALUE for c in cells))
    if _numbers_the_columns(cells, has_label=bool(labels)):
        return True
    if Content.NUMBER in kinds:
        _refuse_years_below_names(top, at, header, has_label=bool(labels))
        return False
    if any(cell in top.cells_below(at, c, Content.TEXT) for c, cell in cells.items()):
        return False
    if not kinds:
        return top.options.header_row is None and _names_labels(top, at, labels, names)
    stated = [
        (top.contents[at][column] is Content.TEXT, bool(UNIT.fullmatch(cell)))
        for column, cell in cells.items()
        if column in top.value_columns and top.contents[at][column] not in _NO_VALUE
    ]
    if Content.MISSING in kinds:  # Beside NA, a word is as likely a bad cell.
        return bool(stated) and all(is_unit for _, is_unit in stated)
    return bool(stated) and all(is_word or is_unit for is_word, is_unit in stated)


def _refuse_years_below_names(top: TopRows, at: int, header: int, has_label: bool) -> None:
    lacks_label = not has_label and len(top.value_columns) < top.width
    cells = [written(top.rows[at][column]) for column in top.columns_with(at, Content.NUMBER)]
    are_years = all(is_year(number_in(cell) or 0) for cell in cells) and top.has_number_names(at)
    if lacks_label and are_years and top.options.header_row is None:
        raise DataError(
            f"row {at + 1} has years, such as {cells[0]}, and no label. Use --header-row {at + 1} if "
            f"they name the columns, or --header-row {header + 1} if they are data."
        )


def _names_labels(top: TopRows, at: int, labels: dict[int, str], names: dict[int, str]) -> bool:
    """Whether a row with no values names columns of labels, and is not one more row of them.

    That shows where the header has no name, or where each other label repeats and has values beside it.
    """
    valued = [row for row in top.valued_rows if row > at]
    if not valued or sum(map(bool, top.widths[at + 1 : valued[-1] + 1])) > len(valued):
        return False

    def has_repeats(column: int) -> bool:
        counts = Counter(top.rows[row][column] for row in valued if column < top.widths[row])
        return min(counts.values(), default=0) > 1

    return all(not names.get(column) or has_repeats(column) for column in labels)


def _with_lower_names(top: TopRows, names: list[str], lower: int) -> list[str]:
    cells = top.texts(lower)
    if top.columns_with(lower, Content.NUMBER):
        return names
    has_only_labels = not top.columns_with(lower, Content.TEXT, Content.PLACEHOLDER, Content.FLAGGED)
    names = names + [""] * (filled_width(cells) - len(names))
    for column, cell in enumerate(cells):
        if cell and not UNIT.fullmatch(cell) and (has_only_labels or not names[column]):
            names[column] = cell
    return names


def _with_upper_names(top: TopRows, names: list[str], header: int) -> list[str]:
    """Fill gaps from the row above, and tell repeated names apart by the heading over them."""
    upper = top.texts(header - 1) if header else []
    is_title = not any(upper[1:]) or any(cell.endswith(":") for cell in upper)
    # A pair such as "Author, Accounts" does not name a saved index.
    index = top.numbers_below(header, 0)
    is_title |= filled_width(upper) == 2 and bool(index) and all(b - a == 1 for a, b in pairwise(index))
    if is_title or top.data_cells(header - 1):
        return names
    counts = Counter(names)
    completed = []
    heading = ""
    for column, name in enumerate(names):
        above = upper[column] if column < len(upper) else ""
        heading = above or heading
        completed.append(above if not name else f"{heading} {name}".strip() if counts[name] > 1 else name)
    return completed


def _first_value(top: TopRows, at: int) -> str:
    return next(c for c, kind in zip(top.texts(at), top.contents[at], strict=True) if kind in VALUES)


def _numbers_the_columns(cells: dict[int, str], has_label: bool) -> bool:
    """Whether a row reads (1), (2), (3), … as in official tables. Bare numbers must cover labels too."""
    forms = ("({})", "{}") if has_label else ("({})",)
    counts = range(1, len(cells) + 1)
    return len(cells) > 1 and any(list(cells.values()) == list(map(form.format, counts)) for form in forms)
