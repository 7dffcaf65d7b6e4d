"""A linear fit of one or more responses."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata.categories import indicator_names
from droreg.aliases import Floats
from droreg.errors import InputError
from droreg.formulations.term_sum import Subject, TermSum
from droreg.formulations.terms.fitted import Array, FittedTerm
from droreg.formulations.terms.linear import FittedLinear
from droreg.lazy.matrices import AnyMatrix


class LinearFit(TermSum):
    """The function intercept + coef'x.

    Attributes:
        coef: A row for each predictor, and a column for each response.
        intercept: An entry for each response.
    """

    slopes_title = "Coefficients"

    kind: Literal["linear"] = "linear"
    coef: Array
    intercept: Array

    @classmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[Any]) -> Self:
        return cls(**columns, coef=terms[0].coef, intercept=terms[0].intercept)

    @property
    def terms(self) -> Sequence[FittedTerm]:
        return [FittedLinear(predictors=self.predictors, coef=self.coef, intercept=self.intercept)]

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        raise InputError(
            "Subgradients are for the convex models. A linear fit's slopes are its coefficients."
        )

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        contrasts = self._contrasts(self.coef)
        intercepts = self.intercept + weights @ X @ (self.coef - contrasts)
        named = {f"intercept[{k}]": a for k, a in zip(self.responses, intercepts.tolist(), strict=True)}
        named |= self._named("coef", self.predictors, contrasts)
        if new_rows is not None:
            named |= self._named("prediction", range(len(new_rows)), self.evaluate(new_rows))
        return named

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        first_levels = [indicator_names(name, levels)[0] for name, levels in self.categories.items()]
        origin = np.isin(self.predictors, first_levels).astype(np.float64)
        each: list[Subject] = [origin, *range(len(self.predictors)), *(() if new_rows is None else new_rows)]
        return [subject for subject in each for _ in self.responses]

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        rows = pd.Index(["(intercept)", *self.predictors])
        columns = pd.Index(self.responses, name="Coefficients")
        table = pd.DataFrame(np.vstack([self.intercept, self.coef]), rows, columns)
        return table, np.outer(1 / np.append(1.0, x_spreads), y_spreads)
