"""The three ways to state ‖v‖ ≤ t to a solver: as a cone, by tangents, or as a lifted polyhedron."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.batch import Cones, Piece, Rows
from droreg.lazy.matrices import Affine, fixed_width_matrix
from droreg.lazy.norms.lp import vector_norms

if TYPE_CHECKING:
    from droreg.lazy.norms.batch import Norms

# Starting tangents save rounds, and a few norms can afford many more of them than thousands can.
_MAX_FIRST_CUTS = 10_000
_MAX_FIRST_RATIOS = 12


class Form(ABC):
    """Norm bounds as rows over new columns, of which each norm has `width`.

    Every row combines *terms*: the entries, the bounds and the new columns. `entries`, `bounds` and `own`
    hold the terms' numbers, with a row for each norm.
    """

    column_name: ClassVar[str]
    cones: tuple[Cones, ...] = ()

    def __init__(self, norms: Norms, first_free_column: int, width: int) -> None:
        self.norms = norms
        count = len(norms)
        self.columns = first_free_column + np.arange(count * width).reshape(count, width)
        self.lower = np.zeros((count, width))
        self._terms = Affine.stack([norms.entries, norms.bounds, Affine.of_columns(self.columns.ravel())])
        self._owners = np.concatenate([np.repeat(np.arange(count), n) for n in (norms.length, 1, width)])

        ends = count * norms.length, count * (norms.length + 1)
        entries, bounds, own = np.split(np.arange(len(self._owners)), ends)
        self.entries = entries.reshape(count, -1)
        self.bounds = bounds[:, None]
        self.own = own.reshape(count, width)

    @abstractmethod
    def piece(self) -> Piece:
        """Return the rows of the form."""

    def _at_most_zero(self, *terms: tuple[ArrayLike, Ints]) -> Piece:
        """Return Σ coefficient × term ≤ 0, with a row for each place in the broadcast arrays."""
        flat = [np.ravel(array) for array in np.broadcast_arrays(*(part for term in terms for part in term))]
        return self._combine(np.column_stack(flat[0::2]), np.column_stack(flat[1::2]))

    def _zero(self, *terms: tuple[ArrayLike, Ints]) -> Piece:
        piece = self._at_most_zero(*terms)
        piece.rows.lower[:] = piece.rows.upper
        return piece

    def _combine(self, coefficients: ArrayLike, terms: Ints) -> Piece:
        combinations = fixed_width_matrix(terms, coefficients, len(self._owners))
        upper = -np.asarray(combinations @ self._terms.constant)
        rows = Rows(combinations @ self._terms.matrix, np.full(len(terms), -np.inf), upper)
        owners = self._owners[terms[:, 0]]
        on_bounds = np.where(terms == self.bounds[owners], coefficients, 0.0)
        return Piece(rows, owners, -np.asarray(on_bounds.sum(axis=1), dtype=np.float64))


class Conic(Form):
    """A true cone: ‖tail‖ ≤ head, for new columns head = t and tail = v.

    Every solver takes a cone of plain variables, and the duals of those equations are the cone's.
    """

    column_name = "term"

    def __init__(self, norms: Norms, first_free_column: int) -> None:
        super().__init__(norms, first_free_column, width=1 + norms.length)
        self.lower[:, 1:] = -np.inf
        self.cones = (Cones(self.columns[:, 0], self.columns[:, 1:], norms.order),)

    def piece(self) -> Piece:
        return self._zero((1, self.own), (-1, np.hstack([self.bounds, self.entries])))


@dataclass(frozen=True, eq=False)
class Tangents:
    """Tangent r is to entry `entries[r]` of norm `owners[r]`, at the ratio `ratios[r]`."""

    owners: Ints
    entries: Ints
    ratios: Floats

    def __len__(self) -> int:
        return len(self.ratios)

    def take(self, keep: Mask) -> Tangents:
        return Tangents(self.owners[keep], self.entries[keep], self.ratios[keep])


class Polyhedron(Form):
    """Linear rows. ‖v‖_∞ ≤ t is ±v_j ≤ t. For a finite q, ‖v‖_q ≤ t holds exactly when there are shares with

        Σ_j share_j / n ≤ t    and    share_j ≥ n |v_j|^q / t^(q−1),    where n only sets their unit.

    The right side is the largest of its tangents, one for each ratio a = v_j / t:

        n (q sign(a) |a|^(q−1) v_j − (q − 1) |a|^q t).

    At q = 1 there are only two, so the form is exact. Otherwise `cuts` are added where they are violated.
    """

    column_name = "share"

    def __init__(self, norms: Norms, first_free_column: int, n: int) -> None:
        self._n = n
        has_shares = norms.order < np.inf and norms.length > 1
        super().__init__(norms, first_free_column, width=norms.length if has_shares else 0)

    def piece(self) -> Piece:
        if not self.own.size:
            return Piece.stack([self._at_most_zero((s, self.entries), (-1, self.bounds)) for s in (1, -1)])
        weights = np.full(self.norms.length, 1 / self._n)
        mean_share = self._combine(np.append(weights, -1), np.hstack([self.own, self.bounds]))
        if self.norms.is_curved:
            return mean_share
        return Piece.stack([mean_share, self.cuts(self._tangents_at(np.ones(1)))])

    def cuts(self, tangents: Tangents) -> Piece:
        n = self._n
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
        count = min(_MAX_FIRST_CUTS // (2 * self.own.size), _MAX_FIRST_RATIOS)
        return self._tangents_at(np.geomspace(even / 4, 1, count) if count > 2 else np.array([even]))

    def separating_tangents(self, values: Floats, tolerance: float) -> Tangents:
        """Return tangents that cut `values` off each curved norm that it violates."""
        norms = self.norms
        violated = np.flatnonzero(norms.excess(values) > tolerance)
        vectors = norms.vectors(values)[violated]
        sizes = np.maximum(vector_norms(vectors, norms.order), np.finfo(np.float64).tiny)
        owners = np.repeat(violated, norms.length)
        entries = np.tile(np.arange(norms.length), len(violated))
        tangents = Tangents(owners, entries, (vectors / sizes[:, None]).ravel())
        return tangents.take(self.cuts(tangents).rows.excess(values) > tolerance)

    def _tangents_at(self, sizes: Floats) -> Tangents:
        ratios, owners, entries = np.indices((2 * len(sizes), *self.entries.shape)).reshape(3, -1)
        return Tangents(owners, entries, np.append(sizes, -sizes)[ratios])


class Lifted(Form):
    """The ℓ2 norm as a small polyhedron in more dimensions (Ben-Tal and Nemirovski).

    It admits every vector within the bound, and none beyond 1 + `accuracy` times it.

    The norm of a vector is the norm of the norms of pairs of its entries, so a tree of planar norms gives it.
    The point (a, b) is folded into the first quadrant, and then turned and folded again by halving angles:

        along_0 ≥ |a|      along_k  =  cos θ_k along_{k−1} + sin θ_k across_{k−1}
        across_0 ≥ |b|     across_k ≥ |cos θ_k across_{k−1} − sin θ_k along_{k−1}|,      θ_k = π / 2^(k+1)

    After n turns the point lies within θ_n of the axis, so along_n is at least cos θ_n times its norm.
    """

    column_name = "lift"

    def __init__(self, norms: Norms, first_free_column: int, accuracy: float) -> None:
        depth = math.ceil(math.log2(norms.length))
        last_angle = math.acos((1 + accuracy) ** (-1 / depth))
        self._turns = math.ceil(math.log2(math.pi / last_angle)) - 1
        super().__init__(norms, first_free_column, width=(norms.length - 1) * (2 * self._turns + 1))

    def piece(self) -> Piece:
        unused = self.own.reshape(len(self.norms), -1, 2 * self._turns + 1)
        level = self.entries
        parts = []
        while pairs := level.shape[1] // 2:
            own, unused = np.split(unused, [pairs], axis=1)
            a, b, odd = np.split(level, [pairs, 2 * pairs], axis=1)
            along, across = own[..., 0::2], own[..., 1::2]
            parts += self._planar(a, b, along, across)
            level = np.hstack([odd, along[..., -1]])
        return Piece.stack([*parts, self._at_most_zero((1, level), (-1, self.bounds))])

    def _planar(self, a: Ints, b: Ints, along: Ints, across: Ints) -> list[Piece]:
        angles = np.pi / 2.0 ** np.arange(2, self._turns + 2)
        cos, sin = np.cos(angles), np.sin(angles)
        # `across` halves at each turn. In units that shrink too, CBC's own scaling keeps its accuracy.
        unit = np.sqrt(0.5) ** np.arange(self._turns)
        parts = [self._zero((cos, along[..., :-1]), (sin * unit, across), (-1, along[..., 1:]))]
        of_across = (cos * unit)[:-1] / unit[1:]
        of_along = sin[:-1] / unit[1:]
        for sign in (1, -1):
            turned = (sign * of_across, across[..., :-1]), (-sign * of_along, along[..., :-2])
            parts += [
                self._at_most_zero((sign, a), (-1, along[..., 0])),
                self._at_most_zero((sign, b), (-1, across[..., 0])),
                self._at_most_zero(*turned, (-1, across[..., 1:])),
            ]
        return parts
