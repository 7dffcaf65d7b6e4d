"""Turn the text of a file's cells into numbers, where that is what they are."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drodata.columns import DataError
from drodata.layout import cleaned
from drodata.notation import dressings, is_ambiguous, marks_shown, readings

# "None" is often a category, so it stands for a missing value only among numbers.
MISSING = frozenset(
    ("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null")
)
# Where nothing else settles 1.234 or 1,234: the decimal mark, by the file's separator and the cell's mark.
_CUSTOMARY = {(",", "."): ".", (",", ","): ".", (";", ","): ",", ("\t", "."): ".", ("|", "."): "."}


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark: one that was `stated`, and those that its cells have `shown`."""

    separator: str
    stated: str | None
    shown: Counter[str]

    @property
    def likely(self) -> str:
        """The mark that most columns will have."""
        return self.stated or max(
            self.shown, key=self.shown.__getitem__, default="," if self.separator == ";" else "."
        )

    def settle(self, cells: Collection[str]) -> str | None:
        """Return a column's mark. Its own cells count first, and then the file's. None means unknown."""
        shown = marks_shown(cells) or self.shown
        if self.stated or len(shown) == 1:
            return self.stated or next(iter(shown))
        doubtful = ["," if "," in cell else "." for cell in cells if is_ambiguous(cell)]
        marks = {None if shown else _CUSTOMARY.get((self.separator, mark)) for mark in doubtful} or {"."}
        return marks.pop() if len(marks) == 1 else None


def retyped(
    column: "pd.Series[Any]", notation: Notation, missing: Collection[str]
) -> tuple["pd.Series[Any]", list[str]]:
    """Return a text column with its numbers read, and what was unusual in them. Other text is kept."""
    codes, distinct = pd.factorize(column.astype("string"))
    cells = [cleaned(cell) for cell in distinct]
    numeric = [cell for cell in cells if readings(cell) and cell not in missing]
    if (mark := notation.settle(numeric)) is None:
        at = next(at for at, cell in enumerate(cells) if is_ambiguous(cell))
        one, other = readings(cells[at]).values()
        raise DataError(
            f"column {column.name!r}, row {column.index[codes == at][0]}: {cells[at]!r} is ambiguous. It is "
            f"{one:g} with a decimal point and {other:g} with a decimal comma. Say which, with --decimal."
        )

    def value(cell: str) -> float | str:
        if cell in missing or (numeric and cell == "None"):
            return np.nan
        found = readings(cell)
        return found.get(mark, next(iter(found.values()), cell))

    values = np.array([*map(value, cells), np.nan], dtype=object)[codes]
    return pd.Series(values, column.index, name=column.name).infer_objects(), dressings(numeric, mark)


def without_tokens(table: pd.DataFrame, missing: Collection[str]) -> pd.DataFrame:
    """Empty the cells that equal a token, as text or as a number however it was written."""
    numbers = [next(iter(readings(token).values())) for token in missing if readings(token)]
    return table.mask(table.isin([*missing, *numbers])) if missing else table
