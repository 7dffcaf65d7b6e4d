"""A preset with its options: all that can be said of a model before it is declared."""

from pkgutil import resolve_name

import numpy as np

from drodata import Dataset
from droreg import thresholds
from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.formulations.distance import (
    distance_options,
    with_outputs_as_predictors,
    with_outputs_as_responses,
)
from droreg.formulations.fit import Fit
from droreg.formulations.limits import check_points
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.table import losses_for
from droreg.formulations.presets import Preset, curved_and_controls
from droreg.formulations.sample import Sample
from droreg.formulations.table import MODELS
from droreg.formulations.terms.allowed_planes import AllowedPlanes, slope_bounds
from droreg.formulations.terms.base import Term
from droreg.formulations.transport import Transport
from droreg.options.settings import ModelOptions, Settings

# A fold is fitted to a third of the points, within these limits.
_FOLD_POINTS = 200, 1000
_FOLD_POINTS_OF_ONE_PREDICTOR = 10_000
_OBSERVATIONS_PER_POINT = 10  # or per coefficient of some curves, if that makes more than this:
_FOLD_OBSERVATIONS = 2000


class Formulation:
    def __init__(self, name: str, options: ModelOptions, tolerance: float = 0.0) -> None:
        """A loose `tolerance` for its solves may let it take more data."""
        if name not in MODELS:
            raise OptionError("model", f"must be one of {', '.join(MODELS)}, not {name!r}.")
        self.name = name
        self.preset = _preset(name)
        self.options = options
        self.tolerance = tolerance
        self.losses = losses_for(options)
        self.norm = float(options.norm or self.preset.norm)

    @property
    def loss(self) -> Loss:
        """The loss of one fit. With several levels, each is declared by a formulation of its own."""
        return self.losses[0]

    def terms(self, names: Dataset | Fit) -> list[Term]:
        return self.preset.terms(names, self.options)

    def arranged(self, data: Dataset) -> Dataset:
        """Return the data with the predictors and the responses that the model has."""
        return with_outputs_as_predictors(data, self.options) if self.preset.has_outputs else data

    def as_given(self, data: Dataset) -> Dataset:
        """Undo `arranged`."""
        return with_outputs_as_responses(data, self.options) if self.preset.has_outputs else data

    def checked_sample(self, data: Dataset) -> Sample:
        """Refuse data that the model cannot take, before anything large is built."""
        subject, data = f"A {self.name} fit", self.arranged(data)
        self.preset.penalty(self.loss).check(data, subject, bool(self.options.cost_matrix))
        first, *_ = terms = self.terms(data)
        for term in terms:
            term.check_columns(len(data.responses), subject)
        if first.is_pointwise:
            sample = Sample.of(data, first.predictors, is_log=self.options.is_multiplicative)
            check_points(sample.n_points, len(first.predictors), len(sample), subject, self.tolerance)
            return sample
        return Sample.of(data, is_sparse=None if len(terms) == 1 else False)

    def transport(self, sample: Sample) -> Transport:
        transport = self.column_costs(sample.data)
        matrix = self.options.cost_matrix
        return transport.with_matrix(matrix, sample) if matrix else transport

    def allowed_planes(self, names: Dataset | Fit, slope_scale: Floats) -> AllowedPlanes:
        """Return those that the options allow. `slope_scale` turns each slope into scaled units."""
        curved = [name for term in self.terms(names) if term.curvature != 0 for name in term.predictors]
        lower, upper = slope_bounds(self.options, names.predictors, curved, slope_scale)
        transport = self.column_costs(names)
        prices = slope_scale * transport.prices(names.predictors)
        direction = [self.options.direction.get(name, 0.0) for name in names.predictors]
        return AllowedPlanes(
            names.predictors,
            lower,
            upper,
            prices,
            transport.dual_order,
            returns=self.options.returns,
            direction=np.where(upper > 0, 1, -1) * direction if any(direction) else None,
        )

    def is_slow_to_solve(self, sample: Sample, has_far_values: bool = False) -> bool:
        """Whether cross-validation should try as few radii, as roughly, as will do."""
        if sample.point_predictors:
            least = (
                thresholds.ROUGH_TUNING_MIN_POINTS_IF_FAR
                if has_far_values
                else thresholds.ROUGH_TUNING_MIN_POINTS
            )
            return len(sample.point_predictors) > 1 and sample.n_points >= least
        width = self.n_coefficients(sample)
        if not self.is_linear(sample):
            return width >= thresholds.ROUGH_TUNING_MIN_KNOTS
        return bool(
            width >= thresholds.ROUGH_TUNING_MIN_COEFFICIENTS
            or width * len(sample) >= thresholds.ROUGH_TUNING_MIN_ENTRIES
        )

    def n_coefficients(self, sample: Sample) -> int:
        """Return about how many one level's fit has, if no term is pointwise."""
        return sum(term.width(sample) for term in self.terms(sample.data)) * len(sample.data.responses)

    def most_points_in_a_fold(self, sample: Sample) -> int | None:
        """Return the number of points that cross-validation thins folds to, if it does."""
        if len(sample.point_predictors) > 1:
            return int(np.clip(sample.n_points // 3, *_FOLD_POINTS))
        return _FOLD_POINTS_OF_ONE_PREDICTOR if sample.point_predictors else None

    def most_observations_in_a_fold(self, sample: Sample) -> int | None:
        """Likewise, for distinct rows."""
        if most := self.most_points_in_a_fold(sample):
            return _OBSERVATIONS_PER_POINT * most
        return (
            None
            if self.is_linear(sample)
            else max(_FOLD_OBSERVATIONS, _OBSERVATIONS_PER_POINT * self.n_coefficients(sample))
        )

    def is_linear(self, sample: Sample) -> bool:
        return all(term.curvature == 0 for term in self.terms(sample.data))

    def column_costs(self, names: Dataset | Fit) -> Transport:
        """Return the transport without any cost matrix, which needs no data."""
        return Transport.of(names, self.options, self.norm, self.preset.penalty.moves_responses)


def formulation_for(settings: Settings) -> Formulation:
    """Return the formulation that the settings name, unless they give an option that is for other models."""
    formulation = Formulation(settings.model, settings.part(ModelOptions), settings.tolerance)
    given = [name for name in ModelOptions.model_fields if settings.is_given(name)]
    if settings.radius == "rule":
        given.append("rule")
    for name in (name for name in given if name not in formulation.preset.options):
        if takers := [model for model in MODELS if name in _preset(model).options]:
            listed = " and ".join(filter(None, [", ".join(takers[:-1]), takers[-1]]))
            verb = "can be turned off only in" if getattr(settings, name, None) is False else "is for"
            fault = f"{verb} the {listed} models, not {settings.model}."
            raise OptionError("radius", f"'rule' {fault}") if name == "rule" else OptionError(name, fault)
    if formulation.preset.has_outputs and (settings.interval or settings.outliers == "drop"):
        name = "interval" if settings.interval else "outliers"
        raise OptionError(name, "cannot apply to a distance, which has no observed response.")
    return formulation


def settings_for(data: Dataset, settings: Settings) -> Settings:
    """Return the settings with every column by its name, and with any options that follow from the data."""
    settings = settings.with_columns(data.name_of)
    formulation = formulation_for(settings)
    if not formulation.preset.has_outputs:
        return settings
    inputs = curved_and_controls(data, settings)[0]
    return settings.model_copy(update={**distance_options(data, settings, inputs), "outliers": "keep"})


def _preset(name: str) -> Preset:
    preset: Preset = resolve_name(MODELS[name].location)
    return preset
