"""Seeded generators of the data in the two published experiments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drodata.columns import DataError
from drodata.dataset import Dataset


@dataclass(frozen=True, eq=False)
class LinearExperiment:
    """What `linear_experiment` returns.

    Attributes:
        train: The training rows, which start with the outliers.
        test: Clean test rows.
        coef: The true B.
        n_outliers: The number of outliers.
    """

    train: Dataset
    test: Dataset
    coef: NDArray[np.float64]
    n_outliers: int


@dataclass(frozen=True, eq=False)
class ConvexExperiment:
    """What `convex_experiment` returns.

    Attributes:
        data: The noisy rows.
        truth: The true function at each of them.
    """

    data: Dataset
    truth: NDArray[np.float64]


def linear_experiment(
    n_train: int = 60,
    n_test: int = 40,
    *,
    n_predictors: int = 8,
    n_responses: int = 3,
    outlier_share: float = 0.3,
    outlier_correlation: float = 0.5,
    outlier_size: float = 1.0,
    seed: int = 0,
) -> LinearExperiment:
    """Draw Chen and Paschalidis's data: y = B'x + N(0, I), where x has covariance `0.7**abs(i - j)`.

    Args:
        n_train: The number of training rows.
        n_test: The number of test rows.
        n_predictors: The length of x.
        n_responses: The length of y.
        outlier_share: The share of the training rows whose y gets a further normal error.
        outlier_correlation: That error has covariance `outlier_correlation**abs(i - j)`.
        outlier_size: A factor on that error.
        seed: Seeds the draw.
    """
    if not 0 <= outlier_share <= 1:
        raise DataError(f"outlier_share must be between 0 and 1, not {outlier_share}.")
    rng = np.random.default_rng(seed)
    coef = rng.standard_normal((n_predictors, n_responses))
    X = _correlated_normal(rng, n_train + n_test, n_predictors, 0.7)
    Y = X @ coef + rng.standard_normal((len(X), n_responses))
    n_outliers = round(outlier_share * n_train)
    Y[:n_outliers] += outlier_size * _correlated_normal(rng, n_outliers, n_responses, outlier_correlation)
    train, test = (Dataset.from_arrays(X[rows], Y[rows]) for rows in (slice(n_train), slice(n_train, None)))
    return LinearExperiment(train, test, coef, n_outliers)


def convex_experiment(
    n: int,
    *,
    n_predictors: int = 5,
    noise: float = 0.2,
    degrees_of_freedom: float | None = None,
    seed: int = 0,
) -> ConvexExperiment:
    """Draw Blanchet, Glynn, Yan and Zhou's data: y is the ℓ1 norm of x, plus normal noise.

    Args:
        n: The number of rows.
        n_predictors: The length of x.
        noise: The noise's standard deviation.
        degrees_of_freedom: If it is given, the entries of x are Student's t instead of standard normal.
        seed: Seeds the draw.
    """
    rng = np.random.default_rng(seed)
    shape = (n, n_predictors)
    X = rng.standard_t(degrees_of_freedom, shape) if degrees_of_freedom else rng.standard_normal(shape)
    truth = np.abs(X).sum(axis=1)
    return ConvexExperiment(Dataset.from_arrays(X, truth + noise * rng.standard_normal(n)), truth)


def _correlated_normal(
    rng: np.random.Generator, rows: int, columns: int, correlation: float
) -> NDArray[np.float64]:
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return rng.multivariate_normal(np.zeros(columns), correlation**lags, size=rows, method="cholesky")
