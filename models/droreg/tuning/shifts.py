"""Splits whose held-out rows lie away from the others, as new rows will after a shift.

A *member* is a distinct row, or a group, and is never split.
"""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from drodata import Dataset, read_table
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import OptionError
from droreg.formulations.fit import as_matrix
from droreg.formulations.predictors import centred, medians
from droreg.formulations.sample import Sample
from droreg.formulations.units import standard_deviations
from droreg.lazy.matrices import AnyMatrix, scale_columns, stacked
from droreg.options.settings import Settings

_CLUSTERS = 5
_HELD_OUT = 1 / 3


def cluster_splits(sample: Sample, members: Ints, seed: int) -> Iterator[tuple[Mask, Mask]]:
    """Hold out each k-means cluster of the standardised predictors in turn."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    places, weights = _standardised_members(sample, members)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Ties leave fewer clusters.
        clusters = KMeans(min(_CLUSTERS, len(weights)), n_init=3, random_state=seed).fit_predict(
            places, sample_weight=weights
        )
    if len(found := np.unique(clusters)) < 2:
        raise OptionError("cv", "needs predictors that vary, to make clusters of them.")
    for cluster in found:
        is_test = (clusters == cluster)[members]
        yield ~is_test, is_test


def target_split(sample: Sample, members: Ints, settings: Settings) -> tuple[Mask, Mask]:
    """Hold out the third of the weight that lies furthest towards the mean of the new rows."""
    target = settings.target
    table = read_table(target) if isinstance(target, str | os.PathLike) else target
    table = table.table if isinstance(table, Dataset) else table
    new_rows = as_matrix(table, sample.data, settings.unknown_levels)
    if not new_rows.shape[0]:
        raise OptionError("target", "has no rows.")
    places, weights = _standardised_members(sample, members)
    shift = (new_rows.mean(axis=0) - sample.weights @ sample.matrix) / _deviations(sample)
    order = np.argsort(-np.asarray(places @ shift), kind="stable")
    count = min(int(np.searchsorted(np.cumsum(weights[order]), _HELD_OUT)) + 1, len(order) - 1)
    is_test = np.isin(members, order[:count])
    return ~is_test, is_test


def _standardised_members(sample: Sample, members: Ints) -> tuple[AnyMatrix, Floats]:
    """Return each member's mean row, and its share of the weight. From the medians, sparse rows stay so."""
    shares = sample.data.weights / sample.data.weights.sum()
    weights = np.bincount(members, shares).astype(np.float64)
    averaging = sparse.csr_array((shares / weights[members], (members, sample.observation_of)))
    means: Any = averaging @ centred(sample.matrix, medians(sample.matrix))
    # They are rounded, so that the order of the rows cannot break a tie.
    if isinstance(means, np.ndarray):
        return (means / _deviations(sample)).round(9), weights
    means = stacked([scale_columns(means, 1 / _deviations(sample))])  # k-means needs its 32-bit indices.
    means.data = means.data.round(9)
    return means, weights


def _deviations(sample: Sample) -> Floats:
    """Return each predictor's standard deviation, or infinity for a constant."""
    deviations = standard_deviations(centred(sample.matrix, medians(sample.matrix)), sample.weights)
    return np.where(deviations > 0, deviations, np.inf)
