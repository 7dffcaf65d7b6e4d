"""Whether rows lie in the convex hull of some points."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import KDTree

from droreg.aliases import Floats, Mask

_NEAR = 1e-9  # as a share of the points' range in each column


def in_hull(points: Floats, X: Floats) -> Mask:
    """A row is inside if it is a mixture of the points, which nonnegative least squares finds."""
    low = points.min(axis=0)
    span = np.ptp(points, axis=0)
    points, X = ((each - low) / np.where(span > 0, span, 1) for each in (points, X))
    is_inside: Mask = ((X >= -_NEAR) & ((span > 0) + _NEAR >= X)).all(axis=1)
    if points.shape[1] == 1:
        return is_inside
    is_point = KDTree(points).query(X, distance_upper_bound=_NEAR)[0] < np.inf
    mixtures = np.vstack([points.T, np.ones(len(points))])
    for row in np.flatnonzero(is_inside & ~is_point):
        is_inside[row] = nnls(mixtures, np.append(X[row], 1))[1] <= _NEAR
    return is_inside
