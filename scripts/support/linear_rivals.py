"""The six rivals in Chen and Paschalidis's experiment. Each gives B, with no intercept, for one parameter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold

from droreg.aliases import Floats

_MAX_STEPS = 20_000


def least_squares(X: Floats, Y: Floats, _: float = 0) -> Floats:
    return np.asarray(LinearRegression(fit_intercept=False).fit(X, Y).coef_.T)


def ridge(X: Floats, Y: Floats, weight: float) -> Floats:
    return np.asarray(Ridge(weight, fit_intercept=False).fit(X, Y).coef_.T)


def principal_components(X: Floats, Y: Floats, count: float) -> Floats:
    """Least squares on the leading components. The data has mean zero, so it is not centred."""
    components = TruncatedSVD(int(count), n_oversamples=X.shape[1], random_state=0).fit(X).components_
    return np.asarray(components.T @ least_squares(X @ components.T, Y))


def reduced_rank(X: Floats, Y: Floats, rank: float) -> Floats:
    """The least-squares B of this rank: the full one, projected on the leading directions of its fit."""
    B = least_squares(X, Y)
    directions = np.linalg.svd(X @ B, full_matrices=False).Vh[: int(rank)]
    return np.asarray(B @ directions.T @ directions)


def factor_selection(X: Floats, Y: Floats, weight: float) -> Floats:
    """Minimise ½‖Y − XB‖² + weight × the nuclear norm of B, by accelerated proximal steps."""
    gram, moments = X.T @ X, X.T @ Y
    least, most = np.linalg.eigvalsh(gram)[[0, -1]]
    momentum = (np.sqrt(most) - np.sqrt(least)) / (np.sqrt(most) + np.sqrt(least))
    B = ahead = np.linalg.solve(gram, moments)
    for _ in range(_MAX_STEPS):
        left, sizes, right = np.linalg.svd(ahead - (gram @ ahead - moments) / most, full_matrices=False)
        B, before = left * np.maximum(sizes - weight / most, 0) @ right, B
        ahead = B + momentum * (B - before)
        if np.abs(B - before).max() < 1e-9:
            return np.asarray(B)
    raise ArithmeticError("The proximal steps did not converge.")


def curds_and_whey(X: Floats, Y: Floats, r: float) -> Floats:
    """Breiman and Friedman's shrinkage of each canonical coordinate. Their own choice of r is p / N."""
    B = least_squares(X, Y)
    squares, axes = np.linalg.eig(np.linalg.solve(Y.T @ Y, Y.T @ X @ B))
    squares, axes = squares.real, axes.real
    factors = (1 - r) * (squares - r) / ((1 - r) ** 2 * squares + r**2 * (1 - squares))
    return np.asarray(B @ axes * np.maximum(factors, 0) @ np.linalg.inv(axes))


@dataclass(frozen=True)
class Rival:
    fit: Callable[[Floats, Floats, float], Floats]
    grid: Callable[[Floats, Floats], Floats]

    def cross_validated(self, X: Floats, Y: Floats) -> Floats:
        """Fit at the parameter with the least squared error over five folds."""
        splits = list(KFold(5, shuffle=True, random_state=0).split(X))

        def error(parameter: float) -> float:
            return sum(
                float(np.square(Y[b] - X[b] @ self.fit(X[a], Y[a], parameter)).sum()) for a, b in splits
            )

        return self.fit(X, Y, min(self.grid(X, Y), key=error))


RIVALS = {
    "OLS": Rival(least_squares, lambda X, Y: np.zeros(1)),
    "reduced rank": Rival(reduced_rank, lambda X, Y: np.arange(1, Y.shape[1] + 1, dtype=np.float64)),
    "PCR": Rival(principal_components, lambda X, Y: np.arange(1, X.shape[1] + 1, dtype=np.float64)),
    "FES": Rival(factor_selection, lambda X, Y: np.logspace(-1, 2.6, 10)),
    "Curds and Whey": Rival(
        curds_and_whey, lambda X, Y: X.shape[1] / len(X) * np.array([0, 0.25, 0.5, 1, 1.5, 2, 3])
    ),
    "ridge": Rival(ridge, lambda X, Y: np.logspace(-1.5, 2.1, 10)),
}
