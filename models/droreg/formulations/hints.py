"""Tell the solver the typical size of each variable. Hints change its accuracy, and never the optimum."""

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Floats, Model
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units

_MOST_DEVIATIONS = 100


def add_hint_suffixes(block: Model) -> None:
    block.scaling_factor = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="1 / a variable's typical change")
    block.origin = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="A value that a variable is usually near")


def state_size(
    block: Model, variable: Component, spread: Floats | float, origin: Floats | float = 0.0
) -> None:
    """Tell the solver a variable's typical size. Arrays are in index order, and are repeated as needed."""
    for suffix, numbers in ((block.scaling_factor, 1 / spread), (block.origin, origin)):
        if np.size(numbers) == 1:
            suffix.set_value(variable, np.asarray(numbers).item(), expand=False)
        else:
            suffix.update(zip(variable.values(), np.resize(numbers, len(variable)).tolist(), strict=True))


def mark_linking(block: Model, variable: Component) -> None:
    """Tell `structured` that a variable ties the small parts of the model together."""
    if block.component("linking") is None:
        block.linking = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="Variables that tie the others together")
    block.linking.set_value(variable, 1, expand=False)


def objective_spread(units: Units, sample: Sample) -> float:
    """Return a typical amount of objective, which gaps are measured against.

    If nearly all the weight is on a few rows, the loss is far smaller than a typical row's residual.
    """
    y = units.y
    centred = (sample.Y - y.centre) / y.spread
    centred -= centred[sample.weights.argmax()]  # Makes a constant column exactly zero.
    deviations = sample.weights @ np.abs(centred - sample.weights @ centred) * y.spread / y.scale
    return float(np.min(_MOST_DEVIATIONS * deviations[deviations > 0], initial=units.loss_spread))
