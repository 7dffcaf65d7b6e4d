"""Norm bounds as linear rows.

‖v‖_∞ ≤ t is ±v_j ≤ t. For a finite q, ‖v‖_q ≤ t holds exactly when there are shares with

    mean_j share_j ≤ t    and    share_j ≥ n |v_j|^q / t^(q−1),    n the length of v.

The right side is the largest of its tangents, one for each ratio a = v_j / t:

    n (q sign(a) |a|^(q−1) v_j − (q − 1) |a|^q t).

At q = 1 there are only two, so the form is exact. Otherwise tangents are added where they are violated.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from droreg.aliases import Floats, Ints
from droreg.lazy.batches import Norms, Rows, fixed_width_matrix, widened
from droreg.norms import vector_norms

# Starting tangents save rounds, and a few norms can afford many more of them than thousands can.
_FIRST_CUTS = 10_000
_FIRST_RATIOS = 12


class Polyhedron:
    """The linear form of some norm bounds. Its `n_shares` nonnegative variables take new columns."""

    def __init__(self, norms: Norms, first_free_column: int) -> None:
        self.norms = norms
        self._entries = np.arange(len(norms) * norms.length)
        self.n_shares = len(self._entries) if norms.order < np.inf and norms.length > 1 else 0
        # Every row combines some of these terms: the entries, then the bounds, then the shares.
        shares = fixed_width_matrix(first_free_column + np.arange(self.n_shares)[:, None], 1.0)
        parts = norms.entries.matrix, norms.bounds.matrix, shares
        self._terms = sparse.vstack(
            [widened(part, first_free_column + self.n_shares) for part in parts], format="csr"
        )
        self._constants = np.concatenate(
            [norms.entries.constant, norms.bounds.constant, np.zeros(self.n_shares)]
        )
        self._bound_of = len(self._entries) + self._entries // norms.length
        self._share_of = len(self._entries) + len(norms) + self._entries

    def first_rows(self) -> Rows:
        """Return the whole form of a polyhedral norm. A curved one also needs tangents."""
        length = self.norms.length
        if not self.n_shares:
            terms = np.column_stack([self._entries, self._bound_of])
            return Rows.stack([self._at_most_zero(terms, [sign, -1]) for sign in (1, -1)])
        terms = np.column_stack([self._share_of.reshape(-1, length), self._bound_of[::length]])
        mean_share = self._at_most_zero(terms, np.append(np.full(length, 1 / length), -1))
        return mean_share if self.norms.is_curved else Rows.stack([mean_share, self._tangents_at(np.ones(1))])

    def first_cuts(self) -> Rows:
        """Return tangents at a spread of ratios: the fewer the entries, the more of them."""
        even = self.norms.length ** (-1 / self.norms.order)  # the ratio of equal entries
        count = min(_FIRST_CUTS // (2 * self.n_shares), _FIRST_RATIOS)
        return self._tangents_at(np.geomspace(even / 4, 1, count) if count > 2 else np.array([even]))

    def cuts(self, values: Floats, tolerance: float) -> Rows | None:
        """Return tangents that cut `values` off each curved norm that it violates, if there are any."""
        norms = self.norms
        violated = norms.excess(values) > tolerance
        if not violated.any():
            return None
        vectors = norms.vectors(values)[violated]
        sizes = np.maximum(vector_norms(vectors, norms.order), np.finfo(np.float64).tiny)
        entries = self._entries[np.repeat(violated, norms.length)]
        tangents = self._tangents(entries, (vectors / sizes[:, None]).ravel())
        cuts = tangents.take(tangents.excess(values) > tolerance)
        return cuts if len(cuts) else None

    def _tangents_at(self, sizes: Floats) -> Rows:
        entries, ratios = np.meshgrid(self._entries, np.append(sizes, -sizes))
        return self._tangents(entries.ravel(), ratios.ravel())

    def _tangents(self, entries: Ints, ratios: Floats) -> Rows:
        n, q = self.norms.length, self.norms.order
        rise = n * q * np.sign(ratios) * np.abs(ratios) ** (q - 1)
        fall = n * (q - 1) * np.abs(ratios) ** q
        terms = np.column_stack([entries, self._bound_of[entries], self._share_of[entries]])
        return self._at_most_zero(terms, np.column_stack([rise, -fall, -np.ones(len(entries))]))

    def _at_most_zero(self, terms: Ints, coefficients: ArrayLike) -> Rows:
        combinations = widened(fixed_width_matrix(terms, coefficients), len(self._constants))
        return Rows(
            combinations @ self._terms,
            np.full(len(terms), -np.inf),
            -np.asarray(combinations @ self._constants),
        )
