"""The logarithm of a convex or concave function φ, for a multiplicative error:  ln y = ln φ(x) + … + ε.

The loss and the other terms see only `log_value`, so they stay linear.
"""

from collections.abc import Hashable
from typing import ClassVar

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.design import Design
from droreg.formulations.hints import state_size
from droreg.formulations.part import regression_of
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.terms.surface.curve import Curve
from droreg.formulations.terms.surface.term import Surface
from droreg.lazy.expressions import Point

_LEAST_VALUE = 1e-6  # of the least response. It keeps a solver inside the logarithm's domain.


class LogSurface(Surface):
    variables = (*Surface.variables, "log_value")
    heights = ("log_value",)
    defining_rows = (*Surface.defining_rows, "log_definition")
    units: ClassVar = Curve.units | dict.fromkeys(["log_value", "log_definition"], "ln {y}")

    def declare(self, m: Model) -> None:
        super().declare(m)
        regression = regression_of(m)
        sample, y = regression.sample, regression.units.y
        observed = list(m.points)  # A point that is added later has no loss, and may have any value.
        m.log_value = pyo.Var(observed, doc="ln g_i, which is what the loss sees")
        m.log_definition = pyo.Constraint(observed, rule=self.log_definition, doc="log_value = ln value")
        state_size(m, m.log_value, y.spread, origin=y.centre)
        self.design = Design(self.design.matrix, list(m.log_value.values()))

        # A search for a local optimum starts from the data.
        points = sample.point_numbers
        logs = np.bincount(points, sample.weights * sample.Y[:, 0]) / np.bincount(points, sample.weights)
        self._least = _LEAST_VALUE * float(np.exp(sample.Y.min()))
        m.value.setlb(self._least)
        m.value.set_values(dict(zip(observed, np.exp(logs).tolist(), strict=True)))

    def log_definition(self, m: Model, i: Hashable) -> Expression:
        return m.log_value[i] == pyo.log(m.value[i])

    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        fitted, heights = super().recover(m, point)
        point[m.log_value] = np.log(np.maximum(point[m.value][: len(m.log_value)], self._least))
        return fitted, np.log(np.maximum(heights, self._least))

    def _typical_values(self, values: Floats) -> Floats | float:
        """Errors count in proportion, so a small firm's value must be as accurate as it is small."""
        return np.minimum(np.abs(values), super()._typical_values(values))


class LogCurve(LogSurface, Curve):
    """The same, in one predictor."""
