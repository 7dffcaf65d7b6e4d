"""What every regression model shares: its data, and the objective

minimise  loss + radius × penalty + extra_cost.
"""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pyomo.core as pyo

from drodata import find_column
from droreg.aliases import Component, Expression, Model
from droreg.formulations.base import Formulation
from droreg.formulations.edits import Declaration
from droreg.formulations.fit import Fit
from droreg.formulations.hints import add_hint_suffixes, objective_spread
from droreg.formulations.losses.base import Design
from droreg.formulations.sample import Sample
from droreg.lazy.expressions import dot
from droreg.lazy.norms.lp import dual_order
from droreg.options.settings import ModelOptions, Settings, SolveSettings


class Regression:
    """All that droreg keeps about one fit. It is the block's attribute `droreg`.

    The radius is not here: its one home is the block's parameter `radius`.
    """

    def __init__(self, formulation: Formulation, sample: Sample, settings: Settings) -> None:
        self.formulation = formulation
        self.sample = sample
        self.norm = formulation.transport_norm
        self.solve_options = settings.part(SolveSettings)
        self.units = formulation.units_of(sample)
        self.had_extension = settings.extend is not None
        self.declaration: Declaration | None = None
        # An analyst's functions may not pickle, so the other options are kept as a record alone.
        self._record = settings.recorded() | {
            "norm": ModelOptions.checked({"norm": self.norm}).recorded()["norm"]
        }

    def declare(self, block: Model, radius: float | Component) -> None:
        """State the whole model on an empty block. The radius is a number, or a larger model's parameter."""
        block.droreg = self
        block.table = self.sample.data.table
        block.residual = self.residual
        self._declare_data(block, radius)
        self._anchor = block.predictors
        self._chosen_radius = pyo.value(radius)
        add_hint_suffixes(block)

        self.formulation.declare(block)
        self._own_variables = dict(block.component_map(pyo.Var))
        declare_extra_cost(block)
        block.objective = pyo.Objective(
            expr=block.loss + block.radius * block.penalty + block.extra_cost,
            doc="The worst-case expected loss, or the model's upper bound on it",
        )
        block.scaling_factor[block.objective] = 1 / objective_spread(self.units, self.sample)

    def keep_declaration(self) -> None:
        """Note the block as it is now, so that later edits can be found."""
        self.declaration = Declaration(self.block, self.sample.data)

    def declare_loss(self, design: Design | None = None) -> None:
        """Declare `loss`. A formulation calls this once it has the variables of its fit."""
        self.design = design
        self.loss_rows = self.formulation.loss.declare(self.block, self.formulation.fitted, design)

    @property
    def block(self) -> Model:
        """Pyomo can move components to another block, so this follows one of them."""
        return self._anchor.parent_block()

    @property
    def dual_order(self) -> float:
        """That of the norm which is dual to the transport `norm`."""
        return dual_order(self.norm)

    def residual(self, row: Hashable, response: str) -> Expression:
        """Return y − fit for one row of `table`, in the data's units."""
        observation = self.sample.observation_at(row)
        response = find_column(response, self.sample.data.responses, "responses")
        return self.sample.observed(observation, response) - self.fitted(observation, response)

    def variables(self, names: Collection[str] | None = None) -> list[Component]:
        """Return the variables that the formulation declared, or those of them that have these names."""
        return [each for name, each in self._own_variables.items() if names is None or name in names]

    def fitted(self, observation: int, response: str) -> Expression:
        return self.formulation.fitted(self.block, observation, response)

    def empirical_loss(self, fit: Fit) -> float:
        """Return the declared loss of a fit on the sample, in scaled units."""
        residuals = (self.sample.Y - fit.evaluate(self.sample.matrix)) / self.units.y.scale
        return self.formulation.loss.mean(residuals, self.sample.weights)

    def recorded_settings(self, solved_with: SolveSettings) -> dict[str, Any]:
        """Return the options that the model was built and solved with, as JSON holds them."""
        radius = float(pyo.value(self.block.radius))
        # Once it is changed, the radius is no longer the choice of a rule or a search.
        changed = {} if radius == self._chosen_radius else {"radius": radius}
        return self._record | solved_with.recorded() | changed

    def _declare_data(self, m: Model, radius: float | Component) -> None:
        data = self.sample.data
        x = self.units.x
        y = self.units.y
        columns = data.predictors + data.responses
        scales = dict(zip(columns, np.append(x.scale, y.scale).tolist(), strict=True))
        costs = dict(zip(columns, self.units.costs.tolist(), strict=True))
        m.predictors = pyo.Set(
            initialize=self.sample.point_predictors, doc="The columns of X, less any `linear`"
        )
        m.responses = pyo.Set(initialize=data.responses, doc="The columns of Y")
        m.columns = pyo.Set(initialize=columns, doc="The columns of z = (x, y)")
        declare_radius(m, radius)
        m.scale = pyo.Param(m.columns, initialize=scales, doc="Data units per scaled unit")
        m.transport_cost = pyo.Param(m.columns, initialize=costs, doc="Cost of moving one scaled unit")
        m.lipschitz = pyo.Param(
            initialize=self.formulation.loss.lipschitz_factor, doc="L, the loss's steepest slope"
        )


def declare_radius(m: Model, radius: float | Component) -> None:
    doc = "The Wasserstein radius"
    if isinstance(radius, pyo.Param):
        m.radius = pyo.Expression(expr=radius, doc=doc)
    else:
        m.radius = pyo.Param(initialize=radius, mutable=True, domain=pyo.NonNegativeReals, doc=doc)


def declare_extra_cost(m: Model) -> None:
    # An empty sum, not 0: `+=` on 0 gives the very variable that is added, which would replace this.
    m.extra_cost = pyo.Expression(expr=dot([], []), doc="Further objective terms, in scaled units")


def regression_of(block: Model) -> Regression:
    regression: Regression = block.droreg
    return regression


def regressions_in(model: Model) -> list[Regression]:
    """Return the fits that a model holds: itself if `build` made it, and any active blocks that are fits."""
    found = (getattr(block, "droreg", None) for block in model.block_data_objects(active=True))
    return [regression for regression in found if isinstance(regression, Regression)]
