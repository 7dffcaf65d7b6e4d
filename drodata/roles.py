"""Choose the predictors among a table's columns, by what each holds.

A name such as "id" or "date" counts only if the values bear it out.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drodata.cells import Content, content_of, flags_of
from drodata.columns import DataError, columns_where, listed, require_distinct
from drodata.dates import is_compact_date

_CELLS_EXAMINED = 2000
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#")
# The last word of a name says what it is, unless one of these makes it a phrase, as in "lines of code".
_LINKING_WORDS = {"of", "per", "to", "by", "has", "is", "since", "last", "this"}
_ID_WORDS = {"id", "uid", "zip", "zipcode", "postcode", "fips", "naics", "sic", "sku"}
_CODE_WORDS = {"code", "key", "phone"}
_COUNTER_WORDS = {"#", "no", "nr", "number", "index", "row", "rownames", "obs", "case", "subject", "record"}
_DATE_WORDS = {"date", "datetime", "datum"}
_PERIOD_WORDS = {"day", "when", "week", "month", "quarter", "period", "time"}
_SERIAL_DAYS = (18_000, 55_000)  # How a spreadsheet counts the days from about 1950 to 2050.
_DAYS_IN_A_QUARTER = 92
_NUMBER_WITH_SIGNS = re.compile(r"\D{0,3}\d[\d.,]*\D{0,6}")
_RANGE = re.compile(r"\d\s*(?:[-–]|to)\s*\D?\d")
_ENDS_A_LABEL = re.compile(r"st|nd|rd|th|[A-Z]{1,2}\d?|\+")  # 1st, 4WD, 12B, 65+


class Kind(StrEnum):
    NUMBER = "numbers"
    CATEGORY = "categories"
    DATE = "dates or times"
    IDENTIFIER = "identifiers"
    NESTED = "lists or records"
    EMPTY = "empty"
    UNNAMED = "unnamed"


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
    if predictors.shape[1] > 1 and (counters := _row_counters(predictors)):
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
    kind = _kind_of(column)
    if kind is Kind.IDENTIFIER and pd.to_numeric(column.dropna(), errors="coerce").notna().all():
        return Kind.NUMBER
    if kind is Kind.NESTED or (kind is Kind.IDENTIFIER and column.is_unique):
        raise DataError(f"Column {column.name!r} holds {kind}. Convert it to numbers, or leave it out.")
    return Kind.CATEGORY if kind is Kind.IDENTIFIER else kind


def kinds_of(table: pd.DataFrame) -> list[Kind]:
    """Return the kind of each column. Plain numbers are told all at once, since there may be thousands."""
    is_number = np.array([dtype.kind in "fiu" for dtype in table.dtypes], dtype=bool)
    is_plain = is_number.copy()
    if len(table):
        first = columns_where(table.head(20), is_number).to_numpy(dtype=float, na_value=np.nan)
        is_plain[is_number] = ((first < 1e7) | (first != np.floor(first)) & ~np.isnan(first)).any(axis=0)
    telling = _ID_WORDS | _CODE_WORDS | _COUNTER_WORDS | _DATE_WORDS | _PERIOD_WORDS
    return [
        Kind.NUMBER if is_plain[at] and _last_word(name) not in telling else _kind_of(table.iloc[:, at])
        for at, name in enumerate(table.columns.tolist())
    ]


def _kind_of(column: pd.Series[Any]) -> Kind:
    """Numbers with bad cells count as numbers, so that such a cell is an error and not a category."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Kind.CATEGORY
    if (cells := column.dropna()).empty:
        return Kind.EMPTY
    if column.dtype.kind in "mM":
        return Kind.DATE
    if column.dtype.kind in "bc":
        return Kind.NUMBER
    if column.dtype.kind in "fiu":
        return _kind_of_numbers(cells.to_numpy(dtype=float), _last_word(column.name))
    some = cells.iloc[:: 1 + len(cells) // _CELLS_EXAMINED].tolist()
    if any(isinstance(cell, list | tuple | set | dict | np.ndarray) for cell in some):
        return Kind.NESTED
    return _kind_of_text(cells, [cell.strip() if isinstance(cell, str) else cell for cell in some])


def is_identifier_name(name: str) -> bool:
    return _last_word(name) in _ID_WORDS | _CODE_WORDS | _COUNTER_WORDS


def _row_counters(table: pd.DataFrame) -> list[str]:
    """Return the columns that run 1, 2, 3, … or 0, 1, 2, …"""
    if len(table) < 10:
        return []
    numeric = table.loc[:, [dtype.kind in "fiu" for dtype in table.dtypes]]
    first = numeric.iloc[:10].to_numpy(dtype=float, na_value=np.nan)
    started = numeric.columns[np.isin(first[0], (0, 1)) & (first[1:] == first[:-1] + 1).all(axis=0)]
    return [name for name in started if (numeric[name].diff().iloc[1:] == 1).all()]


def _kind_of_text(cells: pd.Series[Any], some: list[Any]) -> Kind:
    word = _last_word(cells.name)
    texts = [cell for cell in some if isinstance(cell, str)]
    if len(texts) == len(some) and all(map(str.isdigit, texts)) and any(re.match(r"0\d", t) for t in texts):
        return Kind.IDENTIFIER
    contents = {cell: content_of(cell) for cell in set(some)}
    if all(content is Content.NUMBER for content in contents.values()):
        numbers = pd.to_numeric(pd.Series(some), errors="coerce")
        return _kind_of_numbers(numbers.to_numpy(dtype=float), word) if numbers.notna().all() else Kind.NUMBER
    if 2 * sum(contents[cell] is Content.DATE for cell in some) > len(some):
        return Kind.DATE
    is_varied = cells.nunique() > max(len(cells) / 2, min(len(cells) - 1, 5))
    if _are_spoilt_numbers(some, contents, is_varied):
        is_whole = not any(re.search(r"\d[.,]\d*[1-9]", str(cell)) for cell in contents)
        return Kind.IDENTIFIER if word in _ID_WORDS | _CODE_WORDS and is_whole else Kind.NUMBER
    return Kind.IDENTIFIER if is_varied or word in ("id", "uid") else Kind.CATEGORY


def _are_spoilt_numbers(some: list[Any], contents: dict[Any, Content], is_varied: bool) -> bool:
    """Whether these are numbers, of which some carry flags or have given way to words."""
    plain = {cell for cell, content in contents.items() if content is Content.NUMBER}
    flagged = {cell for cell, content in contents.items() if content is Content.FLAGGED}
    words = {cell for cell, content in contents.items() if content is Content.TEXT}
    if not plain and _are_labels(flagged, words, is_varied):
        return False
    if 10 * _count(some, plain) >= len(some):  # Among plain numbers, any few signs beside one are a flag.
        flagged |= set(filter(_NUMBER_WITH_SIGNS.fullmatch, words))
    words -= flagged
    numeric = plain | flagged
    return _count(some, numeric) >= _count(some, words) or len(numeric) > 2 * len(words)


def _are_labels(flagged: Collection[str], words: Collection[str], is_varied: bool) -> bool:
    """Whether cells that look like flagged numbers are bands, such as <18 and 65+, or names, such as 4WD."""
    flags = [flags_of(cell) or ("", "") for cell in flagged]
    are_bounds = len(flags) <= 2 and all(before or after == "+" for before, after in flags)
    has_one_unit = is_varied and len(set(flags)) == 1
    are_names = not has_one_unit and all(_ENDS_A_LABEL.fullmatch(after) for _, after in flags)
    return are_bounds or are_names or any(map(_RANGE.search, words))


def _count(cells: list[Any], among: Collection[Any]) -> int:
    return sum(cell in among for cell in cells)


def _kind_of_numbers(values: NDArray[np.float64], word: str) -> Kind:
    distinct = np.unique(values)
    low = distinct[0]
    high = distinct[-1]
    could_be_days = _SERIAL_DAYS[0] <= low and high <= _SERIAL_DAYS[1]
    if could_be_days and word in _DATE_WORDS:
        return Kind.DATE
    if low < 0 or not 1 < high < np.inf or (distinct != np.floor(distinct)).any():
        return Kind.NUMBER
    is_rising = bool((values[1:] >= values[:-1]).all())
    is_calendar = could_be_days and is_rising and np.diff(distinct).max(initial=0) <= _DAYS_IN_A_QUARTER
    is_compact = word not in _ID_WORDS and len(values) > 2 and all(map(is_compact_date, distinct))
    if is_compact or (is_calendar and word in _PERIOD_WORDS):
        return Kind.DATE
    is_dense = len(distinct) >= 0.8 * (high - low + 1)
    digits = len(str(int(low))) if len(str(int(low))) == len(str(int(high))) else 0
    is_code = word in _CODE_WORDS and (is_dense or digits >= 3)
    # An index or a number may also measure something, so nothing but counting makes one an identifier.
    is_serial = word not in ("index", "number") and is_rising
    is_long = word != "index" and digits >= 4
    is_counter = (
        word in _COUNTER_WORDS and len(distinct) == len(values) and (is_dense or is_serial or is_long)
    )
    return Kind.IDENTIFIER if word in _ID_WORDS or is_code or is_counter else Kind.NUMBER


def _last_word(name: object) -> str:
    words = [word.lower() for word in _WORD.findall(str(name))]
    return words[-1] if words and _LINKING_WORDS.isdisjoint(words) else ""
