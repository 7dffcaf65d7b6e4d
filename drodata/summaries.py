"""Find the rows that summarise others: totals, subtotals, means and the like.

Labels and places suggest sets of rows, and one test of their values decides each set. A set that is beyond
chance is left out. One that may be chance, or that only its label speaks for, gets the file refused.
"""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from drodata.coincidence import Agreement, Comparer, Floats, Positions
from drodata.columns import DataError
from drodata.labels import is_unlike, says_total, summary_labels

# Surprise, in powers of ten: how rare a coincidence must be to count.
_SURE = 7  # The rows are left out.
_SUSPECT = 3.2  # The file is refused.
_BEARS_OUT_A_LABEL = 2
_NOTABLE = 1  # The row counts towards its set.
_WORTH_OF_LOOKS = 2.2  # What it adds that a row looks unlike those above it

_LAST_ROWS = 8
_MAX_LABELS = 200
_FEWEST_SUMMARISED = 3
_ROWS_COMPARED_IN_LOOKS = 200
_LONGEST_GROUP = 2000
_MAX_COLUMNS = 30
_MAX_CELLS = 300_000


def summary_rows(cells: pd.DataFrame, number_columns: Sequence[int], ends_with_data: bool) -> list[int]:
    """Return the rows that are summaries, and refuse one that may be.

    If the caller has said that the table `ends_with_data`, any row in doubt is data.
    """
    if len(cells) < _FEWEST_SUMMARISED or not number_columns:
        return []
    search = _SummarySearch(cells, number_columns)
    search.weigh_labelled_rows()
    search.weigh_subtotals()
    search.weigh(np.array([0]))
    if not ends_with_data:
        search.weigh_last_rows()
        search.refuse_doubts()
    elif not search.is_summary[:-1].any():
        return []
    return cells.index[search.is_summary].tolist()


class _SummarySearch:
    """Rows are known by their positions, from 0."""

    def __init__(self, cells: pd.DataFrame, number_columns: Sequence[int]) -> None:
        self._row_numbers = cells.index
        self.is_summary = np.zeros(len(cells), dtype=bool)
        self._suspects: list[int] = []

        # Long columns leave no doubt, so a few of them are enough. Those that the last row fills come first.
        is_gap = cells.iloc[-1:].isna().to_numpy()[0]
        count = min(_MAX_COLUMNS, max(2, _MAX_CELLS // len(cells)))
        chosen = sorted(sorted(number_columns, key=lambda at: is_gap[at])[:count])
        values = np.array([pd.to_numeric(cells[at], errors="coerce") for at in chosen], dtype=float).T
        self._values = np.where(np.abs(values) < 1e100, values, np.nan)
        self._comparer = Comparer(self._values)

        # Labels stand before the numbers or in their first column, or else in the first column of text.
        leading = [at for at in range(number_columns[0] + 1) if cells[at].dtype.kind in "OM"]
        texts = sorted(set(range(cells.shape[1])) - set(number_columns))
        self._labels = [cells[at] for at in leading[:2] or texts[:1]]
        # A label that comes and goes among the rows, as "total" does among eclipses, is a category.
        self._labelled = [
            (label, rows)
            for column in self._labels
            for label, rows in summary_labels(column).items()
            if (np.diff(rows) > 2).all()
        ]
        self._is_labelled = np.zeros_like(self.is_summary)
        for _, rows in self._labelled:
            self._is_labelled[rows] = True

    def weigh_labelled_rows(self) -> None:
        """Weigh the rows with labels such as "Total": all together, and then label by label."""
        self.weigh(np.flatnonzero(self._is_labelled), is_labelled=True)
        for _, rows in self._labelled[:_MAX_LABELS]:
            self.weigh(rows, is_labelled=True)

    def weigh_subtotals(self) -> None:
        """Weigh the rows that look like sums, and those that share a label with one of the last two."""
        self.weigh(self._running_sums())
        for column in self._labels:
            for label in column.iloc[-2:]:
                rows = np.flatnonzero(column.isna() if pd.isna(label) else column.isin([label]))
                if len(rows) > 1 and (np.diff(rows) > 2).all():
                    self.weigh(rows)

    def _running_sums(self) -> Positions:
        """Return the rows that are each about the sum of those since the one before."""
        found = [-1]
        while len(run := self._values[found[-1] + 1 :][:_LONGEST_GROUP]) > 2:
            sums = np.nancumsum(run, axis=0)[1:-1]
            is_equal = np.abs(run[2:] - sums) < 0.01 * np.abs(sums)
            is_sum = 2 * is_equal.sum(axis=1) > (np.abs(run[2:]) > 0).sum(axis=1)
            if not is_sum.any():
                break
            found.append(found[-1] + 3 + int(is_sum.argmax()))
        return np.array(found[1:], dtype=np.intp)

    def weigh_last_rows(self) -> None:
        """Weigh the last row of data, then the last two and so on. Start again if some are summaries."""
        data = np.flatnonzero(~self.is_summary)
        sizes = range(1, min(_LAST_ROWS, len(data) - _FEWEST_SUMMARISED) + 1)
        if any(self.weigh(data[-size:]) for size in sizes):
            self.weigh_last_rows()

    def weigh(self, rows: Positions, is_labelled: bool = False) -> bool:
        """Take these rows for summaries if their values prove it, and note them if they leave a doubt."""
        rows = rows[~self.is_summary[rows]]
        is_data = ~self.is_summary
        is_data[rows] = False
        data = np.flatnonzero(is_data)
        if not (rows.size and data.size):
            return False
        first = int(rows[0])
        is_at_end = first > data[-1]
        # Only the subtotal of a group of one row has a reason to repeat another.
        if self._comparer.repeats(first, data) and (is_at_end or not is_labelled):
            return False
        if not (found := list(takewhile(_agrees, (self._agreement(row, data) for row in rows)))):
            return False

        looks = _WORTH_OF_LOOKS * (is_at_end and self._stands_out(first, data))
        proof = _pooled([agreement.proof for agreement in found])
        is_proved = (
            (is_at_end and (is_labelled or self.is_summary[first - 1]))
            or (is_labelled and proof >= _BEARS_OUT_A_LABEL)
            # Columns of a few small whole numbers, in any unit, often have a row that is their sum.
            or (proof + looks >= _SURE and found[0].proof >= _NOTABLE and (looks > 0 or found[0].is_whole))
        )
        is_complete = len(found) == len(rows)
        if is_complete and is_proved:
            self.is_summary[rows] = True
            return True
        # Any of several rows could have been the one, and data after it speaks for chance.
        allowance = 0 if is_complete and is_at_end else 2
        if _pooled([agreement.surprise for agreement in found]) + looks - allowance >= _SUSPECT:
            self._suspects.append(first)
        return False

    def _agreement(self, row: int, data: Positions) -> Agreement:
        """Compare a row with all the data above it, and with the last run of that. A first row looks down."""
        if row == 0:
            return self._comparer.agreement(row, data)
        above = data[: np.searchsorted(data, row)]
        summaries = np.flatnonzero(np.diff(above) > 1)
        runs = [above, *(above[at + 1 :] for at in summaries[-1:])]
        return max(self._comparer.agreement(row, run) for run in runs)

    def _stands_out(self, row: int, data: Positions) -> bool:
        """Whether a row alone follows an empty one, has more decimals, or has a label unlike the others."""
        above = data[-_ROWS_COMPARED_IN_LOOKS:]
        gaps = np.diff(self._row_numbers[[*above, row]]) > 1
        is_whole = ~(self._values[[*above, row]] % 1 > 0)
        return bool(
            (gaps[-1] and not gaps[:-1].any())
            or (is_whole[:-1].all(axis=0) & ~is_whole[-1]).any()
            or any(is_unlike(column.iloc[row], column.iloc[above]) for column in self._labels)
        )

    def refuse_doubts(self) -> None:
        """Refuse the first row that is no proven summary, but cannot be trusted as data."""
        doubts = dict.fromkeys(
            self._suspects, "may summarise the rows above it, as a total or an average does"
        )
        last_row = len(self._values) - 1
        if _is_near_sums(self._values[-1], self._values[:-1][~self.is_summary[:-1]]):
            doubts[last_row] = "is close to the sum of the rows above it, as a total that is out of date is"
        # What comes after the last total is more likely a share or a change than data.
        if last_summary := int(np.flatnonzero(self.is_summary).max(initial=0)):
            doubts[min(last_summary + 1, last_row)] = (
                f"follows the summary in row {self._row_numbers[last_summary]}"
            )
        last_plain = np.flatnonzero(~self._is_labelled & ~self.is_summary).max(initial=-1)
        for label, rows in self._labelled:
            if rows[0] > last_plain or says_total(label):
                fault = f"is labelled {label!r}, but its numbers do not summarise other rows"
                doubts |= dict.fromkeys(rows.tolist(), fault)
        if doubtful := [row for row in doubts if not self.is_summary[row]]:
            row = min(doubtful)
            raise DataError(f"row {self._row_numbers[row]} {doubts[row]}. {self._remedy(row)}")

    def _remedy(self, row: int) -> str:
        above = self._row_numbers[:row][~self.is_summary[:row]]
        is_near_end = len(above) and row >= len(self._values) - _LAST_ROWS
        remedy = f"Use --last-row {above[-1]} to stop above it" if is_near_end else "Remove it"
        return f"{remedy}, or use --last-row {self._row_numbers[-1]} if it is data."


def _agrees(agreement: Agreement) -> bool:
    return agreement.is_whole or agreement.surprise >= _NOTABLE


def _pooled(surprises: list[float]) -> float:
    """Add up the surprise of several rows. Those after the first could each have been any kind of summary."""
    return surprises[0] + sum(max(surprise - _NOTABLE, 0) for surprise in surprises[1:])


def _is_near_sums(row: Floats, above: Floats) -> bool:
    """Whether a row has several numbers, each far above its column's and within a fifth of their sum."""
    is_filled = ~np.isnan(row)
    sums = np.nansum(above, axis=0)
    is_near = (np.abs(row - sums) < sums / 5) & (row > 3 * np.nanmax(above, axis=0, initial=0))
    return bool(is_filled.sum() > 1 and is_near[is_filled].all())
