"""Norm bounds as linear rows.

‖v‖_∞ ≤ t is ±v_j ≤ t. For a finite q, ‖v‖_q ≤ t holds exactly when there are shares with

    mean_j share_j ≤ t    and    share_j ≥ n |v_j|^q / t^(q−1),    n the length of v.

The right side is the largest of its tangents, one for each ratio a = v_j / t:

    n (q sign(a) |a|^(q−1) v_j − (q − 1) |a|^q t).

At q = 1 there are only two, so the form is exact. Otherwise tangents are added where they are violated.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy.batches import Affine, Norms, Rows, fixed_width_matrix, widened
from droreg.norms import vector_norms


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """The linear form of some norm bounds. `shares` are the columns of its own nonnegative variables."""

    norms: Norms
    shares: Ints

    @classmethod
    def around(cls, norms: Norms, first_free_column: int) -> Self:
        needs_shares = norms.order < np.inf and norms.length > 1
        return cls(norms, first_free_column + np.arange(len(norms) * norms.length * needs_shares))

    def first_rows(self) -> Rows:
        """Return the whole form of a polyhedral norm, or a coarse one of a curved norm."""
        norms = self.norms
        entries = np.arange(len(norms) * norms.length)
        if not self.shares.size:
            bounds = norms.bounds.take(entries // norms.length)
            sides = (norms.entries.times(np.full(len(entries), sign)) for sign in (1.0, -1.0))
            return Rows.stack([_at_most(side, bounds) for side in sides])
        mean_share = _terms(self.shares.reshape(len(norms), -1), 1 / norms.length)
        even_ratio = np.full(len(entries), norms.length ** (-1 / norms.order))
        tangents = [self._tangents(entries, sign * even_ratio) for sign in (1.0, -1.0)]
        return Rows.stack([_at_most(mean_share, norms.bounds), *tangents])

    def cuts(self, values: Floats, tolerance: float) -> Rows:
        """Return tangents that cut `values` off each curved norm that it violates."""
        norms = self.norms
        violated = np.flatnonzero(norms.excess(values) > tolerance)
        vectors = norms.vectors(values)[violated]
        sizes = np.maximum(vector_norms(vectors, norms.order), np.finfo(np.float64).tiny)
        entries = violated[:, None] * norms.length + np.arange(norms.length)
        tangents = self._tangents(entries.ravel(), (vectors / sizes[:, None]).ravel())
        return tangents.take(tangents.excess(values) > tolerance)

    def _tangents(self, entries: Ints, ratios: Floats) -> Rows:
        norms, q = self.norms, self.norms.order
        rise = norms.length * q * np.sign(ratios) * np.abs(ratios) ** (q - 1)
        fall = norms.length * (q - 1) * np.abs(ratios) ** q
        return _at_most(
            norms.entries.take(entries).times(rise),
            norms.bounds.take(entries // norms.length).times(fall),
            _terms(self.shares[entries, None], 1.0),
        )


def _terms(columns: Ints, coefficient: float) -> Affine:
    return Affine(fixed_width_matrix(columns, coefficient), np.zeros(len(columns)))


def _at_most(left: Affine, *right: Affine) -> Rows:
    width = max(side.matrix.shape[1] for side in (left, *right))
    matrix, upper = widened(left.matrix, width), -left.constant
    for side in right:
        matrix, upper = matrix - widened(side.matrix, width), upper + side.constant
    return Rows(matrix, np.full(len(upper), -np.inf), upper)
