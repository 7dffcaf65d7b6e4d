"""Settle the decimal mark of a column whose cells, such as 1,234, can each be two numbers.

A column's own cells count first, then what the caller states, then the other columns that are in use, and
last the custom for the file's separator. `read_table` cannot know which columns will be used. So it keeps
its `DecimalMarks` with the table, and `with_marks_settled` has the last word.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from drodata.columns import DataError
from drodata.notation import COMMA, POINT, SYMBOLS, number_in, readings

_ATTRIBUTE = "decimal_marks"


@dataclass
class DecimalMarks:
    """By column: the mark that its cells `proved`, and the mark that it was `read` with.

    `doubts` has the row and the text of one ambiguous cell, for each column that nothing of its own settled.
    The cells of the `mixed` ones disagree among themselves.
    """

    separator: str = ""
    proved: dict[str, str] = field(default_factory=dict)
    read: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)
    mixed: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: object) -> Self:
        return cls(**json.loads(getattr(table, "attrs", {}).get(_ATTRIBUTE, "{}")))

    def attach_to(self, table: pd.DataFrame) -> None:
        # As one string, since pandas copies the attributes deeply each time that a column is taken.
        table.attrs[_ATTRIBUTE] = json.dumps(vars(self))

    def settle(self, name: str, shown: Collection[str]) -> str | None:
        """Return the mark of a column in doubt, given those that other columns show. None means unknown."""
        if name in self.mixed or len(shown) > 1:
            return None
        if self.separator == ",":  # Here "1,2" is as likely a list as a number, so it settles nothing.
            return None if COMMA in shown else POINT
        customary = COMMA if self.separator == ";" else POINT
        _, cell = self.doubts[name]
        return next(iter(shown), customary if SYMBOLS[customary] in cell else None)

    def provisional(self, name: str) -> str | None:
        """Return the mark that a column in doubt has whichever others are used, unless it is refused."""
        shown = set(self.proved.values())
        possible = {self.settle(name, marks) for marks in ((), *({mark} for mark in shown))} - {None}
        return possible.pop() if len(possible) == 1 else None


def with_marks_settled(
    table: pd.DataFrame, marks: DecimalMarks, used: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Read the used columns that were left in doubt, or refuse. Also return each used column's mark."""
    shown = {marks.proved[name] for name in used if name in marks.proved}
    found = {name: marks.read[name] for name in used if name in marks.read}
    parsed = {}
    for name in [name for name in used if name in marks.doubts]:
        if name not in found and table[name].dtype.kind in "fiu":
            continue  # The caller has converted it.
        if (mark := marks.settle(name, shown)) is None:
            row, cell = marks.doubts[name]
            raise DataError(
                f"Column {name!r}, row {row}: {cell!r} is ambiguous. It is {readings(cell)[POINT]:g} with a "
                f"decimal point and {readings(cell)[COMMA]:g} with a decimal comma. "
                "Say which, with --decimal."
            )
        if name not in found:
            found[name] = mark
            parsed[name] = table[name].map(lambda cell, mark=mark: _number_or_cell(cell, mark))
    if len(set(found.values())) == 1:  # Then a column of whole numbers would have had that mark too.
        found = dict.fromkeys(used, next(iter(found.values())))
    return table.assign(**parsed) if parsed else table, found


def _number_or_cell(cell: object, mark: str) -> object:
    number = number_in(cell, mark) if isinstance(cell, str) else None
    return cell if number is None else number
