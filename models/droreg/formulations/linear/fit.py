"""A linear fit: how it predicts, prints, embeds and plots."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyomo.core as pyo
from numpy.typing import ArrayLike
from pydantic import model_validator

from drodata.categories import indicator_names
from droreg._util.drawing import draw_legend, largest_rows
from droreg.aliases import Floats, Model
from droreg.errors import InputError
from droreg.formulations.embedded_rows import significant_terms
from droreg.formulations.fit import Array, Fit, Panel, Subject
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.linear.signs import augmented, corner_norms
from droreg.formulations.units import Units
from droreg.lazy.matrices import AnyMatrix


class LinearFit(Fit):
    """The function intercept + coef'x.

    Attributes:
        coef: A row for each predictor, and a column for each response.
        intercept: An entry for each response.
    """

    slopes_title = "Coefficients"

    kind: Literal["linear"] = "linear"
    coef: Array
    intercept: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        K = len(self.responses)
        return self._require_shapes(coef=(len(self.predictors), K), intercept=(K,))

    def evaluate(self, X: AnyMatrix) -> Floats:
        return np.asarray(self.intercept + np.asarray(X @ self.coef))

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        raise InputError(
            "Subgradients are for the convex models. A linear fit's slopes are its coefficients."
        )

    @property
    def mean_slopes(self) -> Floats:
        return self.coef

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> pd.Series[float]:
        contrasts = self._contrasts(self.coef)
        intercepts = self.intercept + weights @ X @ (self.coef - contrasts)
        named = {f"intercept[{k}]": a for k, a in zip(self.responses, intercepts.tolist(), strict=True)}
        named |= self._named("coef", self.predictors, contrasts)
        if new_rows is not None:
            named |= self._named("prediction", range(len(new_rows)), self.evaluate(new_rows))
        return pd.Series(named)

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        first_levels = [indicator_names(name, levels)[0] for name, levels in self.categories.items()]
        origin = np.isin(self.predictors, first_levels).astype(np.float64)
        each: list[Subject] = [origin, *range(len(self.predictors)), *(() if new_rows is None else new_rows)]
        return [subject for subject in each for _ in self.responses]

    def B_tilde(self, units: Units) -> Floats:
        """Return (−B', I) in scaled units."""
        return augmented(self.coef * units.slope_scale)

    def priced_B_tilde(self, units: Units) -> Floats:
        """Return B̃ with each column divided by its transport cost."""
        return self.B_tilde(units) / units.costs

    def lipschitz_constant(self, units: Units, order: float, slopes: tuple[float, float]) -> float:
        """This is κ(B)."""
        return float(corner_norms(self.priced_B_tilde(units), order, slopes).max())

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        rows = pd.Index(["(intercept)", *self.predictors])
        columns = pd.Index(self.responses, name="Coefficients")
        table = pd.DataFrame(np.vstack([self.intercept, self.coef]), rows, columns)
        return table, np.outer(1 / np.append(1.0, x_spreads), y_spreads)

    def in_units(self, centre: Mapping[str, float], unit: Mapping[str, float]) -> Self:
        (x_centre, y_centre), (x_unit, y_unit) = self._by_role(centre), self._by_role(unit)
        intercept = (self.intercept + x_centre @ self.coef - y_centre) / y_unit
        return self.model_copy(update={"coef": self.coef * x_unit[:, None] / y_unit, "intercept": intercept})

    def embed(self, block: Model, within_hull: bool) -> None:
        x = list(block.scaled_x.values())
        block.equation = pyo.Constraint(block.responses)
        for k, intercept, coef in zip(self.responses, self.intercept.tolist(), self.coef.T, strict=True):
            block.equation[k] = block.scaled_y[k] == intercept + significant_terms(coef, x)

    def panels(self) -> dict[str, Panel]:
        return {"coefficients": self._draw_coefficients}

    def _draw_coefficients(self, axes: Any, fitted: FittedData) -> None:
        shown = largest_rows(axes, self.coef * fitted.units.slope_scale, self.predictors, "Coefficients")
        height = 0.8 / len(self.responses)
        tops = np.arange(len(shown)) - 0.4
        bars = [axes.barh(tops + (k + 0.5) * height, column, height) for k, column in enumerate(shown.T)]
        draw_legend(axes, bars, self.responses)
