"""Find the rows that summarise others: a first row, a last row, or subtotals.

Such a row is left out if it equals the sums or means in every used column of numbers, and in at least two.
Otherwise it is refused if its label is a word for a summary, or if it equals the sums in some columns.
Any other row is data.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drodata.columns import DataError, listed

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Positions = NDArray[np.intp]

_SUMS = (
    "totals?|totale[ns]?|totaal|totalt|totais|totaux|sum|summe|summa|suma|soma|somme|somma|gesamt|insgesamt"
    "|razem|ogółem|celkem|yhteensä|összesen|toplam|i alt|итого|всего|σύνολο|合計|合计|总计|小計|小计|합계"
)
_AVERAGES = (
    "all|overall|average|avg|mean|median|mittelwert|durchschnitt|moyenne|médiane|promedio|média|mediana"
    "|gemiddelde|średnia|среднее|平均"
)
_STATISTICS = r"min|minimum|max|maximum|sd|std|std?\.? ?dev|standard deviation|variance|count"
_SUM = rf"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_SUMS})"
_WORD = f"(?:{_SUM}|{_AVERAGES})"
_IS_STATISTIC = re.compile(rf"(?i)\W*(?:{_STATISTICS})\W*")
_SAYS_TOTAL = re.compile(rf"(?is).*\b{_SUM}\W*(?:\(.*\))?")  # "North total"
_ENDS_WITH_WORD = re.compile(rf"(?is).*\b{_WORD}\W*(?:\(.*\))?")  # "Weighted average"
_STARTS_WITH_WORD = re.compile(rf"(?is)\W*{_WORD}\b.*")  # "Total farms", but "All Saints" too

# Data often equals a sum or a mean in a short or coarse column. With no label, such equality is trivial.
# A column's step is the finest unit of its numbers, and its spread is its interquartile range.
_MIN_ROWS = 3
_MIN_STEPS_IN_SUM = 10
_MIN_STEPS_IN_SPREAD = 15

_FOOTER_ROWS = 5
_MAX_GROUP = 2000  # Of rows under a subtotal that has no label
_MAX_LABELLED = 200
_SCREENED_ROWS = 10_000
_SCREENED_COLUMNS = 30
_SCREENED_CELLS = 300_000


def summary_rows(
    numbers: pd.DataFrame, labels: Sequence[pd.Series[Any]], ends_with_data: bool
) -> tuple[list[int], list[int]]:
    """Return the rows that are summaries, and those in doubt. `numbers` holds the used columns.

    A row in doubt is refused, unless the caller has said that the table `ends_with_data`.
    """
    if len(numbers) < _MIN_ROWS or numbers.empty:
        return [], []
    labelled = {row: label for column in labels for row, label in _summary_labels(column).items()}
    # Most files have no summary, which a few columns are enough to show. Take those that the last row fills.
    count = min(_SCREENED_COLUMNS, max(2, _SCREENED_CELLS // len(numbers)))
    few = np.argsort(numbers.iloc[-1].isna().to_numpy(), kind="stable")[:count]
    search = _Search(numbers.iloc[:, few], labelled)
    if count < numbers.shape[1] and search.is_match.any():
        search = _Search(numbers, labelled)

    is_summary = search.is_summary
    has_subtotals = is_summary[1:-1].any()
    doubts = search.doubts()
    if ends_with_data:
        is_summary[-1] &= has_subtotals
    elif doubts:
        raise DataError(_refusal(numbers, doubts, is_summary))
    return numbers.index[is_summary].tolist(), numbers.index[sorted(doubts)].tolist()


def _refusal(cells: pd.DataFrame, doubts: dict[int, str], is_summary: Flags) -> str:
    """Name the first row in doubt, and the `--last-row` that makes it data but no proven summary."""
    row, *others = sorted(doubts)
    numbers = cells.index.to_numpy()
    data = np.union1d(np.flatnonzero(~is_summary & cells.notna().any(axis="columns")), [row])
    # A stated last row is data, unless it is one of several summaries.
    ends = np.arange(len(numbers)) if is_summary[1:-1].any() else data
    end = np.setdiff1d(ends, others)[-1]
    above = data[data < row]
    is_footer = above.size and row >= len(numbers) - _FOOTER_ROWS
    remedy = f"Use --last-row {numbers[above[-1]]} to stop above it" if is_footer else "Remove it"
    message = f"row {numbers[row]} {doubts[row]}. {remedy}, or use --last-row {numbers[end]} if it is data."
    return f"{message} Other rows in doubt: {listed(numbers[others].tolist())}." if others else message


def _summary_labels(column: pd.Series[Any]) -> dict[int, str]:
    """Return the labels that have a word for a summary, by their positions."""
    column = column.reset_index(drop=True)
    # Any word that labels summaries turns up near an end. Only those are sought in the rest, which is slow.
    ends = pd.concat([column.iloc[:_SCREENED_ROWS], column.iloc[-_FOOTER_ROWS:]]).dropna()
    text = "\n".join(map(str, ends.unique())).lower()
    words = [word for word in f"{_SUMS}|{_AVERAGES}|{_STATISTICS}".split("|") if re.search(word, text)]
    if not words:
        return {}
    texts = column.astype("str")
    texts = texts[texts.str.contains("|".join(words), case=False, na=False)]
    found: dict[int, str] = {}
    for label, at in texts.groupby(texts, sort=False).indices.items():
        rows = texts.index.to_numpy()[at]
        # A label that comes and goes among the rows, as "total" does among eclipses, is a category.
        if _hints_at_summary(str(label)) and (np.diff(rows) > 2).all():
            found |= dict.fromkeys(rows.tolist(), str(label))
    return found


def _hints_at_summary(label: str) -> bool:
    return any(pattern.fullmatch(label) for pattern in (_ENDS_WITH_WORD, _STARTS_WITH_WORD, _IS_STATISTIC))


@dataclass(frozen=True)
class _Comparison:
    """How some rows compare with the rows before them.

    A row `is_equal` if each of its numbers, and at least two, is its column's sum or mean. `is_summary` adds
    that this is not trivial. `is_match` also takes in a row with only some sums, and `is_clear` says that the
    match needs no support from the row's place.
    """

    is_equal: Flags
    is_summary: Flags
    is_match: Flags
    is_clear: Flags


class _Search:
    """Marks each row that `is_summary`. Those and the rows with only some sums are each a match.

    Rows are known by their positions, from 0.
    """

    def __init__(self, numbers: pd.DataFrame, labels: dict[int, str]) -> None:
        values = np.array([pd.to_numeric(cells, errors="coerce") for _, cells in numbers.items()], float).T
        self._values = np.where(np.abs(values) < 1e100, values, np.nan)
        sample = np.vstack([self._values[:: 1 + len(values) // _MAX_GROUP], self._values[[0, -1]]])
        self._steps, self._spreads = np.array([_step_and_spread(column) for column in sample.T]).T
        self._labels = labels
        self._is_named = np.zeros(len(values), dtype=bool)
        self._is_named[list(labels)] = [bool(_ENDS_WITH_WORD.fullmatch(label)) for label in labels.values()]
        self.is_summary = np.zeros(len(values), dtype=bool)
        self.is_match = np.zeros(len(values), dtype=bool)

        # A first row that may be a summary is set aside until the others are known.
        subtotals = self._subtotals(0)
        if not subtotals:
            subtotals = self._subtotals(1)
            self.is_match[0] = bool(subtotals) or self._is_named[0]
        self.is_match[list(subtotals)] = True
        self.is_summary[list(subtotals)] = list(subtotals.values())

        last = len(values) - 1
        for row in sorted(labels.keys() - subtotals.keys() - {0, last - 1, last})[:_MAX_LABELLED]:
            self._mark(row)
        is_settled = self._mark(last - 1)
        self._mark(last)
        if not (is_settled or self.is_match[last] or last in labels):  # It is not the first of two summaries.
            self.is_match[last - 1] = self.is_summary[last - 1] = False
        self.is_match[0] = False
        self._mark(0)

    def doubts(self) -> dict[int, str]:
        """Return why each row that is no summary cannot be trusted as data."""
        found = dict.fromkeys(
            np.flatnonzero(self.is_match).tolist(),
            "may summarise other rows, since it equals their sums in some columns",
        )
        plain = np.setdiff1d(np.flatnonzero(~self.is_summary), list(self._labels), assume_unique=True)
        last_plain = plain.max(initial=-1)
        closing = {label for row, label in self._labels.items() if row > last_plain}
        counts = Counter(self._labels.values())
        for row, label in self._labels.items():
            is_lone_summary = counts[label] == 1 and self._suits_place(label, row)
            if label in closing or _SAYS_TOTAL.fullmatch(label) or is_lone_summary:
                found[row] = (
                    f"is labelled {label!r}, but does not equal the sums or means of other rows in every "
                    "column of numbers, and in at least two"
                )
        return {row: reason for row, reason in found.items() if not self.is_summary[row]}

    def _suits_place(self, label: str, row: int) -> bool:
        """Whether a label means a summary in this row. Above the last rows, "Max" is more likely a name."""
        if row >= len(self._values) - _FOOTER_ROWS:
            return bool(self._is_named[row] or _IS_STATISTIC.fullmatch(label))
        return bool(self._is_named[row] if row == 0 else re.fullmatch(_WORD, label, re.IGNORECASE))

    def _subtotals(self, start: int) -> dict[int, bool]:
        """Return the rows that each match those since the one before, and whether each is a summary.

        Some row of a long table will match by chance. So unclear matches count only if they run to its end.
        """
        found = self._matches_in_turn(start, only_clear=False)
        is_complete = len(found) > 1 and max(found) >= len(self._values) - 3  # Two grand totals may follow.
        return found if is_complete or not found else self._matches_in_turn(start, only_clear=True)

    def _matches_in_turn(self, start: int, only_clear: bool) -> dict[int, bool]:
        found: dict[int, bool] = {}
        at = 0  # The size of the last group, less one
        size = 32  # Short groups are common, and a short window is much quicker.
        while (rows := np.arange(start, min(start + size, len(self._values)))).size > 1:
            compared = self._compare(rows, len(rows) - 1)
            is_hit = compared.is_clear if only_clear else compared.is_match
            # The subtotal of one row repeats it. Rows that keep coming in pairs are replicates.
            if at > 0 and not only_clear and compared.is_equal[0]:
                is_hit[0] = compared.is_summary[0] = True
            if is_hit.any():
                at = int(is_hit.argmax())
                found[start + at + 1] = bool(compared.is_summary[at])
                start, size = start + at + 2, 32
            elif len(rows) == size < _MAX_GROUP:
                size = _MAX_GROUP
            else:
                break
        return found

    def _mark(self, row: int) -> bool:
        """Compare a row with all the data above it, and with the last group. A first row looks down.

        Return whether the row is settled, whatever follows it.
        """
        if self.is_match[row]:
            return True
        data = np.flatnonzero(~self.is_match)
        others = data[1:] if row == 0 else data[data < row]
        group = others[others > np.flatnonzero(self.is_match[:row]).max(initial=-1)]
        is_clear = False
        for rows in (others, group) if len(group) < len(others) else (others,):
            if len(rows) >= (1 if self._is_named[row] else _MIN_ROWS):
                compared = self._compare(np.append(rows, row), 1)
                self.is_summary[row] |= compared.is_summary[0]
                self.is_match[row] |= compared.is_match[0]
                is_clear |= compared.is_clear[0]
        return is_clear

    def _compare(self, rows: Positions, count: int) -> _Comparison:
        """Compare each of the last `count` of these rows with all that come before it."""
        values = self._values[rows[-count:]]
        before = self._values.T.take(rows[:-1], axis=1).T  # Each column stays contiguous.
        is_filled = ~np.isnan(before)
        sizes = _running(np.add, is_filled, count)
        sums = _running(np.add, np.where(is_filled, before, 0), count)
        low = _running(np.fmin, before, count)
        high = _running(np.fmax, before, count)

        size = np.abs(values)
        rounding = np.maximum(_last_places(values) / 2, 1e-9 * size) * (1 + 1e-6)
        # The terms of a sum may have been rounded too.
        slack = np.minimum(np.minimum(self._steps, 1) * np.sqrt(sizes) / 2, size / 100)
        sum_errors = np.abs(values - sums)
        mean_errors = np.abs(values - sums / np.maximum(sizes, 1))
        is_sum = sum_errors <= rounding + slack
        is_mean = mean_errors <= rounding
        filled = (~np.isnan(values)).sum(axis=1)
        is_equal = ((is_sum | is_mean).sum(axis=1) == filled) & (filled > 1)

        # In a series that doubles, such as 1, 2, 4, 8, each number is about the sum of those before it.
        stands_out = (np.maximum(low - values, values - high) > rounding + slack) & (values != 2 * high)
        is_fine_sum = _MIN_STEPS_IN_SUM * np.maximum(self._steps, 2 * sum_errors) <= size
        is_fine_mean = _MIN_STEPS_IN_SPREAD * np.maximum(self._steps, 2 * mean_errors) < self._spreads
        telling_sums = (is_sum & is_fine_sum & stands_out).sum(axis=1)
        telling_means = (is_mean & is_fine_mean & (low < values) & (values < high)).sum(axis=1)

        has_sums = 10 * telling_sums >= np.maximum(filled, 1)  # One of very many columns proves nothing.
        is_named = is_equal & self._is_named[rows[-count:]]
        is_summary = is_named | (is_equal & (has_sums | (telling_sums + telling_means > 1)))
        is_mostly_sums = (telling_sums > 1) & (is_equal | (2 * telling_sums > filled))
        is_clear = is_named | (is_mostly_sums & (sizes.max(axis=1) >= _MIN_ROWS))
        return _Comparison(is_equal, is_summary, is_summary | has_sums, is_clear)


def _running(operation: np.ufunc, values: NDArray[Any], count: int) -> NDArray[Any]:
    """Return the last `count` running totals down each column. The last alone is far quicker to find."""
    totals = operation.reduce(values, keepdims=True) if count == 1 else operation.accumulate(values)
    return np.asarray(totals[-count:])


def _last_places(values: Floats) -> Floats:
    """Return 1 for a whole number, 0.1 for one with one decimal, and so on."""
    places = np.zeros_like(values)
    for decimals in reversed(range(13)):
        places[np.abs(values.round(decimals) - values) <= 1e-14 * np.abs(values)] = 10.0**-decimals
    return places


def _step_and_spread(column: Floats) -> tuple[float, float]:
    """Return the largest step that all the numbers are multiples of, or 0, and their interquartile range."""
    ordered = np.sort(column[~np.isnan(column)])
    if not ordered.size:
        return 0.0, 0.0
    spread = float(ordered[-1 - len(ordered) // 4] - ordered[len(ordered) // 4])
    for decimals in range(7):
        scaled = ordered * 10**decimals
        if np.abs(scaled).max() < 1e12 and np.abs(scaled - scaled.round()).max() < 1e-6:
            return float(np.gcd.reduce(scaled.round().astype(np.int64)) / 10**decimals), spread
    return 0.0, spread
