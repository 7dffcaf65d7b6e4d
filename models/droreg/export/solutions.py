"""Read the solution files of other tools."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

from pyomo.common.errors import PyomoException
from pyomo.contrib.solver.solvers.asl_sol_reader import parse_asl_sol_file

from droreg.errors import InputError

_GLPK_RAW = re.compile(r"^s (bas|ipt|mip) \d+ (\d+) ", re.MULTILINE)
_GLPK_TABLE = re.compile(r"^ +No\. Column name .*", re.MULTILINE | re.DOTALL)
# A long name puts the rest on the next line. A basis status, or a star for an integer, may come first.
_GLPK_COLUMN = re.compile(r"^ *\d+ (\S+)\s+(?:(?:B|N[LUFS]|\*) +)?(\S+)", re.MULTILINE)
_HIGHS_TABLE = re.compile(r"^Columns\n +Index Status ")
_HIGHS_COLUMN = re.compile(r"^ *\d+ +(?:[A-Z]{2} +)?\S+ +\S+ +(\S+) .*?(\S+)$", re.MULTILINE)
_AMPL = re.compile(r"^Options\n\d", re.MULTILINE)
_SCIP = re.compile(r"^objective value: +\S+$", re.MULTILINE)
_SCIP_VALUE = re.compile(r"\(obj:")
# It calls a column with no name by its type and its number from 0.
_SCIP_UNNAMED = re.compile(r"^[xbi](\d+) +(\S+)", re.MULTILINE)
_FORMATS = "It reads those of HiGHS, Gurobi, CPLEX, Xpress (.slx), SCIP, CBC, glpsol and any AMPL solver."


def read_solution(
    path: str | os.PathLike[str], numbers: Mapping[str, int], width: int, has_names: bool = True
) -> dict[str, float]:
    """Return the values that a file gives the named columns, which are numbered from 1 up to `width`.

    The export may be one that `has_names` only in its side file.
    """
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    values: dict[str, float] = {}
    try:
        for name, value in _names_and_values(text, numbers, width, has_names):
            if name in numbers and name not in values:  # Reduced costs may follow, under the same names.
                values[name] = float(value)
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except ValueError, LookupError, ElementTree.ParseError, PyomoException:
        raise InputError(f"{path} is not a solution that droreg can read. {_FORMATS}") from None
    # SCIP lists only the values that are not zero.
    if not values and not (_SCIP.search(text) and not _SCIP_VALUE.search(text)):
        raise InputError(f"{path} gives no value to any variable of the export. {_FORMATS}")
    return values


def _names_and_values(
    text: str, numbers: Mapping[str, int], width: int, has_names: bool
) -> Iterable[tuple[str, str | float]]:
    names = {number: name for name, number in numbers.items()}
    if _SCIP.search(text) and not has_names:
        return ((names.get(int(at) + 1, ""), value) for at, value in _SCIP_UNNAMED.findall(text))
    if "<CPLEXSolution" in text:
        return _cplex(text)
    if _HIGHS_TABLE.match(text):
        return ((name, value) for value, name in _HIGHS_COLUMN.findall(text))
    if table := _GLPK_TABLE.search(text):
        return _GLPK_COLUMN.findall(table[0])
    if _AMPL.search(text):
        primals = parse_asl_sol_file(io.StringIO(text)).primals
        _check_width(len(primals), width)
        return ((name, primals[number - 1]) for name, number in numbers.items())
    lines = [line.split() for line in text.splitlines()]
    if header := _GLPK_RAW.search(text):
        _check_width(int(header[2]), width)
        value_at = 3 if header[1] == "bas" else 2
        return ((names.get(int(line[1]), ""), line[value_at]) for line in lines if line[:1] == ["j"])
    return (pair for line in lines for pair in pairwise(line))


def _cplex(text: str) -> Iterator[tuple[str, str]]:
    """A file of several solutions has the best first."""
    for variable in ElementTree.fromstring(text).iter("variable"):
        yield variable.attrib["name"], variable.attrib["value"]


def _check_width(found: int, expected: int) -> None:
    if found != expected:
        raise InputError(f"solves a problem of {found} columns, and the export has {expected}.")
