"""How the command read its data, which a saved fit and an export keep so that it can be read again."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from drodata import Dataset
from drodata.categories import input_names
from droreg.fits import Fit


class Reading(BaseModel):
    """The fields are the command's data flags. A categorical predictor is named as it is in the file."""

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

    @classmethod
    def of(cls, columns: Dataset | Fit, **flags: Any) -> Self:
        """Take the columns that were used, and any other field from the flags."""
        used = {
            "predictors": input_names(columns.predictors, columns.categories),
            "responses": columns.responses,
            "categorical": tuple(columns.categories),
        }
        return cls.model_validate({name: flags[name] for name in cls.model_fields if name in flags} | used)
