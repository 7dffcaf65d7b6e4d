"""A fitted function, in the data's units. It holds plain numbers and no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from drodata import Dataset
from drodata.categories import indicator_names, input_names, with_indicators
from drodata.columns import as_pandas, has_names, matched_table, numeric_matrix
from drodata.dates import with_days
from droreg.aliases import Floats, Mask, Model
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.units import Units
from droreg.lazy.matrices import AnyMatrix, dense
from droreg.options.settings import ModelOptions, UnknownLevels

CONSTANT_SHARE = 0.02


def _finite_array(numbers: ArrayLike) -> Floats:
    try:
        array = np.array(numbers, dtype=np.float64)
    except TypeError as error:
        raise ValueError("must hold numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("must hold finite numbers")
    return array


Array = Annotated[Floats, PlainValidator(_finite_array), PlainSerializer(lambda array: array.tolist())]


# A plot of a fit and its data, on one matplotlib Axes.
type Panel = Callable[[Any, FittedData], None]
# The slope in the predictor of this number, or the fit's value at this row of predictors.
type Subject = int | Floats


class Fit(BaseModel, ABC):
    """A fitted function, in the data's units.

    Attributes:
        predictors: Its inputs. A category has one for each level, named `column=level`.
        responses: Its outputs.
        categories: The levels of each categorical column.
        dates: The predictors that are dates, which count in days.
        exact_codes: Whether letter case tells levels such as AA and Aa apart.
        unknown_levels: Whether a new level is an `"error"`, or has the `"average"` of the levels' effects.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    slopes_title: ClassVar[str]
    """What plots call its `mean_slopes`."""
    free_slopes: ClassVar[bool] = False
    """Whether other slopes would give the same values at the training rows."""

    predictors: tuple[str, ...] = Field(min_length=1)
    responses: tuple[str, ...] = Field(min_length=1)
    categories: dict[str, tuple[str, ...]] = {}
    # As in `Dataset`. The defaults are those of fits that were saved without these fields.
    dates: tuple[str, ...] = ()
    exact_codes: bool = False
    unknown_levels: UnknownLevels = "error"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fit) and self.model_dump() == other.model_dump()

    @model_validator(mode="after")
    def _categories_are_spelt_out(self) -> Self:
        for name, levels in self.categories.items():
            if not set(indicator_names(name, levels)) <= set(self.predictors):
                raise ValueError(f"the categories of {name!r} must be among the predictors")
        return self

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the columns that `predict` returns."""
        return self.responses

    def predict(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return one column per response. A table's columns are matched by name, an array's by position."""
        return self.evaluate(self.matrix(X))

    def numbers(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return new rows as an array that `evaluate` takes."""
        return dense(self.matrix(X))

    def matrix(self, X: pd.DataFrame | ArrayLike) -> AnyMatrix:
        """As `numbers`, but sparse rows stay sparse."""
        return as_matrix(X, self, self.unknown_levels)

    @abstractmethod
    def evaluate(self, X: AnyMatrix) -> Floats:
        """As `predict`, for finite numbers in the predictors' order."""

    @abstractmethod
    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return the slope in each predictor at each row."""

    def slopes_at(self, X: Floats) -> Floats:
        """Return the slopes by row, predictor and response."""
        return np.broadcast_to(self.mean_slopes, (len(X), *self.mean_slopes.shape))

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> pd.Series[float]:
        """Return by name the figures that a bootstrap gives intervals for. The `weights` of X sum to 1."""
        raise NotImplementedError

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        """Say what each of the `estimates` of one level is a figure of."""
        raise NotImplementedError

    def _named(self, name: str, rows: Iterable[object], table: Floats) -> dict[str, float]:
        """Name each entry of a table that has a column for each response."""
        names = (f"{name}[{row},{response}]" for row in rows for response in self.responses)
        return dict(zip(names, table.ravel().tolist(), strict=True))

    def _contrasts(self, slopes: Floats) -> Floats:
        """Measure each level of a category from its first. Only those differences are fixed by the data."""
        slopes = slopes.copy()
        for name, levels in self.categories.items():
            rows = [self.predictors.index(each) for each in indicator_names(name, levels)]
            slopes[rows] -= slopes[rows[0]]
        return slopes

    @property
    def usual_side(self) -> Literal["cost", "output"]:
        """What a function of this shape most often stands for, where rows are benchmarked against it."""
        return "output"

    def in_hull(self, X: Floats) -> Mask | None:
        """Mark the rows in the convex hull of the training rows, if the fit keeps those."""
        return None

    @property
    @abstractmethod
    def mean_slopes(self) -> Floats:
        """The slope of each response (across) in each predictor (down), averaged where it varies."""

    @abstractmethod
    def lipschitz_constant(self, units: Units, order: float, slopes: tuple[float, float]) -> float:
        """Return the most that a loss with these `Loss.slopes` can change, for a move of unit cost."""

    @abstractmethod
    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        """Return the numbers that a summary shows, and an ordinary size for each."""

    @abstractmethod
    def in_units(self, centre: Mapping[str, float], unit: Mapping[str, float]) -> Self:
        """Return the same function, with each column measured from its centre and in its unit."""

    @abstractmethod
    def embed(self, block: Model, within_hull: bool) -> None:
        """Tie a block's `scaled_y[response]` to its `scaled_x[predictor]`, which are in this fit's units."""

    @abstractmethod
    def panels(self) -> dict[str, Panel]:
        """Return the plots that are particular to this kind of fit, by name."""

    def _by_role(self, numbers: Mapping[str, float]) -> tuple[Floats, Floats]:
        """Return the numbers of the predictors, and those of the responses."""
        return np.array([numbers[j] for j in self.predictors]), np.array([numbers[k] for k in self.responses])

    def _require_shapes(self, **shapes: tuple[int, ...]) -> Self:
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise ValueError(f"{name} must have shape {shape}")
        return self


def as_matrix(
    X: pd.DataFrame | ArrayLike, columns: Fit | Dataset, unknown_levels: UnknownLevels
) -> AnyMatrix:
    """Return the predictors of new rows in order, with dates in days and categories spelt out."""
    X = as_pandas(X)
    inputs = input_names(columns.predictors, columns.categories)
    # Unnamed columns are the inputs, or else the predictors with their categories already spelt out.
    is_spelt_out = not has_names(X) and np.ndim(X) == 2 and np.shape(X)[1] == len(columns.predictors)
    if columns.dates:
        X = with_days(matched_table(X, columns.predictors if is_spelt_out else inputs), columns.dates)
    if columns.categories and np.ndim(X) == 2 and not is_spelt_out:
        X = with_indicators(matched_table(X, inputs), columns.categories, columns.exact_codes, unknown_levels)
    return numeric_matrix(X, columns.predictors)


def are_constant(predictions: Floats, spreads: Floats) -> Mask:
    """Mark the columns that barely vary, beside the spreads of their responses."""
    return np.asarray(np.ptp(predictions, axis=0) < CONSTANT_SHARE * spreads)


def columns_of(data: Dataset, options: ModelOptions) -> dict[str, Any]:
    """Return the fields that every fit has, which say how it reads its columns."""
    return {name: getattr(options if name == "unknown_levels" else data, name) for name in Fit.model_fields}
