"""Numbers as people write them: either decimal mark, grouped digits, currency and per cent."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_SPACES = "'\u2019 \u00a0\u202f"
_DRESSED = re.compile(r"(\()?([-+−]?)\s*[$€£¥₹]?\s*([-+−]?)([\d.,].*?)\s*([$€£¥₹%]?)(?(1)\))")
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}](\d*))?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


@lru_cache(maxsize=2**16)
def readings(cell: str) -> dict[str, float]:
    """Return the number that a cell is under each decimal mark that makes it one."""
    if not (dressed := _DRESSED.fullmatch(cell)):
        return {}
    bracket, outer_sign, inner_sign, body, suffix = dressed.groups()
    sign = "-" if bracket or (outer_sign + inner_sign).strip("+") else ""
    found = {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(body)) and (parts[1] or parts[2]):
            number = float(f"{sign}{re.sub(r'[^0-9]', '', parts[1])}.{parts[2] or 0}{parts[3] or ''}")
            found[mark] = number / 100 if suffix == "%" else number
    return found


def is_ambiguous(cell: str) -> bool:
    """Whether it is one number with a decimal point and another with a decimal comma, as 1,234 is."""
    return len(set(readings(cell).values())) > 1


def marks_shown(cells: Iterable[str]) -> Counter[str]:
    """Count the cells that can be read under one decimal mark only."""
    return Counter(next(iter(found)) for found in map(readings, cells) if len(found) == 1)


def dressings(cells: Iterable[str], mark: str) -> list[str]:
    """Say what these numbers have that a plain one does not."""
    text = "\n".join(cells)
    signs = {
        "thousands separators": rf"\d[{',' if mark == '.' else '.'}{_SPACES}]\d",
        "currency signs": "[$€£¥₹]",
        "percentages, read as fractions": "%",
        "negatives in brackets": r"\(",
    }
    return [name for name, pattern in signs.items() if re.search(pattern, text)]
