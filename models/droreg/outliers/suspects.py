"""Find the rows that are far out in x, and that neither the trend of the rest nor a plausible curve explains.

Calling an honest row a suspect is the worse error, so a row must meet every one of several conditions.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from droreg.aliases import Floats, Ints, Mask
from droreg.outliers.columns import ROWS_PER_COEFFICIENT, ScreenedColumns
from droreg.outliers.trend import Trend, squared_distances

_CORE_SHARE = 0.75
_FAR_TAIL = 0.025  # of a normal distribution's rows
_MOST_ROUNDS = 5
# A suspect's residual is over each of these.
_NOISES = 5  # standard deviations of the usual residuals
_PREDICTION_NOISES = 4  # standard deviations of the trend's error in predicting it
_WIDTHS = 1.5  # times the range of the middle 80% of the responses
_SHARE_OF_REACH = 0.6  # of the trend's distance from the median response, since large units have large errors
# A trend that overshoots a response in its own tail by less than this may stand for a curve that levels off.
_MOST_OVERSHOOT = 5
_REMOTE = 10  # times the range of the other rows in some predictor
_BENT_ERROR = 0.85  # The rest show a curve if a bend in each predictor cuts their error to this share.


class SuspectRows(NamedTuple):
    """`cells` marks the responses in which each row is suspect.

    `is_wild` marks those of the rows that are remote from all the rest, and have typical responses.
    """

    cells: Mask
    is_wild: Mask


def find_suspects(columns: ScreenedColumns, is_curved: bool) -> SuspectRows:
    """If the model `is_curved`, the trend too may bend once in each predictor."""
    X, Y, levels = columns.X, columns.Y, columns.levels
    if not columns.n_quantities:
        return SuspectRows(np.zeros(Y.shape, dtype=bool), np.zeros(len(Y), dtype=bool))
    is_core, is_far = _core_and_far(columns.place)
    bent = _with_bends(X, columns.n_quantities)
    can_bend = len(X) >= ROWS_PER_COEFFICIENT * (bent.shape[1] + 1)
    features = bent if is_curved and can_bend else X

    trend, is_on_trend = _grown_trend(features, Y, is_core, levels)

    # The trend is itself uncertain where it extrapolates.
    leverage = squared_distances(features, is_on_trend)[:, None] / is_on_trend.sum()
    noise = trend.noise_by_row(Y, levels) * np.sqrt(1 + leverage)
    middle = np.median(Y[is_on_trend], axis=0)
    reach = np.abs(trend.values - middle)
    is_same_tail = _in_same_tail(Y, trend.values, is_on_trend)
    errors = np.abs(Y - trend.values)
    is_bad = (
        (is_far & ~is_on_trend)[:, None]
        & (errors > _PREDICTION_NOISES * noise)
        & (errors > _WIDTHS * _widths(Y[is_on_trend]))
        & (errors > _SHARE_OF_REACH * reach)
        & ~(is_same_tail & (reach < _MOST_OVERSHOOT * np.abs(Y - middle)))
    )
    if is_bad.any() and can_bend and not is_curved:
        is_bad[_reached_by_a_curve(columns, is_bad, is_same_tail)] = False
    is_remote = ~_linked(columns.place, ~np.asarray(is_bad.any(axis=1)), _REMOTE)
    return SuspectRows(is_bad, is_remote & (is_bad & ~is_same_tail).any(axis=1))


def _grown_trend(X: Floats, Y: Floats, is_core: Mask, levels: list[Ints]) -> tuple[Trend, Mask]:
    """Start from the central rows, and take in the others as they come to agree. Mark all that do."""
    rows = is_core
    for _ in range(_MOST_ROUNDS):
        trend = Trend.of(X, Y, rows, levels)
        before, rows = rows, is_core | (np.abs(Y - trend.values) <= _NOISES * trend.noise).all(axis=1)
        if (before == rows).all():
            break
    return trend, rows


def _core_and_far(X: Floats) -> tuple[Mask, Mask]:
    """Mark the central rows, by the concentration steps of a minimum covariance determinant, and far ones."""
    distances = np.square(X).sum(axis=1)
    for _ in range(2):
        distances = squared_distances(X, _is_among_least(distances))
    far = np.median(distances) * chdtri(X.shape[1], _FAR_TAIL) / chdtri(X.shape[1], 0.5)
    return _is_among_least(distances), distances > far


def _is_among_least(distances: Floats) -> Mask:
    """Rounding must not split a tie."""
    return np.asarray(distances <= np.quantile(distances, _CORE_SHARE) * (1 + 1e-9))


def _with_bends(X: Floats, n_quantities: int) -> Floats:
    return np.hstack([X, np.abs(X[:, :n_quantities])])


def _widths(Y: Floats) -> Floats:
    """Return the range of the middle 80% of each response's distinct values. Most rows may share one."""
    return np.array([np.ptp(np.quantile(np.unique(y), [0.1, 0.9])) for y in Y.T])


def _in_same_tail(Y: Floats, fitted: Floats, is_usual: Mask) -> Mask:
    """Mark the responses that are in the top or bottom tenth, where the fit has them too."""
    sides = []
    for values in (Y, fitted):
        low, high = np.quantile(values[is_usual], [0.1, 0.9], axis=0)
        sides.append((values > high).astype(int) - (values < low))
    return np.asarray(sides[0] * sides[1] > 0)


def _reached_by_a_curve(columns: ScreenedColumns, is_bad: Mask, is_same_tail: Mask) -> Mask:
    """Mark the rows that continue a curve which the rest show, with no wide gap on the way to them."""
    X, Y, levels = columns.X, columns.Y, columns.levels
    is_rest = ~np.asarray(is_bad.any(axis=1))
    at_edge = np.clip(X, X[is_rest].min(axis=0), X[is_rest].max(axis=0))
    line = Trend.of(X, Y, is_rest, levels, at_edge)
    bent, bent_at_edge = (_with_bends(each, columns.n_quantities) for each in (X, at_edge))
    curve = Trend.of(bent, Y, is_rest, levels, bent_at_edge)

    def mean_error(trend: Trend, width: int) -> Floats:
        return np.asarray(np.abs(Y - trend.values)[is_rest].sum(axis=0) / (is_rest.sum() - width - 1))

    shows_a_curve = mean_error(curve, bent.shape[1]) < _BENT_ERROR * mean_error(line, X.shape[1])
    levels_off = np.abs(Y - curve.values) < 3 * curve.noise
    bends_towards = (curve.values - line.values) * np.sign(Y - line.values) > curve.noise
    is_on_curve = ((shows_a_curve & (levels_off | bends_towards)) | ~is_bad).all(axis=1)
    is_monotone = ((shows_a_curve & is_same_tail) | ~is_bad).all(axis=1)
    is_reached = _linked(X, is_rest, 1, is_on_curve)
    return np.asarray(is_reached | (is_monotone & _is_near(X, is_reached, _REMOTE)))


def _linked(X: Floats, rows: Mask, ranges: float, may_join: Mask | np.bool_ = np.True_) -> Mask:
    """Add to some rows those that are near them, then those that are near all these, and so on."""
    while True:
        before, rows = rows, rows | (may_join & _is_near(X, rows, ranges))
        if (before == rows).all():
            return rows


def _is_near(X: Floats, rows: Mask, ranges: float) -> Mask:
    """Mark the rows that lie outside some `rows`, in each column, by at most so many of their `ranges`."""
    low, high = X[rows].min(axis=0), X[rows].max(axis=0)
    return np.asarray((np.maximum(low - X, X - high) <= ranges * (high - low)).all(axis=1))
