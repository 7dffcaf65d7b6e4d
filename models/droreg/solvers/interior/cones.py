"""A second-order cone in the interior-point method. Its vectors are (head, *tail), with ‖tail‖ ≤ head.

Nesterov and Todd's scaling W takes the slack s and the multiplier z to one point, λ = W⁻¹s = Wz. The Jordan
product λ ∘ λ then plays the part of a row's product s z, and W⁻² that of its weight z / s.
"""

import math

import numpy as np

from droreg.aliases import Floats


class ConeScaling:
    """W² = η² (2ww' − J), where J = diag(1, −1, …, −1) and w'Jw = 1."""

    def __init__(self, s: Floats, z: Floats) -> None:
        s_size = _size(s)
        z_size = _size(z)
        w = s / s_size + _reflected(z) / z_size
        self._w = w / math.sqrt(2 + 2 * float(s @ z) / (s_size * z_size))
        self._eta = math.sqrt(s_size / z_size)
        self._lambda = self._scaled(z)
        self._determinant = s_size * z_size

    @property
    def diagonal(self) -> Floats:
        """W⁻² is this diagonal plus the square of `rank_one`."""
        return -_reflected(np.ones(len(self._w))) / self._eta**2

    @property
    def rank_one(self) -> Floats:
        return math.sqrt(2) / self._eta * _reflected(self._w)

    @property
    def products(self) -> Floats:
        return _jordan(self._lambda, self._lambda)

    def second_order(self, ds: Floats, dz: Floats) -> Floats:
        """Return the part of a step's change in `products` that Newton's equations leave out."""
        return _jordan(self._unscaled(ds), self._scaled(dz))

    def multiplier_change(self, target: Floats) -> Floats:
        """Return the dz that changes `products` by `target` to first order, if s stays."""
        head, tail = self._lambda[0], self._lambda[1:]
        first = (head * target[0] - tail @ target[1:]) / self._determinant
        return self._unscaled(np.append(first, (target[1:] - first * tail) / head))

    def weighted(self, ds: Floats) -> Floats:
        """Return W⁻² ds."""
        return self._unscaled(self._unscaled(ds))

    def _scaled(self, v: Floats) -> Floats:
        return self._eta * _boost(self._w, v)

    def _unscaled(self, v: Floats) -> Floats:
        return _boost(_reflected(self._w), v) / self._eta


def excess(v: Floats) -> float:
    return float(np.linalg.norm(v[1:]) - v[0])


def steepest_fall(v: Floats, change: Floats) -> float:
    """Return 1 / the longest step from v that stays in the cone. It is at most 0 if every step does."""
    size = _size(v)
    return excess(_boost(_reflected(v) / size, change)) / size


def _size(v: Floats) -> float:
    """Return √(v'Jv)."""
    length = float(np.linalg.norm(v[1:]))
    return math.sqrt(max((v[0] - length) * (v[0] + length), np.finfo(np.float64).tiny))


def _reflected(v: Floats) -> Floats:
    return np.append(v[0], -v[1:])


def _jordan(a: Floats, b: Floats) -> Floats:
    return np.append(a @ b, a[0] * b[1:] + b[0] * a[1:])


def _boost(w: Floats, v: Floats) -> Floats:
    """Apply the symmetric map of the cone onto itself that takes (1, 0) to w, for w'Jw = 1."""
    inner = w[1:] @ v[1:]
    return np.append(w[0] * v[0] + inner, v[1:] + (v[0] + inner / (1 + w[0])) * w[1:])
