"""The rivals in Blanchet, Glynn, Yan and Zhou's experiment."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

import droreg
from drodata import Dataset
from droreg.aliases import Floats


def least_squares(data: Dataset, cap: float) -> droreg.Result:
    """LSE(cap): convex least squares, with a cap on the slopes."""
    result = droreg.fit(
        "convex", data, loss="squared", radius=0, scale="none", max_slope=cap, slopes="solver"
    )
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
