"""κ(B), the largest ‖(Bs, s)‖_* over the corners s of the cube [−1, 1]^K.

s and −s give the same norm, so only the 2^(K−1) corners whose last sign is +1 are looked at. Under a quantile
the cube is [−2(1 − τ), 2τ]^K, from the loss's two `slopes`, and all of its corners are.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from droreg.aliases import Floats, Ints, Model
from droreg.errors import InputError
from droreg.lazy import Family
from droreg.lazy.expressions import Columns
from droreg.lazy.matrices import Affine
from droreg.lazy.norms.batch import Norms
from droreg.lazy.norms.bounds import BoundedVector, to_norms
from droreg.lazy.norms.lp import checked_order, column_norm, dual_order, finite_matrix, vector_norms

MAX_RESPONSES = 20
_SIGNS = (-1, 1)
_BLOCK_ENTRIES = 2**18
_SIGNS_PER_ROUND = 4


class Kappa(NamedTuple):
    """What `kappa` returns.

    Attributes:
        value: κ(B).
        signs: A vector of signs that attains it.
        bound: The paper's expression for κ, which is the `mlr` penalty and is never smaller.
    """

    value: float
    signs: Ints
    bound: float


def kappa(B: ArrayLike, norm: float | str = 2) -> Kappa:
    """Return κ(B), the rate at which a linear fit's worst-case loss grows with the radius.

    Args:
        B: A p × K matrix of coefficients.
        norm: The p of the ℓp transport norm.
    """
    B_tilde = augmented(finite_matrix(B, "B"))
    order = dual_order(checked_order(norm))
    norms = corner_norms(B_tilde, order)
    signs = corners(np.array([norms.argmax()]), len(B_tilde))[0]
    return Kappa(float(norms.max()), signs, column_norm(B_tilde, order))


def augmented(B: Floats) -> Floats:
    """Return B̃ = (−B', I), for which the loss at z = (x, y) is ‖B̃z‖₁."""
    return np.hstack([-B.T, np.eye(B.shape[1])])


def corners(numbers: Ints, n_responses: int) -> Ints:
    """Return the sign vectors with these numbers. Bit k of a number is set where sign k is −1."""
    return np.asarray(1 - 2 * ((numbers[:, None] >> np.arange(n_responses)) & 1))


def count_corners(n_responses: int, slopes: tuple[float, float] = _SIGNS) -> int:
    if n_responses > MAX_RESPONSES:
        raise InputError(
            f"κ takes 2^(K−1) evaluations, so it is limited to {MAX_RESPONSES} responses, and there are "
            f"{n_responses}. The mlr model bounds it from above, for any number."
        )
    return 1 << (n_responses - (slopes[0] == -slopes[1]))


def corner_slopes(numbers: Ints, n_responses: int, slopes: tuple[float, float]) -> Floats:
    """Return the corners with these numbers, with a loss's least slope for −1 and its greatest for +1."""
    return np.where(corners(numbers, n_responses) < 0, *slopes).astype(np.float64)


def corner_norms(rows: Floats, order: float, slopes: tuple[float, float] = _SIGNS) -> Floats:
    """Return ‖Σ_k s_k rows[k]‖ for every corner s, by its number."""
    numbers = np.arange(count_corners(len(rows), slopes))
    blocks = np.array_split(numbers, 1 + len(numbers) * rows.shape[1] // _BLOCK_ENTRIES)
    return np.concatenate(
        [vector_norms(corner_slopes(block, len(rows), slopes) @ rows, order) for block in blocks]
    )


class SignVectors(Family):
    """One norm bound per corner, from `rule(model, *s)`. Its entries are linear in s, and its bound fixed."""

    def __init__(
        self, model: Model, rule: Callable[..., BoundedVector], order: float, slopes: tuple[float, float]
    ) -> None:
        self._slopes = slopes
        self._n_responses = len(model.responses)
        self._count = count_corners(self._n_responses, slopes)
        self._order = order
        columns = Columns()
        unit_vectors = np.eye(self._n_responses, dtype=np.intp).tolist()
        self._by_response = to_norms((rule(model, *s) for s in unit_vectors), order, columns)
        self.variables = columns.variables

    def __len__(self) -> int:
        return self._count

    def batch(self, keys: Ints) -> Norms:
        entries = self._by_response.entries
        bounds = self._by_response.bounds
        signs = corner_slopes(keys, self._n_responses, self._slopes)
        sums = sparse.kron(sparse.csr_array(signs), sparse.eye_array(self._by_response.length), format="csr")
        summed = Affine(sums @ entries.matrix, np.asarray(sums @ entries.constant))
        return Norms(summed, bounds.take(np.zeros_like(keys)), self._order)

    def examples(self, count: int) -> Ints:
        return np.arange(min(count, len(self)))

    def start(self) -> Ints:
        return np.array([0])

    def find(self, values: Floats, threshold: float) -> Ints:
        norms = corner_norms(self._by_response.vectors(values), self._order, self._slopes)
        slack = self._by_response.bounds.at(values)[0] - norms
        worst = np.argsort(slack, kind="stable")[:_SIGNS_PER_ROUND]
        return np.asarray(worst[slack[worst] < threshold])

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        corner = corner_slopes(np.atleast_1d(key), self._n_responses, self._slopes)[0]
        return tuple(int(s) if s.is_integer() else round(s, 12) for s in corner.tolist())
