"""A loss of the analyst's own either sees the fit as `predict` gives it, or `predict` refuses."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg

rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.uniform(1, 5, 14).round(), "z": np.arange(14) % 2})
W = pd.DataFrame({"w": rng.normal(size=14)})
Y = pd.Series((2 + X["x"] ** 2) * np.exp(0.3 * X["z"] + rng.normal(0, 0.05, 14)), name="y")
ROWS = list(X.index)


def shape(m, i):
    """The part of the fit that x gives."""
    return m.value[m.point_of[i]] if hasattr(m, "value") else m.intercept["y"] + m.coef["x", "y"] * X["x"][i]


def control(m, i):
    return m.coef["z", "y"] * X["z"][i]


def whole(m, i):
    return shape(m, i) + control(m, i)


def named(m, name, parts):
    """Give each row's expression a variable of its own."""
    m.add_component(name, variables := pyo.Var(ROWS, initialize=1))
    m.add_component(f"{name}_is", pyo.Constraint(ROWS, rule=lambda _, i: variables[i] == parts(i)))
    return variables


def squares(residual):
    return sum(residual(i) ** 2 for i in ROWS)


def sizes(m, residual):
    m.size = pyo.Var(ROWS)
    m.sides = pyo.Constraint(ROWS, (-1, 1), rule=lambda _, i, sign: m.size[i] >= sign * residual(i))
    return sum(m.size.values())


def largest(m):
    m.most = pyo.Var()
    m.sides = pyo.Constraint(
        ROWS, (-1, 1), rule=lambda _, i, sign: Y[i] * m.most >= sign * m.residual(i, "y")
    )
    return m.most


def gamma(m, **arguments):
    m.gamma = pyo.Var(**arguments)
    return m.gamma


def shifted(m, by):
    return lambda i: m.residual(i, "y") - by * W["w"][i]


def by_named_shifts(m):
    shifts = named(m, "shift", lambda i, by=gamma(m): by * W["w"][i])  # noqa: B008
    return sizes(m, lambda i: m.residual(i, "y") - shifts[i])


def by_named_fits(m):
    fits, by = named(m, "fit", lambda i: whole(m, i)), gamma(m)
    return squares(lambda i: Y[i] - fits[i] - by * W["w"][i])


def by_named_parts(m):
    first, second = named(m, "first", lambda i: shape(m, i)), named(m, "second", lambda i: control(m, i))
    return squares(lambda i: Y[i] - first[i] - second[i])


def by_named_frontier(m):
    frontier = named(m, "frontier", lambda i: shape(m, i) - 1)
    errors = named(m, "error", lambda i: np.log(Y[i]) - pyo.log(frontier[i] + 1) - control(m, i))
    return squares(errors.__getitem__)


# Each has its Pyomo statement, and its value for given predictions.
SOUND = {
    "logarithms": (
        lambda m: squares(lambda i: np.log(Y[i]) - pyo.log(whole(m, i))),
        lambda fit: np.square(np.log(Y / fit)).sum(),
    ),
    "relative": (
        lambda m: sizes(m, lambda i: 1 - whole(m, i) / Y[i]),
        lambda fit: np.abs(1 - fit / Y).sum(),
    ),
    "largest": (largest, lambda fit: np.abs(1 - fit / Y).max()),
    "differences": (
        lambda m: squares(lambda i: m.residual(i, "y") - 0.5 * m.residual(ROWS[i - 1], "y")),
        lambda fit: np.square(Y - fit - 0.5 * np.roll(Y - fit, 1)).sum(),
    ),
    "named parts": (by_named_parts, lambda fit: np.square(Y - fit).sum()),
}
UNSOUND = {
    "logarithm of a part": lambda m: squares(lambda i: np.log(Y[i]) - pyo.log(shape(m, i)) - control(m, i)),
    "the same, by equations": by_named_frontier,
    "product": lambda m: squares(lambda i: Y[i] - shape(m, i) * pyo.exp(control(m, i))),
    "part left out": lambda m: sizes(m, lambda i: Y[i] - shape(m, i)),
    "other column": lambda m: squares(lambda i: Y[i] - shape(m, i) - m.coef["z", "y"] * W["w"][i]),
    "no height": lambda m: squares(lambda i: Y[i] - m.coef["z", "y"] * W["w"][i]),
    "priced control": lambda m: sizes(m, shifted(m, gamma(m, bounds=(0, 9)))) + 0.01 * m.gamma,
    "integer control": lambda m: sizes(m, shifted(m, gamma(m, bounds=(1, 3), domain=pyo.Integers))),
    "control by equations": by_named_shifts,
    "control beside a named fit": by_named_fits,
}


def fitted(model, loss, need, **options):
    def extend(m):
        if model == "convex":
            m.value.setlb(0.5)
        else:
            m.positive = pyo.Constraint(expr=m.intercept["y"] + m.coef["x", "y"] >= 0.5)
        m.loss.expr = loss(m)

    need("ipopt")
    own = {"linear": "z"} if model == "convex" else {}
    return droreg.fit(model, X, Y, table=W, extend=extend, **{"radius": 0.001} | own | options)


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_the_loss_of_the_predictions_is_the_one_reported(model, name, need):
    loss, value = SOUND[name]
    result = fitted(model, loss, need)
    assert value(result.predict(X).ravel()) == approx(result.loss, rel=1e-5)


@pytest.mark.parametrize("name", UNSOUND)
@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_any_other_loss_is_solved_but_cannot_predict(model, name, need, tmp_path):
    fitted(model, UNSOUND[name], need).save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    assert "Not shown" in str(result)
    for use in (result.predict, result.subgradients, lambda X: droreg.by_row(result, X)):
        with pytest.raises(droreg.InputError, match="The edited loss"):
            use(X)
    with pytest.raises(droreg.InputError, match="The edited loss"):
        droreg.embed(result)


def test_it_cannot_be_tuned_either():
    def without_the_control(m):
        m.loss.expr = sum((Y[i] - shape(m, i)) ** 2 for i in m.table.index)

    with pytest.raises(droreg.InputError, match="does not take the fit as droreg predicts it"):
        droreg.fit("mlr", X, Y, extend=without_the_control, cv_loss=lambda y, prediction: 0)


@pytest.mark.parametrize("intercept", [True, False])
def test_penalties_within_a_loss_do_not_block_it(intercept):
    model = droreg.build("mlr", X + 1e3, Y, radius=0, intercept=intercept)
    ridge = sum(each**2 for each in (*model.coef.values(), *model.intercept.values()))
    model.loss.expr = squares(lambda i: model.residual(i, "y")) + 1e-3 * ridge
    result = droreg.solve(model)
    ridge = np.square(result.fit.coef).sum() + np.square(result.fit.intercept).sum()
    assert np.square(Y - result.predict(X + 1e3).ravel()).sum() + 1e-3 * ridge == approx(result.loss)


def test_one_level_may_have_its_own_loss():
    model = droreg.build("convex", X, Y, radius=0.01, quantile=[0.2, 0.8], linear="z")
    upper = model.quantile[0.8]
    upper.loss.expr = squares(lambda i: upper.residual(i, "y"))
    result = droreg.solve(model)
    assert np.square(Y - result.predict(X)[:, 1]).sum() == approx(result.parts["quantile[0.8]"].loss)


@pytest.mark.parametrize("column", [lambda x: x, np.sqrt])
def test_a_line_through_the_origin(column):
    model = droreg.build("mlr", X[["x"]], Y, radius=0, intercept=False)
    slope = model.coef["x", "y"]
    model.loss.expr = squares(lambda i: 1 - float(column(X["x"][i]) / Y[i]) * slope)
    result = droreg.solve(model)
    if column is np.sqrt:
        with pytest.raises(droreg.InputError, match="does not take the fit as droreg predicts it"):
            result.predict(X)
    else:
        assert np.square(1 - result.predict(X).ravel() / Y).sum() == approx(result.loss)
