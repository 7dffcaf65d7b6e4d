"""Quick robust statistics for the screen. They only point at rows, so none has to be exact."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.formulations.predictors import quantiles

_MAD_TO_SD = 1.4826
_REWEIGHTINGS = 12
_LEAST_RESIDUAL = 1e-3
_COEFFICIENT_RIDGE = 1e-4
_COVARIANCE_RIDGE = 0.02  # Without it, a row would be far out for breaking a near collinearity by a hair.
# An estimate needs no more rows than this, or than ten for each column.
_ENOUGH_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Trend:
    """A median regression's value at every row, and the standard deviation of its usual errors."""

    values: Floats
    noise: Floats

    @classmethod
    def of(cls, X: Floats, Y: Floats, rows: Mask, levels: list[Ints], at: Floats | None = None) -> Self:
        """Fit some rows. Each of the `levels` is then shifted by its median residual, over all its rows.

        The values may be taken `at` other predictors than X.
        """
        used = _some(rows, X.shape[1])
        design = np.column_stack([np.ones(len(used)), X[used]])
        coef = np.column_stack([_median_regression(design, y) for y in Y[used].T])
        residuals = Y - coef[0] - X @ coef[1:]
        for level in levels:
            residuals[level] -= np.median(residuals[level], axis=0)
        # A median regression passes through as many rows as it has coefficients.
        noise = _MAD_TO_SD * np.median(np.sort(np.abs(residuals[used]), axis=0)[len(coef) :], axis=0)
        return cls(Y - residuals + (0 if at is None else (at - X) @ coef[1:]), noise)

    def noise_by_row(self, Y: Floats, levels: list[Ints]) -> Floats:
        """Return `noise`, or that of a row's own level where it is larger."""
        noise = np.tile(self.noise, (len(Y), 1))
        for level in levels:
            own = _MAD_TO_SD * np.median(np.abs(Y[level] - self.values[level]), axis=0)
            noise[level] = np.maximum(noise[level], own)
        return noise


def standardised(X: Floats) -> Floats:
    """Measure each column from its median, in units of the distance that holds three quarters of it."""
    X = X - np.median(X, axis=0)
    spreads = quantiles(np.abs(X), 0.75)
    for at in np.flatnonzero(spreads == 0):
        others = np.abs(X[X[:, at] != 0, at])
        spreads[at] = np.median(others) if len(others) else 1
    # The limit keeps squares finite.
    return np.asarray(np.clip(X, -1e12 * spreads, 1e12 * spreads) / spreads)


def squared_distances(X: Floats, rows: Mask) -> Floats:
    """Return each row's squared Mahalanobis distance from some rows of a standardised X."""
    used = _some(rows, X.shape[1])
    X = X - X[used].mean(axis=0)
    covariance = X[used].T @ X[used] / len(used) + _COVARIANCE_RIDGE * np.eye(X.shape[1])
    return np.asarray(np.einsum("ij,ij->i", X @ np.linalg.pinv(covariance, hermitian=True), X))


def _some(rows: Mask, width: int) -> Ints:
    numbers = np.flatnonzero(rows)
    most = max(_ENOUGH_ROWS, 10 * width)
    return numbers if len(numbers) <= most else np.random.default_rng(0).choice(numbers, most, replace=False)


def _median_regression(design: Floats, y: Floats) -> Floats:
    """This is iteratively reweighted least squares."""
    weights = np.ones(len(y))
    for _ in range(_REWEIGHTINGS):
        weighted = design.T * weights
        gram = weighted @ design
        gram.flat[:: len(gram) + 1] += _COEFFICIENT_RIDGE + 1e-12 * gram.diagonal()
        coef = np.linalg.solve(gram, weighted @ y)
        weights = 1 / np.maximum(np.abs(y - design @ coef), _LEAST_RESIDUAL)
    return np.asarray(coef, dtype=np.float64)
