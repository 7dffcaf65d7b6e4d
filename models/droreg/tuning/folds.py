"""The splits of a sample that cross-validation uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util.deadline import Deadline
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import OptionError
from droreg.fitting.reweighting import Weighting
from droreg.formulations.formulation import Formulation, formulation_for
from droreg.formulations.sample import Sample
from droreg.formulations.units import scales_under
from droreg.lazy.matrices import AnyMatrix
from droreg.options.settings import Settings
from droreg.tuning.shifts import cluster_splits, target_split

_TIME_FOLDS = 5
_LEAST_SCALE = 1 / 3  # of the whole sample's
# With few rows one split is too noisy, so splits are repeated until this many rows have been held out.
_ENOUGH_HELD_OUT = 60
_MOST_REPEATS = 4


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some rows of a sample's data. The arrays are as in a `Sample`, of just those rows.

    `observations` has the number of each in the whole sample, and `row_weights` the rows' own weights.
    """

    observations: Ints
    matrix: AnyMatrix
    Y: Floats
    weights: Floats
    observation_of: Ints
    row_weights: Floats

    @classmethod
    def of(cls, sample: Sample, is_held_out: Mask) -> Self:
        own, observation_of = np.unique(sample.observation_of[is_held_out], return_inverse=True)
        weights = sample.weights_from(sample.data.weights * is_held_out)[own]
        row_weights = sample.data.weights[is_held_out]
        return cls(own, sample.matrix[own], sample.Y[own], weights, observation_of, row_weights)


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of a sample's data to fit, and rows to judge that fit by.

    `share_used` is below 1 where the first are a subsample of the rows that could be fitted.
    """

    sample: Sample
    is_train: Mask
    is_test: Mask
    weighting: Weighting
    share_used: float

    @cached_property
    def test(self) -> HeldOut:
        return HeldOut.of(self.sample, self.is_test)

    @cached_property
    def weight(self) -> float:
        """That of the held-out rows. They are sorted, so that their order cannot round it."""
        return float(np.sort(self.test.row_weights).sum())

    def training(self, settings: Settings) -> tuple[Sample, Settings]:
        """Return what a model of the training rows alone is made from."""
        train = self.sample.of_rows(self.sample.data.take(self.is_train))
        predictors, factors = train.data.predictors, np.asarray(self.weighting.cost_factors)
        costs = factors * formulation_for(settings).column_costs(train.data).costs[: len(predictors)]
        lowered = compress(zip(predictors, costs.tolist(), strict=True), factors < 1)
        return train, settings.model_copy(update={"cost": settings.cost | dict(lowered)})


def make_folds(
    data: Dataset, sample: Sample, settings: Settings, deadline: Deadline, may_thin: bool = False
) -> list[Fold]:
    """Split `data`, of which `sample` is the merged form. A large fit `may_thin` its training rows."""
    splits: Iterable[tuple[Mask, Mask]]
    if settings.target is not None:
        splits = [target_split(sample, _members(sample), settings)]
    elif isinstance(settings.cv, int):
        splits = _random_splits(sample, settings.cv, settings.seed)
    elif isinstance(settings.cv, str) and settings.cv == "clusters":
        splits = cluster_splits(sample, _members(sample), settings.seed)
    else:
        splits = _given_splits(data, settings.cv)
    formulation = formulation_for(settings)
    whole_scale = scales_under(sample, sample.weights, settings)[0]
    rng = np.random.default_rng(settings.seed)
    folds = []
    for could_train, is_test in splits:
        deadline.check()
        is_train = _thinned(sample, could_train, formulation, rng) if may_thin else could_train
        weights = sample.weights_from(sample.data.weights * is_train)
        # A fold that lacks a far value has a much smaller scale in that predictor. Its transport cost is
        # lowered to match, so that a radius protects the fold as much as it will the final fit.
        ratios = scales_under(sample, weights, settings)[0] / whole_scale
        weighting = Weighting(weights, np.where(ratios < _LEAST_SCALE, ratios, 1.0))
        share = np.count_nonzero(weights) / len(np.unique(sample.observation_of[could_train]))
        folds.append(Fold(sample, is_train, is_test, weighting, share))
    return folds


def _members(sample: Sample) -> Ints:
    """Number each row's group, or else its observation. So equal rows stay together, in any order."""
    groups = sample.data.groups
    members: Ints = sample.observation_of if groups is None else pd.factorize(groups, sort=True)[0]
    if not members.any():
        raise OptionError("cv", "needs at least two groups.")
    return members


def _random_splits(sample: Sample, count: int, seed: int) -> Iterable[tuple[Mask, Mask]]:
    """These are the splits of scikit-learn's `RepeatedKFold`, which is slow to import."""
    members = _members(sample)
    distinct = int(members.max()) + 1
    repeats = min(-(-_ENOUGH_HELD_OUT // len(sample)), _MOST_REPEATS) if count < distinct else 1
    rng = np.random.RandomState(seed)
    for _ in range(repeats):
        for test in np.array_split(rng.permutation(distinct), min(count, distinct)):
            is_test = np.isin(members, test, kind="table")
            yield ~is_test, is_test


def _given_splits(data: Dataset, cv: Any) -> Iterable[tuple[Mask, Mask]]:
    """A splitter, or a list of splits, refers to the rows as they were given."""
    from sklearn.model_selection import TimeSeriesSplit, check_cv  # slow to import

    rows = np.arange(len(data))
    splitter = TimeSeriesSplit(_TIME_FOLDS) if isinstance(cv, str) else check_cv(cv)
    try:
        splits = [
            (np.isin(rows, rows[train]), np.isin(rows, rows[test]))
            for train, test in splitter.split(data.X, data.Y, data.groups)
        ]
    except (ValueError, IndexError) as error:
        raise OptionError("cv", f"cannot split these rows: {error}") from error
    if not splits or not all(data.weights[part].any() for split in splits for part in split):
        raise OptionError("cv", "must give splits that have rows with weight on both sides.")
    return [(train[data.weights > 0], test[data.weights > 0]) for train, test in splits]


def _thinned(sample: Sample, rows: Mask, formulation: Formulation, rng: np.random.Generator) -> Mask:
    """Draw the observations of some rows until they, or their points, are enough. Mark the rows of those."""
    if (count := formulation.most_observations_in_a_fold(sample)) is None:
        return rows
    order = rng.permutation(np.unique(sample.observation_of[rows]))
    if most := formulation.most_points_in_a_fold(sample):
        arrivals = np.sort(np.unique(sample.point_numbers[order], return_index=True)[1])
        count = min(int(arrivals[most]) if len(arrivals) > most else count, count)
    return rows & np.isin(sample.observation_of, order[:count])
