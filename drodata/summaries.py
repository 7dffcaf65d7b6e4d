"""Find the rows that summarise others: totals, subtotals, means and the like.

Values decide. A label only says where to look, and how much of a coincidence to ask for.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drodata.coincidence import Agreement, Comparer
from drodata.columns import DataError
from drodata.labels import is_unlike, says_total, summary_labels

# Surprise, in powers of ten: how rare a coincidence must be to count.
_SURE = 7  # The row is left out.
_SUSPECT = 3.5  # The file is refused.
_WORTH_A_LOOK = 1
_WORTH_OF_A_LABEL = 2  # What a telling or unusual label adds

_KINDS_OF_SUMMARY = 10
_LAST_ROWS = 8
_LABELS_COMPARED = 200
_LONGEST_GROUP = 2000
_MAX_COLUMNS = 30
_MAX_CELLS = 300_000

Positions = NDArray[np.intp]


def summary_rows(cells: pd.DataFrame, number_columns: Sequence[int], ends_with_data: bool) -> list[int]:
    """Return the rows that are summaries, and refuse one that may be.

    If the caller has said that the table `ends_with_data`, any row in doubt is data.
    """
    if len(cells) < 3 or not number_columns:
        return []
    search = _SummarySearch(cells, number_columns)
    search.take_labelled()
    search.take_subtotals()
    search.take_leading_total()
    if not ends_with_data:
        search.take_last_rows()
        search.refuse_false_labels()
        search.refuse_stragglers()
    elif not search.is_summary[:-1].any():
        return []
    return cells.index[search.is_summary].tolist()


class _SummarySearch:
    """Rows are known by their positions, from 0."""

    def __init__(self, cells: pd.DataFrame, number_columns: Sequence[int]) -> None:
        self._row_numbers = cells.index
        self.is_summary = np.zeros(len(cells), dtype=bool)

        # Long columns leave no doubt, so a few of them are enough. Those that the last row fills come first.
        is_gap = cells.iloc[-1:].isna().to_numpy()[0]
        count = min(_MAX_COLUMNS, max(3, _MAX_CELLS // len(cells)))
        chosen = sorted(sorted(number_columns, key=lambda at: is_gap[at])[:count])
        values = np.array([pd.to_numeric(cells[at], errors="coerce") for at in chosen], dtype=float).T
        self._comparer = Comparer(np.where(np.abs(values) < 1e100, values, np.nan))

        labels = sorted(set(range(cells.shape[1])) - set(number_columns))[:2]
        first = number_columns[0]
        if cells[first].dtype == object and all(first < at for at in labels):
            labels.insert(0, first)  # A label may stand in the first column of numbers.
        self._labels = cells[labels]
        # For each of those columns, the rows of each label such as "Total".
        self._labelled = [summary_labels(cells[at]) for at in labels]

    def take_labelled(self) -> None:
        """Take the rows with a label such as "Total", if every row with that label is a summary."""
        groups = [rows for labelled in self._labelled for rows in labelled.values()]
        is_data = np.ones_like(self.is_summary)
        for rows in groups:
            is_data[rows] = False
        data = np.flatnonzero(is_data)
        for rows in groups if data.size else ():
            found = list(takewhile(_bears_out_label, (self._with_neighbours(row, data) for row in rows)))
            is_convincing = sum(agreement.surprise for agreement in found) + _WORTH_OF_A_LABEL >= _SUSPECT
            if len(found) == len(rows) and (is_convincing or rows[0] > data[-1]):
                self.is_summary[rows] = True

    def _with_neighbours(self, row: int, data: Positions) -> Agreement:
        """Compare a row with the run of data on either side of it, and with all the data on either side."""
        if row > data[-1] and np.isnan(self._comparer.values[row]).all():
            return Agreement(share=1)  # Its formulas were saved without their values.
        above, below = np.split(data, [np.searchsorted(data, row)])
        run_above = above[np.flatnonzero(np.diff(above, prepend=-2) > 1).max(initial=0) :]
        run_below = below[: np.flatnonzero(np.diff(below) > 1).min(initial=len(below)) + 1]
        found = [self._comparer.agreement(row, rows) for rows in (run_above, above)]
        sums_below = (self._comparer.agreement(row, rows) for rows in (run_below, below))
        found += [agreement for agreement in sums_below if agreement.surprise_of_sums >= _SUSPECT]
        return max(filter(_bears_out_label, found), default=Agreement())

    def take_subtotals(self) -> None:
        """Take rows that each summarise the run before them, if they go on to the end or are beyond doubt."""
        # A low bar finds short runs, but in a long table it is often met by chance.
        bars = [_SUSPECT - 1, _WORTH_A_LOOK] if len(self.is_summary) <= _LONGEST_GROUP else [_SUSPECT - 1]
        for bar in bars:
            chain: dict[int, Agreement] = {}
            start = 0
            while link := self._next_subtotal(start, bar):
                row, found = link
                chain[row] = found
                self.is_summary[row] |= found.surprise_of_sums >= _SURE
                start = row + 1
            is_complete = len(chain) > 1 and start >= len(self.is_summary) - 2
            if is_complete and sum(found.surprise for found in chain.values()) >= _SURE - 1:
                self.is_summary[list(chain)] = True

    def _next_subtotal(self, start: int, bar: float) -> tuple[int, Agreement] | None:
        """Return the first row that is the sum or the mean of those from `start` to it."""
        for length in (50, _LONGEST_GROUP):
            values = self._comparer.values[start : start + length]
            sums = np.nancumsum(values, axis=0)[:-1]
            counts = np.arange(1, len(values))[:, None]
            slack = np.maximum(self._comparer.steps, 0.1) + 1e-9 * np.abs(sums)
            is_sum = np.abs(values[1:] - sums) <= slack * np.sqrt(counts)
            is_mean = np.abs(values[1:] - sums / counts) <= slack
            is_near = (is_sum | is_mean | np.isnan(values[1:])).all(axis=1)
            for size in (np.flatnonzero(is_near) + 1)[:10].tolist():
                if self.is_summary[start + size]:
                    return start + size, Agreement()
                found = self._comparer.agreement(start + size, np.arange(start, start + size)).among(size)
                if size > 1 and found.is_whole and found.surprise >= bar:
                    return start + size, found
        return None

    def take_leading_total(self) -> None:
        found = self._comparer.agreement(0, self._data_before(len(self.is_summary))[1:])
        self.is_summary[0] |= found.is_whole and found.surprise_of_sums >= _SURE

    def take_last_rows(self) -> None:
        """Take the last rows for as long as they summarise the data above them."""
        while rows := self._last_summaries():
            self.is_summary[rows] = True

    def _last_summaries(self) -> list[int]:
        """Return the fewest last rows that are all summaries, and refuse any that are in doubt."""
        data = self._data_before(len(self.is_summary))
        doubtful = None
        for size in range(1, min(_LAST_ROWS, len(data) - 3) + 1):
            rows: list[int] = data[-size:].tolist()
            above = data[:-size]
            first = self._comparer.agreement(rows[0], above).among(size)
            if first.surprise_of_sums >= _SUSPECT:
                doubtful = rows[0]
            is_labelled = self._is_labelled(rows[0])
            if not self._fits(rows[0], first) or (first.surprise < _WORTH_A_LOOK and not is_labelled):
                continue
            further = list(self._leading_summaries(rows[1:], above))
            stands_out = self._stands_out(rows[0], above)
            surprise = sum(found.surprise for found in (first, *further)) + _WORTH_OF_A_LABEL * stands_out
            # With nothing to set it apart, a mean could be the centre point of a designed experiment.
            is_marked = self._labels.shape[1] or stands_out or first.surprise_of_sums
            if len(further) < size - 1:
                surprise -= 1  # Data follows, which speaks for chance.
            elif is_labelled or (surprise >= _SURE and is_marked):
                return rows
            if surprise >= _SUSPECT:
                doubtful = rows[0]
        if doubtful is not None:
            self._refuse(doubtful, "may summarise the rows above it, as a total or an average does")
        return []

    def _leading_summaries(self, rows: list[int], above: Positions) -> Iterator[Agreement]:
        for row in rows:
            found = self._comparer.agreement(row, above).among(_KINDS_OF_SUMMARY)
            if not self._fits(row, found):
                return
            yield found

    def _fits(self, row: int, found: Agreement) -> bool:
        """Whether a row's values are those of a summary. A row of totals may hold a ratio or a year too."""
        is_borne_out = _bears_out_label(found) if self._is_labelled(row) else found.is_whole
        return is_borne_out or found.surprise_of_sums >= _SURE

    def refuse_false_labels(self) -> None:
        """Refuse a row whose label calls it a summary when its values do not."""
        data = self._data_before(len(self.is_summary))
        last_plain = next((row for row in data[::-1] if not self._is_labelled(row)), -1)
        has_subtotals = self.is_summary[1:last_plain].any()
        doubts = {}
        for column, labelled in enumerate(self._labelled):
            for label, all_rows in labelled.items():
                if not (rows := [row for row in all_rows if not self.is_summary[row]]):
                    continue
                # A label that comes and goes among the rows, as "total" does among eclipses, is a category.
                is_total = says_total(label) and (np.diff(rows) > 2).all()
                is_at_end = rows[0] > last_plain
                is_suspect = is_total or is_at_end or (has_subtotals and len(rows) == 1)
                # A later column may hold remarks, so it takes more to count.
                if (is_suspect and column == 0) or (is_total and is_at_end):
                    doubts[rows[0]] = label
        if doubts:
            row = min(doubts)
            self._refuse(row, f"is labelled {doubts[row]!r}, but its numbers do not summarise other rows")

    def refuse_stragglers(self) -> None:
        """Refuse a few rows after the only total. They are more likely shares or changes than data."""
        summaries = np.flatnonzero(self.is_summary[1:]) + 1
        if summaries.size and (np.diff(summaries) == 1).all():
            after = len(self.is_summary) - 1 - summaries[-1]
            if 0 < after <= _LAST_ROWS:
                self._refuse(
                    summaries[-1] + 1, f"follows the summary in row {self._row_numbers[summaries[0]]}"
                )

    def _stands_out(self, row: int, above: Positions) -> bool:
        """Whether a row alone follows an empty one, or has a label unlike those above it."""
        above = above[-_LABELS_COMPARED:]
        gaps = np.diff(self._row_numbers[[*above, row]]) > 1
        has_odd_label = any(
            is_unlike(labels.iloc[row], labels.iloc[above]) for _, labels in self._labels.items()
        )
        return has_odd_label or bool(gaps[-1] and not gaps[:-1].any())

    def _is_labelled(self, row: int) -> bool:
        """Whether a label that no other row has calls this one a summary."""
        return any([row] in labelled.values() for labelled in self._labelled)

    def _data_before(self, end: int) -> Positions:
        return np.flatnonzero(~self.is_summary[:end])

    def _refuse(self, row: int, fault: str) -> NoReturn:
        above = self._data_before(row)
        is_near_end = above.size and row >= len(self.is_summary) - _LAST_ROWS
        remedy = (
            f"Use --last-row {self._row_numbers[above[-1]]} to stop above it" if is_near_end else "Remove it"
        )
        raise DataError(
            f"row {self._row_numbers[row]} {fault}. {remedy}, or use --last-row {self._row_numbers[-1]} "
            "if it is data."
        )


def _bears_out_label(found: Agreement) -> bool:
    return found.is_whole or (found.share >= 0.5 and found.surprise_of_sums + _WORTH_OF_A_LABEL >= _SUSPECT)
