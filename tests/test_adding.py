"""A new penalty, loss, kind of term and solver, each written here and registered with a line or two."""

import pickle
from typing import Literal

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pydantic import PositiveFloat
from pytest import approx
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

import droreg
import reference
from droreg._util.status import Status
from droreg.formulations.design import Design
from droreg.formulations.fits import FITTED_TERMS, LinearFit
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.table import LOSSES
from droreg.formulations.penalties.linear import LinearPenalty, scaled_coef
from droreg.formulations.penalties.steepest_slope import SteepestSlope
from droreg.formulations.presets import Preset, affine
from droreg.formulations.table import MODELS, Entry
from droreg.formulations.terms.base import Term
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.terms.linear import Affine
from droreg.formulations.terms.surface.term import Surface
from droreg.lazy import norm_bound
from droreg.solvers.backend import Backend, Capabilities, SolverResult
from droreg.solvers.table import SOLVERS
from readers import solve_file
from samples import convex_data, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


class Lasso(LinearPenalty):
    def declare(self, m):
        m.penalty = pyo.Var(domain=pyo.NonNegativeReals)
        m.penalty_bound = norm_bound(rule=self.coefficients, order=1)

    def coefficients(self, m):
        return [scaled_coef(m, j, k) for j, k in m.coef], m.penalty

    def of(self, B_tilde, order):
        return np.abs(B_tilde[:, : -len(B_tilde)]).sum()


LASSO = Preset(affine, Lasso, norm=2, fit=LinearFit)


def test_a_penalty_gets_tuning_stress_saving_and_export(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "lasso", Entry(f"{__name__}:LASSO", "linear"))
    X, Y = linear_data(K=1, n=31)
    ours = droreg.DROLinearRegressor("lasso", scale="none", cv=2).fit(X, Y["y0"])
    assert ours.coef_ == approx(QuantileRegressor(alpha=ours.radius_ / 2).fit(X, Y["y0"]).coef_)

    result = saved_and_loaded(ours.result_, tmp_path)
    # The stress curve rises by κ, whatever the penalty was. The paper's bounds do not cover this one.
    kappa = np.linalg.norm(np.append(ours.coef_, 1))
    assert droreg.stress(result, X, Y, shifts=[2]).at[2, "fit"] == approx(result.loss + 2 * kappa)
    with pytest.raises(droreg.InputError, match="not lasso"):
        droreg.bounds(result, X, Y)

    droreg.write(droreg.build("lasso", X, Y, scale="none", radius=ours.radius_), tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(result.objective)


def saved_and_loaded(result, folder):
    result.save(folder / "fit.json")
    loaded = droreg.load(folder / "fit.json")
    assert loaded == result
    return loaded


def embedded_value(result, row):
    model = pyo.ConcreteModel()
    model.fit = droreg.embed(result, within_hull=False)
    for name, value in row.items():
        model.fit.x[name].fix(value)
    model.objective = pyo.Objective(expr=sum(model.fit.y.values()))
    return droreg.solve(model).objective


def assert_is_the_worst_case(result, X, Y, loss_of):
    """The distribution is within the radius in ℓ1, and reaches the objective, which none can pass."""
    worst = droreg.worst_case(result, X, Y)
    data = pd.concat([X, Y], axis="columns")
    moves = worst.table[data.columns].to_numpy() - data.loc[worst.table.index.get_level_values("row")]
    assert worst.weights @ moves.abs().sum(axis="columns") == approx(result.radius)
    residuals = worst.table[Y.columns].to_numpy() - result.predict(worst.table)
    assert worst.weights @ loss_of(residuals).sum(axis=1) == approx(result.objective, rel=2e-6)
    assert worst.supremum == approx(result.objective)
    return worst


class DeadZone(Loss):
    """Support vector regression's loss, which forgives a residual of up to `width`."""

    width: PositiveFloat = 1.0

    @property
    def name(self):
        return f"loss outside a dead zone of {self.width:g}"

    @property
    def slopes(self):
        return -1, 0, 1

    @property
    def breakpoints(self):
        return -self.width, self.width


@pytest.mark.parametrize(("model", "width"), [("exact", 0.5), ("exact", 50), ("convex", 0.5)])
def test_a_named_loss_with_a_parameter(model, width, monkeypatch, tmp_path):
    monkeypatch.setitem(LOSSES, "dead_zone", DeadZone)
    X, Y = linear_data(K=1, n=21)
    options = {"loss": f"dead_zone:width={width}", "scale": "none", "norm": 1}
    result = saved_and_loaded(fit(model, X, Y, cv=2, **options), tmp_path)
    assert f"dead zone of {width}" in result.path.measure

    x, y = X.to_numpy(), Y["y0"].to_numpy()
    if model == "convex":
        fitted, slopes = cp.Variable(len(x)), cp.Variable(x.shape)
        rows = [fitted >= fitted[i] + (x - x[i]) @ slopes[i] for i in range(len(x))]
        penalty = cp.max(cp.abs(slopes))
    else:
        b, rows = cp.Variable(x.shape[1]), []
        fitted, penalty = x @ b + cp.Variable(), cp.maximum(cp.norm(b, "inf"), 1)
    loss = cp.mean(cp.pos(cp.abs(y - fitted) - width))
    assert result.objective == approx(reference.minimum(loss + result.radius * penalty, rows))

    assert embedded_value(result, X.iloc[3]) == approx(result.predict(X)[3, 0], abs=1e-6)
    worst = assert_is_the_worst_case(result, X, Y, lambda r: np.maximum(np.abs(r) - width, 0))
    assert width < 50 or not worst.is_attained  # With every row inside the zone, it is only approached.
    droreg.write(droreg.build(model, X, Y, radius=result.radius, **options), tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(result.objective)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "dead_zone:width=-1"}, "cannot take that width"),
        ({"loss": "dead_zone:depth=1"}, "cannot take that depth"),
        ({"loss": "absolute:level=0.9"}, "cannot take that level"),
        ({"loss": "dead_zone", "quantile": 0.9}, "with a quantile"),
        ({"loss": "dead"}, "must be 'absolute' or 'squared' or 'dead_zone'"),
    ],
)
def test_a_loss_that_is_named_wrongly_is_refused(options, message, monkeypatch):
    monkeypatch.setitem(LOSSES, "dead_zone", DeadZone)
    with pytest.raises(droreg.InputError, match=message):
        droreg.fit("mlr", *linear_data(), **options)


class Vee(Term):
    """depth × |x − its median|, with a depth of at least 0."""

    name = "vee"
    variables = ("depth",)
    curvature = 1

    def declare(self, m):
        x = m.droreg.sample.columns(self.predictors)
        self.corner = float(np.median(x))
        m.depth = pyo.Var(domain=pyo.NonNegativeReals)
        self.design = Design(np.abs(x - self.corner), [m.depth])

    def gradient(self, m):
        return [m.depth]

    def recover(self, m, point):
        depth = point[m.depth].item()
        return FittedVee(
            predictors=self.predictors, corner=self.corner, depth=depth
        ), depth * self.design.matrix


class FittedVee(FittedTerm):
    kind: Literal["vee"] = "vee"
    corner: float
    depth: float
    base: float = 0.0

    @property
    def curvature(self):
        return 1

    @property
    def gradients(self):
        return self.depth * np.array([[[-1.0]], [[1.0]]])

    def pieces_at(self, X):
        return (X[:, 0] > self.corner).astype(int)

    def piece_heights(self, X, pieces):
        return self.base + self.gradients[pieces, 0] * (X - self.corner)

    def in_units(self, x_centre, x_unit, y_centre, y_unit):
        corner, depth = (self.corner - x_centre) / x_unit, self.depth * x_unit / y_unit
        base = (self.base - y_centre) / y_unit
        return self.model_copy(update={"corner": corner.item(), "depth": depth.item(), "base": base.item()})

    def embed(self, block, x, y, within_hull):
        sides = {sign: y[0] >= self.base + sign * self.depth * (x[0] - self.corner) for sign in (-1, 1)}
        block.sides = pyo.Constraint(list(sides), rule=sides)


VEE_AND_LINE = Preset(lambda names, _: [Vee(["x0"]), Affine(["x1", "x2"])], SteepestSlope, norm=1)
SURFACE_AND_VEE = Preset(lambda names, _: [Surface(["x1", "x2"], 1), Vee(["x0"])], SteepestSlope, norm=1)


@pytest.mark.parametrize("preset", ["VEE_AND_LINE", "SURFACE_AND_VEE"])
def test_a_new_kind_of_term(preset, monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "vee", Entry(f"{__name__}:{preset}", "other"))
    monkeypatch.setitem(FITTED_TERMS, "vee", FittedVee)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(25, 3)), columns=["x0", "x1", "x2"])
    Y = pd.DataFrame({"y": 3 * X["x0"].abs() + X["x1"] - 2 * X["x2"] + rng.normal(size=25) / 3})
    result = saved_and_loaded(fit("vee", X, Y, scale="none", cv=2), tmp_path)

    x, y = X[["x1", "x2"]].to_numpy(), Y["y"].to_numpy()
    depth, slopes, rest = cp.Variable(nonneg=True), cp.Variable(x.shape), cp.Variable(len(x))
    rows = [rest >= rest[i] + (x - x[i]) @ slopes[i] for i in range(len(x))]
    if preset == "VEE_AND_LINE":
        rows.append(slopes[1:] == slopes[:-1])
    loss = cp.mean(cp.abs(y - rest - depth * (X["x0"] - X["x0"].median()).abs().to_numpy()))
    penalty = cp.maximum(depth, cp.max(cp.abs(slopes)))
    assert result.objective == approx(reference.minimum(loss + result.radius * penalty, rows))
    assert np.abs(Y.to_numpy() - result.predict(X)).mean() == approx(result.loss, abs=1e-7)
    assert result.objective_meaning == "worst case"
    assert_is_the_worst_case(result, X, Y, np.abs)

    new = pd.DataFrame({"x0": [-2.5, 1.5], "x1": 0.3, "x2": -0.2})
    assert [embedded_value(result, row) for _, row in new.iterrows()] == approx(result.predict(new).ravel())
    assert droreg.by_row(result, new)["slope[x0]"].tolist() == approx([-depth.value, depth.value], rel=1e-4)
    assert "x0" in str(pickle.loads(pickle.dumps(result)))
    assert any("vee curve" in axes.get_title() for axes in droreg.plot(result, X, Y, kinds="shape").axes)
    on_structured = fit("vee", X, Y, scale="none", radius=result.radius, solver="structured")
    assert on_structured.objective == approx(result.objective)

    monkeypatch.delitem(FITTED_TERMS, "vee")
    with pytest.raises(droreg.InputError, match="'vee' is no kind of term"):
        droreg.load(tmp_path / "fit.json")


class Linprog(Backend):
    capabilities, how_to_install = Capabilities(), "pip install scipy"

    def version(self):
        return "1"

    def solve(self, problem, deadline):
        sides = np.append(problem.rows.upper, -problem.rows.lower)
        finite, duals = np.isfinite(sides), np.zeros(len(sides))
        matrix = sparse.vstack([problem.matrix, -problem.matrix], format="csr")[finite]
        found = linprog(
            problem.cost, matrix, sides[finite], bounds=np.column_stack([problem.lower, problem.upper])
        )
        duals[finite] = found.ineqlin.marginals
        return SolverResult(Status.OPTIMAL, found.x, np.subtract(*duals.reshape(2, -1)))


def test_a_solver(monkeypatch):
    monkeypatch.setitem(SOLVERS, "linprog", Linprog)
    result = fit("convex", *convex_data(), radius=0.05, solver="linprog")
    assert (result.solver, result.objective) == (
        "linprog",
        approx(fit("convex", *convex_data(), radius=0.05).objective),
    )
