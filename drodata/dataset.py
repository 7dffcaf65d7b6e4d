"""A table, with the roles of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from drodata import roles
from drodata.categories import Categories, indicators, levels_of
from drodata.columns import CellError, DataError, find_column, named_table, numbers, require_distinct


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to fit. Make one with `from_table` or `from_arrays`, which check the data.

    `table` has one distinct label per row, and keeps the columns that the fit does not use. A categorical
    column stands in `predictors` as one column for each of its `categories`. Cross-validation keeps the rows
    of one of the `groups` together. `notes` say what was left out or retyped.
    """

    table: pd.DataFrame
    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    weights: NDArray[np.float64]
    credit: str = ""
    categories: Categories = field(default_factory=dict)
    groups: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()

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
        groups = None if self.groups is None else self.groups[keep]
        return replace(self, table=self.table[keep], weights=self.weights[keep], groups=groups)

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        responses: str | Sequence[str],
        predictors: str | Sequence[str] | None = None,
        *,
        weights: str | ArrayLike | None = None,
        groups: str | ArrayLike | None = None,
        categorical: str | Sequence[str] = (),
        drop_missing: bool = False,
        credit: str = "",
    ) -> Self:
        """Pick columns by name. Without `predictors`, they are the others, less dates and identifiers.

        `weights` and `groups` are each a column's name or one entry per row. Text predictors are categorical,
        and so are those named in `categorical`. Rows keep their labels, unless the index repeats a label or
        has several levels: then they are numbered from 0.
        """
        notes = list(getattr(table, "attrs", {}).get("notes", ()))
        table = named_table(table, "x")
        if table.index.nlevels > 1 or table.index.has_duplicates:
            table = table.reset_index(drop=True)
        responses, categorical = _find_columns(responses, table), _find_columns(categorical, table)
        weight = _per_row(np.ones(len(table)) if weights is None else weights, table, "weights")
        group = None if groups is None else _per_row(groups, table, "groups")
        if predictors is None:
            named = [find_column(name, table.columns) for name in (weights, groups) if isinstance(name, str)]
            others = [name for name in table.columns if name not in (*responses, *named)]
            choice = roles.among(table, others + [n for n in named if n in categorical], categorical)
        else:
            choice = roles.as_named(table, _find_columns(predictors, table), categorical)
        _check_roles(choice.predictors, responses)
        if unused := [name for name in categorical if name not in choice.predictors]:
            raise DataError(f"Column {unused[0]!r} is given as categorical, but is not a predictor.")
        notes += choice.notes

        if drop_missing:
            complete = table[[*choice.predictors, *responses]].notna().all(axis="columns") & weight.notna()
            complete &= True if group is None else group.notna()
            if not complete.all():
                notes.append(f"Left out for missing values: {(~complete).sum():,} of {len(table):,} rows.")
            table, weight, group = (
                table[complete],
                weight[complete],
                None if group is None else group[complete],
            )
        if table.empty:
            raise DataError(f"The data has no {'complete ' if drop_missing else ''}rows.")
        checked_weights = _checked_weights(weight)
        if weightless := len(table) - np.count_nonzero(checked_weights):
            notes.append(f"Left out for a weight of zero: {weightless:,} of {len(table):,} rows.")

        categories = {name: levels_of(table[name]) for name in choice.categorical}
        if categories:
            counts = (f"{name!r} ({len(levels)})" for name, levels in categories.items())
            notes.append(f"Used as categories, with a coefficient for each level: {', '.join(counts)}.")
        table, encoded = _as_numbers(table, choice.predictors, responses, categories)
        return cls(
            table,
            encoded,
            responses,
            checked_weights,
            credit,
            categories,
            _checked_groups(group),
            tuple(notes),
        )

    @classmethod
    def from_arrays(
        cls,
        X: pd.DataFrame | ArrayLike,
        Y: pd.DataFrame | ArrayLike,
        *,
        weights: str | ArrayLike | None = None,
        table: pd.DataFrame | None = None,
        groups: str | ArrayLike | None = None,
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
        joined.attrs = {}
        return cls.from_table(joined.set_axis(labels), responses, predictors, weights=weights, groups=groups)


def _find_columns(names: str | Sequence[str], table: pd.DataFrame) -> tuple[str, ...]:
    names = [names] if isinstance(names, str) else names
    return tuple(dict.fromkeys(find_column(str(name), table.columns) for name in names))


def _check_roles(predictors: Sequence[str], responses: Sequence[str]) -> None:
    if not responses or not predictors:
        raise DataError(f"At least one {'predictor' if responses else 'response'} column is needed.")
    if shared := [name for name in predictors if name in responses]:
        raise DataError(f"Column {shared[0]!r} is both a predictor and a response. Rename one of them.")


def _checked_weights(column: pd.Series) -> NDArray[np.float64]:
    weights = numbers(column, str(column.name))
    if (weights < 0).any():
        raise DataError(f"Column {column.name!r}, row {column.index[weights < 0][0]}: a weight is negative.")
    if not weights.any():
        raise DataError("The weights are all zero.")
    return weights


def _per_row(given: str | ArrayLike, table: pd.DataFrame, role: str) -> pd.Series:
    if isinstance(given, str):
        return table[find_column(given, table.columns)]
    if (entries := np.asarray(given)).shape != (len(table),):
        raise DataError(f"There are {len(table)} rows, but the {role} have shape {entries.shape}.")
    return pd.Series(entries, index=table.index, name=role)


def _checked_groups(column: pd.Series | None) -> NDArray[Any] | None:
    if column is not None and column.isna().any():
        raise CellError(f"Column {column.name!r}, row {column.isna().idxmax()}: the group is missing.", True)
    return None if column is None else column.to_numpy()


def _as_numbers(
    table: pd.DataFrame, predictors: Sequence[str], responses: Sequence[str], categories: Categories
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the table with its used columns checked and its categories spelt out, and the new predictors."""
    made = {name: indicators(table[name], name, levels) for name, levels in categories.items()}
    order = [*table.columns, *(column for part in made.values() for column in part.columns)]
    require_distinct(order)
    plain = [name for name in (*predictors, *responses) if name not in made]
    checked = pd.DataFrame({name: numbers(table[name], name) for name in plain}, index=table.index)
    table = pd.concat([checked, table.drop(columns=plain), *made.values()], axis="columns")[order]
    return table, tuple(c for name in predictors for c in (made[name].columns if name in made else [name]))
