"""Name the columns, and find where the data starts.

Values are numbers or dates. The header is the row above the data that best names their columns. What lies
above it is a title. A row below it with no values, such as units, is a subheader.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, combinations, pairwise, takewhile
from statistics import median_low, multimode

from drodata.cells import VALUES, Content, Row, content_of, filled_width, number_in, written
from drodata.columns import DataError, plain
from drodata.dates import is_year
from drodata.options import NO_HEADER, FileOptions

UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w#]+|(in )?([$€£¥%°µ‰]\S*|'?000s?\b.*|1[ ,.]?000 ?[^\W\d]+)|units?:?"
    r"|([kmcµ]?m[23²³]?|[kmµ]g|[kMG]Wh?|[km]W|ml|ha|min|sec|ppm|[kM]?Pa|EUR|USD|GBP|CHF)(/\w+)?|\w/\w{1,3}",
    re.IGNORECASE,
)

_MAX_TITLES_WITH_NUMBERS = 2
_MAX_SUBHEADER_ROWS = 3
_NO_VALUE = (Content.MISSING, Content.PLACEHOLDER)
_RULE = re.compile(r":?[-=_+]{3,}:?")


class TopRows:
    """The first rows of a file. Positions count from 0.

    `is_spaced` says that spaces split the cells, so that a title too falls into many. `width` is the usual
    number of cells, and the `full_rows` are those that are as wide and hold some value.
    """

    def __init__(self, rows: list[Row], options: FileOptions, is_spaced: bool = False) -> None:
        self.rows = rows[: options.last_row]
        self.options = options
        self.is_spaced = is_spaced
        self.widths = [filled_width(row) for row in self.rows]
        self.contents = [[content_of(cell, options.tokens) for cell in row] for row in self.rows]
        valued = [at for at, row in enumerate(self.contents) if any(kind in VALUES for kind in row)]
        self.width = max(
            multimode([self.widths[at] for at in valued] or filter(None, self.widths)), default=0
        )
        self.full_rows = [at for at in valued if self.widths[at] >= self.width]
        if is_spaced:  # A line of prose may hold numbers too, so ask for two alike in a row.
            pairs = pairwise(self.full_rows)
            start = next(
                (at for at, after in pairs if self.widths[at] == self.widths[after] == self.width), 0
            )
            self.full_rows = [at for at in self.full_rows if at >= start]

    @cached_property
    def value_columns(self) -> set[int]:
        """The columns in which at least half of the cells are numbers or dates."""
        votes: Counter[int] = Counter()
        for at in range(min(self.full_rows, default=len(self.rows)), len(self.rows)):
            if self.widths[at] >= min(self.width, 2):
                votes.update(c for c, kind in enumerate(self.contents[at]) if kind in VALUES)
                votes.subtract(c for c, kind in enumerate(self.contents[at]) if kind is Content.TEXT)
        return {column for column, vote in votes.items() if vote >= 0}

    @cached_property
    def naming_row(self) -> int | None:
        """The position of the header, if the file shows one."""
        if self.row_of_needed_names is not None:
            return self.row_of_needed_names
        if not any(map(self._is_data, self.full_rows)):
            return next((at for at, width in enumerate(self.widths) if width >= self.width), None)
        data_rows = filter(self._is_data, self.full_rows)
        for passed, (before, end) in enumerate(pairwise(chain([-1], data_rows))):
            if candidates := [at for at in range(before + 1, end) if self.could_name(at)]:
                # Numbers are names only where no row above has a word for each column.
                worded = next(filter(self._has_words_for_names, candidates), end)
                candidates = [at for at in candidates if at <= worded or not self._numbers(at)]
                best = max(candidates, key=self._merit)
                # One title such as "Year, 2020" may look like data. More of them must end with an empty row.
                return best if passed <= 1 or not self.widths[best - 1] else None
        return None

    @cached_property
    def row_of_needed_names(self) -> int | None:
        """The position of the first row that has every name which a fit needs."""
        precedent = self.options.precedent
        positions = range(len(self.rows))
        return next((at for at in positions if precedent and precedent.is_named_by(self.texts(at))), None)

    @property
    def has_needed_names(self) -> bool:
        return self.row_of_needed_names is not None

    def texts(self, at: int) -> list[str]:
        return [" ".join(written(cell).splitlines()) for cell in self.rows[at]]

    def columns_with(self, at: int, *kinds: Content) -> list[int]:
        """Return the columns of values in which this row has one of these contents."""
        return [c for c, kind in enumerate(self.contents[at]) if kind in kinds and c in self.value_columns]

    def cells_below(self, at: int, column: int, *kinds: Content) -> list[str]:
        rows = zip(self.rows[at + 1 :], self.contents[at + 1 :], strict=True)
        return [written(row[column]) for row, found in rows if found[column:] and found[column] in kinds]

    def numbers_below(self, at: int, column: int) -> list[float]:
        numbers = map(number_in, self.cells_below(at, column, Content.NUMBER))
        return [number for number in numbers if number is not None]

    def has_years(self, at: int) -> bool:
        """Whether a row's numbers are years that follow one another or stand over other numbers."""
        numbers = self._numbers(at)
        is_series = {after - before for before, after in pairwise(numbers.values())} in ({1}, {-1})
        usual = (median_low(self.numbers_below(at, column) or [0]) // 1 for column in numbers)
        return (
            bool(numbers)
            and all(map(is_year, numbers.values()))
            and (is_series or not any(map(is_year, usual)))
        )

    def count_data_cells(self, at: int) -> int:
        """Count the values in a row that are like those below them, and so are no names."""
        numbers = list(self._numbers(at).values())
        steps = {round(after - before, 9) for before, after in pairwise(numbers)}
        # Such are wavelengths, and the numbers that pandas gives to columns with no names.
        is_scale = len(steps) == 1 and 0 not in steps and (len(numbers) >= 5 or numbers[:3] == [0, 1, 2])
        dates = [
            column for column in self.columns_with(at, Content.DATE) if not self.numbers_below(at, column)
        ]
        return len(dates) + (0 if is_scale or self.has_years(at) else len(numbers))

    def _numbers(self, at: int) -> dict[int, float]:
        columns = self.columns_with(at, Content.NUMBER)
        return {column: number_in(written(self.rows[at][column])) or 0.0 for column in columns}

    def _has_words_for_names(self, at: int) -> bool:
        cells = self.texts(at)
        words = {cells[column] for column in self.columns_with(at, Content.TEXT, Content.MISSING)}
        return len(words) >= len(self.value_columns - {0})  # The first may be a saved index.

    def _is_data(self, at: int) -> bool:
        words = len(self.columns_with(at, Content.TEXT))
        if values := self.count_data_cells(at):
            return values >= words
        flagged = self.columns_with(at, Content.FLAGGED)
        return not words and any(self.cells_below(at, column, Content.FLAGGED) for column in flagged)

    def could_name(self, at: int) -> bool:
        filled = sum(kind is not Content.EMPTY for kind in self.contents[at])
        needed = self.width - 1 if self.is_spaced else self.width / 2
        is_over_values = self.columns_with(at, Content.TEXT, *VALUES) or filled == self.width - 1
        return bool(is_over_values) and filled >= max(needed, min(self.width, 2)) and not self._is_data(at)

    def _merit(self, at: int) -> tuple[int, ...]:
        """Rank by the names in a row. Of equals, take the first after the last title."""
        cells = self.texts(at)
        names = [
            cell
            for before, cell in pairwise(["", *cells])
            if cell not in ("", before) and not cell.endswith(":") and not UNIT.fullmatch(cell)
        ]
        if self.is_spaced:  # Any title has enough words, so only nearness to the data tells.
            return (2 * len(names) > len(cells), at)
        count = len(names) - self.count_data_cells(at)
        titles = sum(width < min(self.width, 2) for width in self.widths[:at])
        return (min(count, self.width), titles, -at)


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
