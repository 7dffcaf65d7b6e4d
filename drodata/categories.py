"""A categorical predictor as one column of 0 and 1 for each level, named `column=level`.

No level is left out as a baseline, since a penalised fit would then depend on which.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from drodata.cells import number_in, written
from drodata.columns import CellError, DataError, find_positions, listed, plain
from drodata.sparse_columns import sparse_table

MAX_LEVELS = 1000
_FEWEST_SPARSE_LEVELS = 64
_MERGES_SHOWN = 6
_LETTERS = re.compile(r"[^\W\d_]{3,}")

Categories = Mapping[str, Sequence[str]]


def levels_of(column: pd.Series[Any], exact_codes: bool = True) -> dict[str, list[str]]:
    """Return the levels in order, each with the other spellings that it takes in.

    One word typed in several ways takes its commonest spelling. Codes such as AA and Aa stay apart, unless
    `exact_codes` is off.
    """
    counts: Counter[str] = Counter()
    for cell, count in column.value_counts().items():
        counts[_spelt(cell)] += count
    alike = defaultdict(list)
    for spelling in sorted(+counts, key=lambda spelling: (-counts[spelling], spelling)):
        alike[_folded(spelling, exact_codes)].append(spelling)
    levels = {}
    for key in sorted(alike):
        if not exact_codes or _is_one_word(alike[key]):
            levels[alike[key][0]] = alike[key][1:]
        else:
            levels |= {spelling: [] for spelling in sorted({_composed(code) for code in alike[key]})}
    if len(levels) > MAX_LEVELS:
        raise DataError(
            f"Column {column.name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
            "Group them, or leave it out."
        )
    return {level: levels[level] for level in _in_order(list(levels), column)}


def _in_order(levels: list[str], column: pd.Series[Any]) -> list[str]:
    """An ordered column has its own order, and numbers have theirs. Other levels stay alphabetical."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        own = {_composed(_spelt(level)): place for place, level in enumerate(column.dtype.categories)}
        return sorted(levels, key=lambda level: own[_composed(level)])
    numbers = {level: number for level in levels if (number := number_in(level)) is not None}
    return sorted(levels, key=numbers.__getitem__) if len(numbers) == len(levels) else levels


def notes_on_spellings(name: str, levels: Mapping[str, Sequence[str]]) -> list[str]:
    """Say which spellings were merged, and which levels differ only in case."""
    merged = [f"{listed(others)} as {level!r}" for level, others in levels.items() if others]
    counts = Counter(map(plain, levels))
    apart = [level for level in levels if counts[plain(level)] > 1]
    notes = [f"In {name!r}, read {'; '.join(merged[:_MERGES_SHOWN])}."] if merged else []
    if apart:
        notes.append(f"In {name!r}, case tells levels apart: {listed(apart)}.")
    return notes


def indicator_names(name: str, levels: Sequence[str]) -> list[str]:
    return [f"{name}={level}" for level in levels]


def indicators(
    column: pd.Series[Any],
    name: str,
    levels: Sequence[str],
    exact_codes: bool,
    unknown_levels: str = "error",
) -> pd.DataFrame:
    """Return the 0 and 1 columns. A cell that is missing, or is none of the levels, is an error.

    If `unknown_levels` is "average", a new level has an equal share of each column instead.
    """
    codes, cells = pd.factorize(column)
    found = np.array([*_places(list(map(_spelt, cells)), levels, exact_codes), -1])[codes]
    if (is_faulty := codes < 0 if unknown_levels == "average" else found < 0).any():
        at = int(is_faulty.argmax())
        where = f"Column {name!r}, row {column.index[at]}"
        if codes[at] < 0:
            raise CellError(f"{where}: the value is missing.", is_missing=True)
        raise DataError(
            f"{where}: the fit has no category {_spelt(column.iloc[at])!r}, only {listed(levels)}. "
            "To predict at the mean of their effects, give --unknown-levels average, or in Python fit with "
            "unknown_levels='average'."
        )
    # The last row, which −1 picks, is the average.
    count = len(levels)
    ones = sparse.vstack([sparse.eye_array(count), sparse.csr_array(np.full((1, count), 1 / count))], "csr")[
        found
    ]
    names = indicator_names(name, levels)
    if len(levels) >= _FEWEST_SPARSE_LEVELS:
        return sparse_table(ones, column.index, names)
    return pd.DataFrame(ones.toarray(), column.index, names, copy=False)


def input_names(predictors: Sequence[str], categories: Categories) -> list[str]:
    """Return the columns that these predictors were made from."""
    sources = {made: name for name, levels in categories.items() for made in indicator_names(name, levels)}
    return list(dict.fromkeys(sources.get(predictor, predictor) for predictor in predictors))


def with_indicators(
    table: pd.DataFrame, categories: Categories, exact_codes: bool, unknown_levels: str
) -> pd.DataFrame:
    """Add the 0 and 1 columns that a table does not have yet."""
    made = [
        indicators(
            table.iloc[:, find_positions([name], table.columns)[0]], name, levels, exact_codes, unknown_levels
        )
        for name, levels in categories.items()
        if not set(indicator_names(name, levels)) <= set(table.columns)
    ]
    return pd.concat([table, *made], axis="columns", sort=False) if made else table


def _places(spellings: Sequence[str], levels: Sequence[str], exact_codes: bool) -> Iterator[int]:
    """Yield the place of each spelling among the levels, or −1."""
    exact = {_composed(level): place for place, level in enumerate(levels)}
    alike = defaultdict(list)
    for place, level in enumerate(levels):
        alike[_folded(level, exact_codes)].append(place)
    # One file may give a level as the number 7, and another as the text 07.
    by_number = {number_in(level): place for place, level in enumerate(levels)}
    for spelling in spellings:
        close = alike.get(_folded(spelling, exact_codes), [])
        if _composed(spelling) in exact:
            yield exact[_composed(spelling)]
        elif len(close) == 1 and (not exact_codes or _is_one_word([spelling, levels[close[0]]])):
            yield close[0]
        else:
            yield -1 if (number := number_in(spelling)) is None else by_number.get(number, -1)


def _is_one_word(spellings: Sequence[str]) -> bool:
    """Whether spellings that differ in case are a word in capitals, in small letters and so on."""
    letters = set(filter(str.isalpha, spellings[0].casefold()))
    if not _LETTERS.search(spellings[0]) or len(letters) < 2:
        return False
    unusual = {
        spelling
        for spelling in spellings
        if not all(word.isupper() or word[1:] == word[1:].lower() for word in _LETTERS.findall(spelling))
    }
    return not unusual or (len(unusual) == 1 and len(letters) > 3)  # A name such as McDonald


def _folded(spelling: str, exact_codes: bool) -> str:
    """Return what the spellings of one word share. A final full stop is overlooked with `exact_codes`."""
    return plain(spelling).removesuffix(".") if exact_codes else plain(spelling)


def _composed(spelling: str) -> str:
    return normalize("NFKC", spelling)


def _spelt(cell: object) -> str:
    return written(cell) if isinstance(cell, float) else " ".join(str(cell).split())
