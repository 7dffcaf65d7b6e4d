"""Choose the few planes, and the few corners of the hull, that stand best for a convex function's."""

from contextlib import suppress

import numpy as np
import scipy  # It loads each of its packages on first use.

from droreg.aliases import Floats, Ints
from droreg.formulations.terms.surface.planes import least_products

# Planes that are this close over the data, as a share of the response's spread or the fit's range, are one.
_SAME_PLANE = 1e-7
_MOST_COMPARED = 2000  # points, and planes
_MOST_PASSES = 5
_MOST_HULL_DIMENSIONS = 5  # Past this, finding the corners takes longer than keeping every point.
_DIRECTIONS_PER_CORNER = 50


def distinct_planes(points: Floats, values: Floats, slopes: Floats) -> Ints:
    low, high = points.min(axis=0), points.max(axis=0)
    at_centre = values + np.einsum("ij,ij->i", slopes, (low + high) / 2 - points)
    planes = np.column_stack([at_centre, slopes * np.where(high > low, high - low, 1)])
    planes = (planes - planes[0]) / (_SAME_PLANE * max(np.ptp(values), 1.0))
    first = np.sort(np.unique(planes.round(), axis=0, return_index=True)[1])
    is_kept = np.ones(len(first), dtype=bool)
    # Rounding can split near pairs.
    for one, other in sorted(scipy.spatial.KDTree(planes[first]).query_pairs(1, p=np.inf)):
        is_kept[other] &= not is_kept[one]
    return np.asarray(first[is_kept])


def best_planes(points: Floats, intercepts: Floats, slopes: Floats, count: int) -> Ints:
    """Return so many planes whose upper envelope is high at the points, in total.

    Each place is filled greedily. Then each in turn goes to the plane that best suits all the others.
    """
    if len(intercepts) <= count:
        return np.arange(len(intercepts))
    points = points[_spread_out(len(points), _MOST_COMPARED)]
    candidates = _spread_out(len(intercepts), max(_MOST_COMPARED, count))
    heights = intercepts[candidates, None] + slopes[candidates] @ points.T
    chosen = np.full(count, heights.sum(axis=1).argmax())
    for _ in range(_MOST_PASSES):
        before = chosen.copy()
        for place in range(count - 1, -1, -1):
            others = heights[np.delete(chosen, place)].max(axis=0, initial=-np.inf)
            chosen[place] = np.maximum(heights, others).sum(axis=1).argmax()
        if (chosen == before).all():
            break
    return np.unique(candidates[chosen])


def corners(points: Floats, most: int | None) -> Floats:
    """Return points that have the same hull, or at `most` so many whose hull is most of it."""
    spans = np.ptp(points, axis=0)
    found = points
    if points.shape[1] <= _MOST_HULL_DIMENSIONS and spans.all():
        with suppress(scipy.spatial.QhullError):  # The points lie in a plane.
            found = points[np.sort(scipy.spatial.ConvexHull((points - points[0]) / spans).vertices)]
    if most is None or len(found) <= most:
        return found
    # Once the points are uncorrelated, the sharpest corners are those that are furthest in most directions.
    _, sizes, axes = np.linalg.svd(
        (points - points.mean(axis=0)) / np.where(spans > 0, spans, 1), full_matrices=False
    )
    whitened = found / np.where(spans > 0, spans, 1) @ axes.T / np.maximum(sizes, 1e-9 * sizes[0])
    directions = np.random.default_rng(0).standard_normal((_DIRECTIONS_PER_CORNER * most, points.shape[1]))
    wins = np.bincount(least_products(directions, whitened.T)[0], minlength=len(found))
    return np.asarray(found[np.sort(np.argsort(-wins, kind="stable")[:most])])


def _spread_out(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
