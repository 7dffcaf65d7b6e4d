"""A matrix of predictors, which is an array or, where it is wide and mostly zero, a sparse matrix."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from drodata import sparse_columns
from droreg import thresholds
from droreg.aliases import Floats, Ints
from droreg.lazy.matrices import AnyMatrix, Matrix, row_of_entries


def predictor_matrix(table: pd.DataFrame, is_sparse: bool | None) -> AnyMatrix:
    """If it is left open whether the matrix `is_sparse`, it is so where the table is wide and mostly zero."""
    if is_sparse is False or (is_sparse is None and table.shape[1] < thresholds.SPARSE_MIN_COLUMNS):
        return table.to_numpy()
    most = table.size * (1 if is_sparse else thresholds.SPARSE_MAX_DENSITY)
    if not sparse_columns.is_sparse(table).any() and np.count_nonzero(X := table.to_numpy()) > most:
        return X
    matrix = sparse_columns.sparse_matrix(table)
    return matrix if matrix.nnz <= most else matrix.toarray()


def positions(names: Sequence[str], chosen: Sequence[str]) -> Ints | slice:
    """Return where some names are among others. For all of them it is a slice, which copies nothing."""
    if chosen == names:
        return slice(None)
    position_of = {name: at for at, name in enumerate(names)}
    return np.array([position_of[name] for name in chosen], dtype=np.intp)


def medians(X: AnyMatrix) -> Floats:
    """Return each column's median, or the lower of its two middle values."""
    if isinstance(X, np.ndarray):
        return quantiles(X, 0.5)
    found = np.zeros(X.shape[1])
    filled = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0] - 1)
    found[filled] = quantiles(X[:, filled].toarray(), 0.5)
    return found


def quantiles(X: Floats, share: float) -> Floats:
    """Return each column's, with no interpolation, several times faster than `np.quantile` does."""
    rank = int(share * (len(X) - 1))
    return np.concatenate([np.zeros(0), *(np.partition(X[:, part], rank, axis=0)[rank] for part in slabs(X))])


def quantile_or(sizes: Floats, share: float, default: float) -> float:
    return quantiles(sizes[:, None], share).item() if len(sizes) else default


def slabs(X: Floats) -> Iterator[slice]:
    """Split the columns, so that working on one part at a time takes little memory."""
    step = max(2**17 // max(len(X), 1), 1)
    return (slice(first, first + step) for first in range(0, X.shape[1], step))


def centred(X: AnyMatrix, centre: Floats) -> AnyMatrix:
    """Return X − centre. Columns whose centre is zero stay sparse."""
    if isinstance(X, np.ndarray):
        return X - centre
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])


def beside_constant(X: AnyMatrix, constant: float = 1.0, centre: Floats | None = None) -> AnyMatrix:
    """Return a constant column beside X, less any centre."""
    centre = np.zeros(X.shape[1]) if centre is None else centre
    if not isinstance(X, np.ndarray):
        first = sparse.csr_array(np.full((X.shape[0], 1), constant))
        return sparse.csr_array(sparse.hstack([first, sparse.csr_array(centred(X, centre))]))
    design = np.full((len(X), 1 + len(centre)), constant, order="F")
    np.subtract(X, centre, out=design[:, 1:])
    return design


def nonzero_sizes(X: AnyMatrix) -> Iterator[Floats]:
    """Yield the sizes of the entries of each column that are not zero."""
    if isinstance(X, np.ndarray):
        return (np.abs(column[column != 0]) for column in X.T)
    columns = X.tocsc()
    return iter(np.split(np.abs(columns.data), columns.indptr[1:-1]))


def lexical_keys(X: Matrix) -> Iterator[Floats]:
    """Yield a few arrays by which the rows sort as they would by all of their columns."""
    X.sort_indices()
    rows = row_of_entries(X)
    places: Ints = np.arange(X.nnz) - X.indptr[rows]
    by_place = np.argsort(places, kind="stable")
    for entries in np.split(by_place, np.cumsum(np.bincount(places))[:-1]):
        # Of two rows that agree so far, the one whose next entry comes sooner differs there from a zero.
        for numbers in (np.sign(X.data[entries]) * (X.shape[1] - X.indices[entries]), X.data[entries]):
            yield np.bincount(rows[entries], numbers, X.shape[0]).astype(np.float64)
