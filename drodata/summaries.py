"""Find the rows that summarise others: totals, subtotals, means and the like.

Values decide. A label only says where to look, and how much of a coincidence to ask for.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drodata.coincidence import Agreement, Comparer
from drodata.columns import DataError

# In powers of ten: how rare a coincidence must be to leave a row out, and to ask about it.
_SURE = 7
_SUSPECT = 3.5
_ALLOWED_FOR_ODD_LABELS = 2
_KINDS_OF_SUMMARY = 10
_LAST_ROWS = 8
_LABELS_COMPARED = 200
_LONGEST_GROUP = 2000
_MAX_COLUMNS = 30
_MAX_CELLS = 300_000

_SUMS = (
    "all|overall|totals?|totale[ns]?|totaal|totalt|totais|totaux|sum|summe|summa|suma|soma|somme|somma|gesamt|insgesamt"
    "|razem|ogółem|celkem|yhteensä|összesen|toplam|i alt|итого|всего|σύνολο|合計|合计|总计|小計|小计|합계"
)
_MEANS = (
    "average|avg|mean|median|mittelwert|durchschnitt|moyenne|médiane|promedio|média|mediana|gemiddelde"
    "|średnia|среднее|平均"
)
_SUM_WORD = rf"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_SUMS})"
_SAYS_SUMMARY = re.compile(
    rf"\W*(?:{_SUM_WORD}|{_MEANS})\b.*|.*\b(?:{_SUM_WORD}|{_MEANS})\W*", re.IGNORECASE | re.DOTALL
)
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

    def take_labelled(self) -> None:
        """Take the rows with a label such as "Total", if every row with that label is a summary."""
        is_said = np.zeros_like(self.is_summary)
        for rows in (rows for said in self._said for rows in said.values()):
            is_said[rows] = True
        data = np.flatnonzero(~is_said)
        # The runs of data between the labelled rows.
        edges = np.r_[0, np.flatnonzero(np.diff(data) > 1) + 1, len(data)]

        def is_borne_out(row: int) -> bool:
            if row > data.max(initial=0) and np.isnan(self._comparer.values[row]).all():
                return True  # It is below the data, and its formulas have no values.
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
        # A low bar finds short runs, but in a long table it is often met by chance.
        for bar in (_SUSPECT - 1, 1) if len(self.is_summary) <= _LONGEST_GROUP else (_SUSPECT - 1,):
            chain: dict[int, Agreement] = {}
            start = 0
            while link := self._next_subtotal(start, bar):
                row = link[0]
                chain[row] = link[1]
                self.is_summary[row] |= chain[row].surprise_of_sums >= _SURE
                start = row + 1
            is_complete = len(chain) > 1 and start >= len(self.is_summary) - 2
            if is_complete and sum(found.surprise for found in chain.values()) >= _SURE - 1:
                self.is_summary[list(chain)] = True

    def _next_subtotal(self, start: int, bar: float) -> tuple[int, Agreement] | None:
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
            rows = data[-size:].tolist()
            found = [self._comparer.agreement(rows[0], data[:-size]).among(size)]
            if max(found[0].surprise, found[0].surprise_of_sums) < 1 and not self._label_of(rows[0]):
                continue
            while len(found) < size and self._fits(rows[len(found) - 1], found[-1]):
                found.append(
                    self._comparer.agreement(rows[len(found)], data[:-size]).among(_KINDS_OF_SUMMARY)
                )
            fitting = [
                agreement for row, agreement in zip(rows, found, strict=False) if self._fits(row, agreement)
            ]
            is_odd = bool(fitting) and self._stands_out(rows[0], data[:-size])
            surprise = sum(agreement.surprise for agreement in fitting)
            surprise += _ALLOWED_FOR_ODD_LABELS * is_odd
            if len(fitting) == size:
                # With nothing to set it apart, a mean could be the centre point of a designed experiment.
                is_marked = self._labels.shape[1] or is_odd or found[0].surprise_of_sums
                if self._label_of(rows[0]) or (surprise >= _SURE and is_marked):
                    return list(rows)
            else:
                surprise -= 1  # Data follows it, which speaks for chance.
            if max(surprise, found[0].surprise_of_sums) >= _SUSPECT:
                doubtful = rows[0]
        if doubtful is not None:
            self._refuse(doubtful, "may summarise the rows above it, as a total or an average does")
        return []

    def _fits(self, row: int, found: Agreement) -> bool:
        """Whether a row's values are those of a summary. A row of totals may hold a ratio or a year too."""
        is_borne_out = _bears_out_label(found) if self._label_of(row) else found.is_whole
        return is_borne_out or found.surprise_of_sums >= _SURE

    def refuse_doubts(self) -> None:
        """Refuse a row whose label calls it a summary when its values do not, and rows after a last total."""
        data = self._data_before(len(self.is_summary))
        doubts = {}
        lone = {rows[0] for said in self._said for rows in said.values() if len(rows) == 1}
        last_plain = next((row for row in data[::-1] if row not in lone), -1)
        for column, said in enumerate(self._said):
            for label, all_rows in said.items():
                rows = [row for row in all_rows if not self.is_summary[row]]
                is_sum = bool(rows and _SAYS_ONLY_SUM.fullmatch(label))
                is_at_end = len(rows) == 1 and rows[0] > last_plain and (is_sum or not column)
                # A label that comes and goes among the rows, as "total" does among eclipses, is a category.
                if is_at_end or (is_sum and not column and (np.diff(rows) > 2).all()):
                    doubts[rows[0]] = label
        for row, label in sorted(doubts.items())[:1]:
            self._refuse(row, f"is labelled {label!r}, but its numbers do not summarise other rows")
        summaries = np.flatnonzero(self.is_summary[1:]) + 1
        if summaries.size and not self.is_summary[summaries[0] :].all():
            after = data[data > summaries[0]]
            if len(after) <= _LAST_ROWS and after[-1] > summaries[-1] and (np.diff(summaries) == 1).all():
                self._refuse(after[0], f"follows the summary in row {self._row_numbers[summaries[0]]}")

    def _stands_out(self, row: int, above: Positions) -> bool:
        """Whether a row alone follows an empty one, or has a label unlike those above it."""
        above = above[-_LABELS_COMPARED:]
        gaps = np.diff(self._row_numbers[[*above, row]]) > 1
        if gaps[-1] and not gaps[:-1].any():
            return True
        for _, column in self._labels.items():
            label = column.iloc[row]
            others = column.iloc[above]
            is_new_among_repeats = others.duplicated(keep=False).all() and not others.isin([label]).any()
            shapes = set(map(_shape, others))
            if is_new_among_repeats or (_shape(label) not in shapes and (len(shapes) == 1 or pd.isna(label))):
                return True
        return False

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


def _shape(label: Any) -> str:
    """Return what labels of one series share: "Farm 7" and "Farm 12" both give "Aa 0"."""
    if not isinstance(label, str):
        return "" if pd.isna(label) else "0"
    for pattern, sign in ((r"[^\W\dA-Z]+", "a"), ("[A-Z]+", "A"), (r"\d+", "0")):
        label = re.sub(pattern, sign, label)
    return str(label)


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
