"""The cells of a file that has no column types: delimited text, or a sheet of a workbook."""

from collections.abc import Collection, Sequence
from typing import Protocol

import pandas as pd

from drodata.cells import Row
from drodata.top_rows import TopRows


class CellGrid(Protocol):
    """Rows count from 1, as in a spreadsheet, and columns from 0. A workbook's `separator` is empty."""

    separator: str
    top: TopRows

    def cells(self, first_row: int, as_text: Collection[int], mark: str) -> pd.DataFrame:
        """Return the rows from this one on. Columns of plain numbers with this decimal mark may be parsed."""

    def rows(self, numbers: Sequence[int]) -> list[Row]:
        """Return these rows as they are written. A line with nothing on it has no cells."""

    def quotes_first_cell(self, number: int) -> bool:
        """Whether this row starts with a quotation mark."""
