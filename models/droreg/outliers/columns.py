"""A sample's columns as the screen sees them: standardised, and with its indicators read as levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints
from droreg.errors import NotApplicableError
from droreg.formulations.predictors import centred, medians
from droreg.formulations.sample import Sample
from droreg.lazy.matrices import AnyMatrix, dense
from droreg.outliers.trend import standardised

ROWS_PER_COEFFICIENT = 3
_FEWEST_ROWS = 10
_MOST_COLUMNS = 1000
_MOST_SPARSE_COLUMNS = 100  # The screen fills a sparse matrix in, and would soon cost more than the fit.
_COMMON_LEVEL = 0.1  # of the rows
_FEWEST_FOR_A_CENTRE = 5


@dataclass(frozen=True, eq=False)
class ScreenedColumns:
    """Each has a row for each observation.

    Any predictor with two values is an indicator, and the rows that have the rarer one are a level.
    A common level keeps its column of X. A rare one has none, and its rows are measured from its own medians.
    `place` is X as it counts for being far out. `n_quantities` columns come before the indicators.
    """

    X: Floats
    place: Floats
    Y: Floats
    levels: list[Ints]
    n_quantities: int

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Data that cannot be screened raises `NotApplicableError`."""
        quantities, levels = _quantities_and_levels(sample.matrix)
        common = [at for at, rows in levels.items() if len(rows) >= _COMMON_LEVEL * len(sample)]
        rare = [rows for at, rows in levels.items() if at not in common]
        chosen = quantities + common if quantities else []
        _check_size(sample, len(chosen), len(rare))

        overall = np.hstack([dense(sample.matrix[:, chosen]), sample.Y])
        if sample.is_log:  # Sizes then count in proportion, as the response's does.
            is_size = np.isin(sample.data.predictors, sample.point_predictors)[chosen]
            sizes = np.flatnonzero(is_size & (overall[:, :-1].min(axis=0) > 0))
            overall[:, sizes] = np.log(overall[:, sizes])
        overall = standardised(overall)
        within = overall.copy()
        measured = np.r_[: len(quantities), len(chosen) : overall.shape[1]]
        for rows in rare:
            cells = np.ix_(rows, measured)
            within[cells] -= np.median(within[cells], axis=0)
        within = standardised(within) if rare else within
        place = within.copy() if rare else within
        # In a small level the outliers could be the majority, and make an honest row look far from them.
        for rows in (each for each in rare if len(each) < _FEWEST_FOR_A_CENTRE):
            place[rows] = np.where(np.abs(overall[rows]) < np.abs(place[rows]), overall[rows], place[rows])
        X, Y = np.hsplit(within, [len(chosen)])
        return cls(X, place[:, : len(quantities)], Y, list(levels.values()), len(quantities))


def _quantities_and_levels(X: AnyMatrix) -> tuple[list[int], dict[int, Ints]]:
    """Return the columns that have over two values, and by column the level of each that has two."""
    shifted = centred(X, medians(X))
    if isinstance(shifted, np.ndarray):
        entries = ((np.flatnonzero(column), column[column != 0]) for column in shifted.T)
    else:
        columns = sparse.csc_array(shifted)
        parts = (np.split(each, columns.indptr[1:-1]) for each in (columns.indices, columns.data))
        entries = (pair for pair in zip(*parts, strict=True))
    quantities, levels = [], {}
    for at, (rows, values) in enumerate(entries):
        if len(rows) and (values == values[0]).all():
            levels[at] = rows
        elif len(rows):
            quantities.append(at)
    return quantities, levels


def _check_size(sample: Sample, width: int, n_rare_levels: int) -> None:
    if not width:  # Among indicators alone, no row is far out.
        return
    needed = max(ROWS_PER_COEFFICIENT * (width + 1) + n_rare_levels, _FEWEST_ROWS)
    if len(sample) < needed:
        raise NotApplicableError(f"it needs {needed:,} distinct rows for these predictors")
    is_dense = isinstance(sample.matrix, np.ndarray)
    if width > (most := _MOST_COLUMNS if is_dense else _MOST_SPARSE_COLUMNS):
        raise NotApplicableError(f"it takes at most {most:,} {'' if is_dense else 'sparse '}predictors")
