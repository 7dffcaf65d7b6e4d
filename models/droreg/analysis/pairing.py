"""Pair a result with the data that it was fitted to. A result keeps no data, so that is given again."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from drodata.categories import input_names
from drodata.columns import as_pandas, has_names, matched_table, relabelled, require_same_order
from droreg.aliases import Floats
from droreg.errors import InputError, NotApplicableError, OptionError
from droreg.formulations.distance import outputs_of
from droreg.formulations.fit import Fit
from droreg.formulations.formulation import Formulation
from droreg.formulations.losses.base import Loss
from droreg.formulations.penalties.base import is_attained
from droreg.formulations.penalties.signs import augmented, corner_norms
from droreg.formulations.sample import Sample, Table, as_dataset
from droreg.formulations.term_sum import TermSum
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.transport import Transport
from droreg.formulations.units import Units
from droreg.results.fingerprints import are_outliers
from droreg.results.result import Fitted, Result, result_of


@dataclass(frozen=True, eq=False)
class Pairing:
    """`sample` has the rows that were fitted, and `outliers` any that the screen left out."""

    result: Result
    sample: Sample
    outliers: Dataset
    units: Units

    @classmethod
    def of(
        cls,
        given: Fitted,
        X: Table | Dataset,
        Y: Table | None = None,
        weights: str | ArrayLike | None = None,
        table: pd.DataFrame | None = None,
        groups: str | ArrayLike | None = None,
    ) -> Self:
        """Any outliers are set apart. Data on which the fit then has another loss is refused."""
        result = result_of(given)
        fit = result.whole_fit
        data = dataset_for(result, X, Y, weights, table, groups)
        if result.options.is_multiplicative:
            sample = Formulation(result.model, result.options, math.inf).checked_sample(data)
        else:
            sample = Sample.of(data, is_sparse=None)
        is_outlier = are_outliers(result, fit, sample.matrix, fit.inverse_link(sample.Y))[
            sample.observation_of
        ]
        outliers = sample.data.take(is_outlier)
        if 0 < len(outliers) < len(sample.data):
            sample = sample.of_rows(sample.data.take(~is_outlier))

        pairing = cls(result, sample, outliers, Units.of(sample, result.options))
        for level in pairing.levels.values():
            if not pairing.units.is_same_loss(level.mean_loss, own := level.result.empirical_loss):
                raise InputError(
                    f"This is not the data that was fitted: the loss on it is {level.mean_loss:.6g}, "
                    f"and the fit's is {own or math.nan:.6g}. Give the same rows and weights."
                )
        return pairing

    @cached_property
    def levels(self) -> dict[str, Self]:
        """The pairing of each of the result's `levels`."""
        levels = self.result.levels
        return {name: replace(self, result=level) if name else self for name, level in levels.items()}

    @property
    def data(self) -> Dataset:
        return self.sample.data

    @property
    def weights(self) -> Floats:
        """Those of the rows of `data`, which sum to 1."""
        return self.data.weights / self.data.weights.sum()

    @cached_property
    def formulation(self) -> Formulation:
        return Formulation(self.result.model, self.result.options)

    @cached_property
    def transport(self) -> Transport:
        return self.formulation.transport(self.sample)

    @cached_property
    def allowed_planes(self) -> AllowedPlanes:
        return self.formulation.allowed_planes(self.data, self.units.slope_scale[:, 0])

    # The rest are for a result of one level.

    @property
    def fit(self) -> TermSum:
        return self.result.one_level("This analysis is")

    @property
    def loss(self) -> Loss:
        return self.formulation.loss

    @cached_property
    def residuals(self) -> Floats:
        """Those of the rows of `data`, in scaled units."""
        sample = self.sample
        return (sample.Y - self.fit.evaluate(sample.matrix))[sample.observation_of] / self.units.y.scale

    @property
    def mean_loss(self) -> float:
        return self.loss.mean(self.residuals, self.weights)

    @property
    def is_attained(self) -> bool:
        """Whether the worst case is known, and not just a bound on it."""
        return is_attained(self.loss, self.fit.curvature, len(self.fit.responses))

    def rates_by_corner(self, fit: TermSum) -> Floats:
        """Return how fast a shift can raise a fit's loss, for each corner of signs of its residuals.

        The largest is κ, the loss's Lipschitz constant.
        """
        B_tilde = augmented(fit.steepest_slopes(self.allowed_planes) * self.units.slope_scale)
        return corner_norms(self.transport.priced(B_tilde), self.transport.dual_order, self.loss.tail_slopes)

    def require_declared_loss(self, subject: str) -> None:
        """Refuse to state something of the declared loss as if it held for an analyst's own."""
        if self.sample.is_log:
            raise NotApplicableError(
                f"{subject} for an additive error. A multiplicative one has no worst case."
            )
        if not self.units.is_same_loss(self.mean_loss, self.result.loss):
            raise InputError(f"{subject} for the {self.loss.name}, and an edit replaced this fit's loss.")


def dataset_for(
    result: Result,
    X: Table | Dataset,
    Y: Table | None = None,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
) -> Dataset:
    """Return some data with the columns of a result's fit."""
    fit = result.whole_fit
    if not isinstance(X, Dataset) and Y is not None:
        require_same_order({"X": X, "y": Y, "weights": weights, "table": table, "groups": groups})
        X, Y = _named_as_in(
            fit, outputs_of(result.options) if result.options.is_distance else fit.responses, X, Y
        )
        Y, weights, table, groups = (relabelled(each, X.index) for each in (Y, weights, table, groups))
    data = Formulation(result.model, result.options).arranged(as_dataset(X, Y, weights, table, groups))
    # A distance's column of zeros may have another name.
    if result.options.is_distance and data.responses != fit.responses:
        data = replace(data, table=data.table.assign(**{fit.responses[0]: 0.0}), responses=fit.responses)
    if (set(data.predictors), set(data.responses)) != (set(fit.predictors), set(fit.responses)):
        raise InputError("The data does not have the columns that the fit was made from.")
    # The columns' order and roles are the fit's, even if its categories came here already spelt out.
    return replace(data, **{name: getattr(fit, name) for name in ("predictors", "responses", "categories")})


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"The confidence must be between 0 and 1, not {confidence}.")


def check_counts(counts: bool, data: Dataset) -> None:
    if counts and len(fractions := data.weights[data.weights % 1 > 0]):
        raise OptionError(
            "counts", f"needs weights that are whole counts of rows, and one is {fractions[0]:g}."
        )


def _named_as_in(
    fit: Fit, responses: tuple[str, ...], X: Table, Y: Table
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Columns that have no names take the fit's, in order."""
    X, Y = as_pandas(X), pd.DataFrame(as_pandas(Y))
    if not has_names(Y) and Y.shape[1] == len(responses):
        Y = Y.set_axis(list(responses), axis="columns")
    predictors = tuple(name for name in fit.predictors if name not in responses)
    is_spelt_out = np.shape(X)[1:] == (len(predictors),) and not has_names(X)
    return matched_table(X, predictors if is_spelt_out else input_names(predictors, fit.categories)), Y
