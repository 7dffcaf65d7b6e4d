"""Splits whose held-out rows lie away from the others, as new rows will after a shift.

A *member* is a distinct row, or a group, and is never split.
"""

import os
import warnings
from collections.abc import Iterator

import numpy as np

from drodata import Dataset, read_table
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import OptionError
from droreg.formulations.fit import as_matrix
from droreg.formulations.sample import Sample, Table
from droreg.lazy.matrices import dense

_CLUSTERS = 5
_HELD_OUT = 1 / 3


def cluster_splits(sample: Sample, members: Ints, seed: int) -> Iterator[tuple[Mask, Mask]]:
    """Hold out each k-means cluster of the standardised predictors in turn."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    places, weights = _standardised_members(sample, members)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Ties leave fewer clusters.
        clusters = KMeans(min(_CLUSTERS, len(places)), n_init=3, random_state=seed).fit_predict(
            places, sample_weight=weights
        )
    if len(found := np.unique(clusters)) < 2:
        raise OptionError("cv", "needs predictors that vary, to make clusters of them.")
    for cluster in found:
        is_test = (clusters == cluster)[members]
        yield ~is_test, is_test


def target_split(sample: Sample, members: Ints, target: Table | str | os.PathLike[str]) -> tuple[Mask, Mask]:
    """Hold out the third of the weight that lies furthest towards the mean of the new rows."""
    table = read_table(target) if isinstance(target, str | os.PathLike) else target
    new_rows = dense(as_matrix(table.table if isinstance(table, Dataset) else table, sample.data))
    if not len(new_rows):
        raise OptionError("target", "has no rows.")
    places, weights = _standardised_members(sample, members)
    order = np.argsort(-places @ _standardised(sample, new_rows).mean(axis=0), kind="stable")
    count = min(int(np.searchsorted(np.cumsum(weights[order]), _HELD_OUT)) + 1, len(order) - 1)
    is_test = np.isin(members, order[:count])
    return ~is_test, is_test


def _standardised_members(sample: Sample, members: Ints) -> tuple[Floats, Floats]:
    """Return each member's mean row, and its share of the weight."""
    shares = sample.data.weights / sample.data.weights.sum()
    weights = np.bincount(members, shares).astype(np.float64)
    rows = _standardised(sample, sample.X)[sample.observation_of]
    means = np.column_stack([np.bincount(members, shares * column) / weights for column in rows.T])
    return means.round(9), weights  # Rounded, so that the order of the rows cannot break a tie.


def _standardised(sample: Sample, X: Floats) -> Floats:
    mean = sample.weights @ sample.X
    deviation = np.sqrt(sample.weights @ np.square(sample.X - mean))
    return np.asarray((X - mean) / np.where(np.ptp(sample.X, axis=0) > 0, deviation, np.inf))
