"""Refuse a file in which another table follows the first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from drodata.cells import VALUES, Content, cleaned_row
from drodata.columns import DataError
from drodata.grids import CellGrid
from drodata.options import FileOptions
from drodata.top_rows import TopRows

_STARTS_EXAMINED = 20
_ROWS_OF_A_START = 8
_FEWEST_ROWS_FOR_A_RANGE = 5


def after_gaps(cells: pd.DataFrame) -> list[int]:
    """Return the positions of the rows that follow an empty one."""
    positions: list[int] = (np.flatnonzero(np.diff(cells.index) > 1) + 1).tolist()
    return positions


def refuse_second_header(cells: pd.DataFrame, grid: CellGrid, names: Sequence[str]) -> None:
    """Refuse another header among the rows: one that follows an empty row, or repeats the first."""
    texts = [at for at, name in enumerate(names[:2]) if cells[at].dtype.kind == "O"]
    repeats = [int(row) + 1 for at in texts for row in np.flatnonzero(cells[at].iloc[1:].isin([names[at]]))]
    starts = sorted({*after_gaps(cells), *repeats})[:_STARTS_EXAMINED]
    windows = [cells.index[start : start + _ROWS_OF_A_START].tolist() for start in starts]
    rows = iter(grid.rows([number for window in windows for number in window]))
    for start, window in zip(starts, windows, strict=True):
        top = TopRows([cleaned_row(next(rows)) for _ in window], FileOptions(grid.top.options.missing))
        if (at := top.naming_row) is None or at >= min(max(top.full_rows, default=0), _ROWS_OF_A_START // 2):
            continue
        # One year is a value, and several are names.
        if top.columns_with(at, Content.TEXT) or len(top.columns_with(at, *VALUES)) > 1:
            raise DataError(
                f"row {window[at]} has names, as if another table began there. Read the first with "
                f"--last-row {cells.index[start - 1]}, or the next with --header-row {window[at]}."
            )


def refuse_second_range(numbers: pd.DataFrame, start: int) -> None:
    """Refuse the rows from this position on if in most columns they lie well off the range of those above."""
    values = numbers.apply(pd.to_numeric, errors="coerce").astype(float)
    above = values.iloc[:start]
    below = values.iloc[start:]
    is_off = (below.min() > above.max() + above.std()) | (below.max() < above.min() - above.std())
    if start >= _FEWEST_ROWS_FOR_A_RANGE and is_off.mean() > 0.5:
        raise DataError(
            f"row {numbers.index[start]} follows an empty row and has numbers of another size, as if another "
            f"table began there. Use --last-row {numbers.index[start - 1]} to stop above it, or "
            f"--last-row {numbers.index[-1]} if it is all one table."
        )
