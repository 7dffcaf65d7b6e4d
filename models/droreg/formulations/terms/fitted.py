"""A term once it is fitted: plain numbers in the data's units, with no model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
import pyomo.core as pyo
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, PlainValidator
from pyomo.common.modeling import unique_component_name

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.lazy.expressions import dot
from droreg.lazy.matrices import AnyMatrix, dense

_ROUNDING = 1e-9


def _finite_array(numbers: ArrayLike) -> Floats:
    try:
        array = np.asarray(numbers, dtype=np.float64)
    except TypeError as error:
        raise ValueError("must hold numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("must hold finite numbers")
    return array


Array = Annotated[Floats, PlainValidator(_finite_array), PlainSerializer(lambda array: array.tolist())]
# JSON does not keep the shape of an empty array.
Column = Annotated[Array, AfterValidator(lambda numbers: numbers.reshape(-1, 1))]


class Embedding(NamedTuple):
    """The options of `embed`."""

    within_hull: bool
    is_exact: bool
    max_planes: int | None


class FittedTerm(BaseModel, ABC):
    """A piecewise linear function. Its fields are what is saved, and every X has just its own predictors."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    has_free_slopes: ClassVar[bool] = False
    """Whether other slopes would give the same values at the training rows."""
    embeds_exactly: ClassVar[bool] = False
    """Whether `embed` can make y equal to it."""

    kind: str
    predictors: tuple[str, ...]

    @property
    def curvature(self) -> int | None:
        """As for a `Term`."""
        return None

    @property
    @abstractmethod
    def gradients(self) -> Floats:
        """The slopes of its linear pieces, by piece, predictor and response."""

    @abstractmethod
    def pieces_at(self, X: Floats) -> Ints:
        """Return the piece that gives its value at each row."""

    @abstractmethod
    def piece_heights(self, X: Floats, pieces: Ints) -> Floats:
        """Return the height of one piece at each row, with a column for each response."""

    @abstractmethod
    def in_units(self, x_centre: Floats, x_unit: Floats, y_centre: Floats, y_unit: Floats) -> Self:
        """Return the same function, with each column measured from its centre and in its unit."""

    @abstractmethod
    def embed(
        self, block: Model, x: Sequence[Variable], y: Sequence[Expression], how: Embedding
    ) -> float | None:
        """Add rows that tie y to its value at x. Unless they are exact, a convex or concave one's bound y.

        If they leave some of it out, return its largest error over its points.
        """

    def evaluate(self, X: AnyMatrix) -> Floats:
        """Return a column for each response."""
        X = dense(X)
        return self.piece_heights(X, self.pieces_at(X))

    def embedded(self, block: Model, x: Sequence[Variable], how: Embedding) -> list[Expression]:
        """Return its value at x, with whatever that needs added to the block."""
        own = pyo.Block(concrete=True)
        block.add_component(unique_component_name(block, "term"), own)
        own.y = pyo.Var(block.responses)
        self.embed(own, x, list(own.y.values()), how)
        return list(own.y.values())

    def slopes_at(self, X: Floats) -> Floats:
        """Return its slopes by row, predictor and response."""
        return self.gradients[self.pieces_at(X)]

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        """Return the least and the greatest `slopes_at` that leave its fitted values as they are."""
        return np.stack([self.slopes_at(X)] * 2)

    def bends(self, y_spread: float) -> Floats:
        """Return the knots at which a curve of one predictor bends. Each uses up a degree of freedom."""
        return np.zeros(0)

    @property
    def training_points(self) -> Floats | None:
        """The distinct rows that it was fitted to, if it keeps them."""
        return None


def significant_terms(coefficients: Floats, variables: Sequence[Variable]) -> Expression:
    """For `embed`. It leaves out a solver's rounding, by which CBC would scale the row out of shape."""
    is_kept = np.abs(coefficients) > _ROUNDING
    return dot(coefficients[is_kept].tolist(), list(compress(variables, is_kept)))
