"""Find columns by name or place, and return them as finite numbers or say which cell is not one.

A column with no name is called by its place in the file, as `column 2`. One whose name repeats is called by
both, as `Bid (column 2)`, so that it is not taken for another column in a file of new rows.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from itertools import combinations
from typing import Any
from unicodedata import normalize

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from drodata.sparse_columns import SparseMatrix, entries_of, is_sparse, sparse_matrix, sparse_table

_NAMES_SHOWN = 12

_PLACES = "places"
_UNNAMED = "unnamed"
_NO_NAME = re.compile(r"\s*|Unnamed: \d+(\.\d+)?")  # The second is how pandas fills a gap.

_DASHES = re.compile(r"[-–—─=_+|: ]*[-–—─=_][-–—─=_+|: ]*")


class DataError(ValueError):
    """The data cannot be used as given. The message names the cause."""


class CellError(DataError):
    """A cell is not a finite number."""

    def __init__(self, message: str, is_missing: bool = False) -> None:
        super().__init__(message)
        self.is_missing = is_missing


def find_column(name: str, columns: Iterable[str], among: str = "columns") -> str:
    """Return a column's exact name, overlooking letter case and stray spaces if that leaves just one.

    Args:
        name: The name as someone typed it.
        columns: The names to choose from.
        among: What an error should call them.
    """
    names = list(columns)
    if name in names:
        return name
    alike = [column for column in names if plain(column) == plain(name)]
    if len(alike) == 1:
        return alike[0]
    if close := alike or get_close_matches(name, names, n=1):
        hint = f"Did you mean {' or '.join(map(repr, close))}?"
    else:
        hint = f"The {among} are {listed(names)}."
    raise DataError(f"{name!r} is not one of the {among}. {hint}")


def find_positions(names: Iterable[str], columns: Iterable[str]) -> list[int]:
    """Return where `find_column` finds each name. Only a name that is asked for must be unique."""
    positions = defaultdict(list)
    for position, column in enumerate(columns):
        positions[column].append(position)
    found = [name if name in positions else find_column(name, positions) for name in names]
    require_distinct([name for name in dict.fromkeys(found) for _ in positions[name]])
    return [positions[name][0] for name in found]


def listed(names: Sequence[object]) -> str:
    """Quote the first few names."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def as_pandas(data: Any) -> Any:
    """Return a table or a column of Polars, Arrow and the like in pandas, and anything else as it is."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray):
        return data
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.Series):
        return _as_series(wrapped).rename(wrapped.name or None)
    if not isinstance(wrapped, nw.DataFrame):
        return data
    try:
        return wrapped.to_pandas()
    except ImportError, ValueError:
        return pd.DataFrame({column.name: _as_series(column) for column in wrapped.iter_columns()})


def _as_series(column: Any) -> Any:
    """`to_pandas` goes through pyarrow, which is optional and lacks some types, such as 128-bit integers."""
    with suppress(ImportError, ValueError):
        return column.to_pandas()
    if column.dtype == nw.Enum:
        return pd.Series(column.to_list(), dtype=pd.CategoricalDtype(column.dtype.categories, ordered=True))
    if column.dtype.is_float() or column.dtype.is_temporal():
        return pd.Series(column.to_numpy())
    return pd.Series(column.to_list(), dtype="category" if column.dtype == nw.Categorical else None)


def require_same_order(parts: Mapping[str, object]) -> None:
    """Rows are paired by position. So refuse pandas objects whose labels say that they pair otherwise."""
    labelled = [
        (name, part.index) for name, part in parts.items() if isinstance(part, pd.DataFrame | pd.Series)
    ]
    for (first, labels), (name, others) in combinations(labelled, 2):
        if len(labels) != len(others) or labels.equals(others):
            continue
        own, theirs = labels.tolist(), others.tolist()
        if own != theirs and Counter(own) == Counter(theirs):
            raise DataError(
                f"{first} and {name} have the same row labels in different orders. Give "
                f"{name}.loc[{first}.index] to pair the rows by label, or {name}.to_numpy() to pair them "
                "by position."
            )


def relabelled(part: Any, labels: pd.Index[Any]) -> Any:
    """Give a pandas object the labels of the rows that it is paired with, once its own have been checked."""
    is_labelled = isinstance(part, pd.DataFrame | pd.Series)
    return part.set_axis(labels) if is_labelled and len(part) == len(labels) else part


def has_names(data: object) -> bool:
    """Whether `data` is a pandas table whose columns are more than numbered in order from 0."""
    return isinstance(data, pd.DataFrame) and list[object](data.columns.tolist()) != list(
        range(data.shape[1])
    )


def default_names(prefix: str, count: int) -> list[str]:
    """Return the names that unnamed columns are given."""
    return [prefix] if count == 1 else [f"{prefix}{position}" for position in range(count)]


def named_table(data: pd.DataFrame | ArrayLike, prefix: str) -> pd.DataFrame:
    """Return `data` as a table whose columns have text names: `x0`, `x1`, … if it had none."""
    data = as_pandas(data)
    if not isinstance(data, pd.DataFrame | pd.Series) and np.ndim(data) not in (1, 2):
        raise DataError(f"{prefix.upper()} must have one or two dimensions, not {np.ndim(data)}.")
    table = sparse_table(data) if sparse.issparse(data) else pd.DataFrame(data)
    if not has_names(table):
        table.columns = pd.Index(default_names(prefix, table.shape[1]))
    elif table.columns.dtype != "str" or table.columns.hasnans:
        table.columns = pd.Index(list(map(str, table.columns)))
    return table


def matched_table(data: pd.DataFrame | ArrayLike, names: Sequence[str]) -> pd.DataFrame:
    """Return new rows for a fit of the columns `names`, as a table in which to look those names up.

    A table keeps its own names, integers too. An array is named by position, and so is a table whose
    columns are numbered in order from 0, unless one of those numbers is among the `names`.
    """
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame):
        data = with_places_in_names(data, names)
        labels = list(map(str, data.columns))
        is_named = not set(labels).isdisjoint(names)
        # The fit's columns were numbered from 0, and its `x1` is the column with the number 1.
        numbered = {str(position): name for position, name in enumerate(names)}
        if list(names) == default_names("x", len(names)) and numbered.keys() <= set(labels) and not is_named:
            return data.set_axis([numbered.get(label, label) for label in labels], axis="columns")
        if is_named or has_names(data):
            return data.set_axis(labels, axis="columns")
    table = named_table(data, "x")
    if table.shape[1] != len(names):
        raise DataError(f"Expected {len(names)} columns ({listed(names)}), but got {table.shape[1]}.")
    return table.set_axis(list(names), axis="columns")


def require_distinct(names: Sequence[str]) -> None:
    """Refuse a name that stands for two columns."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"Two columns are called {repeated[0]!r}. Rename one, or choose it by its "
            "place, such as 'column 2'."
        )


def numeric_columns(data: pd.DataFrame | ArrayLike, names: Sequence[str]) -> NDArray[np.float64]:
    """Return some columns as an array of finite numbers.

    Args:
        data: A table, whose columns are matched by name, or an array, whose columns are taken in order.
        names: The columns that are wanted.
    """
    matrix = numeric_matrix(data, names)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def numeric_matrix(
    data: pd.DataFrame | ArrayLike, names: Sequence[str]
) -> NDArray[np.float64] | SparseMatrix:
    """As `numeric_columns`, but the matrix is sparse if any of those columns is."""
    table = matched_table(data, names)
    table = table.iloc[:, find_positions(names, table.columns.tolist())]
    require_distinct(table.columns.tolist())
    table = table.set_axis(list(names), axis="columns")
    if is_sparse(table).any():
        return sparse_matrix(number_table(table)[list(names)])
    return np.ascontiguousarray(_number_matrix(table))


def columns_where(table: pd.DataFrame, is_kept: NDArray[np.bool_]) -> pd.DataFrame:
    return table if is_kept.all() else table.take(np.flatnonzero(is_kept), axis="columns")


def columns_named(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return `table[names]`. A run of columns is sliced, which is much quicker and copies nothing."""
    positions = find_positions(names, table.columns.tolist())
    if positions and positions == list(range(positions[0], positions[-1] + 1)):
        return table.iloc[:, positions[0] : positions[-1] + 1]
    return table.take(positions, axis="columns")


def number_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return all the columns as finite floats. Sparse ones stay so, and come last."""
    is_column_sparse = is_sparse(table)
    dense = columns_where(table, ~is_column_sparse)
    checked = pd.DataFrame(_number_matrix(dense), table.index, dense.columns, copy=False)
    if not is_column_sparse.any():
        return checked
    rest = table.loc[:, is_column_sparse]
    entries = entries_of(rest)
    for at in entries.col[~np.isfinite(entries.data)][:1].tolist():
        numbers(rest.iloc[:, at].astype(float), rest.columns[at])
    return pd.concat([checked, rest], axis="columns", sort=False)


def _number_matrix(table: pd.DataFrame) -> NDArray[np.float64]:
    """Return all the columns as finite floats."""
    is_numeric = np.array([dtype.kind in "fiub" for dtype in table.dtypes], dtype=bool)
    values = np.full(table.shape, np.nan, order="F")
    values[:, is_numeric] = columns_where(table, is_numeric).to_numpy(dtype=np.float64, na_value=np.nan)
    for at in np.flatnonzero(~np.isfinite(values).all(axis=0)).tolist():
        values[:, at] = numbers(table.iloc[:, at], table.columns[at])
    return values


def numbers(column: pd.Series[Any], name: str) -> NDArray[np.float64]:
    """Return one column as finite floats."""
    if column.dtype.kind in "mMc":
        kind = "complex numbers" if column.dtype.kind == "c" else "dates or times"
        raise DataError(f"Column {name!r} holds {kind}. Convert it to real numbers or leave it out.")
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    faults = np.flatnonzero(~np.isfinite(values))
    if faults.size:
        cell = column.iloc[faults[0]]
        if pd.isna(cell):
            fault = "the value is missing or NaN"
        elif np.isinf(values[faults[0]]):
            fault = "the value is infinite"
        else:
            fault = f"{cell!r} is not a number"
        others = f" ({faults.size} rows of this column are not finite numbers)" if faults.size > 1 else ""
        message = f"Column {name!r}, row {column.index[int(faults[0])]}: {fault}{others}."
        raise CellError(message, is_missing=bool(pd.isna(cell)))
    return values


def plain(name: str) -> str:
    """Return a name without what a person would overlook in it."""
    return " ".join(normalize("NFKC", name).split()).casefold()


def place_name(place: int) -> str:
    return f"column {place}"


def told_apart(names: Sequence[str], places: Sequence[int]) -> list[str]:
    """Return the names, with its place added to each that repeats."""
    counts = Counter(names)
    return [
        _with_place(*pair) if counts[pair[0]] > 1 else pair[0] for pair in zip(names, places, strict=True)
    ]


def note_places(table: pd.DataFrame, places: Sequence[int], unnamed: Sequence[str]) -> None:
    """Keep with a table where its columns were in its file, and which of them had no name there."""
    # As strings, since pandas copies the attributes deeply each time that a column is taken.
    table.attrs[_PLACES] = json.dumps([table.columns.tolist(), list(places)])
    table.attrs[_UNNAMED] = json.dumps(list(unnamed))


def names_by_place(table: pd.DataFrame) -> dict[str, str]:
    """Return the name of each column by that of its place, unless another column is really called that."""
    names, places = _names_and_places(table)
    taken = {name.casefold() for name in names}
    by_place = zip(map(place_name, places), told_apart(names, places), strict=True)
    return {place: name for place, name in by_place if place not in taken}


def named(choice: str, by_place: Mapping[str, str]) -> str:
    """Return the name of a column that may have been chosen by its place."""
    return by_place.get(" ".join(choice.split()).casefold(), choice)


def with_places_in_names(table: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """Rename each column that is `wanted` by its name and place, and the others of that name."""
    if not (wanted := {name for name in wanted if "(column " in name}):
        return table
    pairs = list(zip(*_names_and_places(table), strict=True))
    chosen = {name for name, place in pairs if _with_place(name, place) in wanted}
    names = [_with_place(name, place) if name in chosen else name for name, place in pairs]
    return table.set_axis(names, axis="columns")


def unnamed_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that have no name, if any other has one."""
    in_file = set(json.loads(table.attrs.get(_UNNAMED, "[]")))
    found = [name for name in table.columns.tolist() if name in in_file or _NO_NAME.fullmatch(name)]
    return found if len(found) < table.shape[1] else []


def _names_and_places(table: pd.DataFrame) -> tuple[list[str], Sequence[int]]:
    """Once columns have been dropped or moved, their places are those in the table."""
    names = list(map(str, table.columns.tolist()))
    in_file, places = json.loads(table.attrs.get(_PLACES, "[null, null]"))
    return names, places if in_file == names else range(1, len(names) + 1)


def _with_place(name: str, place: int) -> str:
    return f"{name} ({place_name(place)})"


@contextmanager
def naming_ruled_lines(table: pd.DataFrame) -> Iterator[None]:
    """If a cell turns out to be bad, look for a ruled line first."""
    try:
        yield
    except CellError:
        refuse_ruled_lines(table)
        raise


def refuse_ruled_lines(table: pd.DataFrame) -> None:
    """A line such as `-----` among the rows looks like missing values. Say what it is instead."""
    is_text = [dtype.kind == "O" for dtype in table.dtypes]
    has_no_number = table.loc[:, [not each for each in is_text]].isna().all(axis="columns")
    for label, *cells in table.loc[has_no_number.to_numpy(), is_text].itertuples(name=None):
        filled = [cell for cell in cells if pd.isna(cell) is not True]
        if filled and all(isinstance(cell, str) and _DASHES.fullmatch(cell) for cell in filled):
            raise DataError(
                f"Row {label} is a line of dashes, and holds no data. Remove it, or to leave it out give "
                f"--missing={filled[0]!r} and --drop-missing."
            ) from None
