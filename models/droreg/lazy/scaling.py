"""A change of units, x = origin + unit × x', between a model and the rows that are made from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import Affine, scale_columns


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each array has an entry for each column.

    `objective_unit` is a typical size of the objective, outliers aside, which gaps are measured against.
    `relative_costs` say how many of those one unit of each column costs.
    """

    unit: Floats
    origin: Floats
    objective_unit: float
    relative_costs: Floats
    integer: Mask

    def to_solver(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def to_model(self, values: Floats) -> Floats:
        """Convert the model's columns, and leave out those that the solve added."""
        converted = self.origin + self.unit * values[: len(self.unit)]
        return np.where(self.integer, converted.round(), converted)

    def scaled(self, expressions: Affine) -> Affine:
        """Return the same expressions, over the solver's columns."""
        return Affine(scale_columns(expressions.matrix, self.unit), expressions.at(self.origin))

    def extended(self, first: int, units: Floats) -> Self:
        """Return it with further continuous columns, which cost nothing, from the column `first` on."""
        more = first - len(self.unit) + len(units)
        return replace(
            self,
            unit=np.concatenate([self.unit, np.ones(first - len(self.unit)), units]),
            origin=np.pad(self.origin, (0, more)),
            relative_costs=np.pad(self.relative_costs, (0, more)),
            integer=np.pad(self.integer, (0, more)),
        )

    def divisors(self, sizes: Floats) -> Floats:
        """Return what constraints of these sizes are divided by."""
        return np.where(sizes > 0, sizes, 1.0)


class NoScaling(Scaling):
    """Leaves every column and every row as it is."""

    @classmethod
    def of(cls, width: int) -> Self:
        return cls(np.ones(width), np.zeros(width), 1.0, np.zeros(width), np.zeros(width, dtype=bool))

    def divisors(self, sizes: Floats) -> Floats:
        return np.ones(len(sizes))
