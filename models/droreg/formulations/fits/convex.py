"""A convex or concave fit with controls, which are added to it or multiply it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat

from droreg.aliases import Floats, Mask, Model
from droreg.errors import NotApplicableError
from droreg.formulations.term_sum import TermSum
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.fitted import Array, Column, Embedding, FittedTerm
from droreg.formulations.terms.linear import FittedLinear
from droreg.formulations.terms.surface.fitted import FittedSurface
from droreg.lazy.matrices import AnyMatrix


class ConvexFit(TermSum):
    """The function g(x) + coef'z + offset, where g is the largest of some planes, or if concave the least.

    Attributes:
        kind: `"convex"` or `"concave"`.
        points: The distinct rows of x, each of which has a plane.
        values: Each plane's height at its point.
        slopes: Each plane's slope in each column of x.
        linear: The predictors z, which enter linearly.
        coef: Their coefficients, as a column.
        offset: Under `returns` to scale z is centred, and this is −coef'(mean z).
    """

    _shape_field: ClassVar[str] = "kind"

    kind: Literal["convex", "concave"]
    points: Array
    values: Array
    slopes: Array
    linear: tuple[str, ...] = ()
    coef: Column = Field(default_factory=lambda: np.zeros((0, 1)))
    offset: FiniteFloat = 0.0

    @classmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[Any]) -> Self:
        g, *controls = terms
        fields = {cls._shape_field: g.kind, "points": g.points, "values": g.values, "slopes": g.slopes}
        for z in controls:
            fields |= {"linear": z.predictors, "coef": z.coef, "offset": z.intercept.item()}
        return cls(**columns, **fields)

    @property
    def point_predictors(self) -> tuple[str, ...]:
        """The predictors in x, which are the columns of `points` and `slopes`."""
        linear = set(self.linear)
        return tuple(name for name in self.predictors if name not in linear)

    @property
    def gradients(self) -> Floats:
        """Each plane's slope in every predictor, the linear ones too."""
        count = len(self.values)
        return self.by_predictor(
            lambda term: np.resize(term.gradients, (count, len(term.predictors))), axis=1
        )

    def envelope(self, x: Floats) -> Floats:
        """Return g, at rows that hold only the `point_predictors`."""
        return self.terms[0].evaluate(x).ravel()

    @property
    def terms(self) -> Sequence[FittedTerm]:
        planes = {"points": self.points, "values": self.values, "slopes": self.slopes}
        g = FittedSurface(kind=getattr(self, self._shape_field), predictors=self.point_predictors, **planes)
        if not (self.linear or self.coef.size):
            return [g]
        return [g, FittedLinear(predictors=self.linear, coef=self.coef, intercept=np.array([self.offset]))]

    def scale_elasticities(self, X: Floats) -> Floats:
        """Controls that are not centred hold a part of the surface's height, so they count in it."""
        g = self.terms[0]
        x = self.own(g, X)
        heights = g.evaluate(x) if self.offset or self.kind != g.kind else self.evaluate(X)
        return np.asarray(
            np.vecdot(g.slopes_at(x)[..., 0], x) / np.where(heights == 0, np.nan, heights)[:, 0]
        )


class MultiplicativeFit(ConvexFit):
    """The function g(x) × exp(coef'z + offset), which has no value where g is not positive.

    Attributes:
        shape: Whether g is `"convex"` or `"concave"`. The other fields are a `ConvexFit`'s, and z is centred.
    """

    _shape_field: ClassVar[str] = "shape"

    kind: Literal["multiplicative"] = "multiplicative"  # type: ignore[assignment]
    shape: Literal["convex", "concave"]

    def link(self, Y: Floats) -> Floats:
        return np.log(Y, out=np.full(np.shape(Y), -np.inf), where=Y > 0)

    def inverse_link(self, values: Floats) -> Floats:
        return np.where(np.isneginf(values), np.nan, np.exp(values))

    def evaluate(self, X: AnyMatrix) -> Floats:
        g = self.terms[0]
        return self.link(g.evaluate(self.own(g, X))) + self._effects(X)

    def slopes_at(self, X: Floats) -> Floats:
        return super().slopes_at(X) * self._factors(X)

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        return super().slope_ranges(X, allowed, y_spread) * self._factors(X)

    def slope_sizes(self, x_sizes: Floats, y_sizes: Floats) -> Floats:
        return np.asarray(np.where(self._is_linear, 1, y_sizes) / x_sizes[:, None])

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        coef = self._contrasts(self.mean_slopes)[self._is_linear[:, 0]]
        return super().estimates(X, weights, new_rows) | self._named("coef", self.linear, coef)

    def embed(self, block: Model, how: Embedding) -> float:
        if self.linear:
            raise NotApplicableError(
                f"Under a multiplicative error, {self.linear[0]!r} multiplies the fit, which no linear "
                "rows can state. Fit without controls and categories to embed it."
            )
        return super().embed(block, how)

    @property
    def _is_linear(self) -> Mask:
        return np.isin(self.predictors, self.linear)[:, None]

    def _effects(self, X: AnyMatrix) -> Floats:
        return sum((z.evaluate(self.own(z, X)) for z in self.terms[1:]), np.zeros((X.shape[0], 1)))

    def _factors(self, X: Floats) -> Floats:
        """Return what turns the terms' own slopes into those of their product, by row and predictor."""
        fitted = self.inverse_link(self.evaluate(X))[:, None]
        return np.where(self._is_linear | np.isnan(fitted), fitted, np.exp(self._effects(X))[:, None])
