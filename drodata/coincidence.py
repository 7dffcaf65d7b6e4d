"""How well one row of numbers summarises others, and how unlikely that is to be chance.

Surprise counts in powers of ten: a row of data would agree so well once in 10 ** surprise times.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

_ROWS_SAMPLED = 2000
_PRECISION = 1e-9
# A row gives one kind of figure throughout, but a row of totals often gives the mean of a price.
_KINDS_OF_ROW = (["sum", "mean"], ["median"], ["min"], ["max"], ["sd"], ["population sd"], ["count"])


@dataclass(frozen=True, order=True)
class Agreement:
    """`is_whole` says that each of the row's numbers agrees.

    `proof` is the part of the `surprise` that nothing but a summary explains. Where only some numbers agree
    it counts sums alone, since a row of data may have had its gaps filled with averages.
    """

    proof: float = 0.0
    surprise: float = 0.0
    is_whole: bool = False


class Comparer:
    """Compares rows of `values`, which has NaN where a cell is no number."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self._steps = np.array([_step(column) for column in _sample(values).T])
        self._own_shares = _own_shares(_sample(values))

    def agreement(self, row: int, others: Positions) -> Agreement:
        """Return how well a row agrees with the statistic of the other rows that suits it best."""
        filled = np.flatnonzero(~np.isnan(self._values[row])).tolist()
        matches = [self._matches(row, at, others) for at in filled]
        best = max(_agreement(matches, statistics) for statistics in _KINDS_OF_ROW)
        return Agreement(is_whole=best.is_whole) if self.repeats(row, others) else best

    def repeats(self, row: int, others: Positions) -> bool:
        """Whether a row equals another. That is no surprise, even if it is the largest or the median."""
        return bool((self._values[_sample(others)] == self._values[row]).all(axis=1).any())

    def _matches(self, row: int, at: int, others: Positions) -> dict[str, float]:
        """Return the statistics of its column that a cell equals as it is rounded, with their surprise."""
        value = self._values[row, at]
        column = self._values[:, at][others]
        column = column[~np.isnan(column)]
        if not column.size:
            return {}
        tolerance = max(_last_place(value) / 2, _PRECISION * abs(value)) * (1 + 1e-6)
        figures = _statistics(column, value - 2 * tolerance, value + 2 * tolerance)
        window = max(2 * tolerance, self._steps[at])
        chance = _chance_within(column, value, window, self._own_shares[at])
        equalled = [name for name, figure in figures.items() if abs(value - figure) <= tolerance]
        matches = {name: -math.log10(chance) for name in equalled if name != "sum"}

        # The terms of a sum may have been rounded too.
        slack = min(min(self._steps[at], 1) * math.sqrt(column.size) / 2, 0.01 * abs(value))
        error = abs(value - figures["sum"])
        if error <= tolerance + slack:
            largest = max(-figures["min"], figures["max"])
            rarity = column.size if abs(value) > 2 * largest else 1
            odds = max(abs(value) * self._own_shares[at] / max(window, 2 * error), 1)
            is_outside = not figures["min"] <= value <= figures["max"]
            matches["sum"] = math.log10(rarity * odds) if is_outside else -math.log10(chance)
        return matches


def _statistics(column: Floats, low: float, high: float) -> dict[str, float]:
    """The median is slow to find, so it is NaN where counting shows that it is not from `low` to `high`."""
    outside = max(np.count_nonzero(column < low), np.count_nonzero(column > high))
    spread = float(column.std())
    return {
        "sum": column.sum(),
        "mean": column.mean(),
        "median": float(np.median(column)) if 2 * outside <= column.size else math.nan,
        "min": column.min(),
        "max": column.max(),
        "sd": spread * math.sqrt(column.size / max(column.size - 1, 1)),
        "population sd": spread,
        "count": column.size,
    }


def _agreement(matches: list[dict[str, float]], statistics: list[str]) -> Agreement:
    """Add up the surprise of the cells that equal one of these statistics."""
    agreeing = [cell for cell in matches if not cell.keys().isdisjoint(statistics)]
    surprise = sum(max(cell.get(name, 0) for name in statistics) for cell in agreeing)
    if len(agreeing) == len(matches):
        return Agreement(surprise, surprise, is_whole=True)
    of_sums = sum(cell.get("sum", 0) for cell in agreeing)
    # Data often ties with an extreme, or has an average in a gap or two, so it takes most cells to count.
    is_mostly_average = 2 * len(agreeing) > len(matches) and statistics[-1] in ("mean", "median")
    # Among many columns, a few will agree by chance.
    allowance = math.log10(math.comb(len(matches), len(agreeing)) * len(_KINDS_OF_ROW))
    return Agreement(
        max(of_sums - allowance, 0), max((surprise if is_mostly_average else of_sums) - allowance, 0)
    )


def _chance_within(column: Floats, value: float, window: float, own_share: float) -> float:
    """Return the chance that one more cell like these would fall in this window around the value."""
    sample = _sample(column)
    levels = np.unique(sample)
    # Sorted rows repeat the cell above, and a designed experiment has a point midway between its two levels.
    if value == column[-1] or (len(levels) == 2 and math.isclose(value, levels.mean())):
        return 1
    lower, upper = np.quantile(sample, [0.25, 0.75])
    extent = 2 * (upper - lower) * own_share
    repeats = (np.count_nonzero(np.abs(sample - value) <= window / 2) - 1) / sample.size
    return float(max(window / max(extent, window), repeats))


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: 1 + len(values) // _ROWS_SAMPLED]


def _last_place(value: float) -> float:
    """Return 1 for a whole number, 0.1 for one with one decimal, and so on."""
    places = (place for place in range(15) if abs(round(value, place) - value) <= 1e-14 * abs(value))
    return float(10.0 ** -next(places, 15))


def _step(column: Floats) -> float:
    """Return the largest step that all the numbers are multiples of, or 0 if they have many decimals."""
    for place in range(7):
        scaled = column[~np.isnan(column)] * 10**place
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
