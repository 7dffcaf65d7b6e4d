"""The loop and its endings, mostly on models that have nothing to do with regression."""

import itertools
import signal
import threading

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from droreg._util import deadline
from droreg._util.deadline import Deadline
from droreg.lazy import Family, Lazy, Rows, norm_bound
from droreg.solvers.options import SolverOptions
from droreg.solving.compiling import compile_model
from droreg.solving.loop import CuttingPlaneLoop
from samples import convex_data, fit, linear_data, optimal


class Polygon(Family):
    """The sides of a regular polygon around a circle of radius `model.size`."""

    def __init__(self, model):
        self.variables, self.size = [model.x, model.y], model.size

    def __len__(self):
        return 3600

    def batch(self, keys):
        angles = 2 * np.pi * keys / len(self)
        return Rows.of(
            np.tile([0, 1], (len(keys), 1)),
            np.column_stack([np.cos(angles), np.sin(angles)]),
            upper=self.size,
        )


def plane(objective):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(), pyo.Var()
    model.goal = pyo.Objective(expr=objective(model), sense=pyo.maximize)
    return model


@pytest.mark.parametrize("size", [1, 5e4])
def test_objective_bounded_only_by_rows_not_yet_generated(size):
    model = plane(lambda m: m.x + m.y)
    model.size, model.sides = size, Lazy(Polygon)
    result = optimal(droreg.solve(model))
    assert result.objective == approx(size * 2**0.5)
    assert model.x.value + model.y.value == approx(result.objective)


@pytest.mark.parametrize(("order", "dual"), [(1, np.inf), (2, 2), (3, 1.5), (np.inf, 1)])
def test_linear_function_over_a_ball_gives_the_dual_norm(order, dual):
    model = plane(lambda m: 3 * m.x - 4 * m.y)
    model.ball = norm_bound(rule=lambda m: ([m.x - 1, m.y], 2), order=order)
    assert optimal(droreg.solve(model)).objective == approx(3 + 2 * np.linalg.norm([3, 4], dual), rel=1e-7)


def test_infeasible_only_through_a_lazy_row():
    model = plane(lambda m: m.y)
    model.size, model.sides = 1, Lazy(Polygon)
    model.x.setlb(1.01)
    assert droreg.solve(model).status == "infeasible"


def assert_no_fit(result, status):
    assert result.status == status
    assert (result.objective, result.loss, result.fit) == (None, None, None)
    with pytest.raises(droreg.SolveError, match=status):
        result.predict([[0] * 4])


@pytest.mark.parametrize("through", ["rows", "bounds", "fixing"])
def test_infeasible(through):
    model = droreg.build("mlr", *linear_data(), radius=0.1)
    optimal(droreg.solve(model))
    coef = model.coef["x0", "y0"]
    if through == "bounds":
        coef.bounds = 1, 0
    else:
        model.low = pyo.Constraint(expr=coef >= 1)
        if through == "rows":
            model.high = pyo.Constraint(expr=coef <= 0)
        else:
            coef.fix(0)
    assert_no_fit(droreg.solve(model), "infeasible")
    assert model.coef["x1", "y0"].value is None


@pytest.mark.parametrize("norm", [1, 2])
def test_unbounded(norm):
    model = droreg.build("mlr", *linear_data(), radius=0.1, norm=norm)
    model.extra_cost -= 100 * model.coef["x0", "y0"]
    result = droreg.solve(model)
    assert_no_fit(result, "unbounded")
    assert result.lower_bound is None


def test_time_limit_before_any_fit():
    assert_no_fit(droreg.fit("mlr", *linear_data(), radius=0.1, time_limit=1e-9), "time_limit")


@pytest.fixture
def ticking_clock(monkeypatch):
    """Each look at the clock takes one second."""
    monkeypatch.setattr(deadline, "perf_counter", itertools.count().__next__)


def test_time_limit_leaves_a_valid_fit_and_a_true_bound(ticking_clock):
    X, y = convex_data(n=80)
    best = fit("convex", X, y, radius=0.01).objective
    stopped = droreg.fit("convex", X, y, radius=0.01, time_limit=3)
    assert stopped.status == "time_limit"
    assert stopped.lower_bound < best < stopped.objective
    assert stopped.predict(stopped.fit.points).ravel() == approx(stopped.fit.values)
    assert stopped.loss == approx(((y - stopped.predict(X)) / y.std(ddof=0)).abs().mean().item())


def test_a_stopped_fit_that_breaks_an_analysts_row_is_withheld(ticking_clock):
    X, y = convex_data(n=80)
    model = droreg.build("convex", X, y, radius=0.01)
    model.unbiased = pyo.Constraint(expr=sum(model.residual(row, "y0") for row in X.index) == 0)
    assert_no_fit(droreg.solve(model, time_limit=3), "time_limit")


@pytest.mark.parametrize(("solver", "limit"), [("clarabel", 100), ("auto", 2)])
def test_time_limit_covers_cross_validation(solver, limit, ticking_clock):
    result = droreg.fit("mlr", *linear_data(), time_limit=limit, solver=solver)
    assert_no_fit(result, "time_limit")
    assert "in cross-validation" in result.message
    assert result.seconds < limit + 10


def test_basis_is_kept_between_searches():
    model = droreg.build("convex", *convex_data(n=150, d=3), radius=0.01)
    session = CuttingPlaneLoop(compile_model(model), SolverOptions("highs"))
    cold = session.search(Deadline())
    model.radius = 0.0101
    session.program = compile_model(model)
    assert cold.rounds > 2
    assert session.search(Deadline()).iterations < cold.iterations / 20


def test_ctrl_c_ends_a_solve_and_the_process_can_solve_again(request):
    # A process started in the background ignores SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    model = droreg.build("convex", *convex_data(n=1500, d=4), radius=0.001)
    session = CuttingPlaneLoop(compile_model(model), SolverOptions("highs"))
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        session.search(Deadline())
    assert fit("convex", *convex_data(), radius=0.1).objective > 0
