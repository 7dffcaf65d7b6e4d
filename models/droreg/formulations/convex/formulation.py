"""The convex and concave formulations: their limits and scaling hints, and their fit."""

from collections.abc import Collection, Hashable, Mapping
from functools import partial
from itertools import compress
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset, numeric_columns
from droreg import thresholds
from droreg.aliases import Expression, Floats, Model, Variable
from droreg.errors import InputError, OptionError
from droreg.formulations.base import Formulation, OptimalFace
from droreg.formulations.convex.adversary import steepest_ascent
from droreg.formulations.convex.all_pairs import MOST_EXACT_POINTS
from droreg.formulations.convex.equations import convex_fit, declare_drcr
from droreg.formulations.convex.fit import ConvexFit, steepest
from droreg.formulations.convex.planes import Planes
from droreg.formulations.convex.points import locate_points
from droreg.formulations.convex.projection import Ball
from droreg.formulations.convex.shape_options import linear_predictors, slope_bounds
from droreg.formulations.convex.slope_ranges import slope_ranges
from droreg.formulations.convex.slopes import canonical_slopes
from droreg.formulations.fit import columns_of
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.hints import mark_linking, penalty_spread, state_size
from droreg.formulations.limits import refuse_above
from droreg.formulations.losses.base import Design
from droreg.formulations.regression import Regression, regression_of
from droreg.formulations.sample import Sample
from droreg.formulations.units import transport_costs
from droreg.formulations.worst_case import Ascent
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.keys import Index
from droreg.lazy.norms.lp import dual_order
from droreg.lazy.sums.screening import is_tall
from droreg.options.settings import Settings

# `structured` takes about 4.5 kB for each point, times 3 more than the predictors. Under a tighter tolerance
# than this it also needs a dense factor, which takes 5 GB at `MOST_EXACT_POINTS`.
MAX_ENTRIES = 2_500_000
LOOSE_TOLERANCE = 1e-3
MAX_PREDICTORS = 100
MAX_LINEAR = 1000
MAX_OBSERVATIONS = 1_000_000
# A fold is fitted to a third of the points, within these limits.
_FOLD_POINTS = 400, 1000
_FOLD_POINTS_OF_ONE_PREDICTOR = 10_000
# A value further under the envelope than this many ordinary residuals is more than solver tolerance.
_BELOW_ENVELOPE = 5e-7
_UNITS = {
    "slope": "{y} per {1}",
    "coef": "{1} per {0}",
    "secant": "{y} per {x}",
    **dict.fromkeys(["value", "convexity"], "{y}"),
    **dict.fromkeys(["penalty", "penalty_bound", "coef_norm", "coef_bound"], "scaled units"),
}


class Convex(Formulation):
    curvature = 1
    kind: ClassVar[Literal["convex", "concave"]] = "convex"
    default_norm = 1.0
    fit_variables = ("value", "slope", "coef")
    height_variables = ("value",)
    defining_rows = "convexity"

    def check_settings(self, settings: Settings) -> None:
        if not settings.intercept:
            raise OptionError("intercept", f"can be turned off only in the linear models, not {self.name}.")

    def checked_sample(self, data: Dataset) -> Sample:
        subject = f"A {self.name} fit"
        if len(data.responses) != 1:
            raise InputError(f"{subject} takes one response, not {len(data.responses)}.")
        sample = Sample.of(data, linear_predictors(data, self.options))
        if not (width := len(sample.point_predictors)):
            raise InputError(
                f"{subject} needs a predictor that is neither linear nor a category. Use a linear model."
            )
        refuse_above(MAX_PREDICTORS, width, subject, "predictors", "Choose fewer, or use a linear model.")
        refuse_above(
            MAX_LINEAR, len(sample.linear), subject, "linear terms", "Choose fewer, or merge levels."
        )
        if width > 1:
            self._refuse_too_many_points(sample.n_points, width)
        refuse_above(
            MAX_OBSERVATIONS, len(sample), subject, "distinct rows", "Fit a sample, or round the columns."
        )
        return sample

    def _refuse_too_many_points(self, count: int, width: int) -> None:
        advice = "Fit a sample of the rows, or round the predictors, since equal points are merged."
        subject = f"A {self.name} fit of {width} predictors"
        refuse_above(MAX_ENTRIES // (width + 3), count, subject, "distinct points", advice)
        if self.tolerance < LOOSE_TOLERANCE:
            advice = f"A tolerance of {LOOSE_TOLERANCE:g} or more would take them all. Or {advice.lower()}"
            refuse_above(
                MOST_EXACT_POINTS, count, f"{subject}, at this tolerance,", "distinct points", advice
            )

    def movable_columns(self, data: Dataset) -> tuple[str, ...]:
        return data.predictors

    def declare(self, block: Model) -> None:
        regression = regression_of(block)
        block.location, block.point_of = locate_points(regression.sample)
        block.point_at = partial(point_at, regression)
        declare_drcr(block, regression.sample.linear, self.curvature, regression.dual_order)
        regression.declare_loss(_design(block, regression.sample))
        bounds = _slope_bounds(regression)
        _bound_slopes(block, block.points, bounds)
        for j in block.linear_predictors:
            block.coef[j, block.responses.first()].bounds = bounds[j]
        _add_hints(block, regression)

    def fitted(self, block: Model, observation: int, response: str) -> Expression:
        return convex_fit(block, observation, response)

    def recover(self, block: Model, point: Point) -> ConvexFit:
        """Any planes give a convex function, so this finds a fit even where the loop stopped early."""
        regression = regression_of(block)
        sign = self.curvature
        X = block.location.to_numpy()
        values = point[block.value]
        slopes = point[block.slope].reshape(X.shape)
        planes = Planes(X, sign * values, sign * slopes)
        envelope = sign * planes.envelope(X)
        if (is_below := sign * (envelope - values) > _BELOW_ENVELOPE * regression.units.y.spread).any():
            point[block.slope] = slopes = np.where(is_below[:, None], slopes[planes.highest(X)], slopes)
            point[block.value] = values = np.where(is_below, envelope, values)

        sample = regression.sample
        coef = point[block.coef] if sample.linear else np.zeros(0)
        shape = {"points": X, "values": values, "slopes": slopes, "linear": sample.linear, "coef": coef}
        fit = ConvexFit.model_validate(columns_of(sample.data, self.options) | shape | {"kind": self.kind})
        fitted = envelope[sample.point_numbers] + fit.linear_part(sample.X)
        regression.loss_rows.recover(block, point, sample.Y - fitted[:, None])
        order = regression.dual_order
        point[block.penalty] = fit.lipschitz_constant(regression.units, order, self.loss.slopes)
        if sample.linear:
            linear_units = regression.units.of_predictors(sample.is_linear)
            point[block.coef_norm] = self.loss.lipschitz_factor * steepest(fit.coef.T, linear_units, order)
        return fit

    def uncentred_terms(self, block: Model, far: float) -> tuple[list[Variable], list[Variable], Floats]:
        regression = regression_of(block)
        x = regression.units.of_predictors(regression.sample.is_linear).x
        is_far = np.abs(x.centre) > far * x.spread
        coefs = [block.coef[j, block.responses.first()] for j in compress(block.linear_predictors, is_far)]
        return list(block.value.values()), coefs, x.centre[is_far]

    def is_attained(self, n_responses: int) -> bool:
        """The loss has to be steepest far out, where a convex fit is above y and a concave one below."""
        tail_slope = self.loss.slopes[self.curvature < 0]
        return self.loss.wasserstein_type == 1 and abs(tail_slope) == self.loss.lipschitz_factor

    def objective_meaning(self, n_responses: int) -> Literal["worst case", "upper bound"]:
        return "worst case" if self.is_attained(n_responses) else "upper bound"

    def slope_ranges(
        self,
        fit: ConvexFit,
        X: Floats,
        scales: Mapping[str, float],
        spreads: Mapping[str, float],
        penalty: float,
    ) -> tuple[Floats, Floats]:
        slope_scale = np.array([scales[j] for j in fit.predictors]) / scales[fit.responses[0]]
        costs = transport_costs(self.options, fit.predictors, fit.categories)
        prices = slope_scale / [costs.get(j, 1.0) for j in fit.predictors]
        ball = Ball(prices, dual_order(self.transport_norm), penalty / self.loss.lipschitz_factor)
        bounds = slope_bounds(self.options, fit.predictors, fit.linear, slope_scale)
        low, high = slope_ranges(fit, X, np.array(list(bounds.values())), ball, spreads[fit.responses[0]])
        return low[..., None], high[..., None]

    def steepest_ascent(self, fit: ConvexFit, fitted: FittedData) -> Ascent:
        return steepest_ascent(fit, fitted)

    @property
    def tie_note(self) -> str:
        return "The slopes are the solver's, not the canonical ones."

    def canonical(self, block: Model, point: Point, face: OptimalFace) -> tuple[Point, tuple[str, ...]]:
        return canonical_slopes(block, self.curvature, point, face)

    def unit_template(self, component: str, index: Index, n_predictors: int) -> str | None:
        compares_slopes = component == "convexity" and n_predictors == 1 and index[0] in ("left", "right")
        return _UNITS.get("secant" if compares_slopes else component)

    def rule_radius(self, count: float, sample: Sample) -> float:
        return float(count ** (-2 / max(len(sample.point_predictors), 5)))

    def is_slow_to_solve(self, sample: Sample) -> bool:
        return len(sample.point_predictors) > 1 and sample.n_points >= thresholds.ROUGH_TUNING_MIN_POINTS

    def most_points_in_a_fold(self, sample: Sample) -> int:
        if len(sample.point_predictors) == 1:
            return _FOLD_POINTS_OF_ONE_PREDICTOR
        return int(np.clip(sample.n_points // 3, *_FOLD_POINTS))


class Concave(Convex):
    curvature = -1
    kind = "concave"


def point_at(regression: Regression, x: dict[str, float] | pd.Series | ArrayLike) -> Hashable:
    """Return the point at `x`, given by name or in the predictors' order. A new point has no loss."""
    block = regression.block
    row = pd.DataFrame([x]) if isinstance(x, dict | pd.Series) else np.reshape(x, (1, -1))
    location = tuple(numeric_columns(row, list(block.predictors))[0].tolist())
    point: Hashable | None = block.location.find(location)
    if point is None:
        point = f"at({', '.join(map(repr, location))})"
        _add_point(regression, point, location)
    return point


def _add_point(regression: Regression, point: Hashable, location: tuple[float, ...]) -> None:
    block = regression.block
    families = map(block.component, ("convexity", "penalty_bound"))
    relisted = [family for family in families if isinstance(family, Lazy) and family.is_listed]
    if edited := [family.name for family in relisted if family.is_edited]:
        raise InputError(
            f"The rows of {edited[0]} were edited. Add points with point_at before editing them."
        )
    block.points.add(point)
    block.location.add(point, location)
    block.value.add(point)
    for j, spread in zip(
        block.predictors,
        regression.units.slope_spread[~regression.sample.is_linear].ravel().tolist(),
        strict=True,
    ):
        block.scaling_factor[block.slope.add((point, j))] = 1 / spread
    _bound_slopes(block, [point], _slope_bounds(regression))
    if len(location) == 1:
        block.secant.add(point)
        block.outer_points.add(point)
    for family in relisted:
        family.list_rows()


def _design(block: Model, sample: Sample) -> Design | None:
    """Return an indicator of each point beside the linear predictors, if that is narrow enough to pay."""
    width = sample.n_points + len(sample.linear)
    if width > thresholds.CONVEX_DESIGN_MAX_COLUMNS or not is_tall(len(sample), width):
        return None
    matrix = np.zeros((len(sample), width), order="F")
    matrix[np.arange(len(sample)), sample.point_numbers] = 1
    matrix[:, sample.n_points :] = sample.X[:, sample.is_linear]
    return Design(matrix, [*block.value.values(), *(block.coef.values() if sample.linear else ())])


def _slope_bounds(regression: Regression) -> dict[str, tuple[float, float]]:
    sample = regression.sample
    options = regression.formulation.options
    return slope_bounds(options, sample.data.predictors, sample.linear, regression.units.slope_scale)


def _bound_slopes(
    block: Model, points: Collection[Hashable], bounds: Mapping[str, tuple[float, float]]
) -> None:
    for j in block.predictors:
        for i in points if np.isfinite(bounds[j]).any() else ():
            block.slope[i, j].bounds = bounds[j]


def _add_hints(block: Model, regression: Regression) -> None:
    units = regression.units
    is_linear = regression.sample.is_linear
    linking = [block.value, block.penalty]
    state_size(block, block.penalty, penalty_spread(units, block))
    state_size(block, block.value, units.y.spread, origin=units.y.centre)
    state_size(block, block.slope, units.slope_spread[~is_linear])
    if len(block.predictors) == 1:
        state_size(block, block.secant, units.slope_spread[~is_linear])
    if is_linear.any():
        state_size(block, block.coef, units.slope_spread[is_linear])
        state_size(block, block.coef_norm, penalty_spread(units, block))
        linking += [block.coef, block.coef_norm]
    mark_linking(block, linking)
