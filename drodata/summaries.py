"""Find the rows that summarise others: totals, subtotals, means and the like.

Values decide. A label only says where to look, and how much of a coincidence to ask for.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drodata.coincidence import Agreement, Comparer
from drodata.columns import DataError

# In powers of ten: how rare a coincidence must be to leave a row out, and to ask about it.
_SURE = 7
_SUSPECT = 4
_ALLOWED_FOR_ODD_LABELS = 2
_LAST_ROWS = 8
_LONGEST_GROUP = 2000
_MAX_COLUMNS = 30
_MAX_CELLS = 2_000_000

_SUMS = (
    "totals?|totale[ns]?|totaal|totalt|totais|totaux|sum|summe|summa|suma|soma|somme|somma|gesamt|insgesamt"
    "|razem|ogółem|celkem|yhteensä|összesen|toplam|i alt|итого|всего|σύνολο|合計|合计|总计|小計|小计|합계"
)
_MEANS = (
    "average|avg|mean|median|mittelwert|durchschnitt|moyenne|médiane|promedio|média|mediana|gemiddelde"
    "|średnia|среднее|平均"
)
_SUM_WORD = rf"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_SUMS})"
_SAYS_SUMMARY = re.compile(rf"\W*(?:{_SUM_WORD}|{_MEANS})\b.*|.*\b{_SUM_WORD}\W*", re.IGNORECASE | re.DOTALL)
_SAYS_ONLY_SUM = re.compile(rf"\W*{_SUM_WORD}\W*(?:\(.*\))?", re.IGNORECASE)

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
        search.refuse_doubts()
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

        numeric = set(number_columns)
        labels = [at for at in range(cells.shape[1]) if at not in numeric][:2]
        if (
            number_columns[0] < min(labels, default=cells.shape[1])
            and cells[number_columns[0]].dtype == object
        ):
            labels.insert(0, number_columns[0])  # A label may stand in the first column of numbers.
        self._labels = cells[labels]
        self._said = [_summary_labels(cells[at]) for at in labels]
        self._is_odd = np.append(
            False, np.diff(cells.index) > 1
        )  # It follows an empty row, or lacks a label.
        self._is_odd &= self._is_odd.sum() <= 2
        for at in labels:
            if at in numeric:
                self._is_odd |= (
                    cells[at].notna() & pd.to_numeric(cells[at], errors="coerce").isna()
                ).to_numpy()
            elif (is_empty := cells[at].isna().to_numpy()).sum() <= max(_LAST_ROWS, len(cells) // 3):
                self._is_odd |= is_empty & (not is_empty[:-_LAST_ROWS].any())

    def take_labelled(self) -> None:
        """Take the rows with a label such as "Total", if every row with that label is a summary."""
        is_said = np.zeros_like(self.is_summary)
        for rows in (rows for said in self._said for rows in said.values()):
            is_said[rows] = True
        data = np.flatnonzero(~is_said)
        # The runs of data between the labelled rows.
        edges = np.r_[0, np.flatnonzero(np.diff(data) > 1) + 1, len(data)]

        def is_borne_out(row: int) -> bool:
            split = int(np.searchsorted(data, row))
            before = edges[max(np.searchsorted(edges, split) - 1, 0)]
            after = edges[min(np.searchsorted(edges, split, side="right"), len(edges) - 1)]
            above = (data[before:split], data[:split])
            if any(_bears_out_label(self._comparer.agreement(row, rows)) for rows in above):
                return True
            below = (data[split:after], data[split:])
            return any(self._comparer.agreement(row, rows).surprise_of_sums >= _SUSPECT for rows in below)

        for rows in (rows for said in self._said for rows in said.values()):
            if all(map(is_borne_out, rows)) and not (len(rows) > 1 and (np.diff(rows) == 1).any()):
                self.is_summary[rows] = True

    def take_subtotals(self) -> None:
        """Take rows that each summarise the run before them, if they go on to the end or are beyond doubt."""
        chain: list[int] = []
        start = 0
        while link := self._next_subtotal(start):
            row, is_sure = link
            chain.append(row)
            self.is_summary[row] |= is_sure
            start = row + 1
        if len(chain) > 1 and start >= len(self.is_summary) - 2:
            self.is_summary[chain] = True

    def _next_subtotal(self, start: int) -> tuple[int, bool] | None:
        for length in (50, _LONGEST_GROUP):
            values = self._comparer.values[start : start + length]
            sums = np.nancumsum(values, axis=0)[:-1]
            counts = np.arange(1, len(values))[:, None]
            slack = np.minimum(self._comparer.steps, 1) + 1e-9 * np.abs(sums)
            is_sum = np.abs(values[1:] - sums) <= slack * np.sqrt(counts)
            is_near = is_sum | (np.abs(values[1:] - sums / counts) <= slack) | np.isnan(values[1:])
            for size in (np.flatnonzero(is_near.all(axis=1)) + 1)[:10].tolist():
                if self.is_summary[start + size]:
                    return start + size, True
                found = self._comparer.agreement(start + size, np.arange(start, start + size))
                trials = np.log10(size)  # Each row of the run had its chance to agree.
                if size > 1 and found.is_whole and found.surprise >= _SUSPECT - 1 + trials:
                    return start + size, found.surprise_of_sums >= _SURE + trials
        return None

    def take_leading_total(self) -> None:
        found = self._comparer.agreement(0, self._data_before(len(self.is_summary))[1:])
        self.is_summary[0] |= found.is_whole and found.surprise_of_sums >= _SURE

    def take_last_rows(self) -> None:
        """Take the fewest last rows that all summarise the data above them, for as long as there are such."""
        data = self._data_before(len(self.is_summary))
        for size in range(1, min(_LAST_ROWS, len(data) - 3) + 1):
            rows = data[-size:].tolist()
            found = []
            for row in rows:
                found.append(self._comparer.agreement(row, data[:-size]))
                if not (_bears_out_label(found[-1]) if self._label_of(row) else found[-1].is_whole):
                    if found[0].surprise_of_sums >= _SUSPECT + self._allowance(size):
                        self._refuse(rows[0], "holds sums of the rows above it, but what it is stays unclear")
                    break
            else:
                surprise = sum(agreement.surprise for agreement in found) - self._allowance(size)
                surprise += _ALLOWED_FOR_ODD_LABELS * self._is_odd[rows[0]]
                # With nothing to set it apart, a mean could be the centre point of a designed experiment.
                is_marked = self._labels.shape[1] or self._is_odd[rows[0]] or found[0].surprise_of_sums
                if self._label_of(rows[0]) or (surprise >= _SURE and is_marked):
                    self.is_summary[rows] = True
                    return self.take_last_rows()
                if surprise >= _SUSPECT:
                    self._refuse(rows[0], "may summarise the rows above it, as a total or an average does")
        return None

    def refuse_doubts(self) -> None:
        """Refuse a row whose label calls it a summary when its values do not, and rows after a last total."""
        data = self._data_before(len(self.is_summary))
        for label, all_rows in self._said[0].items() if self._said else ():
            rows = [row for row in all_rows if not self.is_summary[row]]
            is_last = len(rows) == 1 and rows[0] == data[-1]
            # A label that comes and goes among the rows, as "total" does among eclipses, is a category.
            is_spaced_out = bool(rows) and (np.diff(rows) > 2).all()
            if is_last or (is_spaced_out and _SAYS_ONLY_SUM.fullmatch(label)):
                self._refuse(rows[0], f"is labelled {label!r}, but its numbers do not summarise other rows")
        summaries = np.flatnonzero(self.is_summary[1:]) + 1
        if summaries.size and not self.is_summary[summaries[0] :].all():
            after = data[data > summaries[0]]
            if len(after) <= _LAST_ROWS and after[-1] > summaries[-1] and (np.diff(summaries) == 1).all():
                self._refuse(after[0], f"follows the summary in row {self._row_numbers[summaries[0]]}")

    @staticmethod
    def _allowance(size: int) -> float:
        """Rows before the last give more chances to agree."""
        return float(size > 1)

    def _label_of(self, row: int) -> str | None:
        """Return the label that calls this row a summary, if no other row has it."""
        return next((label for said in self._said for label, rows in said.items() if rows == [row]), None)

    def _data_before(self, end: int) -> Positions:
        return np.flatnonzero(~self.is_summary[:end])

    def _refuse(self, row: int, fault: str) -> NoReturn:
        above = self._data_before(row)
        is_near_end = above.size and row >= len(self.is_summary) - _LAST_ROWS
        remedy = (
            f"Use --last-row {self._row_numbers[above[-1]]} to stop above it" if is_near_end else "Remove it"
        )
        raise DataError(
            f"row {self._row_numbers[row]} {fault}. {remedy}, or --last-row {self._row_numbers[-1]} "
            "if it is data."
        )


def _bears_out_label(found: Agreement) -> bool:
    return found.is_whole or (found.share >= 0.5 and found.surprise_of_sums >= _SUSPECT - 2)


def _summary_labels(column: pd.Series) -> dict[str, list[int]]:
    """Return the positions of each label that has a word for a summary."""
    codes, distinct = pd.factorize(column)
    texts = pd.Series(distinct, dtype="string[pyarrow]")
    # This search is quick, and leaves few labels for the slow one.
    likely = np.flatnonzero(texts.str.contains(f"{_SUMS}|{_MEANS}", case=False))
    said = [code for code in likely if _SAYS_SUMMARY.fullmatch(texts[code])]
    positions = defaultdict(list)
    for row in np.flatnonzero(np.isin(codes, said)).tolist():
        positions[codes[row]].append(row)
    return {texts[code]: rows for code, rows in positions.items()}
