"""What every fit has: its columns, and how it reads new rows. It holds plain numbers and no model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from drodata import Dataset
from drodata.categories import indicator_names, input_names, with_indicators
from drodata.columns import as_pandas, has_names, matched_table, numeric_matrix
from drodata.dates import with_days
from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import AnyMatrix, dense
from droreg.options.settings import ModelOptions, UnknownLevels

if TYPE_CHECKING:
    from droreg.formulations.term_sum import TermSum

CONSTANT_SHARE = 0.02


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

    slopes_title: ClassVar[str] = "Mean slopes"
    """What plots call its `mean_slopes`."""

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
        return self.inverse_link(self.evaluate(self.matrix(X)))

    def link(self, Y: Floats) -> Floats:
        """Return responses as the loss sees them: in logarithms, if the error is multiplicative."""
        return Y

    def inverse_link(self, values: Floats) -> Floats:
        return values

    def numbers(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return new rows as an array that `evaluate` takes."""
        return dense(self.matrix(X))

    def matrix(self, X: pd.DataFrame | ArrayLike) -> AnyMatrix:
        """As `numbers`, but sparse rows stay sparse."""
        return as_matrix(X, self, self.unknown_levels)

    @abstractmethod
    def evaluate(self, X: AnyMatrix) -> Floats:
        """Return the `link` of the predictions, for finite numbers in the predictors' order."""

    @property
    @abstractmethod
    def by_level(self) -> tuple[TermSum, ...]:
        """The fit at each quantile or expectile, or else itself alone."""

    @property
    @abstractmethod
    def mean_slopes(self) -> Floats:
        """The slope of each response (across) in each predictor (down), averaged where it varies."""

    @abstractmethod
    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        """Return by name the figures that a bootstrap gives intervals for. The `weights` of X sum to 1."""

    @abstractmethod
    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        """Return the numbers that a summary shows, and a typical size for each."""

    def _named(self, name: str, rows: Iterable[object], table: Floats) -> dict[str, float]:
        """Name each entry of a table that has a column for each response."""
        names = (f"{name}[{row},{response}]" for row in rows for response in self.responses)
        return dict(zip(names, table.ravel().tolist(), strict=True))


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
