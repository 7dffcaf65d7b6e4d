"""Fitted functions, in the data's units. They hold plain numbers and no model."""

from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from drodata import numeric_columns
from drodata.categories import indicator_names, input_names, with_indicators
from drodata.columns import as_pandas, has_names, matched_table
from drodata.dates import with_days
from droreg.aliases import Floats
from droreg.planes import Planes


def _finite_array(numbers: ArrayLike) -> Floats:
    try:
        array = np.array(numbers, dtype=np.float64)
    except TypeError as error:
        raise ValueError("must hold numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("must hold finite numbers")
    return array


_Array = Annotated[Floats, PlainValidator(_finite_array), PlainSerializer(lambda array: array.tolist())]


class _Fit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    predictors: tuple[str, ...] = Field(min_length=1)
    responses: tuple[str, ...] = Field(min_length=1)
    categories: dict[str, tuple[str, ...]] = {}
    # As in `Dataset`. The defaults are those of fits that were saved without these fields.
    dates: tuple[str, ...] = ()
    exact_codes: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fit) and self.model_dump() == other.model_dump()

    def predict(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return one column per response. A table's columns are matched by name, an array's by position."""
        return self.evaluate(self.numbers(X))

    def numbers(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return new rows as `evaluate` takes them, with dates in days and categories spelt out."""
        X = as_pandas(X)
        inputs = input_names(self.predictors, self.categories)
        # Unnamed columns are the inputs, or else the predictors with their categories already spelt out.
        is_spelt_out = not has_names(X) and np.ndim(X) == 2 and np.shape(X)[1] == len(self.predictors)
        if self.dates:
            X = with_days(matched_table(X, self.predictors if is_spelt_out else inputs), self.dates)
        if self.categories and np.ndim(X) == 2 and not is_spelt_out:
            X = with_indicators(matched_table(X, inputs), self.categories, self.exact_codes)
        return numeric_columns(X, self.predictors)

    def evaluate(self, X: Floats) -> Floats:
        """As `predict`, for finite numbers in the predictors' order."""
        raise NotImplementedError

    def _require_shapes(self, **shapes: tuple[int, ...]) -> Self:
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise ValueError(f"{name} must have shape {shape}")
        return self


class LinearFit(_Fit):
    """x ↦ intercept + coef'x. `coef` has a row per predictor and a column per response."""

    kind: Literal["linear"] = "linear"
    coef: _Array
    intercept: _Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        for name, levels in self.categories.items():
            if not set(indicator_names(name, levels)) <= set(self.predictors):
                raise ValueError(f"the categories of {name!r} must be among the predictors")
        K = len(self.responses)
        return self._require_shapes(coef=(len(self.predictors), K), intercept=(K,))

    def evaluate(self, X: Floats) -> Floats:
        return self.intercept + X @ self.coef


class ConvexFit(_Fit):
    """x ↦ the largest of values[i] + ⟨slopes[i], x − points[i]⟩, or the smallest for a concave fit."""

    kind: Literal["convex", "concave"]
    points: _Array
    values: _Array
    slopes: _Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if len(self.responses) != 1:
            raise ValueError("responses must be one name")
        shape = (self.values.size, len(self.predictors))
        return self._require_shapes(points=shape, slopes=shape, values=shape[:1])

    def evaluate(self, X: Floats) -> Floats:
        return self._sign * self._planes().envelope(X)[:, None]

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return the slopes of the plane that gives the fit at each row: at one of the points, its own."""
        return self.slopes[self._planes().supporting(self.numbers(X))]

    @property
    def _sign(self) -> int:
        return 1 if self.kind == "convex" else -1

    def _planes(self) -> Planes:
        return Planes(self.points, self._sign * self.values, self._sign * self.slopes)


Fit = LinearFit | ConvexFit
