"""What a caller can say about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

from drodata.cells import MISSING, SYMBOLS
from drodata.columns import DataError, plain

NO_HEADER = "none"
SPACES = " "
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": SPACES}


@dataclass(frozen=True)
class Precedent:
    """How a fit's file was read. It settles only what a file of new rows leaves open.

    `names` are the columns that the fit needs, and `marks` their decimal marks. `subheader` holds the cells,
    such as units, that stood between the header and the data. A `separator` is tried before the usual ones.
    """

    names: Sequence[str] = ()
    marks: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    subheader: Sequence[str] = ()
    separator: str | None = None

    def is_named_by(self, cells: Sequence[str]) -> bool:
        """Whether these cells hold every name that the fit needs."""
        return len(cells) >= len(self.names) > 0 and set(map(plain, self.names)) <= set(map(plain, cells))


@dataclass(frozen=True)
class FileOptions:
    """The arguments of `read_table`, and the fit's columns if they are known already.

    With a `precedent`, the file holds new rows, and none is left out.
    """

    missing: Sequence[str] = ()
    sheet: str | int | None = None
    decimal: str | None = None
    header_row: int | str | None = None
    last_row: int | None = None
    separator: str | None = None
    precedent: Precedent | None = None
    predictors: Sequence[str] = ()
    responses: Sequence[str] = ()

    @classmethod
    def among(cls, given: Mapping[str, Any], precedent: Precedent | None = None) -> Self:
        """Pick these options out from among others."""
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given}, precedent=precedent)

    def __post_init__(self) -> None:
        if self.decimal not in (None, *SYMBOLS):
            raise DataError(f"decimal must be 'point' or 'comma', not {self.decimal!r}.")
        if self.header_row not in (None, NO_HEADER) and not _is_row_number(self.header_row):
            raise DataError(f"The header row must be a number from 1, or 'none', not {self.header_row!r}.")
        if self.last_row is not None and not _is_row_number(self.last_row):
            raise DataError(f"The last row must be a number from 1, not {self.last_row!r}.")
        character = separator_named(self.separator)
        if character is not None and (len(character.encode()) != 1 or character in '"\r\n'):
            raise DataError(
                "The separator must be one ASCII character, or comma, semicolon, tab, bar or space, "
                f"not {self.separator!r}."
            )

    def refuse_layout(
        self, kind: str, names: Sequence[str] = ("separator", "header_row", "last_row")
    ) -> None:
        """Refuse these options for a kind of source that they cannot apply to."""
        if stated := [name for name in names if getattr(self, name) is not None]:
            raise DataError(f"--{stated[0].replace('_', '-')} does not apply to {kind}.")

    @cached_property
    def tokens(self) -> frozenset[str]:
        """All that stands for a missing value."""
        return MISSING | set(self.missing)


def separator_named(separator: str | None) -> str | None:
    """Return the character that a name such as "tab" stands for."""
    return separator and _SEPARATOR_NAMES.get(separator.lower(), separator)


def _is_row_number(given: object) -> bool:
    return hasattr(given, "__index__") and not isinstance(given, bool) and given.__index__() >= 1
