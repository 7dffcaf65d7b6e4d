"""The path of radii that cross-validation took."""

from typing import Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator


class RadiusPath(BaseModel):
    """The radii that cross-validation tried. Each tuple but `skipped` has an entry for each radius.

    Attributes:
        radii: The radii, largest first.
        errors: The score on held-out rows.
        standard_errors: Its standard error over the folds.
        losses: The mean loss of the folds' own fits.
        penalties: Their mean penalty.
        coefficients: Their mean coefficients, by predictor and response, in the data's units. For a convex
            fit these are its mean slopes.
        measure: The name of the score.
        skipped: Further radii, at which the solver gave some fold no fit.
        n_outliers: How many held-out rows the score left out.
        shares_below: For a quantile fit, the share of held-out rows at or below each of its outputs.
        folds: The number of folds.
        repeats: How often the rows were split into folds.
        subsample: The rows in a fold's fit, if it was fitted to a subsample.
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
    shares_below: tuple[tuple[float, ...], ...] = ()

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        optional = self.standard_errors, self.losses, self.penalties, self.coefficients, self.shares_below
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
