"""The interior-point solver, against HiGHS on the full model."""

import itertools
import json
import signal
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from threadpoolctl import threadpool_info

import droreg
from droreg import thresholds
from droreg._util import deadline
from droreg.lazy import Family, Lazy, Rows
from droreg.solvers.interior import iterate
from samples import awkward_predictors, convex_data, fit, linear_data, optimal


def random_case(seed):
    rng = np.random.default_rng(seed)
    X = awkward_predictors(rng, rng.integers(15, 40), rng.integers(2, 5))
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300)
    y = rng.choice([0, 1, -1]) * (Z**2).sum(axis=1) + Z[:, 0] + rng.choice([0, 1]) * rng.standard_t(2, len(X))
    options = {
        "radius": rng.choice([0, 1e-3, 0.1, 3]),
        "norm": rng.choice([1, 2, np.inf]),
        "weights": rng.exponential(size=len(X)) if rng.random() < 0.3 else None,
        "increasing": ["x0"] * rng.integers(2),
        "max_slope": 1 if rng.random() < 0.3 else None,
    }
    return (rng.choice(["convex", "concave"]), X, y), options


@pytest.mark.parametrize("seed", range(40))
def test_random_problems_agree_with_highs_on_every_row(seed, monkeypatch):
    if seed % 2:  # Use conjugate gradients, as large problems do.
        monkeypatch.setattr(thresholds, "CONJUGATE_GRADIENTS_MIN_LINKS", 0)
    arguments, options = random_case(seed)
    expected = fit(*arguments, **options, solver="highs", rows="all").objective
    assert fit(*arguments, **options, solver="structured").objective == approx(expected, rel=1e-6, abs=1e-8)


class SlopesRiseWithTheLabel(Family):
    """Ties the blocks together, and only after the solve has begun."""

    def __init__(self, model):
        self.variables = [model.slope[point, "x0"] for point in range(6)]

    def __len__(self):
        return 5

    def batch(self, keys):
        return Rows.of(np.column_stack([keys + 1, keys]), [1, -1], lower=0)


@pytest.mark.parametrize(
    "component",
    [
        lambda m: pyo.Constraint(expr=sum(m.residual(row, "y0") for row in m.table.index) == 40),
        lambda m: pyo.Constraint(expr=sum(m.slope[:, "x0"]) >= 300),
        lambda m: pyo.Constraint(m.points, rule=lambda m, i: m.slope[i, "x0"] == m.slope[i, "x1"]),
        lambda m: pyo.Constraint(expr=m.loss + m.slope[0, "x1"] <= -3),
        lambda m: pyo.Constraint(expr=m.penalty <= 0.3),
        lambda m: Lazy(SlopesRiseWithTheLabel),
    ],
)
def test_an_analysts_rows_are_honoured(component):
    model = droreg.build("convex", *convex_data(n=120), radius=0.02)
    free = droreg.solve(model, "structured", slopes="solver").objective
    model.mine = component(model)
    expected = optimal(droreg.solve(model, "highs", slopes="solver")).objective
    assert optimal(droreg.solve(model, "structured")).objective == approx(expected, rel=1e-6)
    assert expected > free * 1.001


@pytest.mark.parametrize("radius", [0, 0.02])
def test_auto_picks_it_for_all_but_tiny_fits_and_the_slopes_are_canonical(radius):
    X, y = convex_data(n=200, d=3)
    pools = threadpool_info()
    result, simplex = fit("convex", X, y, radius=radius), fit("convex", X, y, radius=radius, solver="highs")
    assert (result.solver, result.rounds, result.notes) == ("structured", 1, ())
    assert (result.objective, result.penalty) == approx((simplex.objective, simplex.penalty), rel=1e-3)
    assert threadpool_info()[: len(pools)] == pools
    assert fit("convex", X[:50], y[:50], radius=radius).solver == "highs"


def test_auto_goes_on_with_highs_and_says_why():
    limit = {"structured": {"max_iterations": 3}}
    result = fit("convex", *convex_data(n=220), radius=0.1, solver_options=limit)
    assert result.solver == "highs"
    assert "structured did not converge in 3 steps" in result.notes[0]


def test_it_refuses_a_dense_matrix_past_its_limit(monkeypatch):
    monkeypatch.setattr("droreg.solvers.structured.MAX_FACTORED", 100)
    result = fit("mlr", *linear_data(n=200, p=60), radius=0.1)
    assert result.solver == "clarabel"
    assert "a dense matrix of order 184, and the limit is 100" in result.notes[0]


def test_the_gap_waits_for_the_rows_where_the_first_ones_allow_an_exact_fit():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 13))
    y = X.sum(axis=1) / 4 + 0.3 * rng.standard_normal(len(X))
    result = fit("convex", X, y, radius=0, loss="squared", solver="structured", slopes="solver")
    assert result.iterations < 100


def test_points_on_a_grid_need_no_restart(capsys):
    X = np.array(list(itertools.product(range(4), repeat=4)), dtype=float)
    y = np.square(X - 2).sum(axis=1) + np.random.default_rng(0).standard_normal(len(X))
    result = fit("convex", X, y, radius=0.01, tee=True)
    assert capsys.readouterr().out.count("interior-point method") == 1
    assert result.objective == approx(fit("convex", X, y, radius=0.01, solver="highs").objective)


def test_a_path_of_radii_gives_the_fits_of_fresh_solves():
    X, y = convex_data(n=240)
    split = [(np.arange(200), np.arange(200, 240))]
    path = fit("convex", X, y, cv=split).path
    for at in (0, -1):
        fresh = fit("convex", X[:200], y[:200], radius=path.radii[at])
        error = ((y[200:] - fresh.predict(X[200:])).abs().mean() / y.std(ddof=0)).item()
        assert path.errors[at] == approx(error, rel=1e-2)


@pytest.fixture
def a_step_takes_a_second(monkeypatch):
    clock, step = [0], iterate.Iterate.step

    def timed_step(self, **options):
        clock[0] += 1
        step(self, **options)

    monkeypatch.setattr(iterate.Iterate, "step", timed_step)
    monkeypatch.setattr(deadline, "perf_counter", lambda: clock[0])


@pytest.mark.usefixtures("a_step_takes_a_second")
def test_a_solve_uses_its_time_to_the_last_step():
    for limit in (8, 13):
        stopped = droreg.fit("convex", *convex_data(n=220), radius=0.01, time_limit=limit)
        assert (stopped.status, stopped.seconds) == ("time_limit", limit)


@pytest.mark.usefixtures("a_step_takes_a_second")
def test_running_out_of_time_leaves_a_valid_fit_and_a_proven_gap():
    X, y = convex_data(n=220)
    best = fit("convex", X, y, radius=0.01).objective
    stopped = droreg.fit("convex", X, y, radius=0.01, time_limit=15)
    assert stopped.seconds == 15
    assert stopped.status == "time_limit"
    assert best / 2 < stopped.lower_bound < best < stopped.objective
    assert stopped.loss == approx(((y - stopped.predict(X)) / y.std(ddof=0)).abs().mean().item())


@pytest.mark.parametrize(("name", "under_way"), [("structured", "        5 "), ("highs", "HiGHS run time")])
def test_ctrl_c_in_the_command_saves_the_fit_so_far(name, under_way, tmp_path):
    X, y = convex_data(n=1500, d=3)
    X.join(y).to_csv(tmp_path / "data.csv", index=False)
    flags = f"fit convex data.csv -y y0 --radius 0.01 --solver {name} --tee --json -o fit.json"
    process = subprocess.Popen(
        [sys.executable, "-m", "droreg", *flags.split()],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lines = (line for line in process.stderr if line.startswith(under_way))
    for _ in range(1 if name == "structured" else 2):  # By HiGHS's second round, its first has left a fit.
        next(lines)
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate()[0])
    assert (process.returncode, result["status"]) == (1, "interrupted")
    assert result["gap"] == approx(result["objective"] - result["lower_bound"])
    loss = ((y - droreg.load(tmp_path / "fit.json").predict(X)) / y.std(ddof=0)).abs().mean().item()
    assert result["loss"] == approx(loss)
