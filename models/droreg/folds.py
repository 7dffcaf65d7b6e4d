"""The splits of a sample that cross-validation uses."""

from dataclasses import dataclass

import numpy as np

from drodata import Dataset
from droreg.aliases import Mask
from droreg.sample import Sample
from droreg.settings import OptionError, Settings


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit, and rows to judge that fit by. `weight` is the total weight of those."""

    train: Sample
    test: Sample
    weight: float


def make_folds(data: Dataset, sample: Sample, settings: Settings) -> list[Fold]:
    """Split `data`, of which `sample` is the merged form.

    A number of folds splits the observations, so equal rows stay together and row order cannot matter.
    A splitter, or a list of splits, refers to the rows as they were given.
    """
    from sklearn.model_selection import KFold, check_cv  # slow to import

    if isinstance(settings.cv, int):
        splitter = KFold(min(settings.cv, len(sample)), shuffle=True, random_state=settings.seed)
        held_out = (np.isin(sample.observation_of, test) for _, test in splitter.split(sample.X))
        return [_fold(sample.data, ~is_test, is_test) for is_test in held_out]
    rows = np.arange(len(data))
    try:
        splits = [
            [np.isin(rows, rows[part]) for part in split]
            for split in check_cv(settings.cv).split(data.X, data.Y)
        ]
    except (ValueError, IndexError) as error:
        raise OptionError("cv", f"cannot split these rows: {error}") from error
    if not splits or not all(data.weights[part].any() for split in splits for part in split):
        raise OptionError("cv", "must give splits that have rows with weight on both sides.")
    return [_fold(data, *split) for split in splits]


def _fold(data: Dataset, is_train: Mask, is_test: Mask) -> Fold:
    weight = float(np.sort(data.weights[is_test]).sum())  # Sorted, so that row order cannot round it.
    return Fold(Sample.of(data.take(is_train)), Sample.of(data.take(is_test)), weight)
