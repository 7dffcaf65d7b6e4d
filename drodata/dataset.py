"""A table, with the roles of its columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from drodata import roles
from drodata.categories import Categories, indicators, levels_of, notes_on_spellings
from drodata.columns import (
    CellError,
    DataError,
    columns_named,
    find_positions,
    listed,
    named,
    named_table,
    names_by_place,
    naming_ruled_lines,
    number_table,
    numbers,
    relabelled,
    require_distinct,
    require_same_order,
    unnamed_columns,
    with_places_in_names,
)
from drodata.dates import EPOCH, with_days
from drodata.parsing import DecimalMarks, with_marks_settled
from drodata.sparse_columns import take_rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with the roles of its columns. Make one with `from_table` or `from_arrays`, which check the
    data.

    Attributes:
        table: The rows, each under a label of its own. It keeps the columns that the fit does not use.
        predictors: The predictors' names. A categorical column has one for each level.
        responses: The responses' names.
        weights: A weight for each row.
        credit: Where the data is from.
        categories: The levels of each categorical column.
        groups: A group for each row, which cross-validation keeps together.
        notes: What was left out, or read in an unusual way.
        dates: The predictors that are dates, which count in days.
        exact_codes: Whether letter case tells levels such as AA and Aa apart.
        decimal_marks: The decimal mark of each column of the file, so that new rows are read alike.
        subheader: The file's row of units, if it had one, for the same purpose.
        by_place: The name of the column that `column 1`, `column 2` and so on each stand for.
    """

    table: pd.DataFrame
    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    weights: NDArray[np.float64]
    credit: str = ""
    categories: Categories = field(default_factory=dict)
    groups: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    exact_codes: bool = True
    decimal_marks: Mapping[str, str] = field(default_factory=dict)
    subheader: tuple[str, ...] = ()
    by_place: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def X(self) -> pd.DataFrame:
        """The predictors."""
        return columns_named(self.table, self.predictors)

    @property
    def Y(self) -> pd.DataFrame:
        """The responses."""
        return columns_named(self.table, self.responses)

    def name_of(self, column: str) -> str:
        """Return a column's name, given that or its place.

        Args:
            column: A name, or a place such as `"column 2"`.
        """
        return named(column, self.by_place)

    def take(self, keep: NDArray[np.bool_]) -> Self:
        """Return some of the rows, with their labels.

        Args:
            keep: True for each row to keep.
        """
        groups = None if self.groups is None else self.groups[keep]
        return replace(self, table=take_rows(self.table, keep), weights=self.weights[keep], groups=groups)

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
        dates: Sequence[str] | None = None,
        exact_codes: bool = True,
        check_size: Callable[[int, int], None] | None = None,
    ) -> Self:
        """Pick a table's columns by name, or by place as `"column 2"`.

        Rows keep their labels. If the index repeats a label or has several levels, they are numbered from 0.

        Args:
            table: The rows, such as `read_table` returns.
            responses: The columns to predict.
            predictors: The columns to predict from. By default they are the others, less dates,
                identifiers and any that have no name.
            weights: A weight for each row, or the name of a column of them.
            groups: A group for each row, or the name of a column of them.
            categorical: Columns of numbers that are categories. Text is categorical without being named.
            drop_missing: Whether to leave out a row that misses a value, instead of raising `DataError`.
            credit: Where the data is from.
            dates: The predictors to count in days. By default they are the named predictors that hold dates.
            exact_codes: Whether letter case tells levels such as AA and Aa apart.
            check_size: A function that gets the numbers of predictors and responses before any category is
                spelt out, and may raise.
        """
        require_same_order({"table": table, "weights": weights, "groups": groups})
        attrs = getattr(table, "attrs", {})
        notes = list(attrs.get("notes", ()))
        marks = DecimalMarks.of(table)
        table = named_table(table, "x")
        table.attrs = attrs
        by_place = names_by_place(table)
        unnamed = unnamed_columns(table)
        responses, categorical = _names(responses, by_place), _names(categorical, by_place)
        predictors = None if predictors is None else _names(predictors, by_place)
        weights, groups = (
            named(each, by_place) if isinstance(each, str) else each for each in (weights, groups)
        )
        per_row = [name for name in (weights, groups) if isinstance(name, str)]
        table = with_places_in_names(table, [*responses, *categorical, *(predictors or ()), *per_row])
        table.attrs = {}
        if table.index.nlevels > 1 or table.index.has_duplicates:
            table = table.reset_index(drop=True)
        responses = _find_columns(responses, table, notes)
        categorical = _find_columns(categorical, table, notes)
        per_row = list(_find_columns(per_row, table, notes))
        if predictors is None:
            taken = [*responses, *(name for name in per_row if name not in categorical)]
            choice = roles.among(table.loc[:, ~table.columns.isin(taken)], categorical, unnamed)
        else:
            choice = roles.as_named(
                columns_named(table, _find_columns(predictors, table, notes)), categorical
            )
        _check_roles(choice.predictors, responses)
        if unused := [name for name in categorical if name not in choice.predictors]:
            raise DataError(f"Column {unused[0]!r} is given as categorical, but is not a predictor.")
        notes += choice.notes

        used = _find_columns([*choice.predictors, *responses, *per_row], table, notes)
        if len(set(table.columns.tolist())) < table.shape[1]:
            table = table.loc[:, ~table.columns.duplicated(keep=False)]
        numeric = [name for name in used if name not in choice.categorical]
        table, decimal_marks = with_marks_settled(table, marks, numeric)
        dates = choice.dates if dates is None else _find_columns(dates, table, notes)
        if dates:
            table = with_days(table, dates)
            notes.append(f"Counted in days since {EPOCH.date()}, as a spreadsheet does: {listed(dates)}.")
        weight = _per_row(np.ones(len(table)) if weights is None else weights, table, "weights")
        group = None if groups is None else _per_row(groups, table, "groups")

        if drop_missing:
            complete = table[[*choice.predictors, *responses]].notna().all(axis="columns") & weight.notna()
            complete &= True if group is None else group.notna()
            if not complete.all():
                notes.append(f"Left out for missing values: {(~complete).sum():,} of {len(table):,} rows.")
            table = table[complete]
            weight = weight[complete]
            group = None if group is None else group[complete]
        if table.empty:
            raise DataError(f"The data has no {'complete ' if drop_missing else ''}rows.")
        with naming_ruled_lines(table):
            checked_weights, checked_groups = _checked_weights(weight), _checked_groups(group)
        if weightless := len(table) - np.count_nonzero(checked_weights):
            notes.append(f"Left out for a weight of zero: {weightless:,} of {len(table):,} rows.")

        categories, category_notes = _categories(table, choice.categorical, exact_codes)
        if check_size and categories:
            spelt_out = sum(len(levels) - 1 for levels in categories.values())
            check_size(len(choice.predictors) + spelt_out, len(responses))
        with naming_ruled_lines(table):
            table, encoded = _as_numbers(table, choice.predictors, responses, categories, exact_codes)
        return cls(
            table,
            encoded,
            responses,
            checked_weights,
            credit,
            categories,
            checked_groups,
            notes=(*notes, *category_notes),
            dates=tuple(dates),
            exact_codes=exact_codes,
            decimal_marks=decimal_marks,
            subheader=tuple(attrs.get("subheader", ())),
            by_place=by_place,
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
        """Pair rows by position, as scikit-learn does.

        pandas objects that have the same row labels in different orders are refused.

        Args:
            X: The predictors. Its index, if it has one, labels the rows.
            Y: The responses.
            weights: A weight for each row, or the name of a column of `table` that holds them.
            table: Further columns to keep.
            groups: A group for each row, or the name of a column of `table` that holds them.
        """
        require_same_order({"X": X, "y": Y, "weights": weights, "table": table, "groups": groups})
        parts = {"X": named_table(X, "x"), "Y": named_table(Y, "y")}
        predictors = tuple(parts["X"].columns.tolist())
        if not set(predictors).isdisjoint(parts["Y"].columns.tolist()):
            parts["Y"] = named_table(Y, "response")  # This changes only names that were made up.
        responses = tuple(parts["Y"].columns.tolist())
        _check_roles(predictors, responses)
        if table is not None:
            parts["table"] = named_table(table, "z").drop(columns=[*predictors, *responses], errors="ignore")
        labels = parts["X"].index
        for name, part in parts.items():
            if len(part) != len(labels):
                raise DataError(f"X has {len(labels)} rows, but {name} has {len(part)}.")
        joined = pd.concat([part.reset_index(drop=True) for part in parts.values()], axis="columns")
        joined.attrs = {}
        weights, groups = relabelled(weights, labels), relabelled(groups, labels)
        return cls.from_table(joined.set_axis(labels), responses, predictors, weights=weights, groups=groups)


def _names(choices: str | Sequence[str], by_place: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        named(str(choice), by_place) for choice in ([choices] if isinstance(choices, str) else choices)
    )


def _find_columns(names: Sequence[str], table: pd.DataFrame, notes: Sequence[str]) -> tuple[str, ...]:
    """The `notes` on how the table was read may explain a name that is not found."""
    columns = table.columns.tolist()
    try:
        positions = find_positions(names, columns)
    except DataError as error:
        causes = [note for note in notes if note.startswith(("Read the sheet", "Left out above"))]
        advice = ["If the names are in another row, use --header-row."] if causes else []
        raise DataError(" ".join([str(error), *causes, *advice])) from None
    return tuple(dict.fromkeys(columns[at] for at in positions))


def _categories(table: pd.DataFrame, names: Sequence[str], exact_codes: bool) -> tuple[Categories, list[str]]:
    spellings = {name: levels_of(table[name], exact_codes) for name in names}
    counts = ", ".join(f"{name!r} ({len(levels)})" for name, levels in spellings.items())
    notes = [f"Used as categories, with a coefficient for each level: {counts}."] if names else []
    notes += [note for name, levels in spellings.items() for note in notes_on_spellings(name, levels)]
    return {name: tuple(levels) for name, levels in spellings.items()}, notes


def _check_roles(predictors: Sequence[str], responses: Sequence[str]) -> None:
    if not responses or not predictors:
        raise DataError(f"At least one {'predictor' if responses else 'response'} column is needed.")
    if shared := sorted(set(predictors) & set(responses)):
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
        return table.iloc[:, find_positions([given], table.columns)[0]]
    if (entries := np.asarray(given)).shape != (len(table),):
        raise DataError(f"There are {len(table)} rows, but the {role} have shape {entries.shape}.")
    return pd.Series(entries, index=table.index, name=role)


def _checked_groups(column: pd.Series | None) -> NDArray[Any] | None:
    if column is not None and column.isna().any():
        raise CellError(f"Column {column.name!r}, row {column.isna().idxmax()}: the group is missing.", True)
    return None if column is None else column.to_numpy()


def _as_numbers(
    table: pd.DataFrame,
    predictors: Sequence[str],
    responses: Sequence[str],
    categories: Categories,
    exact_codes: bool,
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the table with its used columns checked and its categories spelt out, and the new predictors."""
    made = {name: indicators(table[name], name, levels, exact_codes) for name, levels in categories.items()}
    order = [*table.columns.tolist(), *(column for part in made.values() for column in part.columns)]
    require_distinct(order)
    plain = [name for name in (*predictors, *responses) if name not in made]
    parts = [number_table(columns_named(table, plain)), *made.values()]
    if len(plain) < table.shape[1]:
        parts.append(table.drop(columns=plain))
    table = columns_named(pd.concat(parts, axis="columns", sort=False) if parts[1:] else parts[0], order)
    return table, tuple(c for name in predictors for c in (made[name].columns if name in made else [name]))
