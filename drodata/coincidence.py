"""How well one row of numbers summarises others, and how unlikely that is to be chance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Any]

_ROWS_SAMPLED = 2000
_PRECISION = 1e-9
# A row gives one of these in each column. A row of totals often gives the mean of a price.
_STATISTICS: tuple[tuple[Statistic, ...], ...] = (
    (np.sum, np.mean),
    (np.median,),
    (np.min,),
    (np.max,),
    (np.std, lambda values: np.std(values, ddof=len(values) > 1)),
    (len,),
)


@dataclass(frozen=True, order=True)
class Agreement:
    """`share` of the row's numbers agree with a statistic. Data would do so once in 10 ** `surprise` rows.

    `surprise_of_sums` is the part that comes from sums which lie outside the range of their columns.
    """

    share: float = 0.0
    surprise: float = 0.0
    surprise_of_sums: float = 0.0

    @property
    def is_whole(self) -> bool:
        return self.share == 1

    def among(self, trials: int) -> "Agreement":
        """Allow for this being the best of several tries."""
        allowance = float(np.log10(trials))
        return Agreement(
            self.share, max(self.surprise - allowance, 0), max(self.surprise_of_sums - allowance, 0)
        )


class Comparer:
    """Compares rows of `values`, which has NaN where a cell is no number."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        sample = _sample(values)
        self.steps = np.array([_step(column[~np.isnan(column)]) for column in sample.T])
        self._own_shares = _own_shares(sample)

    def agreement(self, row: int, others: NDArray[np.intp]) -> Agreement:
        """Return how well a row agrees with the statistic of the other rows that suits it best."""
        columns = {}
        for at in np.flatnonzero(~np.isnan(self.values[row])).tolist():
            column = self.values[:, at][others]
            if (column := column[~np.isnan(column)]).size:
                columns[at] = column
        if not columns:
            return Agreement()
        found = [self._agreement(row, columns, statistics) for statistics in _STATISTICS]
        best = max(found)
        if best.surprise and (self.values[others] == self.values[row]).all(axis=1).any():
            return Agreement(best.share)  # Repeating a row is no surprise, even if that is the largest.
        return Agreement(best.share, best.surprise, found[0].surprise_of_sums)

    def _agreement(
        self, row: int, columns: dict[int, Floats], statistics: tuple[Statistic, ...]
    ) -> Agreement:
        count = 0
        surprise = surprise_of_sums = 0.0
        for at, column in columns.items():
            value = self.values[row, at]
            for statistic in statistics:
                tolerance = max(_last_place(value) / 2, _PRECISION * abs(value)) * (1 + 1e-6)
                error = abs(value - statistic(column))
                if statistic is np.sum and error > tolerance:  # The terms may have been rounded too.
                    slack = min(self.steps[at], 1) * np.sqrt(len(column)) / 2
                    tolerance += min(slack, 0.01 * abs(value))
                if error <= tolerance:
                    is_outside = not column.min() <= value <= column.max() and statistic is np.sum
                    gained = self._surprise(at, value, tolerance, _sample(column), is_outside)
                    count += 1
                    surprise += gained
                    surprise_of_sums += gained * is_outside
                    break
            else:
                if np.sum not in statistics:  # Only a row of totals may have other figures among its own.
                    return Agreement()
        return Agreement(count / len(columns), surprise, surprise_of_sums)

    def _surprise(self, at: int, value: float, tolerance: float, column: Floats, is_outside: bool) -> float:
        """Return −log10 of the chance that one more cell of this column would be as near as this one."""
        window = max(2 * tolerance, self.steps[at])
        if is_outside:
            extent = abs(value)
            rarity = len(column) if abs(value) > 2 * np.abs(column).max() else 1
            return float(np.log10(rarity * max(extent * self._own_shares[at] / window, 1)))
        lower, upper = np.quantile(column, [0.25, 0.75])
        extent = 2 * (upper - lower) * self._own_shares[at]
        repeats = max(int(np.count_nonzero(np.abs(column - value) <= tolerance)) - 1, 0) / len(column)
        return float(-np.log10(min(max(window / max(extent, window), repeats), 1)))


def _sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _ROWS_SAMPLED]


def _last_place(value: float) -> float:
    """Return 1 for a whole number, 0.1 for one with one decimal, and so on."""
    places = (place for place in range(15) if abs(round(value, place) - value) <= 1e-14 * abs(value))
    return float(10.0 ** -next(places, 15))


def _step(column: Floats) -> float:
    """Return the largest step that all the numbers are multiples of, or 0 if they have many decimals."""
    for place in range(7):
        scaled = column * 10**place
        if scaled.size and np.abs(scaled).max() < 1e12 and np.abs(scaled - scaled.round()).max() < 1e-4:
            return float(np.gcd.reduce(scaled.round().astype(np.int64)) / 10**place)
    return 0.0


def _own_shares(sample: Floats) -> Floats:
    """Return how much of each column's spread the columns before it leave unexplained.

    Columns that move together agree with a statistic together, so they must not count as several chances.
    Ranks keep the summaries themselves, which are large in every column, from tying the columns together.
    """
    ranks = sample.argsort(axis=0, kind="stable").argsort(axis=0).astype(float)
    ranks -= ranks.mean(axis=0)
    own = np.abs(np.diag(np.linalg.qr(ranks, mode="r"))) / max(np.linalg.norm(ranks[:, 0]), 1)
    return np.pad(own, (0, sample.shape[1] - len(own)))
