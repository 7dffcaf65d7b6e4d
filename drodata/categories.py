"""A categorical predictor as one column of 0 and 1 for each level, named `column=level`.

No level is left out as a baseline, since a penalised fit would then depend on which.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from drodata.columns import CellError, DataError, find_column, listed, plain

MAX_LEVELS = 1000

Categories = Mapping[str, Sequence[str]]


def levels_of(column: "pd.Series[Any]") -> tuple[str, ...]:
    """Return the levels in order. Those that differ only in case or spaces take their commonest spelling."""
    counts = column.value_counts().loc[lambda counts: counts > 0]
    spellings = sorted((-count, _spelt(cell)) for cell, count in counts.items())
    levels = {plain(spelling): spelling for _, spelling in reversed(spellings)}
    if len(levels) > MAX_LEVELS:
        raise DataError(
            f"Column {column.name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
            "Group them, or leave it out."
        )
    return tuple(levels[key] for key in sorted(levels))


def indicator_names(name: str, levels: Sequence[str]) -> list[str]:
    return [f"{name}={level}" for level in levels]


def indicators(column: "pd.Series[Any]", name: str, levels: Sequence[str]) -> pd.DataFrame:
    """Return the 0 and 1 columns. A cell that is missing, or is none of the levels, is an error."""
    codes, cells = pd.factorize(column)
    places = {plain(level): place for place, level in enumerate(levels)}
    found = np.array([*(places.get(plain(_spelt(cell)), -1) for cell in cells), -1])[codes]
    if (found < 0).any():
        at = int(np.argmax(found < 0))
        where = f"Column {name!r}, row {column.index[at]}"
        if codes[at] < 0:
            raise CellError(f"{where}: the value is missing.", is_missing=True)
        raise DataError(
            f"{where}: the fit has no category {_spelt(column.iloc[at])!r}, only {listed(levels)}."
        )
    return pd.DataFrame(
        1.0 * (found[:, None] == np.arange(len(levels))), column.index, indicator_names(name, levels)
    )


def input_names(predictors: Sequence[str], categories: Categories) -> list[str]:
    """Return the columns that these predictors were made from."""
    sources = {made: name for name, levels in categories.items() for made in indicator_names(name, levels)}
    return list(dict.fromkeys(sources.get(predictor, predictor) for predictor in predictors))


def with_indicators(table: pd.DataFrame, categories: Categories) -> pd.DataFrame:
    """Add the 0 and 1 columns that a table does not have yet."""
    made = [
        indicators(table[find_column(name, table.columns)], name, levels)
        for name, levels in categories.items()
        if not set(indicator_names(name, levels)) <= set(table.columns)
    ]
    return pd.concat([table, *made], axis="columns") if made else table


def _spelt(cell: object) -> str:
    return repr(float(cell)).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())
