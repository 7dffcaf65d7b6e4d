import json
import os

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import droreg
from paths import SAVED
from samples import MODELS, data_for, fit

pytestmark = pytest.mark.usefixtures("short_search")


@pytest.mark.parametrize("model", [*MODELS, "additive"])
def test_a_loaded_fit_is_the_saved_one(model, tmp_path):
    X, Y = data_for(model)
    result = fit(model, X, Y, norm=np.inf, cost={"x0": np.inf}, cv=2, extend=lambda model: None)
    result.save(tmp_path / "fit.json")
    loaded = droreg.load(tmp_path / "fit.json")
    assert loaded == result
    assert str(loaded) == str(result)
    assert np.array_equal(loaded.predict(2 * X), result.predict(2 * X))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("linear", [[-3, 2], [2, -0.5], [7, -3]]),
        ("convex", [[4], [0.5], [7]]),
        ("concave", [[-4], [-0.5], [-7]]),
    ],
)
def test_version_1_files_open(name, expected):
    """They hold exact fits of (2x + 1, −x), x² and −x² at x = −2, …, 2."""
    path = SAVED / f"v1-{name}.json"
    result = droreg.load(path)
    assert result.predict([-2, 0.5, 3]) == approx(np.array(expected))
    assert_opens_whole(path)


def assert_opens_whole(path):
    def within(saved, loaded):
        if isinstance(saved, dict):
            return all(within(value, loaded[name]) for name, value in saved.items())
        return saved == loaded

    saved = json.loads(path.read_text())
    del saved["format"], saved["version"]
    assert within(saved, droreg.load(path).model_dump(mode="json"))


@pytest.mark.parametrize(("name", "sign"), [("convex", 1), ("concave", -1)])
def test_version_2_files_of_shapes_open(name, sign):
    """They hold fits of ±|x|."""
    assert droreg.load(SAVED / f"v2-{name}.json").predict([-2, 0.5]).ravel() == approx([2 * sign, sign / 2])
    assert_opens_whole(SAVED / f"v2-{name}.json")


def test_a_version_3_file_opens():
    """It holds a fit of 2x + 1, whose slope an extension capped at 1."""
    result = droreg.load(SAVED / "v3-extended.json")
    assert (result.predict([0, 2]).ravel(), result.edits.components) == (approx([1, 3]), ("coef",))
    assert_opens_whole(SAVED / "v3-extended.json")


def test_a_version_3_file_of_several_levels_opens():
    """It holds two quantiles of x², plus 3 in the north, plus or minus 1."""
    result = droreg.load(SAVED / "v3-levels.json")
    rows = pd.DataFrame({"x": [2, 0], "region": ["north", "south"]})
    assert result.predict(rows) == approx(np.array([[6, 8], [-1, 1]]), abs=1e-6)
    assert_opens_whole(SAVED / "v3-levels.json")


def test_a_version_4_file_opens():
    """It holds an exact fit of 2x, plus 3 in the north, and takes new levels."""
    result = droreg.load(SAVED / "v4-unknown-levels.json")
    assert result.predict(pd.DataFrame({"side": ["north", "east"], "x": 1})).ravel() == approx([5, 3.5])
    assert_opens_whole(SAVED / "v4-unknown-levels.json")


def test_a_version_4_file_still_knows_its_outlier_and_its_interval():
    """It holds a fit of 2x at x = 0 to 19, with errors of ±0.5, and a row at x = 900 that it left out."""
    result = droreg.load(SAVED / "v4-screened.json")
    assert droreg.by_row(result, [[900], [900], [3]], [1, 2, 1])["outlier"].tolist() == [True, False, False]
    assert np.ravel(result.predict_interval([[10]])) == approx([19, 21], abs=0.5)
    assert_opens_whole(SAVED / "v4-screened.json")


@pytest.mark.parametrize(
    "field", ["loss", "penalty", "extra_cost", "objective", "radius", "n_samples", "gap"]
)
def test_a_saved_fit_that_lacks_a_figure_still_prints(field, tmp_path):
    saved = json.loads((SAVED / "v1-linear.json").read_text())
    (tmp_path / "fit.json").write_text(json.dumps(saved | {field: None}))
    result = droreg.load(tmp_path / "fit.json")
    assert "(intercept)" in str(result)
    assert "None" not in str(result) + result._repr_html_()


def test_a_saved_fit_cannot_name_code_to_run(tmp_path):
    X, Y = data_for("mlr")
    (tmp_path / "trap.py").write_text("raise SystemExit")
    result = fit("mlr", X, Y, radius=0.1)
    expected = droreg.stress(result, X, Y)
    result.settings.update(extend=str(tmp_path / "trap.py"), solver="absent")
    result.save(tmp_path / "fit.json")
    assert droreg.stress(droreg.load(tmp_path / "fit.json"), X, Y).to_numpy() == approx(expected.to_numpy())


def test_a_version_2_file_with_categories_opens():
    """It holds an exact fit of 2x, plus 3 in the north."""
    result = droreg.load(SAVED / "v2-categories.json")
    assert result.predict(pd.DataFrame({"side": ["south", "north"], "x": 1})).ravel() == approx([2, 5])
    assert_opens_whole(SAVED / "v2-categories.json")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: json.dumps(d)[:-9], "not JSON"),
        (lambda d: "[" * 100_000, "not JSON"),
        (lambda d: json.dumps(d | {"settings": {}}), "settings have no"),
        (lambda d: json.dumps(d | {"path": d["path"] | {"errors": []}}), "one entry for each radius"),
        (lambda d: json.dumps(d | {"fit": d["fit"] | {"categories": {"a": ["b"]}}}), "categories of 'a'"),
        (lambda d: "[]", "not a saved fit"),
        (lambda d: json.dumps(d | {"version": 5}), "version 5.*upgrade"),
        (lambda d: json.dumps(d | {"fit": None}), "holds no fit"),
        (lambda d: json.dumps(d | {"fit": d["fit"] | {"coef": [[1]]}}), r"coef must have shape \(1, 2\)"),
        (lambda d: json.dumps(d | {"fit": d["fit"] | {"intercept": [None, 1]}}), "intercept.*finite"),
        (lambda d: json.dumps(d | {"fit": d["fit"] | {"intercept": {}}}), "intercept.*numbers"),
    ],
)
def test_damaged_and_newer_files_are_refused(damage, message, tmp_path):
    (tmp_path / "fit.json").write_text(damage(json.loads((SAVED / "v1-linear.json").read_text())))
    with pytest.raises(droreg.InputError, match=message):
        droreg.load(tmp_path / "fit.json")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "fit.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"fit\.json"):
        droreg.load(SAVED / "v1-linear.json").save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("fit.json", "old")]


def test_a_result_without_a_fit_is_not_saved(tmp_path):
    with pytest.raises(droreg.SolveError, match="time_limit"):
        droreg.fit("mlr", *data_for("mlr"), time_limit=1e-9).save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())
