"""How the command read its data, which a saved fit and an export keep so that it can be read again."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from drodata import Dataset
from drodata.categories import input_names
from drodata.options import Precedent
from droreg.fits import Fit


class Reading(BaseModel):
    """The command's data flags, and what it found out, in the fields from `dates` on: see `Dataset`.

    A categorical predictor is named as it is in the file.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    groups: str | None = None
    missing: tuple[str, ...] = ()
    drop_missing: bool = False
    sheet: str | None = None
    decimal: str | None = None
    separator: str | None = None
    header_row: int | Literal["none"] | None = None
    last_row: int | None = None

    dates: tuple[str, ...] = ()
    exact_codes: bool = False
    decimal_marks: dict[str, Literal["point", "comma"]] = {}
    subheader: tuple[str, ...] = ()

    @classmethod
    def of(cls, columns: Dataset | Fit, **flags: Any) -> Self:
        """Take the columns that were used, and any other field from the flags."""
        used: dict[str, object] = {
            "predictors": input_names(columns.predictors, columns.categories),
            "responses": columns.responses,
            "categorical": tuple(columns.categories),
            "dates": columns.dates,
            "exact_codes": columns.exact_codes,
        }
        if isinstance(columns, Dataset):
            used |= {"decimal_marks": columns.decimal_marks, "subheader": columns.subheader}
        return cls.model_validate({name: flags[name] for name in cls.model_fields if name in flags} | used)

    def precedent(self) -> Precedent:
        """Return what carries over to a file of new rows. Nothing that picks rows does."""
        marks = {name: self.decimal_marks.get(name, self.decimal) for name in self.predictors}
        known = {name: mark for name, mark in marks.items() if mark}
        return Precedent(self.predictors, known, self.sheet, self.subheader, self.separator)
