"""The linear algebra of the interior-point method, against dense solves."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from droreg import thresholds
from droreg._util.threads import POOLS, thread_limit
from droreg.solvers.interior import products
from droreg.solvers.interior.layout import Layout
from droreg.solvers.interior.linking import Preconditioner
from droreg.solvers.interior.normal import NormalEquations
from droreg.solvers.interior.rows import SplitRows

N_LINKING = 60
BLOCK_OF = np.repeat(np.arange(N_LINKING + 24), [1] * (N_LINKING + 10) + [3] * 14)


def random_rows(rng, n_dense, n_border):
    """Rows in one block each, then dense rows over the linking columns, and then rows across blocks."""
    G = np.zeros((400, len(BLOCK_OF)))
    for row, entries in enumerate(G):
        entries[[row % N_LINKING, rng.integers(N_LINKING)]] = rng.standard_normal(2) * (rng.random() < 0.8)
        is_in_block = N_LINKING + row % 29 == BLOCK_OF
        entries[is_in_block] = rng.standard_normal(is_in_block.sum())
    more = rng.standard_normal((n_dense + n_border, len(BLOCK_OF)))
    more[:n_dense, N_LINKING:] = 0
    for row in range(n_dense, len(more)):  # Two panels, and a last row that meets both.
        more[row] *= (np.arange(len(BLOCK_OF)) % 2 == row % 2) | (row == len(more) - 1) * (rng.random() < 0.5)
    return np.vstack([G, more])


@pytest.mark.parametrize("preconditioner", [None, *Preconditioner])
@pytest.mark.parametrize(("n_dense", "n_border"), [(0, 0), (40, 0), (0, 1), (0, 30), (40, 90)])
@pytest.mark.parametrize("seed", range(2))
def test_a_solve_matches_the_dense_one(seed, n_dense, n_border, preconditioner, monkeypatch):
    monkeypatch.setattr(thresholds, "DENSE_PANEL_MIN_ENTRIES", 200)
    if preconditioner is not None:
        monkeypatch.setattr(thresholds, "CONJUGATE_GRADIENTS_MIN_LINKS", 0)
    rng = np.random.default_rng(seed)
    G = random_rows(rng, n_dense, n_border)
    layout = Layout.of(BLOCK_OF, BLOCK_OF < N_LINKING)
    first, later = (SplitRows.of(sparse.csr_array(part), layout) for part in np.split(G, [300]))
    rows = first.followed_by(later)
    assert (len(rows.border_rows), bool(rows.linking.panels)) == (n_border, bool(n_dense))

    weights, right = rng.lognormal(size=len(G)), rng.standard_normal(G.shape[1])
    equations = NormalEquations(rows, weights, preconditioner or Preconditioner.DIAGONAL)
    du, y = equations.solve(right, np.zeros(n_border), 1e-11)
    assert du == approx(np.linalg.solve(G.T * weights @ G, right), abs=1e-8)
    assert y == approx((weights * (G @ du))[rows.border_rows], abs=1e-7)
    assert rows.times(du) == approx(G @ du)
    assert rows.transpose_times(weights) == approx(weights @ G)


def test_threads_give_the_same_products(monkeypatch):
    monkeypatch.setattr(products, "_ENTRIES_PER_THREAD", 10)
    rng = np.random.default_rng(0)
    A = rng.standard_normal((50, 20)) * (rng.random((50, 20)) < 0.3)
    with thread_limit(3), POOLS.single():
        matrix = products.ThreadedMatrix(sparse.csr_array(A))
    assert matrix.times(A[0]) == approx(A @ A[0])
    assert matrix.transpose_times(A) == approx(A.T @ A)
