"""Choose the predictors among a table's columns, and tell which of them are categories or dates."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from drodata.columns import DataError, listed, require_distinct
from drodata.kinds import Kind, kind_of, kinds_of, row_counters


@dataclass(frozen=True)
class Choice:
    predictors: tuple[str, ...]
    categorical: tuple[str, ...]
    dates: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def among(candidates: pd.DataFrame, categorical: Collection[str], unnamed: Collection[str]) -> Choice:
    """Take the columns of numbers and of categories, and say which others there were."""
    names = candidates.columns.tolist()
    kinds = [
        Kind.CATEGORY if name in categorical else Kind.UNNAMED if name in unnamed else kind
        for name, kind in zip(names, kinds_of(candidates), strict=True)
    ]
    by_kind = defaultdict(list)
    for name, kind in zip(names, kinds, strict=True):
        by_kind[kind].append(name)
    usable = (Kind.NUMBER, Kind.CATEGORY)
    notes = [
        f"Not used, as {kind}: {listed(found)}." for kind, found in by_kind.items() if kind not in usable
    ]
    predictors = candidates.loc[:, [kind in usable for kind in kinds]]
    if notes and predictors.columns.empty:
        raise DataError(f"No column is left to be a predictor. {' '.join(notes)} Name one to use it.")
    require_distinct(predictors.columns.tolist())
    if predictors.shape[1] > 1 and (counters := row_counters(predictors)):
        notes.append(f"Used as a predictor, though it counts the rows: {listed(counters)}.")
    return Choice(tuple(predictors.columns.tolist()), tuple(by_kind[Kind.CATEGORY]), notes=tuple(notes))


def as_named(predictors: pd.DataFrame, categorical: Collection[str]) -> Choice:
    """Take all these columns. Numbers are then numbers whatever their name, and text is categories."""
    names = predictors.columns.tolist()
    by_kind = defaultdict(list)
    for at, (name, kind) in enumerate(zip(names, kinds_of(predictors), strict=True)):
        if name in categorical:
            kind = Kind.CATEGORY
        elif kind is not Kind.NUMBER:
            kind = _kind_when_named(predictors.iloc[:, at])
        by_kind[kind].append(name)
    return Choice(tuple(names), tuple(by_kind[Kind.CATEGORY]), tuple(by_kind[Kind.DATE]))


def _kind_when_named(column: pd.Series[Any]) -> Kind:
    kind = kind_of(column)
    if kind is Kind.IDENTIFIER and pd.to_numeric(column.dropna(), errors="coerce").notna().all():
        return Kind.NUMBER
    if kind is Kind.NESTED or (kind is Kind.IDENTIFIER and column.is_unique):
        raise DataError(f"Column {column.name!r} holds {kind}. Convert it to numbers, or leave it out.")
    return Kind.CATEGORY if kind is Kind.IDENTIFIER else kind
