"""One regression on one Pyomo block:

fit = Σ terms,    minimise  loss(y − fit) + radius × penalty + extra_cost.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pyomo.core as pyo

from drodata import find_column
from droreg import thresholds
from droreg.aliases import Component, Expression, Model
from droreg.formulations.design import Design
from droreg.formulations.edits import Declared, declared_in
from droreg.formulations.fit import Fit, columns_of
from droreg.formulations.fits import MultiplicativeFit
from droreg.formulations.formulation import formulation_for
from droreg.formulations.hints import add_hint_suffixes, objective_spread
from droreg.formulations.part import name_within, own_components
from droreg.formulations.penalties.base import Meaning, is_attained
from droreg.formulations.sample import Sample
from droreg.formulations.terms.base import Term, curvature_of_sum
from droreg.formulations.units import Units
from droreg.lazy.expressions import Point, dot
from droreg.lazy.sums.screening import is_tall
from droreg.options.settings import Settings, SolveSettings


class Regression(Declared):
    """All that droreg keeps about one fit, but for the radius, whose one home is the block's parameter."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self.formulation = formulation = formulation_for(settings)
        self.sample = sample
        self.options = formulation.options
        self.terms = formulation.terms(sample.data)
        self.loss = formulation.loss
        self.penalty = formulation.preset.penalty(self.loss)
        self.units = Units.of(sample, self.options)
        self.transport = formulation.transport(sample)
        self.allowed_planes = formulation.allowed_planes(sample.data, self.units.slope_scale[:, 0])
        self.solve_options = settings.part(SolveSettings)
        self.had_extension = settings.extend is not None
        # An analyst's functions may not pickle, so the other options are kept as a record alone.
        self._record = settings.model_copy(update={"norm": formulation.norm}).recorded()

    def declare(self, block: Model, radius: float | Component) -> None:
        """State the whole model on an empty block. The radius is a number, or a larger model's parameter."""
        block.droreg = self
        self._declare_data(block, radius)
        add_hint_suffixes(block)

        for term in self.terms:
            term.declare(block)
        self.design = self._design()
        declared_by_terms = set(block.component_map())
        if self.penalty.precedes_loss:
            self.penalty.declare(block)
        before_loss = set(block.component_map(pyo.Var))
        self.loss_rows = self.loss.declare(block)
        self.loss_variables = [
            own for name, own in block.component_map(pyo.Var).items() if name not in before_loss
        ]
        if not self.penalty.precedes_loss:
            self.penalty.declare(block)
        declare_extra_cost(block)
        block.objective = pyo.Objective(
            expr=block.loss + block.radius * block.penalty + block.extra_cost,
            doc="The worst-case expected loss, or the model's upper bound on it",
        )

        block.scaling_factor[block.objective] = 1 / objective_spread(self.units, self.sample)
        self.variables = [each for each in own_components(block) if each.ctype is pyo.Var]
        self._of_terms = {term: dict(term.block(block).component_map(pyo.Var)) for term in self.terms}
        self._added_to_terms = set(block.component_map()) - declared_by_terms

    def fitted(self, observation: int, response: str) -> Expression:
        """Return the fit at one observation, in the data's units."""
        k = self.sample.data.responses.index(response)
        return sum(term.fitted(observation, k) for term in self.terms)

    def residual(self, row: Hashable, response: str) -> Expression:
        """Return y − fit for one row of `table`, in the data's units."""
        observation = self.sample.observation_at(row)
        response = find_column(response, self.sample.data.responses, "responses")
        return self.sample.observed(observation, response) - self.fitted(observation, response)

    def recover(self, point: Point) -> Fit:
        """Read the fit off a solver's point, and set the point's loss and penalty to the fit's own."""
        terms, values = zip(*(term.recover(self.block, point) for term in self.terms), strict=True)
        self.loss_rows.recover(self.block, point, self.sample.Y - sum(values))
        self.penalty.recover(self.block, point, terms)
        kind = MultiplicativeFit if self.sample.is_log else self.formulation.preset.fit
        return kind.of(columns_of(self.sample.data, self.options), terms)

    def empirical_loss(self, fit: Fit) -> float:
        """Return the declared loss of a fit on the sample, in scaled units."""
        residuals = (self.sample.Y - fit.evaluate(self.sample.matrix)) / self.units.y.scale
        return self.loss.mean(residuals, self.sample.weights)

    @property
    def objective_meaning(self) -> Meaning | None:
        """How  loss + radius × penalty  stands to the worst-case expected loss, if that is known."""
        n_responses = len(self.sample.data.responses)
        meaning = None if self.sample.is_log else self.penalty.meaning(n_responses)
        is_tight = is_attained(self.loss, curvature_of_sum(self.terms), n_responses)
        return meaning if is_tight or meaning is None else "upper bound"

    @property
    def block(self) -> Model:
        return self._anchor.parent_block()

    def variables_of(self, term: Term, names: Iterable[str]) -> list[Component]:
        return [self._of_terms[term][name] for name in names]

    @property
    def fit_variables(self) -> list[Component]:
        """The variables that the fit is read from."""
        return [each for term in self.terms for each in self.variables_of(term, term.variables)]

    @property
    def height_variables(self) -> list[Component]:
        """Those among them that set its height."""
        return [each for term in self.terms for each in self.variables_of(term, term.heights)]

    def name_in_term(self, term: Term, name: str) -> str:
        """Return what the model calls a component of a term's own block."""
        own = term.block(self.block)
        return name if own is self.block else f"{name_within(self.block, own)}.{name}"

    def component_units(self) -> dict[str, tuple[str, dict[str, str]]]:
        """Return each component's unit as a template, with the columns that it may name."""
        y = {"y": self.sample.data.responses[0]}
        units = dict.fromkeys(self._added_to_terms, ("scaled units", y))
        units |= {name: (unit, y) for name, unit in self.loss_rows.units.items()}
        for term in self.terms:
            columns = y | dict(zip("x", term.predictors, strict=False))
            own = dict.fromkeys([f"{term.name}_norm", f"{term.name}_bound"], "scaled units") | dict(
                term.units
            )
            units |= {self.name_in_term(term, name): (unit, columns) for name, unit in own.items()}
        return units

    def recorded_settings(self, solved_with: SolveSettings) -> dict[str, Any]:
        radius = float(pyo.value(self.block.radius))
        # Once it is changed, the radius is no longer the choice of a rule or a search.
        changed = {} if radius == self._chosen_radius else {"radius": radius}
        return self._record | solved_with.recorded() | changed

    def _design(self) -> Design | None:
        """Return the fit as one matrix, through which a loss needs no Pyomo object for each row.

        With a column for each point, that pays only where there are few points and many rows.
        """
        designs = [term.design for term in self.terms]
        sample = self.sample
        if not sample.point_predictors:
            return (
                designs[0] if len(designs) == 1 else Design.of_sum(designs, len(sample), may_be_sparse=True)
            )
        width = sum(each.matrix.shape[1] for each in designs)
        if sample.is_log or width > thresholds.CONVEX_DESIGN_MAX_COLUMNS or not is_tall(len(sample), width):
            return None
        is_slow_to_screen = len(sample.point_predictors) > 1 and self.loss.wasserstein_type == 1
        if is_slow_to_screen and sample.n_points > thresholds.SURFACE_DESIGN_MAX_POINTS:
            return None
        return Design.of_sum(designs, len(sample))

    def _declare_data(self, m: Model, radius: float | Component) -> None:
        data = self.sample.data
        columns = data.predictors + data.responses
        scales = dict(zip(columns, np.append(self.units.x.scale, self.units.y.scale).tolist(), strict=True))
        costs = dict(zip(columns, self.transport.costs.tolist(), strict=True))
        curved = [name for term in self.terms if term.curvature != 0 for name in term.predictors]
        linear = [name for term in self.terms if term.curvature == 0 for name in term.predictors]
        m.table = data.table
        m.residual = self.residual
        own = self.sample.point_predictors or curved or linear
        m.predictors = pyo.Set(initialize=own, doc="The columns of X, less any `linear`")
        if curved:
            m.linear_predictors = pyo.Set(initialize=linear, dimen=1, doc="The columns that enter linearly")
        m.responses = pyo.Set(initialize=data.responses, doc="The columns of Y")
        m.columns = pyo.Set(initialize=columns, doc="The columns of z = (x, y)")
        declare_radius(m, radius)
        m.scale = pyo.Param(m.columns, initialize=scales, doc="Data units per scaled unit")
        m.transport_cost = pyo.Param(m.columns, initialize=costs, doc="Cost of moving one scaled unit")
        m.lipschitz = pyo.Param(initialize=self.loss.lipschitz_factor, doc="L, the loss's steepest slope")
        self._anchor = m.predictors
        self._chosen_radius = pyo.value(radius)


def declare_radius(m: Model, radius: float | Component) -> None:
    doc = "The Wasserstein radius"
    if isinstance(radius, pyo.Param):
        m.radius = pyo.Expression(expr=radius, doc=doc)
    else:
        m.radius = pyo.Param(initialize=radius, mutable=True, domain=pyo.NonNegativeReals, doc=doc)


def declare_extra_cost(m: Model) -> None:
    # An empty sum, not 0: `+=` on 0 gives the very variable that is added, which would replace this.
    m.extra_cost = pyo.Expression(expr=dot([], []), doc="Further objective terms, in scaled units")


def regressions_in(model: Model) -> list[Regression]:
    """Return the fits that a model holds: itself if `build` made it, and any active blocks that are fits."""
    return [each for each in declared_in(model) if isinstance(each, Regression)]
