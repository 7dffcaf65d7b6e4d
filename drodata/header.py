"""Find the row that names the columns, and where the data starts.

The data shows which columns hold values: numbers or dates. The header is the row above the data that best
names them. What lies above it is a title, and a row below it with no values, such as units, is a subheader.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median, multimode

from drodata.cells import VALUES, Content, Row, content_of, filled_width, written
from drodata.columns import DataError
from drodata.notation import number_in
from drodata.options import NO_HEADER, FileOptions

_YEARS = (1800, 2200)
_MAX_KEY_VALUE_TITLES = 10
_MAX_TITLES_WITH_NUMBERS = 2
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w#]+|(in )?([$€£¥%°µ‰]\S*|'?000s?\b.*|1[ ,.]?000 ?[^\W\d]+)|units?:?"
    r"|([kmcµ]?m[23²³]?|[kmµ]g|[kMG]Wh?|[km]W|ml|ha|min|sec|ppm|[kM]?Pa|EUR|USD|GBP|CHF)(/\w+)?|\w/\w{1,3}",
    re.IGNORECASE,
)
_NO_VALUE = (Content.MISSING, Content.PLACEHOLDER)
_RULE = re.compile(r":?[-=_+]{3,}:?")


@dataclass(frozen=True)
class Header:
    """Rows count from 1, as in a spreadsheet. `row` is 0 if the columns have no names.

    `skipped` are the rows above the data that hold something but name no column.
    """

    names: list[str]
    row: int
    first_data_row: int
    skipped: list[int]
    subheader: list[str]


class TopRows:
    """The first rows of a file. Positions count from 0.

    `is_spaced` says that spaces split the cells, so that a title too falls into many.
    """

    def __init__(self, rows: list[Row], options: FileOptions, is_spaced: bool = False) -> None:
        self.rows = rows[: options.last_row]
        self.options = options
        self.is_spaced = is_spaced
        self.widths = [filled_width(row) for row in self.rows]
        self.contents = [[content_of(cell, options.tokens) for cell in row] for row in self.rows]
        self._valued = [at for at, row in enumerate(self.contents) if any(kind in VALUES for kind in row)]
        widths = [self.widths[at] for at in self._valued] or filter(None, self.widths)
        self.width = max(multimode(widths), default=0)
        self._full = [at for at in self._valued if self.widths[at] >= self.width]
        if is_spaced:  # A line of prose may hold numbers too, so ask for two alike in a row.
            alike = [
                at
                for at, after in pairwise(self._full)
                if self.widths[at] == self.widths[after] == self.width
            ]
            self._full = [at for at in self._full if at >= min(alike, default=0)]

    @cached_property
    def value_columns(self) -> set[int]:
        """The columns in which at least half of the cells are numbers or dates."""
        votes: Counter[int] = Counter()
        for at in self._valued if not self._full else range(self._full[0], len(self.rows)):
            if self.widths[at] >= min(self.width, 2):
                for column, kind in enumerate(self.contents[at]):
                    if kind is Content.TEXT or kind in VALUES:
                        votes[column] += -1 if kind is Content.TEXT else 1
        return {column for column, vote in votes.items() if vote >= 0}

    @cached_property
    def naming_row(self) -> int | None:
        """The position of the header, if the file shows one."""
        if self.has_needed_names:
            return self._row_of_needed_names
        data_rows = (at for at in self._full if self._is_data(at))
        start = 0
        for passed, end in enumerate(data_rows):
            if candidates := [at for at in range(start, end) if self._could_name(at)]:
                # Numbers are names only where no words serve.
                worded = next(filter(self._has_words_for_names, candidates), end)
                candidates = [
                    at for at in candidates if at <= worded or not self._columns_with(at, Content.NUMBER)
                ]
                best = max(candidates, key=self._merit)
                # A title may be a pair such as "Year, 2020". Many of them, or any unlike that, are data.
                return best if passed <= 1 or not self.widths[best - 1] else None
            if passed > _MAX_KEY_VALUE_TITLES or (passed and self.contents[end][0] is not Content.TEXT):
                return None
            start = end + 1
        if start:
            return None
        return next((at for at, width in enumerate(self.widths) if width >= self.width), None)

    @cached_property
    def _row_of_needed_names(self) -> int | None:
        """The position of the first row that has every name which a fit needs."""
        if not (precedent := self.options.precedent):
            return None
        rows = (list(map(written, row)) for row in self.rows)
        return next((at for at, row in enumerate(rows) if precedent.is_named_by(row)), None)

    @property
    def has_needed_names(self) -> bool:
        return self._row_of_needed_names is not None

    @property
    def row_over_values(self) -> int | None:
        """The position of a header that sets words or years over columns of values."""
        if (at := self.naming_row) is None or not any(self._is_data(row) for row in self._full if row > at):
            return None
        has_names = self._columns_with(at, Content.TEXT) or len(self._columns_with(at, *VALUES)) > 1
        return at if has_names else None

    def header(self) -> Header:
        if not self.width:
            raise DataError("the file is empty.")
        stated = self.options.header_row
        if stated == NO_HEADER:
            first = next(at for at, width in enumerate(self.widths) if width)
            return Header([], 0, first + 1, [], [])
        at = self.naming_row if stated is None else int(stated) - 1
        if at is None:
            first = self._full[0]
            raise DataError(
                f"row {first + 1} holds data, such as {self._first_value(first)!r}, and no row above it "
                f"names the columns. Use --header-row none to call them 'column 1' and so on, or "
                f"--header-row {first + 1} if these are names."
            )
        if not any(self.widths[at : at + 1]):
            raise DataError(f"row {at + 1} cannot be the header: it is empty, or past the last row.")

        above = [row for row in range(at) if self.contents[row].count(Content.NUMBER) > 1]
        if stated is None and not self.is_spaced and len(above) > _MAX_TITLES_WITH_NUMBERS:
            raise DataError(
                f"row {at + 1} names the columns, but rows from {above[0] + 1} hold data too. Read the first "
                f"table with --last-row {above[-1] + 1}, or the next with --header-row {at + 1}."
            )

        below = self._subheader_rows(at)
        names = own = self._texts(at)
        if self.is_spaced and own[0] == "#" and len(own) > self.width:  # It is written as a comment.
            names = own = own[1:]
        naming = {at}
        if stated is None and not self.is_spaced:
            for lower in below[:1]:
                names = self._with_lower_names(names, lower)
                naming |= {lower} if names != own else set()
            if (completed := self._with_upper_names(names, at)) != names:
                names = completed
                naming.add(at - 1)
        end = max([at, *below]) + 1
        skipped = [row + 1 for row in range(end) if self.widths[row] and row not in naming]
        subheader = sorted({cell for row in below for cell in self._texts(row) if cell})
        return Header(names, at + 1, end + 1, skipped, subheader)

    def _texts(self, at: int) -> list[str]:
        return [" ".join(written(cell).splitlines()) for cell in self.rows[at]]

    def _first_value(self, at: int) -> str:
        return next(c for c, kind in zip(self._texts(at), self.contents[at], strict=True) if kind in VALUES)

    def _columns_with(self, at: int, *kinds: Content) -> list[int]:
        """Return the columns of values in which this row has one of these contents."""
        return [c for c, kind in enumerate(self.contents[at]) if kind in kinds and c in self.value_columns]

    def _cells_below(self, at: int, column: int, *kinds: Content) -> list[str]:
        rows = zip(self.rows[at + 1 :], self.contents[at + 1 :], strict=True)
        return [written(row[column]) for row, found in rows if found[column:] and found[column] in kinds]

    def _numbers_below(self, at: int, column: int) -> list[float]:
        numbers = map(number_in, self._cells_below(at, column, Content.NUMBER))
        return [number for number in numbers if number is not None]

    def _data_cells(self, at: int) -> list[int]:
        """Return the columns in which this row has a value like those below it, and so no name."""
        numbers = self._columns_with(at, Content.NUMBER)
        if self._has_number_names(at):
            numbers = []
        elif self._columns_with(at, Content.TEXT):
            numbers = [column for column in numbers if not self._is_far_out(at, column)]
        dates = self._columns_with(at, Content.DATE)
        return numbers + [column for column in dates if not self._numbers_below(at, column)]

    def _has_words_for_names(self, at: int) -> bool:
        """Whether a row has its own word over each column of values, but perhaps a saved index."""
        cells = self._texts(at)
        words = {cells[column] for column in self._columns_with(at, Content.TEXT, Content.MISSING)}
        is_index_unnamed = 0 in self.value_columns and not cells[0]
        return len(words) >= len(self.value_columns) - is_index_unnamed and not self._data_cells(at)

    def _has_number_names(self, at: int) -> bool:
        """Whether a row's numbers are years above other values, or count the columns in even steps."""
        columns = self._columns_with(at, Content.NUMBER)
        numbers = [number_in(written(self.rows[at][column])) or 0.0 for column in columns]
        steps = {round(after - before, 9) for before, after in pairwise(numbers)}
        is_even = len(steps) == 1 and 0 not in steps
        if numbers and all(map(_is_year, numbers)):
            usual = [median(self._numbers_below(at, column) or [0]) for column in columns]
            return steps in ({1}, {-1}) or not any(_YEARS[0] <= value <= _YEARS[1] for value in usual)
        return is_even and (len(numbers) >= 5 or (len(numbers) >= 3 and numbers[:2] == [0, 1]))

    def _is_far_out(self, at: int, column: int) -> bool:
        below = self._numbers_below(at, column)
        number = number_in(written(self.rows[at][column])) or 0.0
        return len(below) >= 5 and abs(number) > 10 * max(map(abs, below))

    def _is_data(self, at: int) -> bool:
        words = len(self._columns_with(at, Content.TEXT))
        if values := len(self._data_cells(at)):
            return values >= words
        flagged = self._columns_with(at, Content.FLAGGED)
        return not words and any(self._cells_below(at, column, Content.FLAGGED) for column in flagged)

    def _could_name(self, at: int) -> bool:
        filled = sum(kind is not Content.EMPTY for kind in self.contents[at])
        if self.is_spaced:
            filled -= self.rows[at][:1] == ["#"] and filled > self.width
            return filled >= max(self.width - 1, 2) and not self._is_data(at)
        is_over_values = self._columns_with(at, Content.TEXT, *VALUES) or filled == self.width - 1
        return (
            bool(is_over_values)
            and filled >= max(self.width / 2, min(self.width, 2))
            and not (self._is_data(at))
        )

    def _merit(self, at: int) -> tuple[int, ...]:
        """Rank by the names in a row. Of equals, take the first after the last empty row or title."""
        cells = self._texts(at)
        names = [
            cell
            for before, cell in pairwise(["", *cells])
            if cell not in ("", before) and not cell.endswith(":") and not _UNIT.fullmatch(cell)
        ]
        if self.is_spaced:  # Any title has enough words, so only nearness to the data tells.
            return (2 * len(names) > len(cells), at)
        count = len(names) - len(self._data_cells(at))
        breaks = sum(width < min(self.width, 2) for width in self.widths[:at])
        return (min(count, self.width), breaks, -at)

    def _subheader_rows(self, header: int) -> list[int]:
        found: list[int] = []
        for at in range(header + 1, len(self.rows) - 1):
            if self.widths[at]:
                if len(found) == 3 or not self._is_subheader(at, header):
                    break
                found.append(at)
        return found

    def _is_subheader(self, at: int, header: int) -> bool:
        names = dict(enumerate(self._texts(header)))
        # A name that is merged down over both rows adds nothing.
        cells = {c: cell for c, cell in enumerate(self._texts(at)) if cell not in ("", names.get(c))}
        labels = {column: cell for column, cell in cells.items() if column not in self.value_columns}
        kinds = [self.contents[at][column] for column in cells if column in self.value_columns]
        if not cells:
            return False
        if len(cells) > 1 and all(map(_RULE.fullmatch, cells.values())) and Content.MISSING not in kinds:
            return True
        if precedent := self.options.precedent:
            # A row taken out would put the predictions out of line, so doubt counts for data.
            is_known = all(cell in precedent.subheader for cell in cells.values())
            are_units = Content.TEXT in kinds and all(map(_UNIT.fullmatch, cells.values()))
            return are_units or (is_known and any(self.contents[at][c] not in _NO_VALUE for c in cells))
        if _numbers_the_columns(cells, has_label=bool(labels)):
            return True
        if Content.NUMBER in kinds:
            self._refuse_years_below_names(at, header, has_label=bool(labels))
            return False
        if any(cell in self._cells_below(at, c, Content.TEXT) for c, cell in cells.items()):
            return False
        if not kinds:
            return self.options.header_row is None and self._names_labels(at, labels, names)
        stated = [
            (self.contents[at][column] is Content.TEXT, bool(_UNIT.fullmatch(cell)))
            for column, cell in cells.items()
            if column in self.value_columns and self.contents[at][column] not in _NO_VALUE
        ]
        if Content.MISSING in kinds:  # Beside NA, a word is as likely a bad cell.
            return bool(stated) and all(is_unit for _, is_unit in stated)
        return bool(stated) and all(is_word or is_unit for is_word, is_unit in stated)

    def _refuse_years_below_names(self, at: int, header: int, has_label: bool) -> None:
        lacks_label = not has_label and len(self.value_columns) < self.width
        cells = [written(self.rows[at][column]) for column in self._columns_with(at, Content.NUMBER)]
        are_years = all(_is_year(number_in(cell) or 0) for cell in cells) and self._has_number_names(at)
        if lacks_label and are_years and self.options.header_row is None:
            raise DataError(
                f"row {at + 1} has years, such as {cells[0]}, and no label. Use --header-row {at + 1} if "
                f"they name the columns, or --header-row {header + 1} if they are data."
            )

    def _names_labels(self, at: int, labels: dict[int, str], names: dict[int, str]) -> bool:
        """Whether a row with no values names columns of labels, and is not one more row of them.

        That shows where the header has no name, or where each other label repeats and has values beside it.
        """
        valued = [row for row in self._valued if row > at]
        if not valued or sum(map(bool, self.widths[at + 1 : valued[-1] + 1])) > len(valued):
            return False

        def has_repeats(column: int) -> bool:
            counts = Counter(self.rows[row][column] for row in valued if column < self.widths[row])
            return min(counts.values(), default=0) > 1

        return all(not names.get(column) or has_repeats(column) for column in labels)

    def _with_lower_names(self, names: list[str], lower: int) -> list[str]:
        cells = self._texts(lower)
        if self._columns_with(lower, Content.NUMBER):
            return names
        has_only_labels = not self._columns_with(lower, Content.TEXT, Content.PLACEHOLDER, Content.FLAGGED)
        names = names + [""] * (filled_width(cells) - len(names))
        for column, cell in enumerate(cells):
            if cell and not _UNIT.fullmatch(cell) and (has_only_labels or not names[column]):
                names[column] = cell
        return names

    def _with_upper_names(self, names: list[str], header: int) -> list[str]:
        """Fill gaps from the row above, and tell repeated names apart by the heading over them."""
        upper = self._texts(header - 1) if header else []
        is_title = not any(upper[1:]) or any(cell.endswith(":") for cell in upper)
        if is_title or self._data_cells(header - 1):
            return names
        counts = Counter(names)
        completed = []
        heading = ""
        for column, name in enumerate(names):
            above = upper[column] if column < len(upper) else ""
            heading = above or heading
            completed.append(above if not name else f"{heading} {name}".strip() if counts[name] > 1 else name)
        return completed


def _is_year(number: float) -> bool:
    return number % 1 == 0 and _YEARS[0] <= number <= _YEARS[1]


def _numbers_the_columns(cells: dict[int, str], has_label: bool) -> bool:
    """Whether a row reads (1), (2), (3), … as in official tables. Bare numbers must cover labels too."""
    forms = ("({})", "{}") if has_label else ("({})",)
    counts = range(1, len(cells) + 1)
    return len(cells) > 1 and any(list(cells.values()) == list(map(form.format, counts)) for form in forms)
