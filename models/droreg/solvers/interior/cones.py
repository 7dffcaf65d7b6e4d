"""Second-order cones in the interior-point method. A cone's vectors are (head, *tail), with ‖tail‖ ≤ head.

Nesterov and Todd's scaling W takes the slack s and the multiplier z to one point, λ = W⁻¹s = Wz. The Jordan
product λ ∘ λ then plays the part of a row's product s z, and W⁻² that of its weight z / s.

Cones of one length are treated together: every array here has a row for each cone.
"""

from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats


@dataclass(frozen=True)
class ConeRows:
    """A run of rows that lie in cones, `length` of them in each."""

    rows: slice
    length: int

    @property
    def heads(self) -> slice:
        return slice(self.rows.start, self.rows.stop, self.length)

    def of(self, values: Floats) -> Floats:
        """Return a view of their entries in an array over all rows."""
        return values[self.rows].reshape(-1, self.length)


class ConeScaling:
    """W² = η² (2ww' − J), where J = diag(1, −1, …, −1) and w'Jw = 1."""

    def __init__(self, s: Floats, z: Floats) -> None:
        s_size = _size(s)
        z_size = _size(z)
        self._determinant = s_size * z_size
        self._w = (s / s_size + _reflected(z) / z_size) / np.sqrt(2 + 2 * _inner(s, z) / self._determinant)
        self._inverse_w = _reflected(self._w)
        self._eta = np.sqrt(s_size / z_size)
        self._lambda = self._scaled(z)
        # W⁻² is this diagonal plus the outer product of `rank_one`.
        self.diagonal: Floats = -_reflected(np.ones(s.shape)) / self._eta**2
        self.rank_one: Floats = np.sqrt(2) / self._eta * self._inverse_w
        self.products = _jordan(self._lambda, self._lambda)

    def weighted(self, v: Floats) -> Floats:
        """Return W⁻²v."""
        return np.asarray(self.diagonal * v + self.rank_one * _inner(self.rank_one, v))

    def second_order(self, ds: Floats, dz: Floats) -> Floats:
        """Return the part of a step's change in `products` that Newton's equations leave out."""
        return _jordan(self._unscaled(ds), self._scaled(dz))

    def multiplier_change(self, target: Floats) -> Floats:
        """Return the dz that changes `products` by `target` to first order, if s stays."""
        first = _inner(_reflected(self._lambda), target) / self._determinant
        return self._unscaled(_with_head(first, (target - first * self._lambda) / self._lambda[:, :1]))

    def _scaled(self, v: Floats) -> Floats:
        return np.asarray(self._eta * _boost(self._w, v))

    def _unscaled(self, v: Floats) -> Floats:
        return np.asarray(_boost(self._inverse_w, v) / self._eta)


def excess(v: Floats) -> Floats:
    return _tail_norm(v) - v[:, :1]


def steepest_fall(v: Floats, change: Floats) -> Floats:
    """Return 1 / the longest step from v that stays in the cone. It is at most 0 if every step does."""
    size = _size(v)
    return excess(_boost(_reflected(v) / size, change)) / size


def _inner(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a, b, keepdims=True))


def _tail_norm(v: Floats) -> Floats:
    return np.sqrt(_inner(v[:, 1:], v[:, 1:]))


def _size(v: Floats) -> Floats:
    """Return √(v'Jv)."""
    length = _tail_norm(v)
    return np.asarray(np.sqrt(np.maximum((v[:, :1] - length) * (v[:, :1] + length), np.finfo(float).tiny)))


def _with_head(head: Floats, v: Floats) -> Floats:
    v[:, :1] = head
    return v


def _reflected(v: Floats) -> Floats:
    return _with_head(v[:, :1], -v)


def _jordan(a: Floats, b: Floats) -> Floats:
    return _with_head(_inner(a, b), a[:, :1] * b + b[:, :1] * a)


def _boost(w: Floats, v: Floats) -> Floats:
    """Apply the symmetric map of the cone onto itself that takes (1, 0) to w, for w'Jw = 1."""
    inner = _inner(w[:, 1:], v[:, 1:])
    return _with_head(w[:, :1] * v[:, :1] + inner, v + (v[:, :1] + inner / (1 + w[:, :1])) * w)
