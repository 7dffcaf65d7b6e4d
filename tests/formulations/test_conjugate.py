import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from reference import dual
from samples import NORMS

PAPER_COUNTEREXAMPLE = [[1, 1], [1, -1]]


def tilde(B):
    return np.hstack([-B.T, np.eye(B.shape[1])])


@pytest.mark.parametrize("seed", range(20))
def test_lp_duality(seed):
    rng = np.random.default_rng(seed)
    B, w = rng.standard_normal((4, 3)), rng.uniform(-1.3, 1.3, 3)
    off_the_subspace = seed % 5 == 0
    theta = tilde(B).T @ w + off_the_subspace * rng.standard_normal(7)
    primal, dual_lp = (droreg.solve(droreg.conjugate(B, theta, form)) for form in ("primal", "dual"))
    if np.abs(w).max() <= 1 and not off_the_subspace:
        assert (primal.status, dual_lp.status) == ("optimal", "optimal")
        assert (primal.conjugate, dual_lp.conjugate) == approx((0, 0))
        assert dual_lp.certificate == approx(w)
    else:
        assert (primal.status, dual_lp.status) == ("unbounded", "infeasible")
        assert primal.conjugate == dual_lp.conjugate == np.inf
        assert (primal.objective, dual_lp.objective, dual_lp.certificate) == (None, None, None)


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_the_lps_are_ordinary_pyomo_models(form):
    model = droreg.conjugate(PAPER_COUNTEREXAMPLE, [-1, 0, 0.5, 0.5], form)
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(model))
    assert pyo.value(model.objective) == approx(0)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("K", [1, 2, 4])
def test_kappa_equals_brute_force_over_the_cube(K, norm):
    B = np.random.default_rng(K).standard_normal((5, K))
    cube = itertools.product(np.linspace(-1, 1, 5), repeat=K)
    kappa = droreg.kappa(B, norm)
    assert kappa.value == approx(max(np.linalg.norm(tilde(B).T @ w, dual(norm)) for w in cube))
    assert kappa.value == approx(np.linalg.norm(np.append(B @ kappa.signs, kappa.signs), dual(norm)))
    assert kappa.value <= kappa.bound * (1 + 1e-12)


def test_kappa_is_where_the_conjugate_turns_infinite():
    B = np.random.default_rng(0).standard_normal((3, 3))
    theta = tilde(B).T @ droreg.kappa(B).signs
    assert droreg.solve(droreg.conjugate(B, theta)).conjugate == 0
    assert droreg.solve(droreg.conjugate(B, 1.0001 * theta)).conjugate == np.inf


@pytest.mark.parametrize(("norm", "value", "bound"), [("inf", 4, 6), (2, 6**0.5, 10**0.5), (1, 2, 2)])
def test_kappa_can_be_strictly_below_the_papers_expression(norm, value, bound):
    kappa = droreg.kappa(PAPER_COUNTEREXAMPLE, norm)
    assert (kappa.value, kappa.bound) == approx((value, bound))


def test_column_norm():
    matrix = [[1, -2], [-2, 2]]
    assert [droreg.column_norm(matrix, p) for p in (1, 2, np.inf)] == approx([7, 5, 4])


@pytest.mark.parametrize("p", NORMS)
def test_column_norm_is_submultiplicative(p):
    rng = np.random.default_rng(0)
    for _ in range(50):
        A, C = rng.standard_normal((3, 4)), rng.standard_normal((4, 2))
        assert droreg.column_norm(A @ C, p) <= droreg.column_norm(A, dual(p)) * droreg.column_norm(C, p)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: droreg.conjugate([[1, 1]], [0, 0]), r"p \+ K = 3"),
        (lambda: droreg.conjugate([[1]], [0, 0], "both"), "form must be"),
        (lambda: droreg.kappa([[np.nan]]), "finite"),
        (lambda: droreg.kappa([[1]], norm=0.5), "at least 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(droreg.InputError, match=message):
        call()
