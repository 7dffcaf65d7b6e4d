"""Which rows the screen leaves out."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import drodata
import droreg
from samples import fit, leveraged_data

BAD = list(range(10))
DROP = {"radius": 0.01, "outliers": "drop"}


def dropped(model, X, y, **options):
    return fit(model, X, y, **DROP | options).outliers


def test_ten_bad_rows_no_longer_drag_the_default_fit():
    X, y = leveraged_data()
    result, dragged = fit("mlr", X, y), fit("mlr", X, y, radius=0.01)
    assert (result.outliers, result.n_samples, dragged.outliers) == (BAD, 190, [])
    assert result.fit.coef == approx(1, abs=0.1)
    assert dragged.fit.coef.max() < 0.7
    by_hand = fit("mlr", X[10:], y[10:], outliers="keep")
    assert (result.fit, result.scales, result.path) == (by_hand.fit, by_hand.scales, by_hand.path)
    assert fit("mlr", X, y, radius=result.radius, outliers="drop").fit == result.fit


def upper_quantile(model):
    model.loss.expr += sum(model.residual(row, "y") for row in model.table.index) / 1000


@pytest.mark.parametrize(
    "options",
    [
        {"outliers": "keep"},
        {"quantile": 0.6},
        {"quantile": [0.5, 0.6], "norm": 1},
        {"loss": "squared"},
        {"expectile": 0.5},
        {"extend": upper_quantile, "cv_loss": lambda y, prediction: np.abs(y - prediction).mean()},
    ],
)
def test_only_a_tuned_median_fit_is_screened_unasked(options):
    X, y = leveraged_data(n=60, bad=3)
    assert fit("mlr", X, y, cv=[(range(30), range(30, 60))], **options).outliers == []
    assert dropped("mlr", X, y, **options | DROP) == [0, 1, 2]


@pytest.mark.parametrize("model", ["decomp", "exact", "convex", "concave"])
def test_every_model_is_screened(model):
    X, y = leveraged_data(n=100, bad=5)
    assert dropped(model, X, -y if model == "concave" else y) == BAD[:5]


@pytest.mark.parametrize("seed", range(4))
def test_order_units_and_the_scale_of_the_weights_change_nothing(seed):
    rng = np.random.default_rng(seed)
    X, y = leveraged_data(seed)
    weights, order = pd.Series(rng.uniform(0.5, 2, len(X))), rng.permutation(len(X))
    assert dropped("mlr", X, y, weights=weights) == BAD
    other = (X * [1e-9, -3, 1e12] + [0, 1e6, 0]).iloc[order, ::-1]
    assert sorted(dropped("mlr", other, 1e8 * y[order], weights=1e-5 * weights[order], seed=7)) == BAD


def test_rows_of_little_weight_do_no_harm_and_copies_go_together():
    X, y = leveraged_data()
    assert dropped("mlr", X, y, weights=np.where(X.index < 10, 1e-3, 1)) == []
    X.iloc[:10], y.iloc[:10] = X.iloc[0], y.iloc[0]
    assert dropped("mlr", X, y) == BAD


def test_a_row_that_is_off_in_one_response_of_several_goes():
    X, y = leveraged_data()
    assert dropped("mlr", X, pd.DataFrame({"fine": X["x0"] + np.sin(np.arange(200)), "y": y})) == BAD


@pytest.mark.parametrize("model", ["mlr", "convex", "concave"])
@pytest.mark.parametrize("cell", [9999, -1e9, 1e200])
def test_one_wild_cell_is_named_whichever_way_the_fit_could_bend(model, cell):
    X, y = leveraged_data(n=80, bad=0)
    row = (y - y.median()).abs().idxmin()
    X.loc[row, "x1"] = cell
    assert dropped(model, X, y) == [row]


def test_far_rows_on_the_pattern_and_central_rows_off_it_stay():
    X, y = leveraged_data()
    y[:10] = X[:10].sum(axis=1)
    y[10:30] += 50
    assert dropped("mlr", X, y) == []


CURVES = {
    "log": np.log,
    "square": np.square,
    "reciprocal": np.reciprocal,
    "saturating": lambda x: x / (1 + x),
    "decay": lambda x: np.exp(-x),
    "valley": lambda x: (x - 1.5) ** 2,
}


@pytest.mark.parametrize("curve", CURVES)
def test_the_far_rows_of_a_clean_curve_stay_in_a_linear_fit(curve):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(0, 1, (200, 1 + seed % 2))
        y = CURVES[curve](X).sum(axis=1)
        assert dropped("mlr", X, y + 0.1 * np.ptp(np.quantile(y, [0.25, 0.75])) * rng.normal(size=200)) == []


def test_a_convex_fit_keeps_the_arms_of_a_valley_and_drops_what_lies_under_them():
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, (150, 2))
    y = np.square(X).sum(axis=1) + rng.normal(0, 0.3, 150)
    assert dropped("convex", X, y) == []
    X[:7], y[:7] = rng.normal(12, 1, (7, 2)), 0
    assert dropped("convex", X, y) == BAD[:7]


@pytest.mark.parametrize("coding", ["category", "indicator"])
@pytest.mark.parametrize("size", [1, 2, 10, 30])
def test_rows_that_their_own_level_explains_stay(size, coding):
    X, y = leveraged_data(bad=size)
    is_truck = X.index < size
    X["kind"] = np.where(is_truck, "truck", "car") if coding == "category" else 1.0 * is_truck
    assert dropped("mlr", X, y) == []


@pytest.mark.parametrize("levels", [3, 25, 70])
def test_bad_rows_are_found_among_levels_with_large_effects(levels):
    X, y = leveraged_data(n=560)
    X.iloc[:10] += 8
    numbers = np.arange(560) % levels
    X["site"] = [f"site {number}" for number in numbers]
    assert dropped("mlr", X, y + 30 * np.sin(numbers)) == BAD


def test_an_exact_fit_and_a_response_that_is_mostly_zero_lose_nothing():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1, (300, 3))
    counts = rng.choice([0, 1, 3, 5], 300, p=[0.91, 0.03, 0.03, 0.03])
    assert dropped("mlr", X, np.column_stack([X @ [1, 2, 3], counts, np.ones(300)])) == []


@pytest.mark.parametrize("name", drodata.EXAMPLES)
def test_no_bundled_example_loses_a_row(name):
    result = droreg.fit("mlr", drodata.example(name), **DROP)
    assert (result.outliers, result.outlier_fingerprints) == ([], ())


def test_the_summary_says_when_the_screen_could_not_run():
    rng = np.random.default_rng(0)
    wide = fit("mlr", rng.normal(size=(20, 30)), rng.normal(size=20), **DROP)
    assert "outliers did not run, since it needs 93 distinct rows" in " ".join(str(wide).split())
    X = sparse.random_array((400, 120), density=0.05, rng=rng, format="csr")
    assert "at most 100 sparse predictors" in fit("mlr", X, rng.normal(size=400), **DROP).notes[0]


def test_given_splits_still_refer_to_the_rows_as_given():
    seen = set()
    X, y = leveraged_data()
    fit(
        "mlr", X, y, cv=[(range(50), range(50, 200))], extend=lambda model: seen.add(tuple(model.table.index))
    )
    assert seen == {tuple(range(10, 50)), tuple(range(10, 200))}


def test_the_time_limit_covers_the_screen():
    result = droreg.fit("mlr", *leveraged_data(), time_limit=1e-9)
    assert (result.status, result.message) == ("time_limit", "in the screen for outliers, the time ran out.")


@pytest.mark.parametrize("curve", [*CURVES, "kink"])
def test_a_shaped_fit_keeps_the_far_rows_of_its_own_shape_however_exact_the_rest(curve):
    rng = np.random.default_rng(8)
    x = rng.lognormal(0, 1.4, (150, 1))
    y = np.abs(x - 2) if curve == "kink" else CURVES[curve](x)
    noise = 0.02 * np.ptp(np.quantile(y, [0.25, 0.75])) * rng.standard_normal((150, 1))
    assert dropped("concave" if curve in ("log", "saturating") else "convex", x, y + noise) == []


def test_rows_under_a_concave_fit_go_if_it_cannot_bend_to_them_for_the_rows_beyond():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(20, 0.2, 10), 28, 30, rng.uniform(0, 3, 188)]
    y = np.r_[np.full(10, -5), x[10:] + rng.normal(0, 0.1, 190)]
    assert dropped("concave", x[:, None], y) == BAD
