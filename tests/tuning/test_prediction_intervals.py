"""Cross-conformal intervals, against fresh fits of the folds and against new rows."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from sklearn.model_selection import KFold, RepeatedKFold

import droreg
from droreg.cli import main
from droreg.results.prediction_interval import PredictionInterval
from samples import convex_data, data_for, fit, leveraged_data, linear_data


def held_out_scores(model, X, Y, splits, weights=None, **options):
    scores = np.zeros(Y.shape)
    for train, test in splits:
        own = fit(
            model,
            X.iloc[train],
            Y.iloc[train],
            weights=None if weights is None else weights[train],
            **options,
        )
        by_level = own.predict(X.iloc[test]).reshape(len(test), Y.shape[1], -1)
        scores[test] = np.maximum(by_level.min(axis=2) - Y.iloc[test], Y.iloc[test] - by_level.max(axis=2))
    return scores


@pytest.mark.parametrize("options", [{}, {"loss": "squared"}, {"quantile": 0.7}, {"expectile": [0.2, 0.8]}])
@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_the_margin_is_an_order_statistic_of_the_held_out_errors(model, options):
    X, Y = data_for(model, n=32)
    splits = list(KFold(3).split(X))
    result = fit(model, X, Y, radius=0.05, cv=iter(splits), interval=0.8, **options)
    scores = held_out_scores(model, X, Y, splits, radius=0.05, **options)
    margins = np.sort(scores, axis=0)[math.ceil(33 * 0.8) - 1]
    by_level = result.predict(X).reshape(*Y.shape, -1)
    lower, upper = result.predict_interval(X)
    assert lower == approx(by_level.min(axis=2) - margins, abs=1e-6)
    assert upper == approx(by_level.max(axis=2) + margins, abs=1e-6)


def test_weights_weigh_the_scores_and_their_scale_does_not_matter():
    X, Y = linear_data(n=40, K=1)
    weights, splits = np.geomspace(1, 30, 40), list(KFold(2).split(X))
    [margin], [scaled] = (
        fit("mlr", X, Y, weights=unit * weights, radius=0.05, cv=splits, interval=0.7).interval.margins
        for unit in (1, 1e-4)
    )
    scores = held_out_scores("mlr", X, Y, splits, weights, radius=0.05).ravel()
    assert margin == approx(np.quantile(scores, 0.7 * 41 / 40, weights=weights, method="inverted_cdf"))
    assert scaled == approx(margin)


@pytest.mark.parametrize("cv", [5, RepeatedKFold(n_splits=2, n_repeats=3, random_state=0), "clusters"])
def test_each_row_is_scored_once_in_any_order(cv):
    X, Y = data_for("mlr", tied=True, n=20)
    interval = fit("mlr", X, Y, radius=0.05, cv=cv, interval=0.9).interval
    assert interval.n_scored == 20
    if isinstance(cv, int | str):
        assert fit("mlr", X[::-1], Y[::-1], radius=0.05, cv=cv, interval=0.9).interval == interval


def test_screened_rows_are_scored_too():
    X, y = leveraged_data(n=100, bad=8)
    narrow, wide = (fit("mlr", X, y, radius=0.01, outliers="drop", interval=c).interval for c in (0.9, 0.95))
    assert (narrow.n_scored, narrow.margins[0] < 2, wide.margins[0] > 20) == (100, True, True)


def test_a_band_of_convex_quantiles_holds_its_share_only_once_it_is_widened():
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((2100, 5))
        y = np.square(X).sum(axis=1, keepdims=True) / 5 + rng.standard_normal((2100, 1))
        result = fit("convex", X[:100], y[:100], radius=0.01, quantile=[0.05, 0.95], interval=0.9)
        bands = np.hsplit(result.predict(X[100:]), 2), result.predict_interval(X[100:])
        shares.append([np.mean((lower <= y[100:]) & (y[100:] <= upper)) for lower, upper in bands])
    plain, widened = np.mean(shares, axis=0)
    assert plain < 0.8
    assert widened == approx(0.9, abs=0.04)


def test_a_negative_margin_never_crosses_the_ends():
    lower, upper = PredictionInterval(level=0.5, margins=[-1], n_scored=9).around(np.array([[0, 10], [4, 5]]))
    assert (lower.ravel().tolist(), upper.ravel().tolist()) == ([1, 4.5], [9, 4.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": 0.99}, "0.99 needs at least 99 rows, and there are 30"),
        ({"interval": 0.9, "groups": np.arange(30) % 8}, "needs at least 9 groups, and there are 8"),
        ({"interval": 0.9, "cv": [(range(25), range(25, 30))]}, "9 held-out rows, and there are 5"),
        ({"interval": 90}, "must be a number between 0 and 1"),
    ],
)
def test_too_few_rows_for_the_level_are_refused(options, message):
    with pytest.raises(droreg.InputError, match=message):
        droreg.fit("mlr", *linear_data(), radius=0.1, **options)


def test_a_fit_without_an_interval_says_how_to_get_one():
    X, Y = linear_data()
    with pytest.raises(droreg.InputError, match=r"interval=0\.9"):
        fit("mlr", X, Y, radius=0.1).predict_interval(X)


def test_solve_gives_an_interval_unless_the_model_was_edited():
    X, Y = linear_data()
    expected = fit("mlr", X, Y, radius=0.2, interval=0.8).interval
    model = droreg.build("mlr", X, Y, radius=0.1, interval=0.8)
    model.radius = 0.2
    assert droreg.solve(model).interval == expected
    assert droreg.solve(droreg.build("mlr", X, Y, radius=0.2), interval=0.8).interval == expected
    model.coef["x0", "y0"].fix(0)
    with pytest.raises(droreg.InputError, match=r"edited model.*extend="):
        droreg.solve(model)
    assert droreg.solve(model, interval=None).interval is None


def test_an_extension_holds_in_every_fold_and_a_failed_fold_is_not_optimal():
    X, Y = linear_data(K=1)
    zero = fit("mlr", X, Y, radius=0, interval=0.8, intercept=False, extend=lambda model: model.coef.fix(0))
    assert zero.interval.margins == approx([np.sort(Y["y0"].abs())[24]])

    def impossible_in_folds(model):
        model.coef["x0", "y0"].bounds = 0, len(model.table) - 29

    failed = droreg.fit("mlr", X, Y, radius=0, interval=0.8, extend=impossible_in_folds)
    assert (failed.status, failed.interval, failed.fit is None) == ("error", None, False)
    assert "for its interval a fold ended as infeasible" in failed.message


@pytest.mark.parametrize("flags", ["", "--quantile 0.1 --quantile 0.9"])
def test_the_command_the_saved_fit_and_the_estimator_agree(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = convex_data()
    X.join(Y).to_csv("data.csv", index=False)
    line = f"fit convex data.csv -y y0 --radius 0.05 --interval 0.8 -o fit.json {flags}"
    assert "for 80% of new rows" in CliRunner().invoke(main, line).stdout
    printed = pd.read_csv(io.StringIO(CliRunner().invoke(main, "predict fit.json data.csv").stdout))
    estimator = droreg.DROConvexRegressor(radius=0.05, interval=0.8, quantile=[0.1, 0.9] if flags else None)
    expected = np.column_stack(estimator.fit(X, Y["y0"]).predict_interval(X))
    assert printed[["y0 lower", "y0 upper"]].to_numpy() == approx(expected, abs=1e-5)
    assert np.hstack(droreg.load("fit.json").predict_interval(X)) == approx(expected, abs=1e-5)


def test_a_tuned_quantile_reports_the_share_of_held_out_rows_below_it():
    X, Y = linear_data(n=60, K=1)
    splits = list(KFold(2).split(X))
    result = fit("mlr", X, Y, quantile=0.8, cv=splits)
    folds = [(fit("mlr", X.iloc[a], Y.iloc[a], quantile=0.8, radius=result.radius), b) for a, b in splits]
    share = np.mean([Y.iloc[test] <= own.predict(X.iloc[test]) for own, test in folds])
    assert f"of the held-out rows, {share:.1%} for y0" in str(result)
