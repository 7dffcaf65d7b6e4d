"""The path of radii that cross-validation took."""

from typing import Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator


class RadiusPath(BaseModel):
    """The radii that cross-validation tried, largest first, and the held-out error of each.

    `losses`, `penalties` and `coefficients` are means over the folds' own fits. Coefficients are in the
    data's units, and for a convex fit are its mean slopes. `subsample` is the rows in a fold's fit, if it was
    thinned. `skipped` are the radii at which the solver gave some fold no fit, and `n_outliers` counts
    the held-out rows that the score left out.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    radii: tuple[float, ...]
    errors: tuple[float, ...]
    measure: str = "mean absolute error, scaled"
    skipped: tuple[float, ...] = ()
    n_outliers: int = 0
    folds: int
    repeats: int = 1
    standard_errors: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()
    penalties: tuple[float, ...] = ()
    coefficients: tuple[tuple[tuple[float, ...], ...], ...] = ()
    subsample: int | None = None

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        optional = self.standard_errors, self.losses, self.penalties, self.coefficients
        if {len(self.errors), *(len(part) for part in optional if part)} != {len(self.radii)}:
            raise ValueError("must have one entry for each radius")
        return self

    @property
    def table(self) -> pd.DataFrame:
        """The figures, with a row for each radius."""
        columns = {
            "error": self.errors,
            "standard_error": self.standard_errors,
            "loss": self.losses,
            "penalty": self.penalties,
        }
        return pd.DataFrame(
            {name: c for name, c in columns.items() if c}, pd.Index(self.radii, name="radius")
        )
