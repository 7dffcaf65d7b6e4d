"""Whatever is done to a model, `solve` and `write` agree with plain Pyomo or refuse and name the edit."""

import json
from pathlib import Path

import cvxpy as cp
import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pyomo.contrib.solver.common.factory import SolverFactory
from pytest import approx

import drodata
import droreg
import reference
from droreg.cli import main
from readers import solve_file
from samples import LINEAR, MODELS, convex_data, data_for, fit, linear_data, optimal

STACKLOSS = drodata.example("stackloss")
ENDINGS = {"convergenceCriteriaSatisfied": "optimal", "provenInfeasible": "infeasible"}


def plain_pyomo(model):
    """Return the status and the optimum of a model, by Pyomo's own interface to HiGHS."""
    options = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
    found = SolverFactory("highs").solve(
        model, solver_options={"presolve": "off", "mip_rel_gap": 1e-9}, **options
    )
    status = ENDINGS.get(found.termination_condition.name, "unbounded")
    return status, found.incumbent_objective if status == "optimal" else None


def some_of(component, rng):
    members = list(component.values())
    count = rng.choice([1, min(2, len(members)), len(members)])
    return [members[at] for at in rng.choice(len(members), count, replace=False)]


def edit_variable(model, variable, rng):
    """The variables hold an optimum, so these edits bind."""
    kind = rng.choice(["fix", "lower", "upper", "row", "cost", "integer", "free"])
    model.mine = pyo.ConstraintList()
    for member in some_of(variable, rng)[: 2 if kind == "integer" else None]:
        now, step = member.value or 0.0, rng.uniform(0.1, 1)
        if kind == "fix":
            member.fix(now + step)
        elif kind == "lower":
            member.setlb(now + step)
        elif kind == "upper":
            member.setub(now - step * abs(now) / 2)
        elif kind == "row":
            model.mine.add(member >= now + step)
        elif kind == "cost":
            model.extra_cost += 0.01 * step * member
        else:
            member.domain = pyo.NonNegativeIntegers if kind == "integer" else pyo.Reals


def edit_constraint(model, constraint, rng):
    kind = rng.choice(["deactivate", "delete", "shift"])
    for member in some_of(constraint, rng):
        if kind == "deactivate":
            member.deactivate()
        elif kind == "delete":
            del constraint[member.index()]
        else:
            member.set_value((member.lower, member.body + rng.uniform(-0.3, 0.3), member.upper))


def edit_block(model, block, rng):
    first = next(iter((model.coef if model.name in LINEAR else model.value).values()))
    if rng.random() < 0.7:
        block.inside = pyo.Constraint(expr=first <= first.value - 0.5)
    else:
        block.deactivate()


def edit_expression(model, expression, rng):
    first = next(iter((model.coef if model.name in LINEAR else model.value).values()))
    expression.expr = (
        rng.uniform(0.3, 3) * expression.expr + rng.choice([0, 0.01]) * first + rng.choice([0, 1])
    )


def edit_objective(model, objective, rng):
    if rng.random() < 0.5:
        return edit_expression(model, objective, rng)
    objective.deactivate()
    model.other = pyo.Objective(expr=-model.loss - rng.choice([0, 0.3]) * model.penalty, sense=pyo.maximize)
    return None


def edit_parameter(model, parameter, rng):
    parameter.set_value(rng.choice([0, 0.3]))


EDITS = {
    pyo.Var: edit_variable,
    pyo.Constraint: edit_constraint,
    pyo.Block: edit_block,
    pyo.Expression: edit_expression,
    pyo.Objective: edit_objective,
    pyo.Param: edit_parameter,
}


def editable_names(model):
    found = model.component_objects(tuple(EDITS))
    return [c.name for c in found if len(c) and (c.ctype is not pyo.Param or c.mutable)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("norm", [1, np.inf])
@pytest.mark.parametrize(("name", "d"), [*((name, 0) for name in LINEAR), ("convex", 2), ("concave", 1)])
def test_random_edits_of_every_component_agree_with_plain_pyomo(name, d, norm, seed, tmp_path):
    rng = np.random.default_rng([seed, MODELS.index(name), norm == 1])
    sizes = {"n": 9, "p": 2, "K": 2} if name in LINEAR else {"n": 7, "d": d}
    original = droreg.build(name, *data_for(name, seed, **sizes), radius=0.05, norm=norm, rows="all")
    SolverFactory("highs").solve(original)
    for edited in editable_names(original):
        model = original.clone()
        component = model.find_component(edited)
        EDITS[component.ctype](model, component, rng)
        status, objective = plain_pyomo(model)

        legend = droreg.write(model, tmp_path / "model.lp")
        if status == "optimal":
            assert legend.objective_sign * solve_file("highs", tmp_path / "model.lp")[0] == approx(
                objective, abs=1e-6
            )
        try:
            result = droreg.solve(model)
        except droreg.InputError as refusal:
            result = str(refusal)
        if isinstance(result, str):  # Only the rows that make the variables a function may be missed.
            assert result.split()[0] == edited.partition(".")[0] in ("convexity", "level_definition")
        else:
            assert (edited, result.status, result.objective) == (edited, status, approx(objective, abs=1e-6))


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("in_extension", [False, True])
@pytest.mark.parametrize(
    ("name", "block"), [("mlr", "penalty_bound"), ("mlr", "_residuals"), ("convex", "convexity")]
)
def test_a_row_inside_one_of_our_blocks_is_honoured(name, block, in_extension, rows, tmp_path):
    def extend(model):
        variable = model.coef["x0", "y0"] if name == "mlr" else model.value[0]
        model.component(block).mine = pyo.Constraint(expr=variable <= -9)

    X, Y = data_for(name)
    model = droreg.build(name, X, Y, radius=0.1, norm=1, rows=rows, extend=extend if in_extension else None)
    if not in_extension:
        extend(model)
    if name == "mlr":
        expected = reference.linear(name, X, Y, 0.1, p=1, extra=lambda B, _: [B[0, 0] <= -9])
    else:
        expected = reference.convex(name, X, Y, 0.1, extra=lambda g, _: [g[0] <= -9])
    droreg.write(model, tmp_path / "model.mps")
    assert optimal(droreg.solve(model)).objective == approx(expected)
    assert solve_file("highs", tmp_path / "model.mps")[0] == approx(expected)


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("norm", [1, 2, 3])
@pytest.mark.parametrize("name", ["mlr", "exact", "convex"])
def test_without_the_rows_of_the_penalty_the_radius_costs_nothing(name, norm, rows):
    model = droreg.build(name, STACKLOSS, radius=0.5, norm=norm, rows=rows)
    for constraint in model.penalty_bound.component_objects(pyo.Constraint):
        constraint.deactivate()
    assert optimal(droreg.solve(model)).objective == approx(fit(name, STACKLOSS, radius=0).objective)


def test_one_listed_cone_can_be_switched_off():
    X, Y = linear_data(K=2)
    model = droreg.build("decomp", X, Y, radius=0.2, rows="all")
    model.penalty_bound.cone["y0"].deactivate()
    expected = sum(reference.linear("mlr", X, Y[[k]], radius) for k, radius in (("y0", 0), ("y1", 0.2)))
    assert optimal(droreg.solve(model)).objective == approx(expected)


def test_a_variable_that_was_fixed_when_the_rows_were_listed_can_be_freed():
    model = droreg.build(
        "decomp", STACKLOSS, radius=0.1, norm="inf", rows="all", extend=lambda m: m.coef.fix(0)
    )
    model.coef.unfix()
    assert plain_pyomo(model)[1] == approx(fit("decomp", STACKLOSS, radius=0.1, norm="inf").objective)


@pytest.mark.parametrize("name", ["mlr", "exact", "convex"])
def test_a_fixed_penalty_is_a_budget_for_the_slopes(name, solver):
    X, Y = data_for(name, n=15, **({"K": 1} if name in LINEAR else {}))
    model = droreg.build(name, X, Y, radius=0.1)
    model.penalty.fix(50)
    result = optimal(droreg.solve(model, solver))
    assert (result.objective, result.penalty) == approx((fit(name, X, Y, radius=0).objective + 5, 50))
    assert result.loss == approx(((Y - result.predict(X)) / Y.std(ddof=0)).abs().mean().item(), abs=1e-6)


@pytest.mark.parametrize("d", [1, 2])
def test_values_that_are_no_longer_convex_are_refused_but_can_be_written(d, tmp_path):
    model = droreg.build("convex", *convex_data(d=d), radius=0.1)
    model.convexity.deactivate()
    with pytest.raises(droreg.InputError, match="convexity was edited"):
        droreg.solve(model)
    droreg.write(model, tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(0)


def on_a_clone(model):
    clone = model.clone()
    clone.coef.fix(0)
    return clone


@pytest.mark.parametrize(
    "extend",
    [
        on_a_clone,
        lambda m: m.coef["AIRFLOW", "STACKLOSS"] <= 0,
        lambda m: [pyo.Constraint(expr=m.coef["AIRFLOW", "STACKLOSS"] <= 0)],
    ],
)
def test_what_an_extension_returns_is_not_ignored(extend):
    with pytest.raises(droreg.InputError, match=r"extend returned a \w+ that is not part of the model"):
        droreg.DROLinearRegressor(extend=extend).fit(STACKLOSS.X, STACKLOSS.Y)


def set_cell(column):
    def edit(model):
        model.table.loc[3, column] = 99

    return edit


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (set_cell("y0"), "'y0' of model.table"),
        (set_cell("x1"), "'x1' of model.table"),
        (set_cell("w"), "'w' of model.table"),
        (lambda m: m.table.drop(index=3, inplace=True), "rows of model.table"),
        (lambda m: setattr(m, "table", m.table.head()), "rows of model.table"),
        (lambda m: m.predictors.remove("x0"), "predictors was removed or replaced, or its members"),
        (lambda m: m.predictors.add("z"), "predictors was removed or replaced, or its members"),
        (lambda m: m.del_component("penalty"), "penalty was removed"),
        (lambda m: setattr(m, "radius", pyo.Param(initialize=3)), "radius was removed or replaced"),
        (lambda m: setattr(m, "loss", pyo.Expression(expr=m.penalty)), r"Assign to model\.loss\.expr"),
    ],
)
@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_an_edit_that_the_rows_cannot_follow_is_refused(name, edit, message, tmp_path):
    X, Y = data_for(name)
    data = drodata.Dataset.from_table(X.join(Y).assign(w=X.index + 1), list(Y), list(X), weights="w")
    before, model = data.table.copy(), droreg.build(name, data, radius=0.1)
    edit(model)
    for use in (droreg.solve, lambda model: droreg.write(model, tmp_path / "model.lp")):
        with pytest.raises(droreg.InputError, match=message):
            use(model)
    assert data.table.equals(before)
    assert not list(tmp_path.iterdir())


def test_new_columns_values_and_suffixes_are_no_edits():
    model = droreg.build("mlr", STACKLOSS, radius=0.1, rows="all")
    model.table["shift"] = 1
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    model.radius = 0.2
    droreg.solve(model)
    assert optimal(droreg.solve(model.clone())).edits.components == ()


def test_a_location_is_indexed_by_name_and_cannot_be_moved():
    X, y = convex_data()
    model = droreg.build("convex", X, y, radius=0.1)
    assert model.location[4] == tuple(X.loc[4])
    assert model.location[4]["x1"] == model.location[4, "x1"] == model.location[4][1] == X.at[4, "x1"]
    assert model.point_at(model.location[4]) == 4
    with pytest.raises(TypeError):
        model.location[4] = 0, 0


def test_a_new_point_keeps_the_edits_of_listed_rows_or_is_refused():
    model = droreg.build("convex", *convex_data(n=8), radius=0.1, rows="all")
    model.convexity.mine = pyo.Constraint(expr=model.value[0] == 40)
    model.point_at([0, 0])
    assert optimal(droreg.solve(model)).predict([model.location[0]]).item() == approx(40)
    model.convexity.row[0, 1].deactivate()
    with pytest.raises(droreg.InputError, match="convexity were edited"):
        model.point_at([1, 1])


def test_the_summary_spells_out_only_an_objective_that_it_still_is():
    model = droreg.build("mlr", STACKLOSS, radius=0.1)
    model.extra_cost += model.coef["AIRFLOW", "STACKLOSS"] ** 2
    assert " = loss " in str(droreg.solve(model))
    model.objective.expr = model.loss + 3 * model.penalty
    result = optimal(droreg.solve(model))
    assert result.objective == approx(fit("mlr", STACKLOSS, radius=3).objective)
    assert " = loss " not in str(result) + result._repr_html_()
    assert "Edited        extra_cost, objective" in str(result)


def with_own_loss(tau=0.5, control=None, squared=False):
    def extend(model):
        rows, shift = list(model.table.index), dict.fromkeys(model.table.index, 0)
        if control:
            model.gamma = pyo.Var()
            shift = {row: model.gamma * z for row, z in model.table[control].items()}
        residual = {row: (model.residual(row, "y0") - shift[row]) / model.scale["y0"] for row in rows}
        if squared:
            model.loss.expr = sum(r**2 for r in residual.values()) / len(rows)
            return
        model.miss = pyo.Var(rows)
        model.sides = pyo.Constraint(
            rows, (tau, tau - 1), rule=lambda m, i, a: m.miss[i] >= 2 * a * residual[i]
        )
        model.loss.expr = sum(model.miss.values()) / len(rows)

    return extend


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_a_replaced_loss_predicts_but_has_no_stress_curve(name, squared):
    X, Y = convex_data()
    extend = with_own_loss(0.9, squared=squared)
    result = fit(name, X, Y, radius=0.01, extend=extend)
    r = ((Y - result.predict(X)) / Y.std(ddof=0)).to_numpy()
    assert result.loss == approx((r**2 if squared else np.maximum(1.8 * r, -0.2 * r)).mean(), rel=1e-4)
    assert result.empirical_loss == approx(np.abs(r).mean())
    assert droreg.plot(result, X, Y, kinds="fitted").axes[0].get_title() == "Fitted against observed"
    explainers = [droreg.bounds, droreg.worst_case] * (name == "mlr")
    for explain in [lambda *given: droreg.stress(*given, extend=extend), *explainers]:
        with pytest.raises(droreg.InputError, match="an edit replaced this fit's loss"):
            explain(result, X, Y)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_predictions_that_would_omit_an_analysts_controls_are_refused(name, squared, tmp_path):
    X, Y = convex_data()
    table = pd.DataFrame({"z": np.arange(len(X)) % 3})
    options = {"table": table, "extend": with_own_loss(control="z", squared=squared)}
    fit(name, X, Y.add(table["z"], axis=0), radius=0.01, **options).save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    for use in (lambda: result.predict(X), lambda: droreg.embed(result)):
        with pytest.raises(droreg.InputError, match="adds gamma to the fit"):
            use()
    with pytest.raises(droreg.InputError, match="adds gamma to the fit"):
        droreg.fit(name, X, Y, cv_loss=lambda y, prediction: 0, **options)


def nonpositive(model):
    model.coef["AIRFLOW", "STACKLOSS"].setub(0)


def test_the_stress_curve_of_an_edited_fit_needs_the_same_edits():
    estimator = droreg.DROLinearRegressor(radius=0.1, extend=nonpositive).fit(STACKLOSS.X, STACKLOSS.Y)
    model = droreg.build("mlr", STACKLOSS, radius=0.1)
    nonpositive(model)
    B, a = cp.Variable(3), cp.Variable()
    y = STACKLOSS.Y.to_numpy().ravel()
    expected = reference.minimum(cp.mean(cp.abs(y - STACKLOSS.X.to_numpy() @ B - a)) / y.std(), [B[0] <= 0])
    assert droreg.stress(estimator, STACKLOSS).at[0, "radius_0"] == approx(expected)
    for result in (estimator.result_, droreg.solve(model)):
        assert droreg.stress(result, STACKLOSS, extend=nonpositive).at[0, "radius_0"] == approx(expected)
        with pytest.raises(droreg.InputError, match=r"extended or edited \(coef\)"):
            droreg.stress(result, STACKLOSS)
        with pytest.raises(droreg.InputError, match="another optimum"):
            droreg.stress(result, STACKLOSS, extend=lambda model: model.coef.fix(0))


def test_a_fit_that_is_better_only_under_small_shifts_is_said_to_be():
    plain, robust = (fit("mlr", STACKLOSS, radius=radius) for radius in (0, 1))
    crossing = droreg.stress(robust, STACKLOSS).attrs["break_even"]
    curve = droreg.stress(plain, STACKLOSS, baseline=robust)
    assert curve.attrs == {"break_even": 0, "better_until": approx(crossing), "is_upper_bound": False}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def extend(model):\n    model.coef['AIRFLOW', 'STACKLOSS'].setub(0)\n")
    return lambda line: CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.mark.parametrize("version", [2, 3])
def test_explain_refuses_an_extended_fit_without_its_extension(command, version):
    command("fit mlr example:stackloss --radius 0.1 --extend mine.py -o fit.json")
    saved = json.loads(Path("fit.json").read_text())
    assert saved["edits"] == {
        "had_extension": True,
        "components": ["coef"],
        "replaces_loss": False,
        "controls": [],
        "sees_predictions": True,
    }
    if version == 2:
        older = {name: value for name, value in saved.items() if name not in ("edits", "empirical_loss")}
        Path("fit.json").write_text(json.dumps(older | {"version": 2}))
    refused = command("explain fit.json example:stackloss --worst-case worst.csv")
    assert (refused.exit_code, "--extend" in refused.stderr, Path("worst.csv").exists()) == (1, True, False)
    curve = json.loads(command("explain fit.json example:stackloss --extend mine.py --json").stdout)["stress"]
    assert curve["radius_0"][0] == approx(fit("mlr", STACKLOSS, radius=0, extend=nonpositive).objective)


def test_verify_refuses_an_export_whose_extension_only_set_bounds(command):
    command("export mlr example:stackloss --radius 0.1 --norm 1 --extend mine.py -o model.lp")
    highs = highspy.Highs()
    highs.readModel("model.lp"), highs.run(), highs.writeSolution("model.sol", 0)
    assert "an edit of coef" in command("verify model.lp model.sol example:stackloss").stderr
    verified = command("verify model.lp model.sol example:stackloss --extend mine.py --json")
    assert json.loads(verified.stdout)["status"] == "optimal"
