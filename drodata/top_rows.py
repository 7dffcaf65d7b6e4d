"""The first rows of a file: which columns hold values, and which row names them.

Values are numbers or dates. The header is the row above the data that best names their columns.
"""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise
from statistics import median, multimode

from drodata.cells import VALUES, Content, Row, content_of, filled_width, written
from drodata.notation import number_in
from drodata.options import FileOptions

_YEARS = (1800, 2200)
_MAX_KEY_VALUE_TITLES = 10
UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w#]+|(in )?([$€£¥%°µ‰]\S*|'?000s?\b.*|1[ ,.]?000 ?[^\W\d]+)|units?:?"
    r"|([kmcµ]?m[23²³]?|[kmµ]g|[kMG]Wh?|[km]W|ml|ha|min|sec|ppm|[kM]?Pa|EUR|USD|GBP|CHF)(/\w+)?|\w/\w{1,3}",
    re.IGNORECASE,
)


class TopRows:
    """The first rows of a file. Positions count from 0.

    `is_spaced` says that spaces split the cells, so that a title too falls into many. `width` is the usual
    number of cells. The `valued_rows` hold some value, and the `full_rows` are those that are as wide.
    """

    def __init__(self, rows: list[Row], options: FileOptions, is_spaced: bool = False) -> None:
        self.rows = rows[: options.last_row]
        self.options = options
        self.is_spaced = is_spaced
        self.widths = [filled_width(row) for row in self.rows]
        self.contents = [[content_of(cell, options.tokens) for cell in row] for row in self.rows]
        self.valued_rows = [at for at, row in enumerate(self.contents) if any(kind in VALUES for kind in row)]
        widths = [self.widths[at] for at in self.valued_rows] or filter(None, self.widths)
        self.width = max(multimode(widths), default=0)
        self.full_rows = [at for at in self.valued_rows if self.widths[at] >= self.width]
        if is_spaced:  # A line of prose may hold numbers too, so ask for two alike in a row.
            alike = [
                at
                for at, after in pairwise(self.full_rows)
                if self.widths[at] == self.widths[after] == self.width
            ]
            self.full_rows = [at for at in self.full_rows if at >= min(alike, default=0)]

    @cached_property
    def value_columns(self) -> set[int]:
        """The columns in which at least half of the cells are numbers or dates."""
        votes: Counter[int] = Counter()
        for at in range(min(self.full_rows, default=len(self.rows)), len(self.rows)):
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
        data_rows = (at for at in self.full_rows if self._is_data(at))
        start = 0
        for passed, end in enumerate(data_rows):
            if candidates := [at for at in range(start, end) if self._could_name(at)]:
                # Numbers are names only where no words serve.
                worded = next(filter(self._has_words_for_names, candidates), end)
                candidates = [
                    at for at in candidates if at <= worded or not self.columns_with(at, Content.NUMBER)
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
        if (at := self.naming_row) is None or not any(
            self._is_data(row) for row in self.full_rows if row > at
        ):
            return None
        has_names = self.columns_with(at, Content.TEXT) or len(self.columns_with(at, *VALUES)) > 1
        return at if has_names else None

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

    def data_cells(self, at: int) -> list[int]:
        """Return the columns in which this row has a value like those below it, and so no name."""
        numbers = self.columns_with(at, Content.NUMBER)
        if self.has_number_names(at):
            numbers = []
        elif self.columns_with(at, Content.TEXT):
            numbers = [column for column in numbers if not self._is_far_out(at, column)]
        dates = self.columns_with(at, Content.DATE)
        return numbers + [column for column in dates if not self.numbers_below(at, column)]

    def _has_words_for_names(self, at: int) -> bool:
        """Whether a row has its own word over each column of values, but perhaps a saved index."""
        cells = self.texts(at)
        words = {cells[column] for column in self.columns_with(at, Content.TEXT, Content.MISSING)}
        is_index_unnamed = 0 in self.value_columns and not cells[0]
        return len(words) >= len(self.value_columns) - is_index_unnamed and not self.data_cells(at)

    def has_number_names(self, at: int) -> bool:
        """Whether a row's numbers are years above other values, or count the columns in even steps."""
        columns = self.columns_with(at, Content.NUMBER)
        numbers = [number_in(written(self.rows[at][column])) or 0.0 for column in columns]
        steps = {round(after - before, 9) for before, after in pairwise(numbers)}
        is_even = len(steps) == 1 and 0 not in steps
        if numbers and all(map(is_year, numbers)):
            usual = [median(self.numbers_below(at, column) or [0]) for column in columns]
            return steps in ({1}, {-1}) or not any(_YEARS[0] <= value <= _YEARS[1] for value in usual)
        return is_even and (len(numbers) >= 5 or (len(numbers) >= 3 and numbers[:2] == [0, 1]))

    def _is_far_out(self, at: int, column: int) -> bool:
        below = self.numbers_below(at, column)
        number = number_in(written(self.rows[at][column])) or 0.0
        return len(below) >= 5 and abs(number) > 10 * max(map(abs, below))

    def _is_data(self, at: int) -> bool:
        words = len(self.columns_with(at, Content.TEXT))
        if values := len(self.data_cells(at)):
            return values >= words
        flagged = self.columns_with(at, Content.FLAGGED)
        return not words and any(self.cells_below(at, column, Content.FLAGGED) for column in flagged)

    def _could_name(self, at: int) -> bool:
        filled = sum(kind is not Content.EMPTY for kind in self.contents[at])
        if self.is_spaced:
            filled -= self.rows[at][:1] == ["#"] and filled > self.width
            return filled >= max(self.width - 1, 2) and not self._is_data(at)
        is_over_values = self.columns_with(at, Content.TEXT, *VALUES) or filled == self.width - 1
        return (
            bool(is_over_values)
            and filled >= max(self.width / 2, min(self.width, 2))
            and not self._is_data(at)
        )

    def _merit(self, at: int) -> tuple[int, ...]:
        """Rank by the names in a row. Of equals, take the first after the last empty row or title."""
        cells = self.texts(at)
        names = [
            cell
            for before, cell in pairwise(["", *cells])
            if cell not in ("", before) and not cell.endswith(":") and not UNIT.fullmatch(cell)
        ]
        if self.is_spaced:  # Any title has enough words, so only nearness to the data tells.
            return (2 * len(names) > len(cells), at)
        count = len(names) - len(self.data_cells(at))
        breaks = sum(width < min(self.width, 2) for width in self.widths[:at])
        return (min(count, self.width), breaks, -at)


def is_year(number: float) -> bool:
    return number % 1 == 0 and _YEARS[0] <= number <= _YEARS[1]
