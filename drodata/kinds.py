"""What a column holds, and so whether it can be a predictor."""

import datetime
import re
from enum import StrEnum
from typing import Any

import pandas as pd

_CELLS_EXAMINED = 2000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}\b.*|\d{{4}}-\d\d-\d\dT.*|\d\d?:\d\d\b.*"
    r"|(?:19|20)\d\d[-/ ]?(?:Q\d|[MW]?\d\d)"
    rf"|\d\d?/\d{{4}}|.*\b{_MONTH}[-/ ,]+\d.*|\d+[-/. ]+{_MONTH}",
    re.IGNORECASE,
)
_COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?"
_QUANTITY = r"^[-+]?\d[\d.,]*\s*([^\W\d]\S*|[°/]\S*)$"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#")
# The last word of a name. The second kind also names quantities, so those columns must never repeat a value.
_CODE_WORDS = {
    "id",
    "uid",
    "code",
    "key",
    "zip",
    "zipcode",
    "postcode",
    "fips",
    "naics",
    "sic",
    "sku",
    "phone",
}
_DATE_WORDS = {"date", "datetime", "datum"}
_PERIOD_WORDS = {"day", "week", "month", "quarter", "period", "time", "when"}
_SERIAL_DAYS = 18_000, 55_000  # How a spreadsheet counts the days from about 1950 to 2050.
_COUNTER_WORDS = {"#", "no", "nr", "number", "index", "row", "rownames", "obs", "case", "subject", "record"}


class Kind(StrEnum):
    NUMBER = "numbers"
    CATEGORY = "categories"
    DATE = "dates or times"
    IDENTIFIER = "identifiers"
    EMPTY = "empty"


def kind_of(column: "pd.Series[Any]") -> Kind:
    """Text that is mostly numbers counts as numbers, so that a stray cell is an error and not a category."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Kind.CATEGORY
    if (cells := column.dropna()).empty:
        return Kind.EMPTY
    if column.dtype.kind in "mM" or isinstance(cells.iloc[0], datetime.date | datetime.time | pd.Period):
        return Kind.DATE
    if column.dtype.kind in "bc":
        return Kind.NUMBER
    if column.dtype.kind in "fiu":
        return _kind_of_numbers(cells)

    some = cells.iloc[:: 1 + len(cells) // _CELLS_EXAMINED]
    text, numbers = some.astype("string").str.strip(), pd.to_numeric(some, errors="coerce")
    if text.str.isdigit().all() and text.str.match(r"0\d").any():
        return Kind.IDENTIFIER
    if numbers.notna().all():
        return _kind_of_numbers(numbers)
    if sum(bool(_DATE.fullmatch(cell)) for cell in text) > len(text) / 2:
        return Kind.DATE
    units = text.str.extract(_QUANTITY)[0]
    if numbers.notna().mean() >= 0.5 or (units.notna().all() and units.nunique() == 1):
        return Kind.IDENTIFIER if _last_word(column) in _CODE_WORDS else Kind.NUMBER
    is_varied = cells.nunique() > max(len(cells) / 2, min(len(cells) - 1, 5))
    return Kind.IDENTIFIER if is_varied or _last_word(column) in ("id", "uid") else Kind.CATEGORY


def counts_rows(column: "pd.Series[Any]") -> bool:
    """Whether it runs 1, 2, 3, … or 0, 1, 2, …"""
    is_started = column.dtype.kind in "fiu" and len(column) >= 10 and column.iloc[0] in (0, 1)
    return bool(is_started and (column.diff().iloc[1:] == 1).all())


def _kind_of_numbers(cells: "pd.Series[Any]") -> Kind:
    word, some = _last_word(cells), cells.iloc[:: 1 + len(cells) // _CELLS_EXAMINED]
    if word in _DATE_WORDS or (word in _PERIOD_WORDS and some.between(*_SERIAL_DAYS).all()):
        return Kind.DATE
    if some.dtype.kind not in "fiu" or not (some % 1 == 0).all():
        return Kind.NUMBER
    if word in _CODE_WORDS or (word in _COUNTER_WORDS and cells.is_unique):
        return Kind.IDENTIFIER
    is_long = some.min() > 1e7 and some.max() < 1e14 and len(some) > 2
    is_date = is_long and some.astype("int64").astype("string").str.fullmatch(_COMPACT_DATE).all()
    return Kind.DATE if is_date else Kind.NUMBER


def _last_word(column: "pd.Series[Any]") -> str:
    return next(reversed(_WORD.findall(str(column.name))), "").lower()
