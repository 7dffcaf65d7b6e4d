"""Convex quadratics as bounds on ℓ2 norms, so that every solver and file format can take them.

Completing the square turns  x'Qx + a'x + b ≤ 0  into  ‖v‖² ≤ t,  with v and t affine. For any size s > 0,

    ‖v‖² ≤ t    is    ‖(2√s v, t − s)‖ ≤ t + s.

One shape is convex though its Q is not: the cone  x'Qx + b ≤ k h²,  with h ≥ 0 and b ≥ 0.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from droreg.aliases import Floats, Ints, Variable
from droreg.errors import InputError, NotConvexError
from droreg.lazy.expressions import not_finite
from droreg.lazy.family import GivenBatch
from droreg.lazy.matrices import Affine, Matrix, fixed_width_matrix
from droreg.lazy.norms.batch import Norms

# An eigenvalue or a remainder this small, relative to the terms that it came from, is rounding.
_NEGLIGIBLE = 1e-12
# A squared constant this many times the whole leaves it eight digits.
_LARGEST_CONSTANT = 1e8


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Σ_r coefficients[r] × x[pairs[r, 0]] × x[pairs[r, 1]] + linear, which `owner` states."""

    owner: object
    coefficients: Floats
    pairs: Ints
    linear: Affine

    def squares(self) -> tuple[Affine, Affine]:
        """Return v and r, such that this is ‖v‖² + r."""
        if not np.isfinite(self.coefficients).all():
            raise not_finite(self.owner)
        columns, pairs = np.unique(self.pairs.ravel(), return_inverse=True)
        half = sparse.csr_array((self.coefficients / 2, (pairs[0::2], pairs[1::2])), (len(columns),) * 2)
        root, inverse = self._factors(sparse.csr_array(half + half.T))
        slopes = self.linear.matrix[:, columns].toarray()[0]
        shift = np.asarray(inverse @ slopes) / 2
        absorbed = 2 * np.asarray(root.T @ shift)
        absorbed = np.where(np.abs(slopes - absorbed) <= _NEGLIGIBLE * np.abs(slopes), slopes, absorbed)
        spread = fixed_width_matrix(columns[:, None], 1.0, self.linear.matrix.shape[1])
        rest = self.linear.matrix - sparse.csr_array(absorbed[None]) @ spread
        return Affine(root @ spread, shift), Affine(rest, self.linear.constant - shift @ shift)

    def _factors(self, Q: Matrix) -> tuple[Matrix, Matrix]:
        """Return an L with Q = L'L, and a left inverse of L'. Variables that never meet are kept apart."""
        group_of = connected_components(Q, directed=False)[1]
        is_alone = (np.bincount(group_of) == 1)[group_of] & (Q.diagonal() > 0)
        # A ridge has thousands of lone squares, which need no factorising.
        alone, others = np.flatnonzero(is_alone), np.flatnonzero(~is_alone)
        lone_roots = np.sqrt(Q.diagonal()[alone])
        roots = [sparse.diags_array(lone_roots, format="csr")]
        inverses = [sparse.diags_array(1 / lone_roots, format="csr")]
        order = others[np.argsort(group_of[others], kind="stable")]
        for group in filter(len, np.split(order, np.flatnonzero(np.diff(group_of[order])) + 1)):
            block = Q[group][:, group].toarray()
            sizes = np.sqrt(np.abs(block.diagonal()))
            sizes[sizes == 0] = 1.0
            eigenvalues, vectors = np.linalg.eigh(block / np.outer(sizes, sizes))
            floor = _NEGLIGIBLE * np.abs(eigenvalues).max()
            if eigenvalues.min() < -floor:
                raise NotConvexError(f"{self.owner} is quadratic but not convex.")
            lengths = np.sqrt(eigenvalues[eigenvalues > floor, None])
            axes = vectors.T[eigenvalues > floor]
            roots.append(sparse.csr_array(lengths * axes * sizes))
            inverses.append(sparse.csr_array(axes / lengths / sizes))
        back = np.argsort(np.append(alone, order))
        return sparse.block_diag(roots, "csr")[:, back], sparse.block_diag(inverses, "csr")[:, back]


@dataclass(frozen=True, eq=False)
class QuadraticBound:
    """A constraint as one norm. As written, its slack is |multiple| × (bound² − norm²).

    `multiple` is negative if it was written with ≥.
    """

    norm: Norms
    multiple: float


def squares_at_most(owner: object, roots: Affine, limit: Affine, size: float) -> QuadraticBound:
    """Return ‖roots‖² ≤ limit. `size` is a typical value of either side."""
    if not limit.matrix.nnz and limit.constant.item() > 0:
        size = limit.constant.item()
    if roots.constant @ roots.constant > _LARGEST_CONSTANT * size:
        raise InputError(
            f"{owner} squares numbers so large that multiplying it out loses its digits. "
            "Give each squared difference a variable of its own."
        )
    entries = Affine.stack([roots.times(2 * np.sqrt(size)), Affine(limit.matrix, limit.constant - size)])
    return QuadraticBound(Norms(entries, Affine(limit.matrix, limit.constant + size), 2.0), 1 / (4 * size))


def at_most_zero(quadratic: Quadratic, lower: Floats, units: Floats) -> QuadraticBound:
    """Return `quadratic` ≤ 0, given the columns' lower bounds and typical sizes."""
    coefficients = quadratic.coefficients
    pairs = quadratic.pairs
    linear = quadratic.linear
    is_head = (coefficients < 0) & (pairs[:, 0] == pairs[:, 1]) & (lower[pairs[:, 0]] >= 0)
    if is_head.sum() == 1 < len(is_head) and not linear.matrix.nnz and linear.constant.item() >= 0:
        roots = Quadratic(quadratic.owner, coefficients[~is_head], pairs[~is_head], linear).squares()[0]
        entries = Affine.stack([roots, Affine(linear.matrix, np.sqrt(linear.constant))])
        head = fixed_width_matrix(pairs[is_head, :1], np.sqrt(-coefficients[is_head]))
        return QuadraticBound(Norms(entries, Affine(head, np.zeros(1)), 2.0), 1.0)
    roots, rest = quadratic.squares()
    size = float(np.asarray(roots.matrix.power(2) @ units**2).mean())
    return squares_at_most(quadratic.owner, roots, rest.times(-1.0), size)


class QuadraticBounds(GivenBatch):
    """The members of one constraint whose norms have one length, by their indices."""

    def __init__(
        self, variables: Sequence[Variable], members: dict[tuple[Hashable, ...], QuadraticBound]
    ) -> None:
        self._indices = list(members)
        self.multiples = np.array([member.multiple for member in members.values()])
        norms = [member.norm for member in members.values()]
        self._norms = Norms(
            Affine.stack([n.entries for n in norms]), Affine.stack([n.bounds for n in norms]), 2.0
        )
        super().__init__(variables, self._norms)

    def as_written(self, keys: Ints, values: Floats, slacks: Floats, duals: Floats) -> tuple[Floats, Floats]:
        """Turn the slacks and the duals of some norms into those of their quadratic constraints."""
        multiples = self.multiples[keys]
        bounds = self._norms.bounds.at(values)[keys]
        with np.errstate(divide="ignore", invalid="ignore"):  # At a cone's apex there is no such dual.
            return np.abs(multiples) * slacks * (2 * bounds - slacks), duals / (2 * multiples * bounds)

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return self._indices[key.item()]
