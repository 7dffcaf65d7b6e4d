"""The kinds of fit that a result can hold. Their fields are what a saved file has."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, SerializeAsAny

from drodata.categories import indicator_names
from droreg.aliases import Floats, Mask, Model
from droreg.errors import InputError, NotApplicableError
from droreg.formulations.fit import Fit
from droreg.formulations.term_sum import Knot, Subject, TermSum
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.fitted import Array, Embedding, FittedTerm
from droreg.formulations.terms.linear import FittedLinear
from droreg.formulations.terms.spline.fitted import FittedSpline
from droreg.formulations.terms.surface.fitted import FittedSurface
from droreg.lazy.matrices import AnyMatrix

# The terms that a `SumFit` can load, by their `kind`.
FITTED_TERMS: dict[str, type[FittedTerm]] = {
    "linear": FittedLinear,
    "convex": FittedSurface,
    "concave": FittedSurface,
    "additive": FittedSpline,
}
# JSON does not keep the shape of an empty array.
Column = Annotated[Array, AfterValidator(lambda numbers: numbers.reshape(-1, 1))]


def _loaded(term: object) -> object:
    if not isinstance(term, dict):
        return term
    if (kind := str(term.get("kind"))) not in FITTED_TERMS:
        raise ValueError(f"{kind!r} is no kind of term that this droreg knows")
    return FITTED_TERMS[kind].model_validate(term)


class SumFit(TermSum):
    """Any sum of terms.

    Attributes:
        summands: The terms.
    """

    kind: Literal["sum"] = "sum"
    summands: tuple[Annotated[SerializeAsAny[FittedTerm], BeforeValidator(_loaded)], ...]

    @classmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[FittedTerm]) -> Self:
        return cls(**columns, summands=tuple(terms))

    @property
    def terms(self) -> Sequence[FittedTerm]:
        return self.summands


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


type OneFit = Annotated[
    LinearFit | ConvexFit | MultiplicativeFit | AdditiveFit | SumFit, Field(discriminator="kind")
]


class LevelFits(Fit):
    """Several quantiles or expectiles. They can cross away from the data, so predictions are sorted.

    Attributes:
        kind: `"quantile"` or `"expectile"`.
        levels: The levels, in rising order.
        fits: The fit at each level.
    """

    kind: Literal["quantile", "expectile"]
    levels: tuple[float, ...]
    fits: tuple[OneFit, ...]

    @classmethod
    def of(cls, kind: str, levels: Sequence[float], fits: Sequence[Fit]) -> Self:
        columns = {name: getattr(fits[0], name) for name in Fit.model_fields}
        return cls.model_validate(columns | {"kind": kind, "levels": levels, "fits": fits})

    @property
    def by_level(self) -> tuple[TermSum, ...]:
        return self.fits

    @property
    def part_names(self) -> list[str]:
        """The names of the levels' blocks, and so of the result's `parts`."""
        return [f"{self.kind}[{level}]" for level in self.levels]

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{response}[{level}]" for response in self.responses for level in self.levels)

    def link(self, Y: Floats) -> Floats:
        return self.fits[0].link(Y)

    def inverse_link(self, values: Floats) -> Floats:
        return self.fits[0].inverse_link(values)

    def evaluate(self, X: AnyMatrix) -> Floats:
        by_level = np.stack([fit.evaluate(X) for fit in self.fits], axis=-1)
        return np.sort(by_level).reshape(X.shape[0], len(self.outputs))

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        by_level = [fit.estimates(X, weights, new_rows) for fit in self.fits]
        if new_rows is not None:
            in_order = self.evaluate(new_rows)
            for at, own in enumerate(by_level):
                named = self._named("prediction", range(len(new_rows)), in_order[:, at :: len(by_level)])
                own.update(named)
        levels = zip(self.part_names, by_level, strict=True)
        return {f"{level}.{name}": figure for level, own in levels for name, figure in own.items()}

    @property
    def mean_slopes(self) -> Floats:
        return np.asarray(np.mean([fit.mean_slopes for fit in self.fits], axis=0))

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        tables, sizes = zip(*(fit.summary_table(x_spreads, y_spreads) for fit in self.fits), strict=True)
        table = pd.concat(tables, axis="columns", keys=list(map(str, self.levels)), names=[self.kind.title()])
        return table, np.hstack([np.broadcast_to(size, tables[0].shape) for size in sizes])


type AnyFit = Annotated[
    LinearFit | ConvexFit | MultiplicativeFit | AdditiveFit | SumFit | LevelFits, Field(discriminator="kind")
]
