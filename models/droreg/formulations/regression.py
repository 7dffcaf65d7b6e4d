"""What every regression model shares: its data, and

minimise  loss + radius × penalty + extra_cost.
"""

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Floats, Model
from droreg.lazy.expressions import dot
from droreg.sample import Sample
from droreg.settings import Settings
from droreg.units import Units


def new_model(sample: Sample, settings: Settings, radius: float) -> Model:
    """Return a model that holds the data, and has no variables yet."""
    data, units = sample.data, Units.of(sample, settings)
    model = pyo.ConcreteModel(name=settings.model)
    model.sample, model.settings, model.units, model.table = sample, settings, units, data.table

    model.predictors = pyo.Set(initialize=data.predictors, doc="The columns of X")
    model.responses = pyo.Set(initialize=data.responses, doc="The columns of Y")
    model.columns = pyo.Set(initialize=data.predictors + data.responses, doc="The columns of z = (x, y)")

    def by_column(of_x: Floats, of_y: Floats) -> dict[str, float]:
        return dict(zip(model.columns, np.append(of_x, of_y).tolist(), strict=True))

    model.radius = pyo.Param(
        initialize=radius, mutable=True, domain=pyo.NonNegativeReals, doc="The Wasserstein radius"
    )
    model.radius_as_built = radius
    model.scale = pyo.Param(
        model.columns, initialize=by_column(units.x.scale, units.y.scale), doc="Data units per scaled unit"
    )
    model.transport_cost = pyo.Param(
        model.columns, initialize=by_column(units.x.cost, units.y.cost), doc="Cost of moving one scaled unit"
    )
    model.scaling_factor = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="1 / a variable's ordinary change")
    model.origin = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="A value that a variable is usually near")
    return model


def add_objective(model: Model) -> None:
    """Add the objective, to a model that has its `loss` and `penalty`."""
    # An empty sum, not 0: `+=` on 0 gives the very variable that is added, which would replace this.
    model.extra_cost = pyo.Expression(expr=dot([], []), doc="Further objective terms, in scaled units")
    model.objective = pyo.Objective(
        expr=model.loss + model.radius * model.penalty + model.extra_cost,
        doc="The worst-case expected loss, or the model's upper bound on it",
    )
    model.scaling_factor[model.objective] = 1 / model.units.loss_spread


def state_size(
    model: Model, variable: Component, spread: Floats | float, origin: Floats | float = 0.0
) -> None:
    """Tell the solver a variable's ordinary size. Arrays are in index order, and are repeated as needed."""
    for suffix, numbers in ((model.scaling_factor, 1 / spread), (model.origin, origin)):
        if np.size(numbers) == 1:
            suffix.set_value(variable, np.asarray(numbers).item(), expand=False)
        else:
            suffix.update(zip(variable.values(), np.resize(numbers, len(variable)).tolist(), strict=True))


def penalty_spread(model: Model) -> float:
    """Return an ordinary entry of the vector in the penalty: the largest that the radius makes affordable."""
    units, radius = model.units, model.radius.value
    entries = units.slope_spread * units.slope_scale / units.x.cost[:, None]
    if not entries.any():
        return 1.0
    return float(
        np.clip(units.loss_spread / radius if radius else np.inf, entries[entries > 0].min(), entries.max())
    )
