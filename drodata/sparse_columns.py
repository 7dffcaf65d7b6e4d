"""Columns that are mostly zero, such as the indicators of many levels, as pandas' sparse columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

type SparseMatrix = sparse.csr_array[np.float64, tuple[int, int]]


def sparse_table(
    matrix: Any, index: pd.Index[Any] | None = None, names: Sequence[str] | None = None
) -> pd.DataFrame:
    """Return a SciPy sparse matrix as a table."""
    columns = sparse.csc_array(matrix, dtype=np.float64, copy=True)
    columns.sum_duplicates()
    table: pd.DataFrame = pd.DataFrame.sparse.from_spmatrix(columns, index, names)  # type: ignore[attr-defined]
    return table


def is_sparse(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the columns of floats that leave their zeros out."""
    dtypes = table.dtypes.tolist()
    return np.array(
        [isinstance(each, pd.SparseDtype) and each.kind == "f" and each.fill_value == 0 for each in dtypes],
        bool,
    )


def sparse_matrix(table: pd.DataFrame) -> SparseMatrix:
    """Return a table of numbers as a matrix, without ever filling in its sparse columns."""
    is_column_sparse = is_sparse(table)
    parts: list[Any] = [sparse.coo_array(table.loc[:, ~is_column_sparse].to_numpy(dtype=np.float64))]
    if is_column_sparse.any():
        parts.append(entries_of(table.loc[:, is_column_sparse]))
    matrix: SparseMatrix = sparse.hstack(parts, format="csc", dtype=np.float64)[
        :, _places(is_column_sparse)
    ].tocsr()
    matrix.eliminate_zeros()
    return matrix


def entries_of(table: Any) -> sparse.coo_array[np.float64, tuple[int, int]]:
    """Return a table whose columns are all sparse as a matrix."""
    return sparse.coo_array(table.sparse.to_coo())


def take_rows(table: pd.DataFrame, keep: NDArray[np.bool_]) -> pd.DataFrame:
    """Return `table[keep]`. For each sparse column, pandas would take as long as if it were full."""
    if not (is_column_sparse := is_sparse(table)).any():
        return table[keep]
    rest = table.loc[:, ~is_column_sparse][keep]
    columns = table.loc[:, is_column_sparse]
    taken = sparse_table(entries_of(columns).tocsr()[keep], rest.index, columns.columns.tolist())
    return pd.concat([rest, taken], axis="columns", sort=False).iloc[:, _places(is_column_sparse)]


def _places(is_last: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return where each column went when some were moved to the end."""
    return np.argsort(np.argsort(is_last, kind="stable"))
