"""How a delimited text file is laid out: its separator, header row and decimal mark."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import multimode

from drodata.columns import DataError

# The comma is last because it also turns up inside the numbers of files that use the others.
_SEPARATORS = "\t;|,"
_ROWS_EXAMINED = 1000
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """`header_row` counts from 1, as a spreadsheet does. `width` includes cells past the header's end."""

    separator: str
    decimal: str
    header: list[str]
    header_row: int
    width: int


def find_layout(text: str) -> Layout:
    """Work out the layout from the first rows. Narrower rows above the header are taken for a title."""
    for separator in _SEPARATORS:
        rows = list(islice(split_rows(text, separator), _ROWS_EXAMINED))
        widths = [_filled_width(row) for row in rows]
        usual_width = max(multimode(filter(None, widths)), default=0)
        if usual_width > 1:
            break
    if not usual_width:
        raise DataError("the file is empty.")
    header = next(at for at, width in enumerate(widths) if width >= usual_width)
    commas = [cell for row in rows[header + 1 :] for cell in row if DECIMAL_COMMA.fullmatch(cell)]
    # "1,234" could be either. It stays text, and is refused if used, unless the file settles the matter.
    settled = separator == ";" or not all(map(_GROUPED_THOUSANDS.fullmatch, commas))
    decimal = "," if commas and settled else "."
    return Layout(separator, decimal, rows[header], header + 1, max(map(len, rows[header:])))


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row, without the spaces around them."""
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _filled_width(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)
