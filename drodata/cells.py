"""What one cell holds: a number, a date, text or nothing.

Numbers are as people write them: with either decimal mark, grouped digits, currency or per cent.
"""

import datetime
import re
from collections.abc import Collection, Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from drodata.dates import is_date

POINT = "point"
COMMA = "comma"
SYMBOLS = {POINT: ".", COMMA: ","}

_SPACES = "'\u2019 \u00a0\u2009\u202f"
_CURRENCIES = "$€£¥₹"
_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
_FORMATTED = re.compile(
    rf"(\()?([-+−–]?)\s*[{_CURRENCIES}]?\s*([-+−–]?)([\d.,].*?)(?<!,)\s*([{_CURRENCIES}%]?)(?(1)\))"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{SYMBOLS[mark]}](\d*))?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in ((POINT, ","), (COMMA, "."))
}
# Most cells are like this: a decimal point that cannot be a thousands separator.
_PLAIN_DECIMAL = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))", re.ASCII)
# A number with a flag, a unit or a bound: 12*, 3.4 p, 5 (est.), 3 kg, <5.
_FLAGGED = re.compile(
    rf"(?P<before>(?:[<>≤≥~≈*†]=?|ca?\.)\s*)?[-+−]?[{_CURRENCIES}]?\d(?:[\d.,]|[{_SPACES}]\d{{3}})*%?"
    r"(?P<after>\s*(?:[*†‡#?!+¹²³]+|[(\[][^()\[\]]{1,20}[)\]]|±\s*[\d.,]+|[°/]\S*"
    r"|[^\W\d][^\s\d-]{0,11}\d?))?"
)

# A cell is text, or in a workbook a number, a truth value or a date too. An empty one is "".
Row = list[Any]

# "None" is often a category, so it stands for a missing value only among numbers.
MISSING = frozenset(
    ("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null")
)
TRUTH_VALUES = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}

_PLACEHOLDER = re.compile(
    r"[-–—.…:?*_/]+|#[A-Z/0]+[!?]|n[./]? ?[ad]\.?|none|nil|blank|missing|unknown|tb[acd]|[-+]?inf(inity)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=2**16)
def readings(cell: str) -> dict[str, float]:
    """Return the number that a cell is under each decimal mark that makes it one."""
    if _PLAIN_DECIMAL.fullmatch(cell):
        return {POINT: float(cell)}
    if _FULL_WIDTH.search(cell):
        cell = normalize("NFKC", cell)
    if not (formatted := _FORMATTED.fullmatch(cell)):
        return {}
    bracket, outer_sign, inner_sign, body, suffix = formatted.groups()
    sign = "-" if bracket or (outer_sign + inner_sign).strip("+") else ""
    found = {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(body)) and (parts[1] or parts[2]):
            number = float(f"{sign}{re.sub(r'[^0-9]', '', parts[1])}.{parts[2] or 0}{parts[3] or ''}")
            found[mark] = number / 100 if suffix == "%" else number
    return found


def number_in(cell: str, mark: str = POINT) -> float | None:
    """Return the number that a cell is. The mark counts only if the cell can be read both ways."""
    found = readings(cell)
    return found.get(mark, next(iter(found.values()), None))


def is_ambiguous(cell: str) -> bool:
    """Whether it is one number with a decimal point and another with a decimal comma, as 1,234 is."""
    return len(set(readings(cell).values())) > 1


def marks_proved(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of the cells that can be read under one mark only."""
    return {next(iter(found)) for found in map(readings, cells) if len(found) == 1}


def flags_of(cell: str) -> tuple[str, str] | None:
    """Return what stands before and after the number in a cell such as `<5` or `3.4 p`."""
    parts = _FLAGGED.fullmatch(cell)
    if parts and (parts["before"] or parts["after"]) and not readings(cell):
        return parts["before"] or "", parts["after"] or ""
    return None


def formats_in(cells: Iterable[str], mark: str) -> list[str]:
    """Say what these numbers have that a plain one does not."""
    text = "\n".join(cells)
    signs = {
        "thousands separators": rf"\d[{',' if mark == POINT else '.'}{_SPACES}]\d",
        "currency signs": f"[{_CURRENCIES}]",
        "percentages, read as fractions": "%",
        "negatives in brackets": r"\(",
    }
    return [name for name, pattern in signs.items() if re.search(pattern, text)]


class Content(Enum):
    EMPTY = auto()
    MISSING = auto()  # a token such as NA
    PLACEHOLDER = auto()  # what people put in place of a number, such as ? or n.a.
    NUMBER = auto()
    FLAGGED = auto()  # a number with more beside it, such as 12* or <5
    DATE = auto()
    TEXT = auto()


VALUES = (Content.NUMBER, Content.FLAGGED, Content.DATE)


def content_of(cell: object, missing: Collection[str] = MISSING) -> Content:
    if not isinstance(cell, str):
        return Content.DATE if is_date(cell) else Content.NUMBER
    if cell in missing:
        return Content.MISSING if cell else Content.EMPTY
    if readings(cell) or cell in TRUTH_VALUES:
        return Content.NUMBER
    if is_date(cell):
        return Content.DATE
    if flags_of(cell):
        return Content.FLAGGED
    return Content.PLACEHOLDER if _PLACEHOLDER.fullmatch(cell.strip("()[]")) else Content.TEXT


def cleaned(cell: str) -> str:
    """Return text without the spaces around it. Stray separators count as empty."""
    cell = cell.strip()
    return cell if cell.strip(",;") else ""


def cleaned_row(row: Row) -> Row:
    return [cleaned(cell) if isinstance(cell, str) else cell for cell in row]


def written(cell: object) -> str:
    """Return a cell as text, much as a spreadsheet shows it."""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)


def filled_width(row: Row) -> int:
    """Count a row's cells, up to the last that is not empty."""
    return next((at + 1 for at in reversed(range(len(row))) if row[at] != ""), 0)
