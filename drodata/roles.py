"""Choose the predictors among a table's columns, and tell which of them are categorical."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from drodata.columns import DataError, listed
from drodata.kinds import Kind, counts_rows, kind_of


@dataclass(frozen=True)
class Choice:
    predictors: tuple[str, ...]
    categorical: tuple[str, ...]
    notes: tuple[str, ...] = ()


def among(table: pd.DataFrame, candidates: Sequence[str], categorical: Sequence[str]) -> Choice:
    """Take every candidate but dates, identifiers and empty columns, and say which those were."""
    kinds = {name: Kind.CATEGORY if name in categorical else kind_of(table[name]) for name in candidates}
    left_out = defaultdict(list)
    for name, kind in kinds.items():
        if kind not in (Kind.NUMBER, Kind.CATEGORY):
            left_out[kind].append(name)
    notes = [f"Not used, as {kind}: {listed(names)}." for kind, names in left_out.items()]
    predictors = tuple(name for name, kind in kinds.items() if kind in (Kind.NUMBER, Kind.CATEGORY))
    if notes and not predictors:
        raise DataError(f"No column is left to be a predictor. {' '.join(notes)} Name one to use it.")
    if len(predictors) > 1 and (counters := [name for name in predictors if counts_rows(table[name])]):
        notes.append(f"Used as a predictor, though it counts the rows: {listed(counters)}.")
    return Choice(
        predictors, tuple(name for name in predictors if kinds[name] is Kind.CATEGORY), tuple(notes)
    )


def as_named(table: pd.DataFrame, predictors: Sequence[str], categorical: Sequence[str]) -> Choice:
    """Take these columns. Numbers are then numbers whatever they look like, and text is categories."""
    found = []
    for name in predictors:
        column = table[name]
        if name in categorical or (column.dtype.kind not in "fiubc" and _is_categorical(column)):
            found.append(name)
    return Choice(tuple(predictors), tuple(found))


def _is_categorical(column: pd.Series) -> bool:
    kind = kind_of(column)
    if kind in (Kind.NUMBER, Kind.CATEGORY, Kind.EMPTY):
        return kind is Kind.CATEGORY
    if column.dtype.kind not in "mM" and pd.to_numeric(column.dropna(), errors="coerce").notna().all():
        return False
    if kind is Kind.DATE or column.is_unique:
        raise DataError(f"Column {column.name!r} holds {kind}. Convert it to numbers, or leave it out.")
    return True
