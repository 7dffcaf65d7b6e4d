"""The units of a file: the model's own, or a power of ten of them where readers would lose accuracy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.scaling import Scaling


def _powers_of_ten(sizes: Floats, decades: int) -> Floats:
    exponents = np.log10(sizes).round()
    return np.asarray(10.0 ** np.where(np.abs(exponents) > decades, exponents, 0.0))


@dataclass(frozen=True, eq=False)
class DecimalScaling(Scaling):
    """Shifts nothing, and leaves alone whatever is within `decades` powers of ten of 1."""

    decades: int

    @classmethod
    def near(cls, scaling: Scaling, decades: int) -> Self:
        zeros = np.zeros(len(scaling.unit))
        unit = _powers_of_ten(scaling.unit, decades)
        return cls(unit, zeros, scaling.objective_unit, zeros, scaling.integer, decades)

    def divisors(self, sizes: Floats) -> Floats:
        return _powers_of_ten(super().divisors(sizes), self.decades)
