"""A ruled line among the rows, such as `-----`, looks like missing values. Say what it is instead."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from drodata.columns import CellError, DataError

_DASHES = re.compile(r"[-–—─=_+|: ]*[-–—─=_][-–—─=_+|: ]*")


@contextmanager
def naming_ruled_lines(table: pd.DataFrame) -> Iterator[None]:
    """If a cell turns out to be bad, look for a ruled line first."""
    try:
        yield
    except CellError:
        refuse_ruled_lines(table)
        raise


def refuse_ruled_lines(table: pd.DataFrame) -> None:
    is_text = [dtype.kind == "O" for dtype in table.dtypes]
    has_no_number = table.loc[:, [not each for each in is_text]].isna().all(axis="columns")
    for label, *cells in table.loc[has_no_number.to_numpy(), is_text].itertuples(name=None):
        filled = [cell for cell in cells if pd.isna(cell) is not True]
        if filled and all(isinstance(cell, str) and _DASHES.fullmatch(cell) for cell in filled):
            raise DataError(
                f"Row {label} is a line of dashes, and holds no data. Remove it, or to leave it out give "
                f"--missing={filled[0]!r} and --drop-missing."
            ) from None
