"""A model pickles, clones and nests like any other Pyomo block."""

import pickle

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from readers import solve_file
from samples import MODELS, convex_data, data_for, fit, linear_data, optimal

COPIES = {"clone": lambda model: model.clone(), "pickle": lambda model: pickle.loads(pickle.dumps(model))}


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("model", MODELS)
def test_a_copy_is_solved_and_edited_apart_from_its_original(model, copy, rows):
    X, Y = data_for(model, n=15)
    original = droreg.build(model, X, Y, radius=0.05, rows=rows)
    before = optimal(droreg.solve(original))

    other = COPIES[copy](original)
    assert optimal(droreg.solve(other)).objective == approx(before.objective)
    other.radius = 0.2
    other.through = pyo.Constraint(expr=other.residual(3, "y0") == 0)
    edited = optimal(droreg.solve(other))
    assert edited.predict(X)[3, 0] == approx(Y.loc[3, "y0"])
    assert (edited.radius, edited.edits.components) == (0.2, ("through",))
    assert pyo.value(original.objective) == approx(before.objective)
    assert optimal(droreg.solve(original)).objective == approx(before.objective)


def test_a_model_pickles_though_its_extension_would_not():
    X, Y = linear_data()
    built = droreg.build("mlr", X, Y, radius=0.1, extend=lambda m: m.coef["x0", "y0"].fix(1))
    assert optimal(droreg.solve(COPIES["pickle"](built))).fit.coef[0, 0] == approx(1)


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_nests_as_a_block(model):
    X, Y = data_for(model)
    outer = pyo.ConcreteModel()
    outer.inner = droreg.build(model, X, Y, radius=0.05)
    result, alone = optimal(droreg.solve(outer)), fit(model, X, Y, radius=0.05)
    assert result.objective == approx(alone.objective)
    assert result.parts["inner"].loss == approx(alone.loss, rel=1e-4)


def two_samples():
    return [linear_data(seed, n=20, p=2, K=1) for seed in (1, 2)]


def shared_slope(norm):
    """Two fits, with one slope in common and the second counted twice."""
    samples, model = two_samples(), pyo.ConcreteModel()
    model.fits = pyo.Block([0, 1], rule=lambda _, i: droreg.build("mlr", *samples[i], radius=0.1, norm=norm))
    for block in model.fits.values():
        block.objective.deactivate()
    model.joint = pyo.Objective(expr=model.fits[0].objective + 2 * model.fits[1].objective)
    model.same = pyo.Constraint(expr=model.fits[0].coef["x0", "y0"] == model.fits[1].coef["x0", "y0"])
    return model


def shared_slope_optimum(norm):
    objective, slopes = 0, []
    for weight, (X, Y) in zip((1, 2), two_samples(), strict=True):
        X, Y, w, x_scale, y_scale = reference.prepare(X, Y, None, "standard")
        b, a = cp.Variable(2), cp.Variable()
        penalty = reference.norm(cp.hstack([b, np.ones(1)]), norm)
        objective += weight * (w @ cp.abs(Y[:, 0] - X @ b - a) + 0.1 * penalty)
        slopes.append(b[0] * y_scale[0] / x_scale[0])
    return reference.minimum(objective, [slopes[0] == slopes[1]])


@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_two_fits_are_solved_under_a_joint_objective_and_constraint(norm):
    result = optimal(droreg.solve(shared_slope(norm)))
    first, second = result.parts["fits[0]"], result.parts["fits[1]"]
    assert result.objective == approx(shared_slope_optimum(norm))
    assert result.objective == approx(first.objective + 2 * second.objective)
    assert first.fit.coef[0, 0] == approx(second.fit.coef[0, 0])
    assert result.slacks.at["same", "slack"] == approx(0)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_two_fits_are_written_and_verified(suffix, tmp_path):
    model, path = shared_slope(1), tmp_path / f"joint.{suffix}"
    droreg.write(model, path)
    objective, values = solve_file("highs", path)
    assert objective == approx(shared_slope_optimum(1))
    assert optimal(droreg.verify(model, path, values)).objective == approx(objective)


def test_a_linear_fit_and_a_convex_fit_share_a_model(tmp_path):
    X, Y = convex_data(n=15)
    model = pyo.ConcreteModel()
    model.line = droreg.build("mlr", X, Y, radius=0.05, norm=1)
    model.curve = droreg.build("convex", X, Y, radius=0.05)
    model.line.objective.deactivate()
    model.curve.objective.deactivate()
    model.joint = pyo.Objective(expr=model.line.objective + model.curve.objective)
    apart = optimal(droreg.solve(model)).objective
    assert apart == approx(
        reference.linear("mlr", X, Y, 0.05, p=1) + reference.convex("convex", X, Y, 0.05), rel=1e-6
    )

    model.meet = pyo.Constraint(expr=model.line.residual(0, "y0") == model.curve.residual(0, "y0"))
    result = optimal(droreg.solve(model))
    line, curve = (result.parts[name].predict(X)[0, 0] for name in ("line", "curve"))
    assert line == approx(curve)
    assert result.objective > apart + 1e-4
    droreg.write(model, tmp_path / "joint.lp")
    assert solve_file("highs", tmp_path / "joint.lp")[0] == approx(result.objective)

    result.save(tmp_path / "joint.json")
    assert droreg.load(tmp_path / "joint.json") == result


def test_two_active_objectives_are_refused_by_name():
    model = pyo.ConcreteModel()
    model.a, model.b = (droreg.build("mlr", *sample, radius=0.1) for sample in two_samples())
    with pytest.raises(droreg.InputError, match=r"a\.objective.*b\.objective"):
        droreg.solve(model)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_size_of_a_joint_objective_changes_nothing(factor):
    model = shared_slope(1)
    model.joint.expr = factor * model.joint.expr
    assert optimal(droreg.solve(model)).objective == approx(factor * shared_slope_optimum(1), rel=1e-6, abs=0)
