"""Norm bounds as linear rows.

‖v‖_∞ ≤ t is ±v_j ≤ t. For a finite q, ‖v‖_q ≤ t holds exactly when there are shares with

    mean_j share_j ≤ t    and    share_j ≥ n |v_j|^q / t^(q−1),    n the length of v.

The right side is the largest of its tangents, one for each ratio a = v_j / t:

    n (q sign(a) |a|^(q−1) v_j − (q − 1) |a|^q t).

At q = 1 there are only two, so the form is exact. Otherwise tangents are added where they are violated.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.norms.form import Facets, Form
from droreg.lazy.norms.lp import vector_norms
from droreg.lazy.norms.vectors import BoundedVectors

# Starting tangents save rounds, and a few norms can afford many more of them than thousands can.
_FIRST_CUTS = 10_000
_FIRST_RATIOS = 12


@dataclass(frozen=True, eq=False)
class Tangents:
    """Tangent r is to entry `entries[r]` of norm `owners[r]`, at the ratio `ratios[r]`."""

    owners: Ints
    entries: Ints
    ratios: Floats

    def __len__(self) -> int:
        return len(self.ratios)

    @classmethod
    def tagged(cls, tags: Sequence[Sequence[Hashable]]) -> Self:
        """Make tangents again from their `tags`, given for each norm in turn."""
        owners = np.repeat(np.arange(len(tags)), list(map(len, tags)))
        entries, ratios = np.array([tag for own in tags for tag in own]).reshape(-1, 2).T
        return cls(owners, entries.astype(np.intp), ratios)

    @property
    def tags(self) -> list[tuple[int, float]]:
        return list(zip(self.entries.tolist(), self.ratios.tolist(), strict=True))

    def take(self, keep: Mask) -> Tangents:
        return Tangents(self.owners[keep], self.entries[keep], self.ratios[keep])


class Polyhedron(Form):
    """The whole form of a polyhedral norm. A curved one also needs `cuts`."""

    column_name = "share"

    def __init__(self, norms: BoundedVectors, first_free_column: int) -> None:
        has_shares = norms.order < np.inf and norms.length > 1
        super().__init__(norms, first_free_column, width=norms.length if has_shares else 0)

    def facets(self) -> Facets:
        if not self.own.size:
            return Facets.stack([self._at_most_zero((s, self.entries), (-1, self.bounds)) for s in (1, -1)])
        length = self.norms.length
        mean_share = self._combine(
            np.append(np.full(length, 1 / length), -1), np.hstack([self.own, self.bounds])
        )
        if self.norms.is_curved:
            return mean_share
        return Facets.stack([mean_share, self.cuts(self._tangents_at(np.ones(1)))])

    def cuts(self, tangents: Tangents) -> Facets:
        n = self.norms.length
        q = self.norms.order
        ratios = tangents.ratios
        rise = n * q * np.sign(ratios) * np.abs(ratios) ** (q - 1)
        fall = n * (q - 1) * np.abs(ratios) ** q
        at = tangents.owners, tangents.entries
        return self._at_most_zero(
            (rise, self.entries[at]), (-fall, self.bounds[tangents.owners, 0]), (-1, self.own[at])
        )

    def first_tangents(self) -> Tangents:
        """Return tangents at a spread of ratios: the fewer the entries, the more of them."""
        even = self.norms.length ** (-1 / self.norms.order)  # the ratio of equal entries
        count = min(_FIRST_CUTS // (2 * self.own.size), _FIRST_RATIOS)
        return self._tangents_at(np.geomspace(even / 4, 1, count) if count > 2 else np.array([even]))

    def separating_tangents(self, values: Floats, tolerance: float) -> Tangents:
        """Return tangents that cut `values` off each curved norm that it violates."""
        norms = self.norms
        violated = np.flatnonzero(norms.excess(values) > tolerance)
        vectors = norms.vectors(values)[violated]
        sizes = np.maximum(vector_norms(vectors, norms.order), np.finfo(np.float64).tiny)
        owners = np.repeat(violated, norms.length)
        entries = np.tile(np.arange(norms.length), len(violated))
        ratios = (vectors / sizes[:, None]).ravel()
        tangents = Tangents(owners, entries, ratios)
        return tangents.take(self.cuts(tangents).rows.excess(values) > tolerance)

    def _tangents_at(self, sizes: Floats) -> Tangents:
        ratios, owners, entries = np.indices((2 * len(sizes), *self.entries.shape)).reshape(3, -1)
        return Tangents(owners, entries, np.append(sizes, -sizes)[ratios])
