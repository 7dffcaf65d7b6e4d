"""The same problems, solved without droreg. Each returns the optimal objective, on unscaled data."""

from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO
from typing import Any

import highspy
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from sklearn.linear_model import QuantileRegressor

from support.timing import Floats


def highspy_generation(X: Floats, y: Floats, radius: float) -> float:
    """Start from 10 neighbours, add each point's 3 most violated pairs per round, and keep the basis."""
    (n, d), highs = X.shape, highspy.Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    points, bound = np.arange(n), n + n * d
    width = bound + 1 + 2 * n  # values, slopes, their bound, and two parts of each residual
    highs.addVars(width, np.where(np.arange(width) < bound, -np.inf, 0.0), np.full(width, np.inf))
    cost = np.concatenate([np.zeros(bound), [radius * n], np.ones(2 * n)])
    highs.changeColsCost(width, np.arange(width, dtype=np.int32), cost)

    def add_rows(columns: NDArray[np.intp], terms: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        count, length = columns.shape
        starts, indices = np.arange(count, dtype=np.int32) * length, columns.astype(np.int32).ravel()
        values = np.full(columns.shape, terms, dtype=np.float64).ravel()
        lower, upper = (np.full(count, side, dtype=np.float64) for side in (lower, upper))
        highs.addRows(count, lower, upper, len(values), starts, indices, values)

    add_rows(np.column_stack([points, bound + 1 + points, bound + 1 + n + points]), [1, 1, -1], y, y)
    for sign in (1, -1):
        add_rows(np.column_stack([np.arange(n, bound), np.full(n * d, bound)]), [sign, -1], -np.inf, 0)

    i, j = np.repeat(points, 10), np.asarray(KDTree(X).query(X, 11)[1])[:, 1:].ravel()
    while len(i):
        columns = np.column_stack([i, j, n + d * i[:, None] + np.arange(d)])
        add_rows(columns, np.column_stack([np.ones(len(i)), -np.ones(len(i)), X[j] - X[i]]), -np.inf, 0)
        highs.run()
        solution = np.array(highs.getSolution().col_value)
        g, slopes = solution[:n], solution[n:bound].reshape(n, d)
        slack = g - slopes @ X.T - (g - (slopes * X).sum(axis=1))[:, None]
        worst = np.argpartition(slack, 3, axis=1)[:, :3]
        is_violated = np.take_along_axis(slack, worst, axis=1) < -2e-7
        i, j = is_violated.nonzero()[0], worst[is_violated]
    return float(highs.getObjectiveValue() / n)


def solve_locally(model: Any, solver: str) -> None:
    """Solve a pyStoNED model on this machine, and not on a remote server. Its log is dropped."""
    with redirect_stdout(StringIO()):
        model.optimize(email="local", solver=solver)


def pystoned(X: Floats, y: Floats, radius: float) -> float:
    """Convex, increasing median regression, which is the convex model at radius 0."""
    assert radius == 0
    model = import_module("pystoned.CQER").CQR(y, X, tau=0.5, fun="cost")
    solve_locally(model, "highs")
    return float(2 * model.__model__.objective() / len(y))


def quantile_regressor(X: Floats, Y: Floats, radius: float) -> float:
    """scikit-learn's median regression of each response, which is any linear model at radius 0."""
    assert radius == 0
    fits = (QuantileRegressor(alpha=0, solver="highs-ipm").fit(X, y).predict(X) for y in Y.T)
    return float(sum(np.abs(y - fit).mean() for y, fit in zip(Y.T, fits, strict=True)))
