"""LP and MPS files, as other tools read them."""

import gzip
import json
import re
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from droreg.export.names import Names
from droreg.lazy import norm_bound
from droreg.solving import loop
from paths import GOLDEN
from readers import solve_file
from samples import LINEAR, MODELS, convex_data, data_for, linear_data, optimal, real_data, real_optimum

pytestmark = pytest.mark.usefixtures("short_search")
AWKWARD = ["a b", "a_b", "β", "2019", "long " * 60, "=1+1\n\\* <b>"]
FORMATS = ["lp", "mps"]


def awkwardly_named(name):
    X, Y = real_data(name)
    start = 0 if name == "convex" else 2 if name == "concave" else 0
    names = AWKWARD[start:] if name in LINEAR else [*AWKWARD[start : start + 2], AWKWARD[4]]
    return X.set_axis(names[: X.shape[1]], axis=1), Y.set_axis(names[X.shape[1] :], axis=1)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("norm", [1, 2, np.inf])
@pytest.mark.parametrize("name", MODELS)
def test_whole_problem_reads_back_and_its_solution_loads(lp_solver, name, norm, form, tmp_path):
    X, Y = awkwardly_named(name)
    model, path = droreg.build(name, X, Y, radius=0.05, norm=norm), tmp_path / f"model.{form}"
    droreg.write(model, path)
    objective, solution = solve_file(lp_solver, path)
    assert objective == approx(real_optimum(name, norm), rel=1e-6)

    result = optimal(droreg.verify(model, path, solution))
    loss = ((Y - result.predict(X)).abs() / Y.std(ddof=0)).mean().sum()
    assert loss + 0.05 * result.penalty == approx(objective, rel=1e-6)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", MODELS)
def test_native_cone_reads_back_in_gurobi(need, name, form, tmp_path):
    model, path = droreg.build(name, *real_data(name), radius=0.05, norm=2), tmp_path / f"model.{form}"
    assert droreg.write(model, path, cone="native").cone == "native"
    assert solve_file(need("gurobi"), path)[0] == approx(real_optimum(name, 2), rel=1e-5)


@pytest.mark.parametrize("norm", [1, 2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_generated_rows_keep_the_value_and_are_labelled(lp_solver, name, norm, tmp_path):
    model, path = droreg.build(name, *real_data(name), radius=0.05, norm=norm), tmp_path / "model.lp"
    assert droreg.write(model, path, rows="generated").kind == "relaxation"
    objective, solution = solve_file(lp_solver, path)
    assert objective == approx(real_optimum(name, norm), rel=1e-6)
    assert "RELAXATION" in path.read_text().splitlines()[1]
    with pytest.raises(droreg.InputError, match="is a relaxation"):
        droreg.verify(model, path, solution)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("crossed", ["fixed", "bounds", "integer", "sides"])
def test_crossed_sides_are_infeasible_in_every_reader(lp_solver, crossed, form, tmp_path):
    model, path = droreg.build("mlr", *linear_data(n=12, K=1), radius=0.1, norm=1), tmp_path / f"m.{form}"
    coef = model.coef["x0", "y0"]
    if crossed == "fixed":
        coef.fix(-0.1)
        model.coef.setlb(0)
    elif crossed == "sides":
        model.least = pyo.Param(initialize=1, mutable=True)
        model.mine = pyo.Constraint(expr=(model.least, coef, 0))
    else:
        model.unused = pyo.Var(domain=pyo.Integers if crossed == "integer" else pyo.Reals, bounds=(0.8, 0.2))
    droreg.write(model, path)
    assert (droreg.solve(model).status, solve_file(lp_solver, path)[0]) == ("infeasible", np.inf)


def test_a_control_far_from_zero_reads_back(lp_solver, tmp_path):
    X, y = convex_data(n=14, d=2)
    model = droreg.build("convex", X.assign(x1=1.7e9 + 1e3 * X["x1"]), y, radius=0, linear="x1")
    droreg.write(model, path := tmp_path / "model.lp")
    expected = optimal(droreg.fit("convex", X, y, radius=0, linear="x1")).objective
    assert solve_file(lp_solver, path)[0] == approx(expected, rel=1e-6)


@pytest.mark.parametrize("form", FORMATS)
def test_an_analysts_edits_are_in_the_file(lp_solver, form, tmp_path):
    model, path = droreg.build("mlr", *linear_data(n=12, K=2), radius=0.1, norm=1), tmp_path / f"m.{form}"
    coef = model.coef
    model.e1, model.free, model.st = pyo.Var(domain=pyo.Binary), pyo.Var(domain=pyo.Integers), pyo.Var()
    model.inflation = pyo.Var([-1, "1", 1], domain=pyo.NonNegativeIntegers)
    model.end, model.unused = pyo.Var(bounds=(None, -3)), pyo.Var(bounds=(1, 2))
    model.obj = pyo.Constraint(expr=coef["x0", "y0"] >= 3 - 20 * model.e1)
    model.RHS = pyo.Constraint(expr=coef["x1", "y0"] - 7.5 == model.free)
    model.bounds = pyo.Constraint(expr=(2, coef["x2", "y1"] + model.st + model.end, 2.5))
    model.many = pyo.Constraint(expr=sum(model.inflation.values()) >= 6.5)
    model.empty = pyo.Constraint(expr=0 * model.st <= 1)
    model.limitless = pyo.Constraint(expr=(None, model.st, float("inf")))
    model.side = pyo.Block()
    model.side.disc = pyo.Constraint(expr=coef["x3", "y0"] ** 2 + coef["x3", "y1"] ** 2 <= 0.01)
    model.st.fix(4)
    model.extra_cost += (
        0.1 * model.e1 + 0.01 * sum(model.inflation.values()) + 5 + 0.1 * coef["x0", "y1"] ** 2
    )
    droreg.write(model, path)
    objective, solution = solve_file(lp_solver, path)
    assert objective == approx(optimal(droreg.solve(model)).objective, rel=1e-6)
    assert optimal(droreg.verify(model, path, solution)).objective == approx(objective, rel=1e-6)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("lp", ["dual", "primal"])
def test_conjugate_lps(lp_solver, lp, form, tmp_path):
    model, path = droreg.conjugate([[1, 1], [1, -1]], [-1, 0, 0.5, 0.5], lp), tmp_path / f"lp.{form}"
    assert droreg.write(model, path).objective_sign == (1 if lp == "dual" else -1)
    objective, solution = solve_file(lp_solver, path)
    assert (objective, droreg.verify(model, path, solution).conjugate) == approx((0, 0), abs=1e-9)


@pytest.mark.parametrize("length", [2, 3, 7, 16])
def test_lifted_norm_is_a_relaxation_within_its_accuracy(length, tmp_path):
    for seed in range(5):
        direction, model = np.random.default_rng(seed).standard_normal(length), pyo.ConcreteModel()
        model.x = pyo.Var(range(length))
        model.ball = norm_bound(rule=lambda m: (list(m.x.values()), 1), order=2)
        model.goal = pyo.Objective(expr=sum(direction[j] * model.x[j] for j in model.x), sense=pyo.maximize)
        droreg.write(model, tmp_path / "ball.mps")
        assert (
            -1e-12 <= -solve_file("highs", tmp_path / "ball.mps")[0] / np.linalg.norm(direction) - 1 <= 1e-6
        )


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_wild_units_read_back(lp_solver, name, scale, tmp_path):
    X, Y = data_for(name, n=15, **({"p": 3} if name == "mlr" else {"d": 3}))
    X = X * [1e9, 1e-9, 1] + [0, 0, 1.7e9] if scale == "standard" else X * [1e3, 1e-3, 1] + [0, 0, 2019]
    model = droreg.build(name, X, Y * 1e4, radius=0.05, norm=1, scale=scale)
    droreg.write(model, tmp_path / "m.mps")
    objective, solution = solve_file(lp_solver, tmp_path / "m.mps")
    assert objective == approx(optimal(droreg.solve(model)).objective, rel=1e-6)
    result = optimal(droreg.verify(model, tmp_path / "m.mps", solution))
    errors = (Y * 1e4 - result.predict(X)).abs().mean() / [model.scale[y] for y in Y]
    assert errors.sum() == approx(result.loss, rel=1e-5)


def test_numpy_inputs_become_plain_numbers(tmp_path):
    X, Y = (table.to_numpy(dtype=np.float32) for table in linear_data(K=1))
    model = droreg.build("mlr", X, Y, radius=np.float32(0.125), norm=1)
    model.cap = pyo.Constraint(expr=np.float32(2) * model.intercept["y"] <= np.int64(1))
    droreg.write(model, tmp_path / "m.lp")
    assert solve_file("highs", tmp_path / "m.lp")[0] == approx(droreg.solve(model).objective)


def test_names_are_readable_and_the_side_file_maps_them_back(tmp_path):
    X, Y = awkwardly_named("mlr")
    model = droreg.build("mlr", X * [1, 1, 1e-4], Y, radius=0.05, norm=1)
    droreg.write(model, tmp_path / "m.lp")
    legend = json.loads((tmp_path / "m.lp.json").read_text(encoding="utf-8"))
    assert (legend["radius"], legend["settings"]["norm"], legend["labels"]["a.b"]) == (0.05, 1, "a b")
    assert legend["scale"]["2019"] == approx(Y["2019"].std(ddof=0))
    entry = legend["variables"]["coef(beta.,2019).e4"]
    assert (entry["index"], entry["factor"], entry["unit"]) == (["β", "2019"], 1e4, "2019 per β")
    text = (tmp_path / "m.lp").read_text(encoding="ascii")
    assert all(f" {name} " in text for name in ("coef(a.b,2019)", "coef(a_b,2019)", "coef(beta.,2019).e4"))


def test_any_labels_give_distinct_legal_names():
    rng, alphabet = np.random.default_rng(0), list("a_. (,)é中-1\n\\:")
    labels = {"".join(rng.choice(alphabet, rng.integers(0, 40 if n % 9 == 0 else 4))) for n in range(3000)}
    names = Names()
    made = [
        name
        for component in ("x", "_x", "名", "y" * 200)
        for name in names.of(component, [(), *((a, a, a, a) for a in labels)])
    ]
    assert len(set(made)) == len(made)
    assert all(re.fullmatch(r"[A-Za-z][\w.(),]{0,99}", name, re.ASCII) for name in made)


@pytest.mark.parametrize("suffix", ["lp", "mps", "LP.gz", "mps.gz"])
@pytest.mark.parametrize("rows", ["all", "generated"])
def test_same_input_same_bytes_whatever_was_solved(suffix, rows, tmp_path):
    X, y = convex_data()
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    droreg.write(droreg.build("convex", X, y, radius=0.1, norm=2), first, rows=rows)
    model = droreg.build("convex", X[::-1], y[::-1], radius=0.1, norm=2)
    droreg.solve(model)
    droreg.write(model, second, rows=rows)
    assert first.read_bytes() == second.read_bytes()
    assert Path(f"{first}.json").read_bytes() == Path(f"{second}.json").read_bytes()


def test_gzip_holds_the_plain_file(tmp_path):
    model = droreg.build("mlr", *linear_data(), radius=0.1)
    droreg.write(model, tmp_path / "m.lp")
    droreg.write(model, tmp_path / "m.lp.gz")
    assert gzip.decompress((tmp_path / "m.lp.gz").read_bytes()) == (tmp_path / "m.lp").read_bytes()


def test_a_whole_export_solves_nothing_and_agrees_with_listed_rows(monkeypatch, tmp_path):
    monkeypatch.setattr(loop.CuttingPlaneLoop, "search", None)
    for rows in ("generated", "all"):
        droreg.write(droreg.build("convex", *real_data("convex"), radius=0.05, rows=rows), tmp_path / "m.lp")
        assert solve_file("highs", tmp_path / "m.lp")[0] == approx(real_optimum("convex", 1))


def golden_model(case):
    name, norm = case.split("_")
    if name == "conjugate":
        return droreg.conjugate([[1, 2]], [-1, 0.5, 0.25], norm)
    X = pd.DataFrame({"a": [1, 2, 4], "b": [3, 1, 2]})
    Y = pd.DataFrame({"u": [1, 3, 2], "v": [2, 5, 7]})
    if name not in LINEAR:
        return droreg.build(
            name, X[["a"]] if name == "concave" else X, Y[["u"]], radius=0.5, norm=norm, scale="none"
        )
    return droreg.build(name, X, Y, radius=0.5, norm=norm, scale="none", intercept=False)


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.lp")), ids=lambda path: path.stem)
def test_golden_files(path, tmp_path):
    """Line breaks and the last digits are HiGHS's and the platform's, so they are not pinned."""

    def words(file):
        text = file.read_text()
        return re.sub(r"(?<= )[-+]?\d[\d.e+-]*", lambda number: f"{float(number[0]) + 0:.12g}", text).split()

    cone = "native" if path.stem == "mlr_2" else "auto"
    droreg.write(golden_model(path.stem), tmp_path / path.name, cone=cone)
    assert words(tmp_path / path.name) == words(path)


@pytest.mark.parametrize(
    ("options", "name", "arguments", "message"),
    [
        ({}, "m.txt", {}, "must end in .lp"),
        ({"norm": 3}, "m.lp", {}, "--rows generated"),
        ({"norm": 3}, "m.lp", {"rows": "generated", "cone": "native"}, "No file can hold"),
        ({}, "m.lp", {"cone": "cuts"}, "needs generated rows"),
        ({}, "m.lp", {"rows": "some"}, "rows must be"),
        ({}, "m.lp", {"cones": "native"}, "Did you mean cone"),
    ],
)
def test_refusals_leave_the_old_file(options, name, arguments, message, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(droreg.InputError, match=message):
        droreg.write(droreg.build("mlr", *linear_data(), radius=0.1, **options), tmp_path / name, **arguments)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_absurd_export_is_refused_with_its_size(tmp_path):
    model = droreg.build("convex", *convex_data(n=10_000), radius=0.1)
    with pytest.raises(droreg.InputError, match=r"100,040,000 rows.*--rows generated"):
        droreg.write(model, tmp_path / "m.lp")


class TestOutsideSolutions:
    @pytest.fixture
    def exported(self, tmp_path):
        model = droreg.build("mlr", *linear_data(K=1), radius=0.1, norm=1, intercept=False)
        model.floor = pyo.Constraint(expr=model.coef["x0", "y0"] >= 1)
        droreg.write(model, tmp_path / "m.lp")
        return model, tmp_path / "m.lp"

    def test_a_worse_one_gives_a_fit_but_is_not_optimal(self, exported):
        result = droreg.verify(*exported, {"coef(x0,y0)": 7})
        assert (result.status, result.predict([[1, 1, 1, 1]]).item()) == ("unverified", 7)
        assert result.lower_bound == approx(droreg.solve(exported[0]).objective)
        assert result.gap == approx(result.objective - result.lower_bound)

    def test_an_infeasible_one_gives_no_fit(self, exported):
        result = droreg.verify(*exported, {"coef(x0,y0)": 0.5})
        assert (result.status, result.fit, "violates floor" in result.message) == ("unverified", None, True)

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("", "gives no value"),
            ("x1 3\n", "gives no value"),
            ("1 coef(x0,y0) B 0.5\n", "glpsol"),
            ("coef(x0,y0) nan\n", "the value nan"),
            ("s bas 3 2 f f 1\nj 1 b 1 0\n", "2 columns"),
        ],
    )
    def test_a_file_that_is_none_is_refused(self, exported, text, message, tmp_path):
        (tmp_path / "m.sol").write_text(text)
        with pytest.raises(droreg.InputError, match=message):
            droreg.verify(*exported, tmp_path / "m.sol")

    @pytest.mark.parametrize("is_integer", [False, True])
    @pytest.mark.parametrize("style", range(5))
    def test_every_style_of_highs_is_read(self, exported, style, is_integer, tmp_path):
        model, path = exported
        model.a_name_that_is_too_long_for_a_column = pyo.Var(
            bounds=(2, 9), domain=pyo.Integers if is_integer else pyo.Reals
        )
        model.extra_cost += model.a_name_that_is_too_long_for_a_column
        droreg.write(model, path)
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.readModel(str(path))
        highs.run()
        highs.writeSolution(str(tmp_path / "m.sol"), style)
        result = droreg.verify(model, path, tmp_path / "m.sol")
        assert (result.status, result.objective) == ("optimal", approx(highs.getObjectiveValue()))

    def test_another_model_is_refused(self, exported):
        model, path = exported
        model.del_component("floor")
        with pytest.raises(droreg.InputError, match="has an edit of floor, and this model does not"):
            droreg.verify(model, path, {"coef(x0,y0)": 7})

    def test_a_damaged_side_file_is_refused(self, exported):
        Path(f"{exported[1]}.json").write_text("{")
        with pytest.raises(droreg.InputError, match="is damaged"):
            droreg.verify(*exported, {})


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize("reader", ["cplex", "xpress", "scip"])
def test_other_readers_take_native_cones(need, reader, suffix, tmp_path):
    model = droreg.build("mlr", *linear_data(n=12, p=2, K=1), radius=0.1)
    droreg.write(model, path := tmp_path / f"m.{suffix}", cone="native")
    assert solve_file(need(reader), path)[0] == approx(droreg.solve(model).objective, rel=1e-5)
