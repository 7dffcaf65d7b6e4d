"""The published experiments: their rivals against closed forms, and their quick modes."""

from importlib import import_module

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

from drodata import convex_experiment, linear_experiment
from experiment_linear import weighted_error
from support import convex_rivals, linear_rivals

TRAIN = linear_experiment(seed=1).train
X, Y = TRAIN.X.to_numpy(), TRAIN.Y.to_numpy()
OLS = np.linalg.lstsq(X, Y)[0]


def test_reduced_rank_leaves_the_error_that_eckart_and_young_give():
    B, dropped = linear_rivals.reduced_rank(X, Y, 1), np.linalg.svdvals(X @ OLS)[1:]
    assert np.linalg.matrix_rank(B) == 1
    assert np.square(Y - X @ B).sum() == approx(np.square(Y - X @ OLS).sum() + np.square(dropped).sum())


def test_principal_components_is_a_truncated_pseudoinverse():
    left, sizes, right = np.linalg.svd(X, full_matrices=False)
    assert linear_rivals.principal_components(X, Y, 3) == approx(right[:3].T / sizes[:3] @ left[:, :3].T @ Y)


@pytest.mark.parametrize("weight", [1, 150])
def test_factor_selection_has_a_subgradient_of_zero(weight):
    B = linear_rivals.factor_selection(X, Y, weight)
    pull = X.T @ (Y - X @ B) / weight
    assert (np.linalg.norm(pull, 2), np.sum(pull * B)) == approx((1, np.linalg.norm(B, "nuc")), rel=1e-5)


def test_curds_and_whey_is_the_best_mixing_of_approximately_held_out_fits():
    r = X.shape[1] / len(X)
    held_out = Y - (Y - X @ OLS) / (1 - r)
    assert linear_rivals.curds_and_whey(X, Y, r) == approx(OLS @ np.linalg.lstsq(held_out, Y)[0])


def test_wmse_by_hand():
    training = np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]])
    assert weighted_error(training, np.array([[2.0, 3], [0, 1]]), n_coefficients=2) == approx((1 + 9 + 1) / 2)


@pytest.mark.parametrize("cap", [10, 0.8])
def test_convex_least_squares_matches_cvxpy(cap):
    data = convex_experiment(30, n_predictors=3).data
    points, y = data.X.to_numpy(), data.Y.to_numpy().ravel()
    g, slopes = cp.Variable(30), cp.Variable((30, 3), bounds=[-cap, cap])
    rows = [g >= g[i] + (points - points[i]) @ slopes[i] for i in range(30)]
    cp.Problem(cp.Minimize(cp.sum_squares(y - g)), rows).solve(cp.CLARABEL)
    assert convex_rivals.least_squares(data, cap).predict(points).ravel() == approx(g.value, abs=1e-3)


def test_the_kernel_smoother_beats_the_noise_on_a_smooth_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (300, 1))
    smooth = convex_rivals.kernel_smoother(x, np.sin(x[:, 0]) + 0.3 * rng.standard_normal(300), x)
    assert np.abs(smooth - np.sin(x[:, 0])).mean() < 0.08


def quick(name, folder):
    main = import_module(f"experiment_{name}").main
    run = CliRunner().invoke(main, ["--quick", "--jobs", "1", "-o", str(folder)], catch_exceptions=False)
    assert run.exit_code == 0, run.output
    assert (folder / f"{name}.png").stat().st_size > 10_000
    return pd.read_csv(folder / f"{name}.csv")


@pytest.mark.usefixtures("short_search")
def test_the_linear_experiment_in_quick_mode(tmp_path):
    errors = quick("linear", tmp_path).set_index(["setting", "method"])["mse"]
    assert len(errors) == 27
    assert errors["ten times larger", "mlr"] < errors["ten times larger", "OLS"] / 2


def test_the_convex_experiment_in_quick_mode(tmp_path):
    table = quick("convex", tmp_path).query("n == 50 and method != 'kernel'")
    assert table["l1"].tolist() == approx(table["published_l1"].tolist(), abs=0.04)
