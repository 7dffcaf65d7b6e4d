import inspect
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import droreg
from droreg import DROConvexRegressor, DROLinearRegressor
from droreg._util import deadline
from samples import convex_data, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


@parametrize_with_checks(
    [
        DROLinearRegressor(radius=0.01, norm=1),
        DROConvexRegressor(radius=0.01),
        droreg.DROAdditiveRegressor(radius=0.001, segments=3),
        DROLinearRegressor(cv=2),
        DROConvexRegressor(cv=2),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_matches_scikit_learns_lasso_median_regression():
    X, Y = linear_data(K=1, n=31)
    ours = DROLinearRegressor(radius=0.2, norm="inf", scale="none").fit(X, Y["y0"])
    theirs = QuantileRegressor(alpha=0.1).fit(X, Y["y0"])  # Its loss is half the absolute error.
    assert ours.coef_ == approx(theirs.coef_)
    assert ours.intercept_ == approx(theirs.intercept_)
    assert ours.predict(X) == approx(theirs.predict(X))


def test_linear_defaults_are_those_of_fit():
    X, Y = linear_data()
    estimator = DROLinearRegressor().fit(X, Y)
    assert estimator.result_.fit == fit("mlr", X, Y).fit
    assert estimator.predict(X[X.columns[::-1]]) == approx(
        X.to_numpy() @ estimator.coef_.T + estimator.intercept_
    )


def test_convex_estimator_passes_its_options_on():
    X, y = convex_data()
    options = {"radius": 0.02, "increasing": ["x1"], "max_slope": 0.5}
    weights = np.arange(len(X))
    estimator = pickle.loads(pickle.dumps(DROConvexRegressor("concave", **options).fit(X, y["y0"], weights)))
    assert estimator.result_.fit == fit("concave", X, y, weights=weights, **options).fit
    assert estimator.predict(X.sort_values("x0")[lambda table: table.index > 0]) == approx(estimator.values_)


@pytest.mark.parametrize("names", [["x", "y"], ["a", "y0"], [2019, 2020]])
def test_a_name_made_up_for_the_target_never_clashes_with_a_feature(names):
    X, Y = linear_data(p=2, K=1)
    expected = DROLinearRegressor(radius=0.1).fit(X, Y["y0"]).predict(X)
    X = X.set_axis(names, axis="columns")
    assert DROLinearRegressor(radius=0.1).fit(X, Y["y0"].to_numpy()).predict(X[names[::-1]]) == approx(
        expected
    )


def test_every_setting_is_a_parameter_with_the_same_default():
    parameters = {}
    for estimator in (DROLinearRegressor, DROConvexRegressor, droreg.DROAdditiveRegressor):
        parameters |= inspect.signature(estimator).parameters
    for name, field in droreg.Settings.model_fields.items():
        # A distance predicts no response, so has no estimator.
        if name not in ("model", "norm", "direction"):
            assert parameters[name].default == (None if field.default == {} else field.default)


def test_in_a_pipeline_under_a_grid_search_with_weights():
    X, Y = linear_data(K=1)
    weights, radii = np.arange(len(X)) % 3 + 1, [0.001, 5]
    steps = Pipeline(
        [("scale", StandardScaler().set_output(transform="pandas")), ("dro", DROLinearRegressor())]
    )
    search = GridSearchCV(steps, {"dro__radius": radii}, cv=3).fit(X, Y["y0"], dro__sample_weight=weights)
    alone = DROLinearRegressor(radius=0.001).fit(X, Y["y0"], weights)
    assert pickle.loads(pickle.dumps(search)).predict(X) == approx(alone.predict(X), abs=1e-3)
    assert list(search.best_estimator_["dro"].feature_names_in_) == list(X.columns)


def test_a_failure_raises():
    def impossible(model):
        model.coef["x0", "y0"].bounds = 1, 0

    with pytest.raises(droreg.SolveError, match="infeasible"):
        DROLinearRegressor(radius=0.1, extend=impossible).fit(*linear_data())
    with pytest.raises(droreg.InputError, match="shape must be one of convex, concave"):
        DROConvexRegressor("mlr").fit(*convex_data())


def test_a_time_limit_that_left_a_fit_warns(monkeypatch):
    monkeypatch.setattr(deadline, "perf_counter", itertools.count().__next__)
    X, y = convex_data(n=80)
    with pytest.warns(ConvergenceWarning, match="not proven best"):
        estimator = DROConvexRegressor(radius=0.01, time_limit=3).fit(X, y["y0"])
    assert estimator.result_.status == "time_limit"


@pytest.mark.parametrize("kind", [droreg.DROLinearRegressor, droreg.DROConvexRegressor])
def test_importances_select_among_inputs_that_include_a_category(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"noise": rng.normal(size=60), "site": rng.choice(list("abc"), 60), "size": 1e6 * rng.random(60)}
    )
    y = 5e-6 * X["size"] + X["site"].map({"a": 0, "b": 4, "c": 8}) + rng.normal(0, 0.1, 60)
    selector = SelectFromModel(
        kind(radius=0.01), threshold="0.3*mean", importance_getter="feature_importances_"
    )
    assert list(selector.fit(X, y).get_feature_names_out()) == ["site", "size"]
