"""The rivals in Blanchet, Glynn, Yan and Zhou's experiment."""

import numpy as np
import pyomo.environ as pyo
from scipy.spatial.distance import cdist
from scipy.special import softmax

import droreg
from drodata import Dataset
from droreg.aliases import Floats


def least_squares(data: Dataset, cap: float) -> droreg.Result:
    """LSE(cap): the convex model's own rows and slope cap, under a quadratic objective."""
    model = droreg.build("convex", data, radius=0, scale="none", max_slope=cap)
    squares = (model.residual(row, data.responses[0]) ** 2 for row in model.table.index)
    model.objective.expr = pyo.quicksum(squares) / len(data)
    result = droreg.solve(model, "clarabel", slopes="solver", tolerance=1e-5)
    if result.status != "optimal":
        raise droreg.SolveError(result)
    return result


def kernel_smoother(X: Floats, y: Floats, new_X: Floats) -> Floats:
    """Nadaraya and Watson's mean under a Gaussian kernel, with the bandwidth that predicts each row best."""

    def means(squares: Floats, bandwidth: float) -> Floats:
        return np.asarray(softmax(-squares / (2 * bandwidth**2), axis=1) @ y)

    to_others = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    best = min(np.geomspace(0.05, 3, 30), key=lambda width: np.square(y - means(to_others, width)).sum())
    return means(cdist(new_X, X, "sqeuclidean"), best)
