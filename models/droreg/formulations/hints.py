"""Tell the solver the ordinary size of each variable. Hints change its accuracy, and never the optimum."""

from collections.abc import Iterable

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Floats, Model
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units

_MOST_DEVIATIONS = 100


def add_hint_suffixes(block: Model) -> None:
    block.scaling_factor = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="1 / a variable's ordinary change")
    block.origin = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="A value that a variable is usually near")


def state_size(
    block: Model, variable: Component, spread: Floats | float, origin: Floats | float = 0.0
) -> None:
    """Tell the solver a variable's ordinary size. Arrays are in index order, and are repeated as needed."""
    for suffix, numbers in ((block.scaling_factor, 1 / spread), (block.origin, origin)):
        if np.size(numbers) == 1:
            suffix.set_value(variable, np.asarray(numbers).item(), expand=False)
        else:
            suffix.update(zip(variable.values(), np.resize(numbers, len(variable)).tolist(), strict=True))


def mark_linking(block: Model, variables: Iterable[Component]) -> None:
    """Tell `structured` which variables tie the small parts of the model together."""
    block.linking = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="Variables that tie the other ones together")
    for variable in variables:
        block.linking.set_value(variable, 1, expand=False)


def objective_spread(units: Units, sample: Sample) -> float:
    """Return an ordinary amount of objective, which gaps are measured against.

    If nearly all the weight is on a few rows, the loss is far smaller than an ordinary row's residual.
    """
    y = units.y
    centred = (sample.Y - y.centre) / y.spread
    centred -= centred[sample.weights.argmax()]  # Makes a constant column exactly zero.
    deviations = sample.weights @ np.abs(centred - sample.weights @ centred) * y.spread / y.scale
    return float(np.min(_MOST_DEVIATIONS * deviations[deviations > 0], initial=units.loss_spread))


def penalty_spread(units: Units, block: Model) -> float:
    """Return an ordinary entry of the vector in the penalty: the largest that the radius makes affordable."""
    radius = pyo.value(block.radius)
    entries = units.slope_spread * units.slope_scale / units.x.cost[:, None]
    if not entries.any():
        return 1.0
    return float(
        np.clip(units.loss_spread / radius if radius else np.inf, entries[entries > 0].min(), entries.max())
    )
