"""Vector norms, their duals, and the column matrix norm."""

import math

import numpy as np
from numpy.typing import ArrayLike

from droreg.aliases import Floats
from droreg.errors import InputError


def checked_order(order: float | str) -> float:
    """Return the p of an ℓp norm as a float."""
    if not float(order) >= 1:
        raise InputError(f"The norm must be at least 1, or inf, not {order}.")
    return float(order)


def dual_order(order: float) -> float:
    """Return the q with 1/p + 1/q = 1."""
    if order == 1:
        return math.inf
    return 1.0 if order == math.inf else order / (order - 1)


def vector_norms(vectors: Floats, order: float) -> Floats:
    """Return the ℓp norms along the last axis, without overflow at any p."""
    sizes = np.abs(vectors)
    largest = sizes.max(axis=-1, keepdims=True, initial=0.0)
    shrunk = sizes / np.where(largest > 0, largest, 1.0)
    return np.asarray(largest[..., 0] * np.linalg.norm(shrunk, order, axis=-1))


def remaining_norm(whole: float, part: float, order: float) -> float:
    """Return the largest ‖u‖ with ‖(u, v)‖ ≤ `whole`, where ‖v‖ = `part`."""
    if np.inf in (order, whole) or whole <= 0:
        return whole
    return float(whole * (1 - np.clip(part / whole, 0, 1) ** order) ** (1 / order))


def norm_gradient(vectors: Floats, order: float) -> Floats:
    """Return subgradients of the ℓp norm along the last axis."""
    if order == math.inf:
        is_largest = np.abs(vectors).argmax(axis=-1, keepdims=True) == np.arange(vectors.shape[-1])
        return np.asarray(np.sign(vectors) * is_largest)
    sizes = np.maximum(vector_norms(vectors, order), np.finfo(np.float64).tiny)[..., None]
    return np.asarray(np.sign(vectors) * (np.abs(vectors) / sizes) ** (order - 1))


def column_norm(matrix: ArrayLike, order: float = 2) -> float:
    """Return the ℓp norm of a matrix's absolute column sums (Chen and Paschalidis, Definition 1).

    The `mlr` penalty (7) is this norm of (−B', I), with the order dual to the transport norm's.

    Args:
        matrix: Any two-dimensional array.
        order: The p of the norm.
    """
    return float(vector_norms(np.abs(finite_matrix(matrix, "The matrix")).sum(axis=0), checked_order(order)))


def finite_matrix(matrix: ArrayLike, name: str) -> Floats:
    """Return `matrix` as floats, if it is one."""
    array = np.asarray(matrix, dtype=np.float64)
    if array.ndim != 2 or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must have two dimensions, at least one entry, and only finite numbers.")
    return array
