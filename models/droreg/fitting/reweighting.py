"""Fit one sample under many weights and radii, from one compiled model.

A fold is a weighting with some zeros, and a bootstrap's draw is a random one. Other weights give a column
another scale. But a model sees its data only in scaled units, so the same model fits that column times

    its scale in the model / its scale under the weights,

and the fit is then converted back. So all of the model but its loss stays as it was compiled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from droreg import thresholds
from droreg._util.deadline import Deadline
from droreg._util.threads import POOLS
from droreg.aliases import Floats, Ints
from droreg.fitting.declaring import declare
from droreg.fitting.residuals import Residuals
from droreg.formulations.fit import Fit, columns_of
from droreg.formulations.fits import LevelFits
from droreg.formulations.formulation import formulation_for
from droreg.formulations.predictors import positions
from droreg.formulations.regression import Regression, regressions_in
from droreg.formulations.sample import Sample
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.units import scales_under
from droreg.lazy.batch import Style
from droreg.lazy.expressions import Columns, Point
from droreg.lazy.matrices import absolute
from droreg.lazy.scaling import Scaling
from droreg.options.settings import Settings
from droreg.results.result import Result
from droreg.solvers.lockstep.problems import STEEP, Problems, SharedDesign, Terms
from droreg.solving.compiling import compile_model
from droreg.solving.free_form import FreeForm
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of

# An option that says how to solve asks for a solver's own work. An extension may depend on the weights, and a
# bound in the data's units on the scales.
_NEED_A_MODEL_EACH = ("extend", "slope", "solver", "solver_options", "cone", "rows", "tee")
_ENTRIES_AT_ONCE = 30_000  # More would leave the processor's cache.
_ROWS_PER_COEFFICIENT = 5
_NEARLY_ZERO = 1e-7  # of a typical coefficient
_NOT_KEPT = dict.fromkeys(["lower_bound", "gap", "max_violation", "path", "interval"])


class Weighting(NamedTuple):
    """A weight for each observation, which sum to 1, and what each predictor's transport cost is times."""

    weights: Floats
    cost_factors: Floats | float = 1.0


@dataclass(frozen=True, eq=False)
class Refit:
    """A verified optimum. It has a loss and a penalty for each level, and a scale for each column."""

    fit: Fit
    losses: Floats
    penalties: Floats
    scales: Floats

    def in_place_of(self, result: Result) -> Result:
        """Return the result of the same model under its own weights, with these figures instead."""
        by_level = zip(result.parts.items(), self.fit.by_level, self.losses, self.penalties, strict=False)
        parts = {
            name: Refit(fit, loss[None], penalty[None], self.scales).in_place_of(part)
            for (name, part), fit, loss, penalty in by_level
        }
        loss, penalty = float(self.losses.sum()), float(self.penalties.sum())
        figures = {
            "fit": self.fit,
            "loss": loss,
            "empirical_loss": loss,
            "penalty": penalty,
            "objective": loss + (result.radius or 0.0) * penalty,
            "scales": dict(zip(self.fit.predictors + self.fit.responses, self.scales.tolist(), strict=True)),
            "parts": parts,
        }
        return result.model_copy(update=figures | _NOT_KEPT)


def reweighter_for(sample: Sample, settings: Settings) -> Reweighter | None:
    if not is_reweightable(sample, settings):
        return None
    model = declare(sample, settings, radius=1.0)
    levels, program = regressions_in(model), compile_model(model)
    rest = _without_losses(program, levels)
    # The corners of `exact` grow as 2 to the number of responses, and every one would be written.
    n_rows = sum(
        len(each.family) * each.example.written_size(Style("native"))[0]
        for each in rest.families
        if each.example
    )
    if rest.curved_orders - {2} or n_rows > _ROWS_PER_COEFFICIENT * thresholds.LOCKSTEP_MAX_COEFFICIENTS:
        return None
    return Reweighter(levels, rest, scaling_of(program), settings)


def is_reweightable(sample: Sample, settings: Settings) -> bool:
    """Whether the model is small, and weights change nothing in it but its loss and its scales."""
    formulation = formulation_for(settings)
    width = formulation.n_coefficients(sample) * len(formulation.losses)
    return not (
        any(map(settings.is_given, _NEED_A_MODEL_EACH))
        or settings.cost_matrix == "mahalanobis"
        or formulation.norm not in (1, 2, np.inf)
        or any(loss.breakpoints != (0,) for loss in formulation.losses)
        or not all(term.is_reweightable for term in formulation.terms(sample.data))
        or width > thresholds.LOCKSTEP_MAX_COEFFICIENTS
        or width * len(sample) > thresholds.LOCKSTEP_MAX_ENTRIES
    )


class Reweighter:
    """`rest` is the program of some `levels` at radius 1, without their losses."""

    def __init__(self, levels: list[Regression], rest: Program, scaling: Scaling, settings: Settings) -> None:
        self._model = rest.model  # The levels hold it only weakly.
        self._levels = levels
        self._sample = levels[0].sample
        self._settings = settings
        self._scaling = scaling
        self._columns = columns = rest.columns
        # A squared loss needs a variable to bound it.
        self._form = FreeForm.of(rest, scaling, n_spare=len(levels) if settings.is_squared else 0)
        self._rows = SharedDesign(self._form.rows)
        designs = [each.design for each in levels if each.design]
        self._design = SharedDesign(designs[0].matrix)
        # By level, response and column of the design.
        self._in_design = np.array([columns.of(each.variables)[each.columns()] for each in designs])
        self._penalties = np.zeros((len(levels), len(columns)))
        for penalty, level in zip(self._penalties, levels, strict=True):
            own = np.concatenate(list(map(columns.of_component, level.variables)))
            penalty[own] = rest.cost[own]
        self._predictor_of, self._response_of = _data_columns(levels, columns)

    def fits(
        self, weightings: Sequence[Weighting], radii: Sequence[float], deadline: Deadline
    ) -> list[list[Refit | None]]:
        """Return the optimum for each weighting and radius, or None where none was verified."""
        size = self._in_design[..., 0].size * len(self._sample) + self._form.basis.shape[1] ** 2 // 4
        found: list[Refit | None] = []
        with POOLS.single():
            for some in batched(weightings, max(_ENTRIES_AT_ONCE // (size * len(radii)), 1), strict=False):
                found += [None] * (len(some) * len(radii)) if deadline.has_passed else self._fits(some, radii)
        return list(map(list, batched(found, len(radii), strict=True)))

    def _fits(self, weightings: Sequence[Weighting], radii: Sequence[float]) -> list[Refit | None]:
        def by_problem(by_weighting: Sequence[Floats] | Floats) -> Floats:
            return np.repeat(by_weighting, len(radii), axis=0)

        units, origin, form = self._levels[0].units, self._scaling.origin, self._form
        x_scales, y_scales = zip(
            *(scales_under(self._sample, each.weights, self._settings) for each in weightings), strict=True
        )
        x_factors = [
            np.append(units.x.scale / scale * each.cost_factors, 1)
            for scale, each in zip(x_scales, weightings, strict=True)
        ]
        y_scale = by_problem(y_scales)
        # What turns a change of each variable in the model into one in the weighting's own fit.
        factors = (
            by_problem(x_factors)[:, self._predictor_of] * (y_scale / units.y.scale)[:, self._response_of]
        )
        at_start = (origin + factors * (form.start - origin))[:, self._in_design]
        fits = np.asarray(at_start.reshape(-1, self._design.width) @ self._design.matrix.T)
        size = y_scale[:, None, :, None] * self._scaling.objective_unit
        residuals = Residuals(
            self._design,
            maps=(factors[:, self._in_design] / size)[..., None] * form.basis[self._in_design],
            targets=(self._sample.Y.T - fits.reshape(*at_start.shape[:3], -1)) / size,
            weights=by_problem([each.weights for each in weightings]),
            losses=[each.loss for each in self._levels],
        )
        optima = residuals.minimise(self._rest(np.tile(radii, len(weightings))), self._settings.tolerance)
        losses = residuals.means(optima) * self._scaling.objective_unit
        values = form.start + optima @ form.basis.T
        values[np.abs(values) < _NEARLY_ZERO * self._scaling.unit] = 0
        scales = by_problem(np.hstack([x_scales, y_scales]))
        return [
            None if np.isnan(each[0]).any() else self._refit(*each)
            for each in zip(values, factors, losses, scales, strict=True)
        ]

    def _rest(self, radii: Floats) -> Problems:
        """Return all of the model but its loss, at each of these radii."""
        form = self._form
        prices = radii[:, None] * self._penalties.sum(axis=0) / self._scaling.objective_unit
        limits, maps, constants = (
            np.repeat(each[None], len(radii), axis=0)
            for each in (form.limits, form.cone_maps, form.cone_constants)
        )
        return Problems(
            prices @ form.start, prices @ form.basis, [Terms(self._rows, limits, 0.0, STEEP)], maps, constants
        )

    def _refit(self, values: Floats, factors: Floats, losses: Floats, scales: Floats) -> Refit:
        point = Point(self._columns, values)
        for level in self._levels:
            level.penalty.recover(level.block, point, _terms(level, point))
        penalties = self._penalties @ values
        values[:] = self._scaling.origin + factors * (values - self._scaling.origin)
        columns = columns_of(self._sample.data, self._settings)
        fits = [level.formulation.preset.fit.of(columns, _terms(level, point)) for level in self._levels]
        settings = self._settings
        fit = (
            LevelFits.of(settings.level_option, settings.levels, fits)
            if settings.has_list_of_levels
            else fits[0]
        )
        return Refit(fit, losses, penalties, scales)


def _terms(level: Regression, point: Point) -> list[FittedTerm]:
    return [term.recover(level.block, point)[0] for term in level.terms]


def _data_columns(levels: Sequence[Regression], columns: Columns) -> tuple[Ints, Ints]:
    """Return the predictor and the response whose scales each variable follows. A height has no predictor."""
    data = levels[0].sample.data
    predictor_of, response_of = (
        np.full(len(columns), len(data.predictors)),
        np.zeros(len(columns), dtype=np.intp),
    )
    for level, term in [(each, term) for each in levels for term in each.terms]:
        numbers = np.arange(len(data.predictors))[positions(data.predictors, term.predictors)]
        for name, variable in zip(term.variables, level.variables_of(term, term.variables), strict=True):
            own = columns.of_component(variable)
            response_of[own] = np.arange(len(own)) % len(data.responses)
            if name not in term.heights and len(own):
                predictor_of[own] = numbers.repeat(len(own) // len(numbers))
    return predictor_of, response_of


def _without_losses(program: Program, levels: Sequence[Regression]) -> Program:
    """Return the program without the losses' variables and rows, and the rows between the levels."""
    is_loss = np.zeros(len(program.cost), dtype=bool)
    for variable in (own for each in levels for own in each.loss_variables):
        is_loss[program.columns.of_component(variable)] = True
    matrix = program.rows.matrix
    return replace(
        program,
        cost=program.cost * ~is_loss,
        lower=np.where(is_loss, 0, program.lower),
        upper=np.where(is_loss, 0, program.upper),
        rows=program.rows.take(absolute(matrix) @ is_loss[: matrix.shape[1]] == 0),
        families=[
            each
            for each in program.families
            if not (is_loss[each.columns].any() or each.name == "no_crossing")
        ],
    )
