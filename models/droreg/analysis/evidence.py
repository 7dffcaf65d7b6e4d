"""A fit beside the data that it was fitted to."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from drodata.categories import input_names
from drodata.columns import as_pandas, has_names, matched_table
from droreg.aliases import Floats
from droreg.api import Table, as_dataset
from droreg.errors import InputError
from droreg.fits import Fit, LinearFit
from droreg.formulations.signs import augmented
from droreg.norms import dual_order
from droreg.result import Fitted, Result, result_of
from droreg.sample import Sample
from droreg.settings import MODEL_OPTIONS, Settings
from droreg.units import Units


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays have a row for each row of `data`. `weights` sum to 1, and `residuals` are in scaled units."""

    result: Result
    fit: Fit
    data: Dataset
    settings: Settings
    units: Units
    weights: Floats
    residuals: Floats

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        X: Table | Dataset,
        Y: Table | None,
        weights: str | ArrayLike | None,
        table: pd.DataFrame | None = None,
    ) -> Self:
        """A result keeps no data, so it is given again, and must have the loss that the result has."""
        result = result_of(fitted)
        fit = result.whole_fit
        if not isinstance(X, Dataset) and Y is not None:
            X, Y = _named_as_in(fit, X, Y)
        given = as_dataset(X, Y, weights, table)
        if (set(given.predictors), set(given.responses)) != (set(fit.predictors), set(fit.responses)):
            raise InputError("The data does not have the columns that the fit was made from.")
        sample = Sample.of(replace(given, predictors=fit.predictors, responses=fit.responses))
        recorded = {name: value for name, value in result.settings.items() if name in MODEL_OPTIONS}
        settings, data = Settings.checked(recorded | {"model": result.model}), sample.data
        units, shares = Units.of(sample, settings), data.weights / data.weights.sum()
        residuals = (data.Y.to_numpy() - fit.evaluate(data.X.to_numpy())) / units.y.scale
        evidence = cls(result, fit, data, settings, units, shares, residuals)
        if not units.is_same_loss(evidence.loss, result.empirical_loss):
            raise InputError(
                f"This is not the data that was fitted: the loss on it is {evidence.loss:.6g}, "
                f"and the fit's is {result.empirical_loss or math.nan:.6g}. Give the same rows and weights."
            )
        return evidence

    def require_declared_loss(self, subject: str) -> None:
        """Refuse to state something of the mean absolute error as if it held for an analyst's own loss."""
        if not self.units.is_same_loss(self.loss, self.result.loss):
            raise InputError(f"{subject} for the mean absolute error, and an edit replaced this fit's loss.")

    @property
    def loss(self) -> float:
        return float(self.weights @ np.abs(self.residuals).sum(axis=1))

    @property
    def order(self) -> float:
        """That of the norm which is dual to the transport norm."""
        return dual_order(self.settings.transport_norm)

    @property
    def costs(self) -> Floats:
        return np.append(self.units.x.cost, self.units.y.cost)

    def linear_fit(self, purpose: str) -> LinearFit:
        if not isinstance(self.fit, LinearFit):
            raise InputError(f"{purpose} for the linear models, not {self.result.model}.")
        self.require_declared_loss(purpose)
        return self.fit

    def B_tilde(self, fit: LinearFit) -> Floats:
        """Return (−B', I) in scaled units."""
        return augmented(fit.coef * self.units.slope_scale)


def _named_as_in(fit: Fit, X: Table, Y: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Columns that have no names take the fit's, in order."""
    X, Y = as_pandas(X), pd.DataFrame(as_pandas(Y))
    if not has_names(Y) and Y.shape[1] == len(fit.responses):
        Y = Y.set_axis(list(fit.responses), axis="columns")
    is_spelt_out = np.shape(X)[1:] == (len(fit.predictors),) and not has_names(X)
    return matched_table(
        X, fit.predictors if is_spelt_out else input_names(fit.predictors, fit.categories)
    ), Y
