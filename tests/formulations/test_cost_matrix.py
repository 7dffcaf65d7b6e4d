"""A cost matrix W, against CVXPY and against moves whose cost is worked out from W itself."""

import json
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import droreg
import reference
from droreg.cli import main
from readers import solve_file
from samples import fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


def random_matrix(X, Y):
    names = [*X.columns, *Y.columns]
    root = np.random.default_rng(3).normal(size=(len(names), len(names)))
    return pd.DataFrame(root @ root.T + np.eye(len(names)) / 2, names, names)


def optimum(model, X, Y, inverse, radius, slopes=(-1, 1)):
    """The dual norm is √(v'W⁻¹v)."""
    values, vectors = np.linalg.eigh(inverse)
    root = vectors * np.sqrt(values.clip(0))
    X, Y = (each.to_numpy() / each.to_numpy().std(axis=0) for each in (X, Y))
    K = Y.shape[1]
    B, a = cp.Variable((X.shape[1], K)), cp.Variable((1, K))
    r = Y - X @ B - np.ones((len(X), 1)) @ a

    def norm(s):
        return cp.norm(root.T @ cp.hstack([-B @ s, s]))

    if model == "decomp":
        penalty = max(map(abs, slopes)) * sum(map(norm, np.eye(K)))
    else:
        penalty = cp.maximum(*(norm(np.array(s)) for s in product(slopes, repeat=K)))
    return reference.minimum(cp.sum(cp.maximum(slopes[0] * r, slopes[1] * r)) / len(X) + radius * penalty, [])


@pytest.mark.parametrize(
    ("model", "K", "tau"), [("decomp", 2, 0.5), ("exact", 3, 0.5), ("exact", 2, 0.8), ("mlr", 1, 0.3)]
)
def test_the_optimum_is_cvxpys_in_any_order_and_in_an_export(model, K, tau, tmp_path):
    X, Y = linear_data(K=K)
    W = random_matrix(X, Y)
    expected = optimum(model, X, Y, np.linalg.inv(W), 0.1, (2 * (tau - 1), 2 * tau))
    options = {"radius": 0.1, "quantile": tau, "cost_matrix": W.iloc[::-1, :]}
    assert fit(model, X, Y, **options).objective == approx(expected)
    droreg.write(droreg.build(model, X, Y, **options), tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(expected, rel=1e-5)


def test_a_diagonal_matrix_is_the_squares_of_the_costs():
    X, Y = linear_data(K=2)
    costs = pd.Series(np.arange(1.0, 7), [*X.columns, *Y.columns])
    W = pd.DataFrame(np.diag(costs**2), columns=costs.index)
    ours, theirs = (
        fit("exact", X, Y, cv=2, **given) for given in ({"cost_matrix": W}, {"cost": dict(costs)})
    )
    assert (ours.radius, ours.objective) == approx((theirs.radius, theirs.objective))


def test_mahalanobis_takes_a_singular_matrix_and_weights_as_repeated_rows():
    X, Y = linear_data(K=1)
    X["sum"] = X["x0"] + X["x1"]
    counts = np.arange(len(X)) % 3 + 1
    repeated = X.index.repeat(counts)
    inverse = np.eye(X.shape[1] + 1)
    inverse[:-1, :-1] = X.loc[repeated].corr()
    result = fit("mlr", X.assign(constant=2.0), Y, weights=counts, radius=0.2, cost_matrix="mahalanobis")
    assert result.objective == approx(optimum("mlr", X.loc[repeated], Y.loc[repeated], inverse, 0.2))


@pytest.mark.parametrize(("K", "options"), [(2, {}), (1, {"quantile": 0.8}), (1, {"loss": "squared"})])
def test_a_saved_fits_stress_and_worst_case_honour_it(K, options, tmp_path):
    X, Y = linear_data(K=K)
    W = random_matrix(X, Y)
    fit("exact", X, Y, radius=0.1, cost_matrix=W, **options).save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    assert droreg.stress(result, X, Y, shifts=[0.1]).at[0.1, "fit"] == approx(result.objective)

    worst = droreg.worst_case(result, X, Y)
    data = pd.concat([X, Y], axis="columns")
    moves = (worst.table.droplevel([1, 2]) - data.loc[worst.table.index.get_level_values(0)]) / data.std(
        ddof=0
    )
    power = 2 if "loss" in options else 1
    costs = np.sqrt((moves @ W * moves).sum(axis="columns"))
    assert (worst.weights @ costs**power) ** (1 / power) == approx(0.1)
    assert worst.loss == approx(result.objective, rel=2e-6)


def test_a_fold_that_lacks_a_far_value_is_tuned_with_it():
    X, Y = linear_data(K=1)
    X.iloc[0, 0] = 1e4
    assert droreg.DROLinearRegressor(cost_matrix="mahalanobis", outliers="keep", cv=2).fit(X, Y).radius_ > 0


@pytest.mark.parametrize("saved_as", [{}, {"index": False}, {"sep": ";", "decimal": ","}])
def test_the_command_reads_it_from_a_file_beside_its_configuration(saved_as, tmp_path):
    data = drodata.example("stackloss")
    W = random_matrix(data.X, data.Y)
    W.to_csv(tmp_path / "W.csv", **saved_as)
    (tmp_path / "options.toml").write_text('cost-matrix = "W.csv"\nradius = 0.1')
    command = ["fit", "mlr", "example:stackloss", "--config", str(tmp_path / "options.toml"), "--json"]
    printed = json.loads(CliRunner().invoke(main, command).stdout)
    assert printed["objective"] == approx(optimum("mlr", data.X, data.Y, np.linalg.inv(W), 0.1))


def with_entry(W, row, column, value):
    W = W.copy()
    W.loc[row, column] = value
    return W


@pytest.mark.parametrize(
    ("model", "change", "options", "message"),
    [
        ("mlr", lambda W: W, {}, "several responses"),
        ("convex", lambda W: W, {}, "is for the decomp, mlr and exact models"),
        ("exact", lambda W: W, {"cost": {"x0": 2}}, "Give it no cost"),
        ("exact", lambda W: W, {"norm": 1}, "norm 2, not 1"),
        ("exact", lambda W: W.iloc[1:, 1:], {}, "lacks 'x0'"),
        ("exact", lambda W: W.iloc[:, 1:], {}, "square"),
        ("exact", lambda W: W.rename(index={"x0": "a"}), {}, "a row and a column for 'a'"),
        ("exact", lambda W: with_entry(W, "x0", "x1", 9.0), {}, "symmetric.*'x0' and 'x1'"),
        ("exact", lambda W: with_entry(W, "x0", "x0", 0.0), {}, "positive definite"),
        ("exact", lambda W: with_entry(W, "x0", "x0", np.nan), {}, "x0"),
        ("exact", lambda W: "mahalanobs", {}, "must be 'mahalanobis'"),
    ],
)
def test_what_cannot_be_used_is_refused(model, change, options, message):
    X, Y = linear_data(K=2)
    with pytest.raises(ValueError, match=message):
        droreg.fit(model, X, Y, radius=0.1, cost_matrix=change(random_matrix(X, Y)), **options)
