"""Every model as an analyst would write it in CVXPY: all of its rows, on Clarabel, or HiGHS with integers."""

from collections.abc import Callable
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from support.timing import Floats

# Given the slopes (a row for each point, or for each response) and the mean residual of the first response,
# it returns a further cost and further constraints.
Edit = Callable[[Any, Any], tuple[Any, list[Any]]]


def optimum(
    X: Any,
    Y: Floats,
    radius: float,
    model: str = "mlr",
    norm: float = 2,
    loss: str = "absolute",
    quantile: float | None = None,
    expectile: float | None = None,
    edit: Edit | None = None,
) -> float:
    """Return the least objective on unscaled data. X may be sparse."""
    cp = import_module("cvxpy")
    Y = Y.reshape(len(Y), -1)
    is_squared = loss == "squared" or expectile is not None
    level = quantile or expectile or 0.5
    low, high = np.array([2 - 2 * level, 2 * level]) ** (0.5 if is_squared else 1) * [-1, 1]
    order = {1: np.inf, 2: 2, np.inf: 1}[norm]
    if model == "convex":
        fits, slopes, constraints = _convex_fit(X)
        penalty = max(-low, high) * cp.max(cp.norm(slopes, order, axis=1))
    else:
        slopes, constraints = cp.Variable((Y.shape[1], X.shape[1])), []
        fits = X @ slopes.T + np.ones((len(Y), 1)) @ cp.Variable((1, Y.shape[1]))
        penalty = _linear_penalty(model, slopes, order, low, high)

    residuals = Y - fits
    sizes = cp.abs(residuals) if level == 0.5 else cp.maximum(low * residuals, high * residuals)
    mean = cp.sum(sizes) / len(Y)
    if is_squared:
        mean = cp.norm(residuals if level == 0.5 else cp.pos(sizes), "fro") / np.sqrt(len(Y))
    cost, more = edit(slopes, cp.mean(residuals[:, 0])) if edit else (0, [])
    problem = cp.Problem(cp.Minimize(mean + radius * penalty + cost), constraints + more)
    with np.errstate(invalid="ignore"):  # CVXPY multiplies infinite bounds by zero.
        return float(problem.solve(cp.HIGHS if problem.is_mixed_integer() else cp.CLARABEL))


def _convex_fit(X: Floats) -> tuple[Any, Any, list[Any]]:
    cp = import_module("cvxpy")
    points, point_of = np.unique(X, axis=0, return_inverse=True)
    values, slopes = cp.Variable(len(points)), cp.Variable(points.shape)
    i, j = np.nonzero(~np.eye(len(points), dtype=bool))
    if X.shape[1] == 1:  # Neighbours imply the rest.
        i, j = i[abs(i - j) == 1], j[abs(i - j) == 1]
    pick = sparse.eye_array(len(points), format="csr")
    rises = cp.sum(cp.multiply(pick[i] @ slopes, points[j] - points[i]), axis=1)
    return (pick[point_of.ravel()] @ values)[:, None], slopes, [(pick[j] - pick[i]) @ values >= rises]


def _linear_penalty(model: str, slopes: Any, order: float, low: float, high: float) -> Any:
    cp = import_module("cvxpy")
    count = slopes.shape[0]
    if model == "mlr" and count > 1:
        return max(-low, high) * cp.norm(cp.hstack([cp.sum(cp.abs(slopes), axis=0), np.ones(count)]), order)
    rows = cp.hstack([-slopes, np.eye(count)])
    if model != "exact":
        return max(-low, high) * cp.sum(cp.norm(rows, order, axis=1))
    return cp.max(cp.norm(np.array(list(product([low, high], repeat=count))) @ rows, order, axis=1))
