from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from samples import LINEAR, MODELS, NORMS, data_for, fit, linear_data

seeds = pytest.mark.parametrize("seed", range(5))
models = pytest.mark.parametrize("model", MODELS)
ties = pytest.mark.parametrize("tied", [False, True])


def draw(seed):
    """Return a radius, and each norm in turn."""
    return {"radius": 10 ** np.random.default_rng(seed).uniform(-2.5, -0.5), "norm": NORMS[seed % len(NORMS)]}


@pytest.mark.parametrize("seed", range(10))
def test_exact_is_at_most_mlr_is_at_most_decomp(seed):
    exact, mlr, decomp = (fit(model, *linear_data(seed), **draw(seed)).objective for model in LINEAR[::-1])
    assert exact <= mlr * (1 + 1e-7)
    assert mlr <= decomp * (1 + 1e-7)
    assert exact < decomp * (1 - 1e-5)


@seeds
def test_the_three_agree_on_one_response(seed):
    objectives = [fit(model, *linear_data(seed, K=1), **draw(seed)).objective for model in LINEAR]
    assert objectives == approx([objectives[0]] * 3, rel=1e-7)


@seeds
@models
def test_objective_rises_with_the_radius(model, seed):
    X, Y = data_for(model, seed)
    objectives = [fit(model, X, Y, radius=r, norm=NORMS[seed]).objective for r in (0, 0.01, 0.05, 0.3)]
    assert all(low < high for low, high in pairwise(objectives))


@seeds
@ties
@models
def test_weight_two_equals_a_repeated_row(model, tied, seed):
    X, Y = data_for(model, seed, tied)
    counts = np.random.default_rng(seed).integers(0, 3, len(X))
    weighted = fit(model, X, Y, weights=counts, **draw(seed))
    repeated = fit(model, X.loc[X.index.repeat(counts)], Y.loc[Y.index.repeat(counts)], **draw(seed))
    assert (weighted.objective, weighted.fit) == (repeated.objective, repeated.fit)


@seeds
@ties
@models
def test_row_order_changes_nothing(model, tied, seed):
    X, Y = data_for(model, seed, tied)
    rng = np.random.default_rng(seed)
    weights, order = rng.uniform(0.1, 2, len(X)), rng.permutation(len(X))
    plain = fit(model, X, Y, weights=weights, **draw(seed))
    shuffled = fit(model, X.iloc[order], Y.iloc[order], weights=weights[order], **draw(seed))
    assert (plain.objective, plain.fit) == (shuffled.objective, shuffled.fit)


@seeds
@models
def test_units_change_neither_the_objective_nor_a_unique_fit(model, seed):
    X, Y = data_for(model, seed)
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.5, 2, len(X))  # Unequal weights make the fit unique.
    x_unit, y_unit = (
        rng.choice([-1, 1] if table is X else [1], table.shape[1]) * 10 ** rng.uniform(-9, 9, table.shape[1])
        for table in (X, Y)
    )
    plain = fit(model, X, Y, weights=weights, **draw(seed))
    changed = fit(model, (X + 40) * x_unit, (Y - 70) * y_unit, weights=weights, **draw(seed))
    assert changed.objective == approx(plain.objective, rel=1e-7)
    fresh = pd.concat([X, 1.1 * X[::-1]])
    assert changed.predict((fresh + 40) * x_unit) / y_unit + 70 == approx(plain.predict(fresh), abs=2e-3)


@seeds
@ties
@pytest.mark.parametrize("d", [1, 2, 4])
@pytest.mark.parametrize(("model", "sign"), [("convex", 1), ("concave", -1)])
def test_fitted_function_has_its_shape_and_passes_through_the_fitted_values(model, sign, d, tied, seed):
    result = fit(model, *data_for(model, seed, tied, n=40, d=d), **draw(seed))
    points, values, slopes = result.fit.points, result.fit.values, result.fit.slopes
    assert result.predict(points).ravel() == approx(values, abs=1e-7)
    below_planes = values[:, None] + np.einsum("id,ijd->ij", slopes, points - points[:, None]) - values
    assert (sign * below_planes).max() < 1e-7
    a, b = 3 * np.random.default_rng(seed).standard_normal((2, 200, d))
    assert (sign * (result.predict(a) + result.predict(b) - 2 * result.predict((a + b) / 2))).min() > -1e-9
