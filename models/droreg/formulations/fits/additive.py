"""An additive fit, which has a curve for each predictor."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from droreg.aliases import Floats
from droreg.formulations.term_sum import Knot, Subject, TermSum
from droreg.formulations.terms.fitted import Array, Column, FittedTerm
from droreg.formulations.terms.linear import FittedLinear
from droreg.formulations.terms.spline.fitted import FittedSpline
from droreg.lazy.matrices import AnyMatrix


class AdditiveFit(TermSum):
    """The function intercept + Σ_k f_k(x_k) + coef'z.

    Attributes:
        curves: Each f_k, by the name of its predictor.
        intercept: It has one entry.
        linear: The predictors z, which enter linearly.
        coef: Their coefficients, as a column.
    """

    is_embedded_exactly = True

    kind: Literal["additive"] = "additive"
    curves: dict[str, FittedSpline]
    intercept: Array
    linear: tuple[str, ...]
    coef: Column

    @classmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[Any]) -> Self:
        affine, *others = terms
        curves = {each.predictors[0]: each for each in others}
        return cls(
            **columns, curves=curves, intercept=affine.intercept, linear=affine.predictors, coef=affine.coef
        )

    @property
    def terms(self) -> Sequence[FittedTerm]:
        return [
            FittedLinear(predictors=self.linear, coef=self.coef, intercept=self.intercept),
            *self.curves.values(),
        ]

    def contributions(self, X: Floats) -> Floats:
        def of_term(term: FittedTerm) -> Floats:
            x = self.own(term, X)
            return x[..., None] * self.coef if term.curvature == 0 else term.evaluate(x)[..., None]

        return self.by_predictor(of_term, axis=1)

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        named = super().estimates(X, weights, None)
        mean = (weights @ self.evaluate(X)).item()
        for name, curve in self.curves.items():
            heights = curve.values + mean - weights @ curve.evaluate(self.own(curve, X))
            named |= self._named("curve", self.knot_labels(name), heights[:, None])
        if new_rows is not None:
            named |= self._named("prediction", range(len(new_rows)), self.evaluate(new_rows))
        return named

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        knots = (
            Knot(self.predictors.index(name), knot)
            for name, curve in self.curves.items()
            for knot in curve.knots.tolist()
        )
        return [*super().subjects(None), *knots, *(() if new_rows is None else new_rows)]

    def knot_labels(self, predictor: str) -> list[str]:
        """Name each knot of a curve by as few digits as tell them apart."""
        knots = self.curves[predictor].knots.tolist()
        digits = next(count for count in range(6, 18) if len({f"{x:.{count}g}" for x in knots}) == len(knots))
        return [f"{predictor}={x:.{digits}g}" for x in knots]

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        """A curve is shown by its value at five of its knots."""
        rows: dict[tuple[str, str], Floats] = {("(intercept)", ""): self.intercept}
        sizes = [y_spreads.item()]
        for name, curve in self.curves.items():
            shown = np.unique(np.linspace(0, len(curve.knots) - 1, 5).round().astype(np.intp))
            rows |= {(name, "at"): curve.knots[shown], (name, "adds"): curve.values[shown]}
            sizes += [0.0, y_spreads.item()]
        for name in self.linear:
            at = self.predictors.index(name)
            rows[name, "slope"] = self.mean_slopes[at]
            sizes.append(y_spreads.item() / x_spreads[at])
        table = pd.DataFrame(map(pd.Series, rows.values()), pd.MultiIndex.from_tuples(list(rows)))
        table.columns = pd.RangeIndex(1, table.shape[1] + 1, name="Curves")
        return table, np.array(sizes)[:, None]
