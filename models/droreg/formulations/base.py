"""What a formulation provides. Nothing outside this folder needs to know which one a model is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from drodata import Dataset
from droreg.aliases import Component, Expression, Floats, Mask, Model, Variable
from droreg.errors import NotApplicableError, OptionError
from droreg.formulations.fit import Fit
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.table import losses_for
from droreg.formulations.sample import Sample
from droreg.formulations.table import MODELS
from droreg.formulations.units import Units
from droreg.formulations.worst_case import Ascent
from droreg.lazy.batch import Batch, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.keys import Index
from droreg.options.settings import ModelOptions, Settings


class OptimalFace(Protocol):
    """The solved model, for a formulation that chooses among its optima. Arrays are in the model's units."""

    lower: Floats
    upper: Floats
    rows: Rows
    is_pinned: Mask
    """The columns that are in the objective, or are integer."""

    def has_time(self) -> bool:
        """Whether to go on. Once it has said no, the solve ends at its time limit."""

    def normalised(self, rows: Rows) -> Rows:
        """Divide each row by its size, as the verification does."""

    def has_family(self, component: Lazy | None) -> bool:
        """Whether a lazy family is in force, and was not read as ordinary rows."""

    def broken(self, before: Point, after: Point, ignoring: Sequence[Lazy]) -> Iterator[Batch]:
        """Yield the lazy constraints that `after` violates by more than `before` does."""

    def minimised(self, variable: Variable, point: Point, held: Sequence[Component]) -> Point | None:
        """If a variable costs nothing, return an optimum with its least value and the same `held` ones.

        It is None if that could not be found.
        """


class Formulation(ABC):
    """Minimise  loss + radius × penalty  over some class of functions. It holds options, but no data."""

    default_norm: ClassVar[float]
    curvature: ClassVar[int] = 0
    """1 if its fits are convex, −1 if they are concave, and 0 if they are linear."""
    fit_variables: ClassVar[tuple[str, ...]]
    """The variables that a fit is read from."""
    height_variables: ClassVar[tuple[str, ...]]
    """Those among them that set the height of the fit, of which every residual holds one."""
    sparse_variables: ClassVar[tuple[str, ...]] = ("coef",)
    """Those among them that a penalty or a bound can hold at exactly zero."""
    defining_rows: ClassVar[str]
    """The constraint without which those variables describe no one function."""

    def __init__(self, name: str, options: ModelOptions, tolerance: float = 0.0) -> None:
        """A loose `tolerance` for its solves may let it take more data."""
        self.name = name
        self.tolerance = tolerance
        self.options = options
        self.losses = losses_for(options)

    @property
    def loss(self) -> Loss:
        """The loss of one fit. With several levels, each is declared by a formulation of its own."""
        return self.losses[0]

    @abstractmethod
    def check_settings(self, settings: Settings) -> None:
        """Refuse the options that do not apply."""

    @abstractmethod
    def checked_sample(self, data: Dataset) -> Sample:
        """Refuse data that is past a limit, before anything large is built."""

    @abstractmethod
    def movable_columns(self, data: Dataset) -> tuple[str, ...]:
        """Return the columns that the adversary can move."""

    @abstractmethod
    def declare(self, block: Model) -> None:
        """Declare the variables, the constraints, `loss` and `penalty`, on a block that holds the data."""

    @abstractmethod
    def fitted(self, block: Model, observation: int, response: str) -> Expression:
        """Return the fit at one observation, in the data's units."""

    @abstractmethod
    def recover(self, block: Model, point: Point) -> Fit:
        """Read the fit off a solver's point, and set the point's loss and penalty to the fit's own."""

    def uncentred_terms(self, block: Model, far: float) -> tuple[list[Variable], list[Variable], Floats]:
        """Return the heights, and the coefficients and centres of predictors that are measured from 0.

        Only those count whose centre is over `far` spreads from 0.
        """
        return [], [], np.zeros(0)

    def tie_variables(self, block: Model, point: Point) -> None:
        """If some of the `fit_variables` follow from the others, set them so."""
        return

    @abstractmethod
    def unit_template(self, component: str, index: Index, n_predictors: int) -> str | None:
        """Return a component's unit. Fields are the index's entries, the first predictor x and response y."""

    def canonical(self, block: Model, point: Point, face: OptimalFace) -> tuple[Point, tuple[str, ...]]:
        """Return the preferred one of the optima, with notes. It is asked only if there is a `tie_note`."""
        raise NotImplementedError

    @property
    def tie_note(self) -> str | None:
        """What to say if the solver's optimum stands in for the canonical one, if there is any."""
        return None

    def rule_radius(self, count: float, sample: Sample) -> float:
        """Return the radius that theory gives for this many rows."""
        raise NotImplementedError

    def most_points_in_a_fold(self, sample: Sample) -> int | None:
        """Return the size that cross-validation thins folds to. It then shrinks radii by `rule_radius`."""
        return None

    def is_slow_to_solve(self, sample: Sample) -> bool:
        """Whether cross-validation should try as few radii, as roughly, as will do."""
        return False

    def is_attained(self, n_responses: int) -> bool:
        """Whether a shift can raise the loss as fast as `Fit.lipschitz_constant` allows."""
        return False

    def objective_meaning(self, n_responses: int) -> Literal["worst case", "upper bound"] | None:
        """Say how  loss + radius × penalty  stands to the worst-case expected loss, if that is known."""
        return None

    def slope_ranges(
        self, fit: Any, X: Floats, scales: Mapping[str, float], spreads: Mapping[str, float], penalty: float
    ) -> tuple[Floats, Floats]:
        """Return the least and greatest `Fit.slopes_at` that the options and a `penalty` allow.

        It is asked only of a fit that has `free_slopes`.
        """
        raise NotImplementedError

    def steepest_ascent(self, fit: Any, fitted: FittedData) -> Ascent:
        """Say how to move the rows for the worst case. It is asked only if that `is_attained`."""
        raise NotImplementedError

    def bounds(
        self,
        fit: Any,
        fitted: FittedData,
        confidence: float,
        data_bound: float | None,
        penalty_bound: float | None,
    ) -> Any:
        raise NotApplicableError(
            f"The out-of-sample bounds are for Chen and Paschalidis's models, not {self.name}."
        )

    @property
    def transport_norm(self) -> float:
        return self.options.norm or self.default_norm

    def units_of(self, sample: Sample) -> Units:
        return Units.of(sample, self.options, self.movable_columns(sample.data))


def formulation_named(name: str, options: ModelOptions, tolerance: float = 0.0) -> Formulation:
    if name not in MODELS:
        raise OptionError("model", f"must be one of {', '.join(MODELS)}, not {name!r}.")
    formulation: Formulation = resolve_name(MODELS[name].location)(name, options, tolerance)
    return formulation


def formulation_for(settings: Settings) -> Formulation:
    """Return the formulation that the settings name, if they suit it."""
    formulation = formulation_named(settings.model, settings.part(ModelOptions), settings.tolerance)
    formulation.check_settings(settings)
    return formulation
