"""Name the columns, and find where the data starts.

What lies above the header is a title. A row below it with no values, such as units, is a subheader.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise, takewhile

from drodata.cells import VALUES, Content
from drodata.columns import DataError, plain
from drodata.options import NO_HEADER
from drodata.top_rows import UNIT, TopRows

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
    at = _naming_row(top) if stated is None else int(stated) - 1
    if not any(top.widths[at : at + 1]):
        raise DataError(f"row {at + 1} cannot be the header: it is empty, or past the last row.")

    filled = [row for row in range(at + 1, len(top.rows) - 1) if top.widths[row]]
    below = list(takewhile(lambda row: _is_subheader(top, row, at), filled[:_MAX_SUBHEADER_ROWS]))
    names = top.texts(at)
    naming = [at]
    if top.is_spaced and names[0] == "#" and len(names) > top.width:  # It is written as a comment.
        names = names[1:]
    elif stated is None and not top.is_spaced:
        if below and (completed := _with_lower_names(top, names, below[0])) != names:
            names = completed
            naming.append(below[0])
        if at and (completed := _with_upper_names(top, names, at - 1)) != names:
            names = completed
            naming.insert(0, at - 1)
    if stated is None:
        above = [row for row in range(at) if row in naming or _could_be_upper_header(top, row)]
        _refuse_rival_names(top, names, [*above, at, *below])
    end = max([at, *below]) + 1
    skipped = [row + 1 for row in range(end) if top.widths[row] and row not in naming]
    subheader = sorted({cell for row in below for cell in top.texts(row) if cell})
    return Header(names, at + 1, end + 1, skipped, subheader, [row + 1 for row in naming])


def _naming_row(top: TopRows) -> int:
    """Return the position of the header, or refuse a file that has data before any."""
    if (at := top.naming_row) is None:
        first = top.full_rows[0]
        value = next(
            c for c, kind in zip(top.texts(first), top.contents[first], strict=True) if kind in VALUES
        )
        raise DataError(
            f"row {first + 1} holds data, such as {value!r}, and no row above it "
            f"names the columns. Use --header-row none to call them 'column 1' and so on, or "
            f"--header-row {first + 1} if these are names."
        )
    above = [row for row in range(at) if top.contents[row].count(Content.NUMBER) > 1]
    if not top.is_spaced and len(above) > _MAX_TITLES_WITH_NUMBERS:
        raise DataError(
            f"row {at + 1} names the columns, but rows from {above[0] + 1} hold data too. Read the first "
            f"table with --last-row {above[-1] + 1}, or the next with --header-row {at + 1}."
        )
    return at


def _could_be_upper_header(top: TopRows, at: int) -> bool:
    return not top.is_spaced and top.could_name(at) and not _is_title(top, at)


def _refuse_rival_names(top: TopRows, names: list[str], rows: list[int]) -> None:
    """Refuse a name that one of the header's rows gives to one column, and another row to another."""
    precedent = top.options.precedent
    in_use = set(map(plain, precedent.names if precedent else names))
    places: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for row in rows:
        for column, cell in enumerate(top.texts(row)):
            if cell and plain(cell) in in_use and not UNIT.fullmatch(cell) and not _RULE.fullmatch(cell):
                places[plain(cell)][row].add(column)
    for by_row in places.values():
        for (upper, one), (lower, other) in combinations(by_row.items(), 2):
            if one.isdisjoint(other):
                raise DataError(
                    f"{top.texts(upper)[min(one)]!r} names column {min(one) + 1} in row {upper + 1}, and "
                    f"column {min(other) + 1} in row {lower + 1}. Say which row has the names, with "
                    f"--header-row {upper + 1} or --header-row {lower + 1}."
                )


def _is_subheader(top: TopRows, at: int, header: int) -> bool:
    """Whether a row below the header is units, more names, a ruled line or the columns' numbers."""
    names = dict(enumerate(top.texts(header)))
    # A name that is merged down over both rows adds nothing.
    cells = {c: cell for c, cell in enumerate(top.texts(at)) if cell not in ("", names.get(c))}
    over_values = {c: top.contents[at][c] for c in cells if c in top.value_columns}
    units = [c for c in over_values if UNIT.fullmatch(cells[c]) and over_values[c] not in _NO_VALUE]
    if (
        len(cells) > 1
        and all(map(_RULE.fullmatch, cells.values()))
        and Content.MISSING not in top.contents[at]
    ):
        return True
    if precedent := top.options.precedent:
        # A row taken out would put the predictions out of line, so doubt counts for data.
        is_known = set(cells.values()) <= set(precedent.subheader)
        are_units = Content.TEXT in over_values.values() and all(map(UNIT.fullmatch, cells.values()))
        return are_units or (is_known and any(top.contents[at][c] not in _NO_VALUE for c in cells))
    has_label = len(cells) > len(over_values)
    if Content.NUMBER in over_values.values():
        if top.has_years(at) and not has_label and len(top.value_columns) < top.width:
            _refuse_years(top, at, header)
        return _numbers_the_columns(list(cells.values()), has_label)
    if any(cell in top.cells_below(at, c, Content.TEXT) for c, cell in cells.items()):
        return False
    if not over_values:
        return (
            has_label and top.options.header_row is None and all(_is_name(top, at, c, names) for c in cells)
        )
    # Beside NA, a word is as likely a bad cell as a unit.
    words = [] if Content.MISSING in over_values.values() else top.columns_with(at, Content.TEXT)
    return bool(units or words) and all(
        c in units or c in words or kind in _NO_VALUE for c, kind in over_values.items()
    )


def _refuse_years(top: TopRows, at: int, header: int) -> None:
    if top.options.header_row is None:
        raise DataError(
            f"row {at + 1} has years and no label. Use --header-row {at + 1} if they name the columns, or "
            f"--header-row {header + 1} if they are data."
        )


def _numbers_the_columns(cells: list[str], has_label: bool) -> bool:
    """Whether a row reads (1), (2), (3), … as in official tables. Bare numbers must cover labels too."""
    counts = [str(count) for count in range(1, len(cells) + 1)]
    return len(cells) > 1 and (cells == [f"({count})" for count in counts] or (has_label and cells == counts))


def _is_name(top: TopRows, at: int, column: int, names: dict[int, str]) -> bool:
    """Whether a cell with no values beside it names its column, and is not one more label in it.

    That shows where the header has no name, or where each other label repeats and has values beside it.
    """
    rows = [row for row in range(at + 1, max(top.full_rows, default=0) + 1) if top.widths[row]]
    counts = Counter(top.rows[row][column] for row in rows if column < top.widths[row])
    has_values = bool(rows) and all(top.columns_with(row, *VALUES) for row in rows)
    return has_values and (not names.get(column) or min(counts.values(), default=0) > 1)


def _with_lower_names(top: TopRows, names: list[str], lower: int) -> list[str]:
    """Take names from the row below for gaps, for columns under a heading, and if it names only labels."""
    if top.columns_with(lower, Content.NUMBER):
        return names
    cells = {c: cell for c, cell in enumerate(top.texts(lower)) if cell and not UNIT.fullmatch(cell)}
    names = names + [""] * (max(cells, default=0) + 1 - len(names))
    gaps = {column for column in cells if not names[column]}
    has_only_labels = not top.columns_with(lower, Content.TEXT, Content.PLACEHOLDER, Content.FLAGGED)
    return [
        cells.get(column, name) if has_only_labels or gaps & {column, column + 1} else name
        for column, name in enumerate(names)
    ]


def _with_upper_names(top: TopRows, names: list[str], upper: int) -> list[str]:
    """Fill gaps from the row above, and tell repeated names apart by the heading over them."""
    if _is_title(top, upper):
        return names
    cells = top.texts(upper)
    cells += [""] * (len(names) - len(cells))
    headings: Iterator[str] = accumulate(cells, lambda heading, cell: cell or heading)
    counts = Counter(names)
    return [
        f"{heading} {name}".strip() if name and counts[name] > 1 else name or cell
        for name, cell, heading in zip(names, cells, headings, strict=False)
    ]


def _is_title(top: TopRows, at: int) -> bool:
    # A pair such as "Author, Accounts" does not name a saved index.
    has_index = {after - before for before, after in pairwise(top.numbers_below(at + 1, 0))} == {1}
    is_short = top.widths[at] <= 1 + has_index
    return is_short or any(cell.endswith(":") for cell in top.texts(at)) or top.count_data_cells(at) > 0
