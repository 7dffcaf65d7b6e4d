"""The ℓ2 norm as a small polyhedron in more dimensions (Ben-Tal and Nemirovski).

The norm of a vector is the norm of the norms of pairs of its entries, so a tree of planar norms gives it.
The point (a, b) is folded into the first quadrant, and then turned and folded again by halving angles:

    along_0 ≥ |a|      along_k  =  cos θ_k along_{k−1} + sin θ_k across_{k−1}
    across_0 ≥ |b|     across_k ≥ |cos θ_k across_{k−1} − sin θ_k along_{k−1}|,      θ_k = π / 2^(k+1)

After n turns the point lies within θ_n of the axis, so along_n is at least cos θ_n times its norm.
"""

import math

import numpy as np

from droreg.aliases import Ints
from droreg.lazy.norms.form import Facets, Form
from droreg.lazy.norms.vectors import BoundedVectors


class Lifted(Form):
    """Admits every vector within the bound, and none beyond 1 + `accuracy` times it."""

    column_name = "lift"

    def __init__(self, norms: BoundedVectors, first_free_column: int, accuracy: float) -> None:
        depth = math.ceil(math.log2(norms.length))
        last_angle = math.acos((1 + accuracy) ** (-1 / depth))
        self._turns = math.ceil(math.log2(math.pi / last_angle)) - 1
        super().__init__(norms, first_free_column, width=(norms.length - 1) * (2 * self._turns + 1))

    def facets(self) -> Facets:
        unused = self.own.reshape(len(self.norms), -1, 2 * self._turns + 1)
        level = self.entries
        parts = []
        while pairs := level.shape[1] // 2:
            own, unused = np.split(unused, [pairs], axis=1)
            a, b, odd = np.split(level, [pairs, 2 * pairs], axis=1)
            along, across = own[..., 0::2], own[..., 1::2]
            parts += self._planar(a, b, along, across)
            level = np.hstack([odd, along[..., -1]])
        return Facets.stack([*parts, self._at_most_zero((1, level), (-1, self.bounds))])

    def _planar(self, a: Ints, b: Ints, along: Ints, across: Ints) -> list[Facets]:
        angles = np.pi / 2.0 ** np.arange(2, self._turns + 2)
        cos, sin = np.cos(angles), np.sin(angles)
        # `across` halves at each turn. In units that shrink too, CBC's own scaling keeps its accuracy.
        unit = np.sqrt(0.5) ** np.arange(self._turns)
        parts = [self._zero((cos, along[..., :-1]), (sin * unit, across), (-1, along[..., 1:]))]
        keep = (cos * unit)[:-1] / unit[1:]
        give = sin[:-1] / unit[1:]
        for sign in (1, -1):
            turned = (sign * keep, across[..., :-1]), (-sign * give, along[..., :-2])
            parts += [
                self._at_most_zero((sign, a), (-1, along[..., 0])),
                self._at_most_zero((sign, b), (-1, across[..., 0])),
                self._at_most_zero(*turned, (-1, across[..., 1:])),
            ]
        return parts
