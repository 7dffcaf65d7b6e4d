"""What follows for a fit from its being a sum of terms."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import model_validator

from drodata.categories import indicator_names
from droreg._util.labels import counted
from droreg.aliases import Floats, Ints, Model
from droreg.errors import InputError
from droreg.formulations.fit import Fit
from droreg.formulations.predictors import positions
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.base import curvature_of_sum
from droreg.formulations.terms.fitted import Embedding, FittedTerm
from droreg.lazy.matrices import AnyMatrix, dense


class Knot(NamedTuple):
    """One value of the predictor of this number."""

    predictor: int
    value: float


# The slope in the predictor of this number, the fit's value at this row of predictors, or its mean over the
# rows if they were all at this knot.
type Subject = int | Floats | Knot


class TermSum(Fit):
    """A fit at one level. A subclass says how its terms are kept, and so how they are saved."""

    is_embedded_exactly: ClassVar[bool] = False
    """What `embed` does by default."""

    kind: str

    @classmethod
    @abstractmethod
    def of(cls, columns: Mapping[str, Any], terms: Sequence[FittedTerm]) -> Self:
        """`columns` has the fields that every `Fit` has."""

    @property
    @abstractmethod
    def terms(self) -> Sequence[FittedTerm]:
        """Its terms, which share the predictors out."""

    @model_validator(mode="after")
    def _terms_suit_the_columns(self) -> Self:
        terms = self.terms
        if sorted(name for term in terms for name in term.predictors) != sorted(self.predictors):
            raise ValueError("each predictor must be in one term")
        if {term.gradients.shape[-1] for term in terms} != {len(self.responses)}:
            raise ValueError("each term must have slopes for each response")
        return self

    @property
    def by_level(self) -> tuple[TermSum, ...]:
        return (self,)

    @property
    def curvature(self) -> int | None:
        """1 if it is convex, −1 if it is concave, 0 if it is linear, and None if it may be none of those."""
        return curvature_of_sum(self.terms)

    @property
    def has_free_slopes(self) -> bool:
        """Whether other slopes would give the same values at the training rows."""
        return any(term.has_free_slopes for term in self.terms)

    def columns(self, term: FittedTerm) -> Ints | slice:
        """Return where a term's predictors are among the fit's."""
        return positions(self.predictors, term.predictors)

    def own[Rows: AnyMatrix](self, term: FittedTerm, X: Rows) -> Rows:
        """Return a term's columns of X."""
        return X if term.predictors == self.predictors else cast(Rows, X[:, self.columns(term)])

    def by_predictor(self, of_term: Callable[[FittedTerm], Floats], axis: int = 0) -> Floats:
        """Join an array from each term, along the axis that is for its predictors."""
        terms = self.terms
        if len(terms) == 1:
            return of_term(terms[0])
        numbers = np.arange(len(self.predictors))
        order = np.argsort(np.concatenate([numbers[self.columns(term)] for term in terms]))
        return np.concatenate([of_term(term) for term in terms], axis).take(order, axis)

    def evaluate(self, X: AnyMatrix) -> Floats:
        return np.asarray(sum(term.evaluate(self.own(term, X)) for term in self.terms))

    def slopes_at(self, X: Floats) -> Floats:
        """Return the slopes by row, predictor and response."""
        return self.by_predictor(lambda term: term.slopes_at(self.own(term, X)), axis=1)

    def contributions(self, X: Floats) -> Floats | None:
        """Return what each predictor adds, by row, predictor and response, if the fit is the sum of those."""
        return None

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return the slope in each predictor at each row."""
        return self.slopes_at(self.numbers(X))[..., 0]

    @property
    def mean_slopes(self) -> Floats:
        return self.by_predictor(lambda term: term.gradients.mean(axis=0))

    def steepest_slopes(self, allowed: AllowedPlanes) -> Floats:
        """Return those of each term's steepest piece, by predictor and response."""
        return self.by_predictor(lambda term: term.gradients[allowed.piece_norms(term).argmax()])

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        """Return the least and the greatest `slopes_at` that leave the fitted values as they are."""
        return self.by_predictor(
            lambda term: term.slope_ranges(self.own(term, X), self.left_for(term, allowed), y_spread), axis=2
        )

    def left_for(self, term: FittedTerm, allowed: AllowedPlanes) -> AllowedPlanes:
        """Return the planes that one term may have while the others stay as they are."""
        others = self.steepest_slopes(allowed)[:, 0].copy()
        others[self.columns(term)] = 0
        return allowed.of_term(term, float(allowed.norms(others)))

    def slope_sizes(self, x_sizes: Floats, y_sizes: Floats) -> Floats:
        """Return the sizes of the terms' slopes, by predictor and response, given those of the columns."""
        return np.outer(1 / x_sizes, y_sizes)

    def scale_elasticities(self, X: Floats) -> Floats | None:
        """Return by how many percent a surface rises at each row if all its predictors rise by one."""
        return None

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        if new_rows is not None:
            raise InputError(f"The bootstrap is not valid for a {self.kind} fit's value at a point.")
        means = self._contrasts(np.tensordot(weights, self.slopes_at(dense(X)), 1))
        named: dict[str, float] = {}
        for term in self.terms:
            name = "coef" if term.curvature == 0 else "mean_slope"
            named |= self._named(name, term.predictors, means[self.columns(term)])
        return named

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        """Say what each of the `estimates` is a figure of."""
        return [self.predictors.index(name) for term in self.terms for name in term.predictors]

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        """A level of a category is shown as its contrast with the first level."""
        points = self.terms[0].training_points
        title = "Slopes" if points is None else f"Slopes at {counted(len(points), 'point')}"
        slopes = self.by_predictor(lambda term: np.quantile(term.gradients[..., 0], [0, 0.5, 1], axis=0).T)
        columns = pd.Index(["lowest", "median", "highest"], name=title)
        table = pd.DataFrame(self._contrasts(slopes), pd.Index(self.predictors), columns)
        linear = (name for term in self.terms if term.curvature == 0 for name in term.predictors)
        labels = {name: f"{name} (linear)" for name in linear}
        for name, levels in self.categories.items():
            indicators = list(indicator_names(name, levels))
            labels |= {each: f"{each} - {levels[0]}" for each in indicators}
            labels[indicators[0]] = f"{indicators[0]} (baseline)"
        return table.rename(index=labels), self.slope_sizes(x_spreads, y_spreads)

    def embed(self, block: Model, how: Embedding) -> float:
        """Tie a block's `scaled_y` to its `scaled_x`, which are measured from its `centre` in its `unit`.

        Return the largest error over the points, in the data's units.
        """

        def sizes(names: Sequence[str]) -> Floats:
            return np.array([[block.centre[name], block.unit[name]] for name in names]).reshape(-1, 2).T

        first, *others = self.terms
        y = list(block.scaled_y.values())
        y_centre, y_unit = sizes(self.responses)
        for term in others:
            x_centre, x_unit = sizes(term.predictors)
            # It is 0 at the centre of the data, and the first term takes up the difference.
            at_centre = term.evaluate(x_centre[None])[0]
            y_centre = y_centre - at_centre
            x = [block.scaled_x[name] for name in term.predictors]
            values = term.in_units(x_centre, x_unit, at_centre, y_unit).embedded(block, x, how)
            y = [rest - value for rest, value in zip(y, values, strict=True)]
        x_centre, x_unit = sizes(first.predictors)
        x = [block.scaled_x[name] for name in first.predictors]
        error = first.in_units(x_centre, x_unit, y_centre, y_unit).embed(block, x, y, how)
        return float((error or 0.0) * y_unit[0])

    def _contrasts(self, slopes: Floats) -> Floats:
        """Measure each level of a category from its first. Only those differences are fixed by the data."""
        slopes = slopes.copy()
        for name, levels in self.categories.items():
            rows = [self.predictors.index(each) for each in indicator_names(name, levels)]
            slopes[rows] -= slopes[rows[0]]
        return slopes
