"""Read the solution files of other tools."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from droreg.errors import InputError

_GLPK_HEADER = re.compile(r"^s (bas|ipt|mip) \d+ (\d+) ", re.MULTILINE)
_FORMATS = "It reads names followed by values, as from HiGHS, Gurobi and CBC, and the files of glpsol -w."


def read_solution(path: str | os.PathLike[str], numbers: Mapping[str, int], width: int) -> dict[str, float]:
    """Return the values that a file gives the named columns, which are numbered from 1 up to `width`."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    lines = [line.split() for line in text.splitlines()]
    if header := _GLPK_HEADER.search(text):
        if int(header[2]) != width:
            raise InputError(f"{path} solves a problem of {header[2]} columns, and the export has {width}.")
        pairs = _by_number(lines, numbers, value_at=3 if header[1] == "bas" else 2)
    else:
        pairs = ((name, value) for line in lines for name, value in pairwise(line) if name in numbers)
    values: dict[str, float] = {}
    try:
        for name, value in pairs:
            if name not in values:  # Reduced costs may follow, under the same names.
                values[name] = float(value)
    except (ValueError, IndexError):
        raise InputError(f"{path} is not a solution that droreg can read. {_FORMATS}") from None
    if not values:
        raise InputError(f"{path} gives no value to any variable of the export. {_FORMATS}")
    return values


def _by_number(
    lines: list[list[str]], numbers: Mapping[str, int], value_at: int
) -> Iterator[tuple[str, str]]:
    names = {str(number): name for name, number in numbers.items()}
    return ((names[line[1]], line[value_at]) for line in lines if line[:1] == ["j"] and line[1] in names)
