"""The first rows of a file: which columns hold values, and which row names them.

Values are numbers or dates. The header is the row above the data that best names their columns.
"""

import re
from collections import Counter
from functools import cached_property
from itertools import chain, pairwise
from statistics import median_low, multimode

from drodata.cells import VALUES, Content, Row, content_of, filled_width, written
from drodata.dates import is_year
from drodata.notation import number_in
from drodata.options import FileOptions

UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w#]+|(in )?([$€£¥%°µ‰]\S*|'?000s?\b.*|1[ ,.]?000 ?[^\W\d]+)|units?:?"
    r"|([kmcµ]?m[23²³]?|[kmµ]g|[kMG]Wh?|[km]W|ml|ha|min|sec|ppm|[kM]?Pa|EUR|USD|GBP|CHF)(/\w+)?|\w/\w{1,3}",
    re.IGNORECASE,
)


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
