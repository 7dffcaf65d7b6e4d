"""CSV that is safe to open in a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[-+][\d.,]*\d([eE][-+]?\d+)?%?")


def as_csv(table: DataFrame, index: bool = True) -> str:
    """Return a table as CSV in which no name or cell is a formula."""
    table = table.rename(index=_as_text if index else None, columns=_as_text)
    for at, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiub":
            table.isetitem(at, table.iloc[:, at].map(_as_text).to_numpy())
    return table.to_csv(index=index, lineterminator="\n")


def _as_text(cell: object) -> object:
    is_formula = (
        isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(cell)
    )
    return f"'{cell}" if is_formula else cell
