"""What one cell holds."""

import datetime
import re
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

from drodata.dates import is_date
from drodata.notation import flags_of, readings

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
