"""The linear formulations: their limits and scaling hints, and their fit and penalty in NumPy."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np
from scipy import sparse

from drodata import Dataset
from droreg import thresholds
from droreg.aliases import Component, Expression, Floats, Model
from droreg.errors import InputError, NotApplicableError, OptionError
from droreg.formulations.base import Formulation
from droreg.formulations.fit import columns_of
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.hints import mark_linking, penalty_spread, state_size
from droreg.formulations.limits import check_coefficients
from droreg.formulations.linear.adversary import steepest_ascent
from droreg.formulations.linear.equations import (
    declare_coefficients,
    declare_decomp_penalty,
    declare_exact_penalty,
    declare_mlr_penalty,
    linear_fit,
)
from droreg.formulations.linear.fit import LinearFit
from droreg.formulations.linear.guarantees import Bounds, out_of_sample_bounds
from droreg.formulations.linear.signs import augmented, corner_norms, count_corners
from droreg.formulations.losses.base import Design
from droreg.formulations.predictors import centred
from droreg.formulations.regression import regression_of
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.formulations.worst_case import Ascent
from droreg.lazy.expressions import Point, variable_bounds
from droreg.lazy.keys import Index
from droreg.lazy.matrices import FINEST_SHARE, AnyMatrix
from droreg.lazy.norms.lp import column_norm, vector_norms
from droreg.options.settings import Settings

_SHAPE_OPTIONS = ("linear", "increasing", "decreasing", "slope", "max_slope")
_UNITS = {
    "coef": "{1} per {0}",
    **dict.fromkeys(["intercept", "level", "level_definition"], "{0}"),
    **dict.fromkeys(["penalty", "penalty_bound", "row_norm", "magnitude", "magnitude_bound"], "scaled units"),
}


class LinearFormulation(Formulation):
    """A new linear model needs only `declare_penalty` and `penalty`."""

    default_norm = 2.0
    fit_variables = ("coef", "intercept", "level")
    height_variables = ("intercept", "level")
    defining_rows = "level_definition"

    @abstractmethod
    def declare_penalty(self, block: Model, order: float) -> None:
        """Declare `block.penalty`, given the order of the dual norm."""

    @abstractmethod
    def penalty(self, B_tilde: Floats, order: float) -> float:
        """Return the same in NumPy. B̃ is scaled, and each column is divided by its transport cost."""

    def check_settings(self, settings: Settings) -> None:
        for name in _SHAPE_OPTIONS:
            if getattr(settings, name) != Settings.model_fields[name].default:
                raise OptionError(name, f"is for the convex and concave models, not {self.name}.")
        if settings.radius == "rule":
            raise OptionError("radius", f"'rule' is for the convex and concave models, not {self.name}.")

    def checked_sample(self, data: Dataset) -> Sample:
        check_coefficients(len(data.predictors), len(data.responses))
        return Sample.of(data, is_sparse=None)

    def movable_columns(self, data: Dataset) -> tuple[str, ...]:
        return data.predictors + data.responses

    def declare(self, block: Model) -> None:
        regression = regression_of(block)
        declare_coefficients(block)
        if not self.options.intercept:
            block.intercept.fix(0)
        variables = [*block.level.values(), *block.coef.values()]
        regression.declare_loss(
            Design(_design(regression.sample.matrix, regression.units.x.centre), variables)
        )
        self.declare_penalty(block, regression.dual_order)
        self._add_hints(block, regression.units)

    def fitted(self, block: Model, observation: int, response: str) -> Expression:
        return linear_fit(block, observation, response)

    def recover(self, block: Model, point: Point) -> LinearFit:
        regression = regression_of(block)
        coef = point[block.coef].reshape(len(block.predictors), -1)
        # Far from x = 0, a solver's tolerance on the intercept would spoil the fit. So it follows the level.
        level = point[block.level]
        at_centre = regression.units.x.centre @ coef
        lower, upper = np.transpose([variable_bounds(variable) for variable in block.intercept.values()])
        intercept = np.clip(level - at_centre, lower, upper)
        level = np.where(intercept == level - at_centre, level, intercept + at_centre)
        point[block.intercept] = intercept
        point[block.level] = level

        assert regression.design is not None
        residuals = regression.sample.Y.T - np.vstack([level, coef]).T @ regression.design.matrix.T
        regression.loss_rows.recover(block, point, residuals.T)
        fit = LinearFit(**columns_of(regression.sample.data, self.options), coef=coef, intercept=intercept)
        self._recover_penalty(block, point, fit)
        return fit

    def tie_variables(self, block: Model, point: Point) -> None:
        coef = point[block.coef].reshape(len(block.predictors), -1)
        point[block.level] = point[block.intercept] + regression_of(block).units.x.centre @ coef

    def unit_template(self, component: str, index: Index, n_predictors: int) -> str | None:
        return _UNITS.get(component)

    def is_slow_to_solve(self, sample: Sample) -> bool:
        return bool(sample.matrix.shape[1] * sample.Y.shape[1] >= thresholds.ROUGH_TUNING_MIN_COEFFICIENTS)

    def is_attained(self, n_responses: int) -> bool:
        return self.loss.wasserstein_type == 1 or (self.loss.is_symmetric and n_responses == 1)

    def steepest_ascent(self, fit: LinearFit, fitted: FittedData) -> Ascent:
        return steepest_ascent(fit, fitted)

    def _recover_penalty(self, block: Model, point: Point, fit: LinearFit) -> None:
        regression = regression_of(block)
        point[block.penalty] = self.penalty(fit.priced_B_tilde(regression.units), regression.dual_order)

    def _add_hints(self, block: Model, units: Units) -> None:
        x, y = units.x, units.y
        state_size(block, block.coef, units.slope_spread)
        state_size(block, block.level, y.spread, origin=y.centre)
        state_size(
            block, block.intercept, y.spread * max(1, np.abs(x.centre / x.spread).max()), origin=y.centre
        )
        self._add_penalty_hints(block, units)
        mark_linking(block, [block.coef, block.level, self._norm_variable(block)])

    def _norm_variable(self, block: Model) -> Component:
        return block.penalty

    def _add_penalty_hints(self, block: Model, units: Units) -> None:
        at_zero = augmented(np.zeros(units.slope_scale.shape)) / units.costs
        _state_norm_size(block, block.penalty, self.penalty(at_zero, regression_of(block).dual_order))


class PublishedFormulation(LinearFormulation):
    """Its penalty is at least κ(B), which the out-of-sample bounds rest on."""

    def objective_meaning(self, n_responses: int) -> Literal["worst case", "upper bound"]:
        return "worst case" if n_responses == 1 and self.is_attained(1) else "upper bound"

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        """Return an m such that L Σ_k ‖b_k‖_* is at most m times the penalty."""
        return math.sqrt(n_responses) if norm == 2 else n_responses

    def bounds(
        self,
        fit: LinearFit,
        fitted: FittedData,
        confidence: float,
        data_bound: float | None,
        penalty_bound: float | None,
    ) -> Bounds:
        if self.loss.wasserstein_type != 1:
            raise NotApplicableError(f"The out-of-sample bounds do not hold for the {self.loss.name}.")
        factor = self.row_norm_factor(len(fit.responses), fitted.norm)
        return out_of_sample_bounds(fit, fitted, self.penalty, factor, confidence, data_bound, penalty_bound)


class Decomp(PublishedFormulation):
    def declare_penalty(self, block: Model, order: float) -> None:
        declare_decomp_penalty(block, order)

    def penalty(self, B_tilde: Floats, order: float) -> float:
        return self.loss.lipschitz_factor * float(vector_norms(B_tilde, order).sum())

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        return 1.0

    def _recover_penalty(self, block: Model, point: Point, fit: LinearFit) -> None:
        regression = regression_of(block)
        norms = vector_norms(fit.priced_B_tilde(regression.units), regression.dual_order)
        point[block.row_norm] = self.loss.lipschitz_factor * norms

    def _norm_variable(self, block: Model) -> Component:
        return block.row_norm

    def _add_penalty_hints(self, block: Model, units: Units) -> None:
        _state_norm_size(block, block.row_norm, at_zero=self.loss.lipschitz_factor / units.y.cost)


class Mlr(PublishedFormulation):
    def declare_penalty(self, block: Model, order: float) -> None:
        declare_mlr_penalty(block, order)

    def penalty(self, B_tilde: Floats, order: float) -> float:
        return self.loss.lipschitz_factor * column_norm(B_tilde, order)

    def _recover_penalty(self, block: Model, point: Point, fit: LinearFit) -> None:
        point[block.magnitude] = np.abs(fit.coef * regression_of(block).units.slope_scale)
        super()._recover_penalty(block, point, fit)

    def _add_penalty_hints(self, block: Model, units: Units) -> None:
        state_size(block, block.magnitude, units.slope_spread * units.slope_scale)
        super()._add_penalty_hints(block, units)


class Exact(PublishedFormulation):
    def checked_sample(self, data: Dataset) -> Sample:
        if self.loss.wasserstein_type != 1 and len(data.responses) > 1:
            raise InputError(
                f"The {self.loss.name} of several responses has no exact model. Use mlr or decomp, "
                "which minimise a bound on the worst case."
            )
        count_corners(len(data.responses))
        return super().checked_sample(data)

    def declare_penalty(self, block: Model, order: float) -> None:
        declare_exact_penalty(block, order, self.loss.slopes)

    def penalty(self, B_tilde: Floats, order: float) -> float:
        return float(corner_norms(B_tilde, order, self.loss.slopes).max())

    def objective_meaning(self, n_responses: int) -> Literal["worst case", "upper bound"]:
        return "worst case" if self.is_attained(n_responses) else "upper bound"

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        return min(n_responses, self.loss.lipschitz_factor * super().row_norm_factor(n_responses, norm))

    def _add_penalty_hints(self, block: Model, units: Units) -> None:
        """At B = 0 the corner of the steepest slopes has the largest norm, so there is no need to try all."""
        at_zero = vector_norms(self.loss.lipschitz_factor / units.y.cost, regression_of(block).dual_order)
        _state_norm_size(block, block.penalty, at_zero)


def _design(X: AnyMatrix, centre: Floats) -> AnyMatrix:
    """Return a column of ones beside the centred X."""
    if not isinstance(X, np.ndarray):
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        joined: AnyMatrix = sparse.hstack([ones, sparse.csr_array(centred(X, centre))])
        return joined
    design = np.ones((len(X), 1 + len(centre)), order="F")
    np.subtract(X, centre, out=design[:, 1:])
    return design


def _state_norm_size(block: Model, norm: Component, at_zero: Floats | float) -> None:
    """`at_zero` is the norm's value where every coefficient is 0."""
    spread = penalty_spread(regression_of(block).units, block)
    state_size(block, norm, np.maximum(spread, FINEST_SHARE * at_zero), at_zero)
