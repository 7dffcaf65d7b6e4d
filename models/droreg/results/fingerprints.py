"""Fingerprints by which a result knows its outliers again, whatever their order and labels."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from drodata import Dataset
from droreg.aliases import Floats, Mask
from droreg.formulations.fit import Fit
from droreg.formulations.predictors import centred, predictor_matrix
from droreg.lazy.matrices import AnyMatrix, scale_columns
from droreg.results.record import Record

_ROUNDING = 1e-9


def fingerprints_of(
    data: Dataset, centres: Mapping[str, float], spreads: Mapping[str, float]
) -> list[tuple[float, float]]:
    """Return the fingerprint of each row's predictors, and that of its responses."""
    if not len(data):
        return []
    x = _fingerprints(predictor_matrix(data.X, None), data.predictors, centres, spreads)
    y = _fingerprints(data.Y.to_numpy(), data.responses, centres, spreads)
    return list(zip(x.tolist(), y.tolist(), strict=True))


def _fingerprints(
    rows: AnyMatrix, names: Sequence[str], centres: Mapping[str, float], spreads: Mapping[str, float]
) -> Floats:
    """Return a sum over each row's cells, with weights at which different rows are unlikely to agree.

    Saved fits hold these numbers, so the formula must not change.
    """
    centre, spread = (np.array([sizes[name] for name in names]) for sizes in (centres, spreads))
    cells = scale_columns(sparse.csr_array(centred(rows, centre)), 1 / spread)
    cells.data = np.arcsinh(cells.data)  # One huge cell must not swamp the others.
    return np.asarray(cells @ (2 + np.sin(np.arange(1, len(names) + 1) ** 2)))


def are_outliers(result: Record, fit: Fit, X: AnyMatrix, Y: Floats | None = None) -> Mask:
    """Mark the rows that a result left out. Without responses, they are known by their predictors."""
    if not result.outlier_fingerprints:
        return np.zeros(X.shape[0], dtype=bool)
    from scipy.spatial import KDTree  # slow to import

    parts = [(X, fit.predictors)] if Y is None else [(X, fit.predictors), (Y, fit.responses)]
    found = np.transpose(
        [_fingerprints(rows, names, result.centres, result.spreads) for rows, names in parts]
    )
    known = KDTree(np.array(result.outlier_fingerprints)[:, : len(parts)])
    return np.asarray(np.isfinite(known.query(found, distance_upper_bound=_ROUNDING)[0]))
