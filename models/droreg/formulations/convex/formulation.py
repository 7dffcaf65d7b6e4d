"""The convex and concave formulations: their limits, slope bounds and scaling hints, and their fit."""

from collections.abc import Collection, Hashable
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
import pyomo.core as pyo
from numpy.typing import ArrayLike

from drodata import Dataset, find_column, numeric_columns
from drodata.columns import listed
from droreg.aliases import Expression, Model
from droreg.errors import InputError, OptionError
from droreg.formulations.base import Formulation, OptimalFace
from droreg.formulations.convex.equations import declare_drcr
from droreg.formulations.convex.fit import ConvexFit
from droreg.formulations.convex.planes import Planes
from droreg.formulations.convex.points import locate_points
from droreg.formulations.convex.slopes import canonical_slopes
from droreg.formulations.fit import columns_of
from droreg.formulations.hints import penalty_spread, state_size
from droreg.formulations.limits import refuse_above
from droreg.formulations.regression import Regression, regression_of
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.statement import Index
from droreg.options.settings import Settings

# At this many points the dense matrix of `structured` takes 4.6 GB, with room for an analyst's rows.
MAX_POINTS = 24_000
MAX_PREDICTORS = 100
MAX_OBSERVATIONS = 1_000_000
# A fold is fitted to a third of the points, within these limits.
_FOLD_POINTS = 400, 1000
_FOLD_POINTS_OF_ONE_PREDICTOR = 10_000
# A value further under the envelope than this many ordinary residuals is more than solver tolerance.
_BELOW_ENVELOPE = 5e-7
_UNITS = {
    "slope": "{y} per {1}",
    "secant": "{y} per {x}",
    **dict.fromkeys(["value", "convexity"], "{y}"),
    **dict.fromkeys(["penalty", "penalty_bound"], "scaled units"),
}


class Convex(Formulation):
    curvature: ClassVar[int] = 1
    kind: ClassVar[Literal["convex", "concave"]] = "convex"
    default_norm = 1.0
    fit_variables = ("value", "slope")
    height_variables = ("value",)
    defining_rows = "convexity"

    def check_settings(self, settings: Settings) -> None:
        if not settings.intercept:
            raise OptionError("intercept", f"can be turned off only in the linear models, not {self.name}.")

    def checked_sample(self, data: Dataset) -> Sample:
        subject = f"A {self.name} fit"
        if len(data.responses) != 1:
            raise InputError(f"{subject} takes one response, not {len(data.responses)}.")
        if data.categories:
            raise InputError(
                f"{subject} takes no categories, as in {listed(list(data.categories))}. "
                "Choose the predictors (with -x, in the command), or fit each category on its own."
            )
        refuse_above(
            MAX_PREDICTORS,
            len(data.predictors),
            subject,
            "predictors",
            "Choose fewer, or use a linear model.",
        )
        sample = Sample.of(data)
        if len(data.predictors) > 1:
            advice = "Fit a sample of the rows, or round the predictors, since equal points are merged."
            refuse_above(
                MAX_POINTS, sample.n_points, f"{subject} of several predictors", "distinct points", advice
            )
        refuse_above(
            MAX_OBSERVATIONS, len(sample), subject, "distinct rows", "Fit a sample, or round the columns."
        )
        return sample

    def movable_columns(self, data: Dataset) -> tuple[str, ...]:
        return data.predictors

    def declare(self, block: Model) -> None:
        regression = regression_of(block)
        block.location, block.point_of = locate_points(regression.sample)
        block.point_at = partial(point_at, regression)
        declare_drcr(block, self.curvature, regression.dual_order)
        regression.declare_loss()
        _bound_slopes(regression, block.points)
        _add_hints(block, regression.units)

    def fitted(self, block: Model, observation: int, response: str) -> Expression:
        return block.value[block.location.of_observation[observation]]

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
        fit = ConvexFit(**columns_of(sample.data), kind=self.kind, points=X, values=values, slopes=slopes)
        regression.loss_rows.recover(block, point, sample.Y - fit.evaluate(sample.X))
        point[block.penalty] = fit.lipschitz_constant(regression.units, regression.dual_order)
        return fit

    @property
    def tie_note(self) -> str:
        return "The slopes are the solver's, not the canonical ones."

    def canonical(self, block: Model, point: Point, face: OptimalFace) -> tuple[Point, tuple[str, ...]]:
        point, kept = canonical_slopes(block, self.curvature, point, face)
        return point, (f"{kept} of {len(block.points)} points keep the solver's slopes.",) if kept else ()

    def unit_template(self, component: str, index: Index, n_predictors: int) -> str | None:
        compares_slopes = component == "convexity" and n_predictors == 1 and index[0] in ("left", "right")
        return _UNITS.get("secant" if compares_slopes else component)

    def rule_radius(self, count: float, sample: Sample) -> float:
        return float(count ** (-2 / max(sample.X.shape[1], 5)))

    def most_points_in_a_fold(self, sample: Sample) -> int:
        if sample.X.shape[1] == 1:
            return _FOLD_POINTS_OF_ONE_PREDICTOR
        return int(np.clip(sample.n_points // 3, *_FOLD_POINTS))


class Concave(Convex):
    curvature = -1
    kind = "concave"


def point_at(regression: Regression, x: "dict[str, float] | pd.Series | ArrayLike") -> Hashable:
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
    for j, spread in zip(block.predictors, regression.units.slope_spread.ravel().tolist(), strict=True):
        block.scaling_factor[block.slope.add((point, j))] = 1 / spread
    _bound_slopes(regression, [point])
    if len(location) == 1:
        block.secant.add(point)
        block.outer_points.add(point)
    for family in relisted:
        family.list_rows()


def _bound_slopes(regression: Regression, points: Collection[Hashable]) -> None:
    slope = regression.block.slope
    for j, bounds in _slope_bounds(regression).items():
        for i in points if np.isfinite(bounds).any() else ():
            slope[i, j].bounds = bounds


def _slope_bounds(regression: Regression) -> dict[str, tuple[float, float]]:
    """Return the range that the options leave each predictor's slope, in the data's units."""
    options = regression.options
    predictors = regression.sample.data.predictors
    bounds = {}
    cap = np.inf if options.max_slope is None else options.max_slope
    for j, scale in zip(predictors, regression.units.slope_scale.ravel().tolist(), strict=True):
        bounds[j] = -cap / scale, cap / scale
    limits = [
        *(("increasing", name, 0.0, None) for name in options.increasing),
        *(("decreasing", name, None, 0.0) for name in options.decreasing),
        *(("slope", name, low, high) for name, (low, high) in options.slope.items()),
    ]
    for option, name, low, high in limits:
        j = find_column(name, predictors, "predictors")
        low = bounds[j][0] if low is None else max(low, bounds[j][0])
        high = bounds[j][1] if high is None else min(high, bounds[j][1])
        if not (low <= high and low < np.inf and high > -np.inf):
            raise OptionError(option, f"leaves {j!r} no slope: it would be from {low:g} to {high:g}.")
        bounds[j] = low, high
    return bounds


def _add_hints(block: Model, units: Units) -> None:
    state_size(block, block.penalty, penalty_spread(units, block.radius.value))
    state_size(block, block.value, units.y.spread, origin=units.y.centre)
    state_size(block, block.slope, units.slope_spread)
    if len(block.predictors) == 1:
        state_size(block, block.secant, units.slope_spread)
    block.linking = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="Variables that tie the points together")
    for variable in (block.value, block.penalty):
        block.linking.set_value(variable, 1, expand=False)
