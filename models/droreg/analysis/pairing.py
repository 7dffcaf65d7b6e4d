"""Pair a result with the data that it was fitted to. A result keeps no data, so that is given again."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from drodata.categories import input_names
from drodata.columns import as_pandas, has_names, matched_table, relabelled, require_same_order
from droreg.errors import InputError
from droreg.formulations.base import Formulation, formulation_named
from droreg.formulations.fit import Fit
from droreg.formulations.fits import LevelFits
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.sample import Sample, Table, as_dataset
from droreg.options.settings import ModelOptions
from droreg.results.fingerprints import are_outliers
from droreg.results.result import Fitted, Result, result_of


@dataclass(frozen=True, eq=False)
class Pairing:
    result: Result
    formulation: Formulation
    fit: Fit
    fitted: FittedData

    @classmethod
    def of(
        cls,
        given: Fitted,
        X: Table | Dataset,
        Y: Table | None,
        weights: str | ArrayLike | None,
        table: pd.DataFrame | None = None,
        groups: str | ArrayLike | None = None,
    ) -> Self:
        """Any outliers are set apart. Data on which the fit then has another loss is refused."""
        result = result_of(given)
        fit = result.whole_fit
        if isinstance(fit, LevelFits):
            fit.refuse("This analysis is")
        if not isinstance(X, Dataset) and Y is not None:
            require_same_order({"X": X, "y": Y, "weights": weights, "table": table, "groups": groups})
            X, Y = _named_as_in(fit, X, Y)
            Y, weights, table, groups = (relabelled(each, X.index) for each in (Y, weights, table, groups))
        data = as_dataset(X, Y, weights, table, groups)
        if (set(data.predictors), set(data.responses)) != (set(fit.predictors), set(fit.responses)):
            raise InputError("The data does not have the columns that the fit was made from.")
        # The columns' order and roles are the fit's, even if its categories came here already spelt out.
        columns = {name: getattr(fit, name) for name in ("predictors", "responses", "categories")}
        sample = Sample.of(replace(data, **columns), is_sparse=None)
        is_outlier = are_outliers(result, fit, sample.matrix, sample.Y)[sample.observation_of]
        outliers = sample.data.take(is_outlier)
        if 0 < len(outliers) < len(sample.data):
            sample = sample.of_rows(sample.data.take(~is_outlier))
        data = sample.data

        options = ModelOptions.among(result.settings)
        formulation = formulation_named(result.model, options)
        units = formulation.units_of(sample)
        fitted = FittedData(
            data,
            options,
            formulation.transport_norm,
            units,
            formulation.loss,
            weights=data.weights / data.weights.sum(),
            residuals=(sample.Y - fit.evaluate(sample.matrix))[sample.observation_of] / units.y.scale,
            outliers=outliers,
        )
        if not units.is_same_loss(fitted.mean_loss, result.empirical_loss):
            raise InputError(
                f"This is not the data that was fitted: the loss on it is {fitted.mean_loss:.6g}, "
                f"and the fit's is {result.empirical_loss or math.nan:.6g}. Give the same rows and weights."
            )
        return cls(result, formulation, fit, fitted)

    @classmethod
    def of_levels(cls, given: Fitted, *data: Any) -> list[Self]:
        """As `of`, for each of several quantiles or expectiles, or for the one fit."""
        return [cls.of(each, *data) for each in levels_of(result_of(given)).values()]

    def as_whole(self, result: Result) -> Self:
        """Return one level's pairing with the result, the fit and the options of all the levels."""
        fitted = replace(self.fitted, options=ModelOptions.among(result.settings))
        return replace(self, result=result, fit=result.whole_fit, fitted=fitted)

    def require_declared_loss(self, subject: str) -> None:
        """Refuse to state something of the declared loss as if it held for an analyst's own."""
        if not self.fitted.units.is_same_loss(self.fitted.mean_loss, self.result.loss):
            raise InputError(
                f"{subject} for the {self.fitted.loss.name}, and an edit replaced this fit's loss."
            )


def levels_of(result: Result) -> dict[str, Result]:
    """Return the result of each level by its name. A single fit has an empty name."""
    fit = result.whole_fit
    return (
        {name: result.parts[name] for name in fit.part_names} if isinstance(fit, LevelFits) else {"": result}
    )


def _named_as_in(fit: Fit, X: Table, Y: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Columns that have no names take the fit's, in order."""
    X, Y = as_pandas(X), pd.DataFrame(as_pandas(Y))
    if not has_names(Y) and Y.shape[1] == len(fit.responses):
        Y = Y.set_axis(list(fit.responses), axis="columns")
    is_spelt_out = np.shape(X)[1:] == (len(fit.predictors),) and not has_names(X)
    return matched_table(
        X, fit.predictors if is_spelt_out else input_names(fit.predictors, fit.categories)
    ), Y
