"""A table, with the roles of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from drodata.columns import DataError, find_column, named_table, numbers


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to fit. Make one with `from_table` or `from_arrays`, which check the data.

    `table` has one distinct label per row, and keeps the columns that the fit does not use.
    """

    table: pd.DataFrame
    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    weights: NDArray[np.float64]
    credit: str = ""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def X(self) -> pd.DataFrame:
        """The predictors."""
        return self.table[list(self.predictors)]

    @property
    def Y(self) -> pd.DataFrame:
        """The responses."""
        return self.table[list(self.responses)]

    def take(self, keep: NDArray[np.bool_]) -> Self:
        """Return the rows where `keep` is true, with their labels."""
        return replace(self, table=self.table[keep], weights=self.weights[keep])

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        responses: str | Sequence[str],
        predictors: str | Sequence[str] | None = None,
        *,
        weights: str | ArrayLike | None = None,
        drop_missing: bool = False,
        credit: str = "",
    ) -> Self:
        """Pick columns by name. Without `predictors`, they are all the other columns.

        `weights` is a column's name or one number per row. Rows keep their labels, unless the index
        repeats a label or has several levels: then they are numbered from 0.
        """
        table = named_table(table, "x")
        if table.index.nlevels > 1 or table.index.has_duplicates:
            table = table.reset_index(drop=True)
        responses = _find_columns(responses, table)
        weight_columns = _find_columns(weights, table) if isinstance(weights, str) else ()
        if predictors is None:
            predictors = [name for name in table.columns if name not in responses + weight_columns]
        predictors = _find_columns(predictors, table)
        _check_roles(predictors, responses)

        if isinstance(weights, str):
            weight = table[weight_columns[0]]
        else:
            given = np.ones(len(table)) if weights is None else np.asarray(weights)
            if given.shape != (len(table),):
                raise DataError(f"There are {len(table)} rows, but the weights have shape {given.shape}.")
            weight = pd.Series(given, index=table.index, name="weights")
        used = list(predictors + responses)
        if drop_missing:
            complete = table[used].notna().all(axis="columns") & weight.notna()
            table, weight = table[complete], weight[complete]
        if table.empty:
            raise DataError(f"The data has no {'complete ' if drop_missing else ''}rows.")

        checked = pd.DataFrame({name: numbers(table[name], name) for name in used}, index=table.index)
        table = pd.concat([checked, table.drop(columns=used)], axis="columns")[table.columns]
        return cls(table, predictors, responses, _checked_weights(weight), credit)

    @classmethod
    def from_arrays(
        cls,
        X: pd.DataFrame | ArrayLike,
        Y: pd.DataFrame | ArrayLike,
        *,
        weights: str | ArrayLike | None = None,
        table: pd.DataFrame | None = None,
    ) -> Self:
        """Pair the rows of `X`, `Y` and the further columns in `table` by position. `X` gives the labels."""
        parts = {"X": named_table(X, "x"), "Y": named_table(Y, "y")}
        if parts["Y"].columns.isin(parts["X"].columns).any():
            parts["Y"] = named_table(Y, "response")  # This changes only names that were made up.
        predictors, responses = tuple(parts["X"].columns), tuple(parts["Y"].columns)
        _check_roles(predictors, responses)
        if table is not None:
            parts["table"] = named_table(table, "z").drop(columns=[*predictors, *responses], errors="ignore")
        labels = parts["X"].index
        for name, part in parts.items():
            if len(part) != len(labels):
                raise DataError(f"X has {len(labels)} rows, but {name} has {len(part)}.")
        joined = pd.concat([part.reset_index(drop=True) for part in parts.values()], axis="columns")
        return cls.from_table(joined.set_axis(labels), responses, predictors, weights=weights)


def _find_columns(names: str | Sequence[str], table: pd.DataFrame) -> tuple[str, ...]:
    names = [names] if isinstance(names, str) else names
    return tuple(dict.fromkeys(find_column(str(name), table.columns) for name in names))


def _check_roles(predictors: Sequence[str], responses: Sequence[str]) -> None:
    if not responses or not predictors:
        raise DataError(f"At least one {'predictor' if responses else 'response'} column is needed.")
    if shared := [name for name in predictors if name in responses]:
        raise DataError(f"Column {shared[0]!r} is both a predictor and a response.")


def _checked_weights(column: pd.Series) -> NDArray[np.float64]:
    weights = numbers(column, str(column.name))
    if (weights < 0).any():
        raise DataError(f"Column {column.name!r}, row {column.index[weights < 0][0]}: a weight is negative.")
    if not weights.any():
        raise DataError("The weights are all zero.")
    return weights
