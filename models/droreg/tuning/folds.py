"""The splits of a sample that cross-validation uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util.deadline import Deadline
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import OptionError
from droreg.formulations.formulation import formulation_for
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.options.settings import Settings
from droreg.tuning.shifts import cluster_splits, target_split

_OBSERVATIONS_PER_POINT = 10  # A fold that is thinned to some points keeps at most this many for each.
_TIME_FOLDS = 5
_LEAST_SCALE = 1 / 3  # of the whole sample's
# With few rows one split is too noisy, so splits are repeated until this many rows have been held out.
_ENOUGH_HELD_OUT = 60
_MOST_REPEATS = 4
_ROUGH_TOLERANCE = 1e-3  # Enough to rank radii.


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit, and rows to judge that fit by. `weight` is the total weight of those.

    `share_used` is below 1 where `train` is a subsample of the rows that could be fitted. `settings` are
    those to fit it with.
    """

    train: Sample
    test: Sample
    weight: float
    share_used: float
    settings: Settings


def make_folds(
    data: Dataset, sample: Sample, settings: Settings, deadline: Deadline, is_exact: bool = False
) -> list[Fold]:
    """Split `data`, of which `sample` is the merged form. Unless each fit `is_exact`, it may be rough."""
    splits: Iterable[tuple[Mask, Mask]]
    if settings.target is not None:
        data = sample.data
        splits = [target_split(sample, _members(sample), settings)]
    elif isinstance(settings.cv, int):
        data = sample.data
        splits = _random_splits(sample, settings.cv, settings.seed)
    elif isinstance(settings.cv, str) and settings.cv == "clusters":
        data = sample.data
        splits = cluster_splits(sample, _members(sample), settings.seed)
    else:
        splits = _given_splits(data, settings.cv)
    formulation = formulation_for(settings)
    scale = Units.of(sample, settings).x.scale
    most = None if is_exact else formulation.most_points_in_a_fold(sample)
    if formulation.is_slow_to_solve(sample) and not is_exact:
        settings = settings.model_copy(update={"tolerance": max(settings.tolerance, _ROUGH_TOLERANCE)})
    rng = np.random.default_rng(settings.seed)
    folds = []
    for is_train, is_test in splits:
        deadline.check()
        whole = sample.of_rows(data.take(is_train))
        train = whole if most is None else _thinned(whole, most, rng)
        weight = float(np.sort(data.weights[is_test]).sum())  # Sorted, so that row order cannot round it.
        own = _with_comparable_costs(settings, train, scale)
        folds.append(Fold(train, sample.of_rows(data.take(is_test)), weight, len(train) / len(whole), own))
    return folds


def _with_comparable_costs(settings: Settings, train: Sample, whole_scale: Floats) -> Settings:
    """Return settings under which a radius protects a fold as much as it will the final fit.

    A fold that lacks a far value has a much smaller scale in that predictor. Its transport cost is lowered to
    match.
    """
    ratios = Units.of(train, settings).x.scale / whole_scale
    is_lowered = ratios < _LEAST_SCALE
    if not is_lowered.any():
        return settings
    predictors = train.data.predictors
    costs = ratios * formulation_for(settings).column_costs(train.data).costs[: len(predictors)]
    lowered = compress(zip(predictors, costs.tolist(), strict=True), is_lowered)
    return settings.model_copy(update={"cost": settings.cost | dict(lowered)})


def _members(sample: Sample) -> Ints:
    """Number each row's group, or else its observation. So equal rows stay together, in any order."""
    groups = sample.data.groups
    members: Ints = sample.observation_of if groups is None else pd.factorize(groups, sort=True)[0]
    if not members.any():
        raise OptionError("cv", "needs at least two groups.")
    return members


def _random_splits(sample: Sample, count: int, seed: int) -> Iterable[tuple[Mask, Mask]]:
    from sklearn.model_selection import RepeatedKFold  # slow to import

    members = _members(sample)
    distinct = int(members.max()) + 1
    repeats = min(-(-_ENOUGH_HELD_OUT // len(sample)), _MOST_REPEATS) if count < distinct else 1
    splitter = RepeatedKFold(n_splits=min(count, distinct), n_repeats=repeats, random_state=seed)
    for _, test in splitter.split(np.arange(distinct)):
        is_test = np.isin(members, test)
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
    return splits


def _thinned(sample: Sample, most: int, rng: np.random.Generator) -> Sample:
    """Draw observations until they are at this many points."""
    order = rng.permutation(len(sample))
    arrivals = np.sort(np.unique(sample.point_numbers[order], return_index=True)[1])
    count = min(arrivals[most] if len(arrivals) > most else len(sample), _OBSERVATIONS_PER_POINT * most)
    if count == len(sample):
        return sample
    return sample.of_rows(sample.data.take(np.isin(sample.observation_of, order[:count])))
