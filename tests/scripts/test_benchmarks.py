"""The benchmarks' quick modes print figures that agree with each other, and with the reference."""

import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import droreg
import reference
from paths import ROOT, SCRIPTS
from readers import solve_file

BUNDLED = ROOT / "drodata" / "bundled"


def printed(name, *arguments, has_children=False):
    """Run a benchmark, and return each row of its table by the column's position, with numbers as numbers.

    It needs a process of its own only if it starts others.
    """
    if has_children:
        command = [sys.executable, SCRIPTS / "benchmark.py", name, *arguments]
        run = subprocess.run(command, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    else:
        main = import_module(f"benchmarks.{name}").main
        run = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert run.exit_code == 0, run.output
    lines = [line for line in run.stdout.splitlines()[1:] if not line.startswith("|--")]
    rows = [line.strip("| ").split(" | ") if "|" in line else line.split() for line in lines]
    return [[float(c.replace(",", "")) if re.fullmatch(r"[\d.,]+", c) else c for c in row] for row in rows]


def is_ratio(ratio, top, bottom, rounding=0.005):
    return (
        (top - rounding) / (bottom + rounding) - 0.05
        <= ratio
        <= (top + rounding) / max(bottom - rounding, 1e-9) + 0.05
    )


def test_the_default_predicts_as_well_as_the_best_rival():
    [[name, model, rows, ours, *rivals, ratio]] = printed("defaults", "error", BUNDLED, "--only", "engel")
    assert (name, model, rows) == ("engel", "`mlr`", 235)
    assert ratio == approx(ours / min(rivals), abs=0.01)
    assert ratio < 1.02


def test_the_time_of_the_default_is_that_of_its_own_path():
    [[*_, radii, one, default, ratio]] = printed("defaults", "time", BUNDLED, "--only", "engel")
    assert radii == len(droreg.fit("mlr", drodata.example("engel")).path.radii)
    assert is_ratio(ratio, default, one, rounding=0.05)


@pytest.mark.usefixtures("short_search")
def test_the_size_benchmark_times_both_families():
    rows = printed("sizes", "--quick")
    assert [row[:4] for row in rows] == [["`mlr`", 2, 100, 20], ["`convex`", 1, 100, 5]]
    assert all(isinstance(seconds, float) for row in rows for seconds in row[4:])


def test_the_convex_benchmark_prints_the_reference_optimum():
    rows = printed("convex", "--n", "30", "--seeds", "2")
    samples = [drodata.convex_experiment(30, seed=seed).data for seed in (0, 1)]
    optima = [reference.convex("convex", data.X, data.Y, 30**-0.4, scale="none") for data in samples]
    assert [row[-1] for row in rows] == approx(optima, abs=1e-7)


def test_the_speed_benchmark_compares_each_peer():
    rows = printed("speed", "--quick", has_children=True)
    assert [row[4] for row in rows] == ["highspy", "CVXPY", "QuantileRegressor"]
    assert all(is_ratio(row[7], row[5], row[2]) for row in rows)


def test_the_shape_benchmark_times_each_case_beside_its_twin():
    rows = printed("shapes", "--quick", has_children=True)
    assert [row[4] for row in rows] == ["ℓ1", "no ridge", "exact", "none", *["jittered"] * 2, *["CVXPY"] * 3]
    assert all(is_ratio(row[7], row[2], row[5]) for row in rows)


def test_the_sweep_lists_its_cells_from_the_worst():
    """Every cell counts as slow, so each rival is started, and most are killed on the way."""
    rows = printed("sweep", "--cells", "2", "--size", "0.01", "--slow", "0", has_children=True)
    assert sorted(row[0] for row in rows) == list(range(2))
    ratios = [row[5] for row in rows]
    assert ratios == sorted(ratios, reverse=True)


@pytest.mark.parametrize("seed", range(24))
def test_the_sweeps_cvxpy_model_is_the_same_problem(seed, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    cell = replace(import_module("support.cells").Cell.drawn(seed, 0.01), predictors=3, work="fit")
    if cell.edit == "integers":  # CVXPY gives those to HiGHS, which has no cones.
        cell = replace(cell, norm=1, loss={})
    problem = *cell.data(), cell.radius
    assert cell.by_droreg(*problem, solver="auto") == approx(cell.by_cvxpy(*problem), rel=1e-4, abs=1e-6)


@pytest.mark.usefixtures("short_search")
def test_the_outlier_benchmark_finds_that_the_screen_undoes_the_harm():
    rows = printed("outliers", BUNDLED, "--only", "engel", "--samples", "1")
    assert rows[0][:2] == ["engel", "`mlr`"]
    assert rows[0][2:] == approx([1] * 5, abs=0.05)
    [unscreened, _] = (row for row in rows if row and "keep" in str(row[0]))
    assert unscreened[-1] > 1.3


@pytest.mark.usefixtures("short_search")
def test_the_prediction_benchmark_counts_new_rows():
    [row] = printed("prediction", BUNDLED, "--only", "engel", "--samples", "2")
    assert float(row[3].removesuffix("%")) == approx(90, abs=8)


def test_export_benchmark_writes_one_problem_both_ways(tmp_path):
    command = [sys.executable, SCRIPTS / "benchmark.py", "export", "--n", "20", "--keep", tmp_path]
    subprocess.run(command, capture_output=True, check=True)
    files = [
        tmp_path / f"{script}.{form}" for script in ("bare_pyomo", "with_droreg") for form in ("lp", "mps")
    ]
    optima = [solve_file("highs", file)[0] for file in files]
    assert optima == approx([optima[0]] * 4)


def test_the_loss_benchmark_reaches_an_optimum_under_each_loss():
    rows = printed("losses", "--quick")
    assert [row[:3] for row in rows] == [["`mlr`", 100, 3], ["`convex`", 30, 2]]
    assert all(ratio > 0 for row in rows for ratio in row[4:8])


@pytest.mark.usefixtures("short_search")
def test_the_shift_benchmark_measures_each_method_against_the_best():
    row, mean = printed("shifts", BUNDLED, "--only", "engel")
    assert row[2:] == mean[2:]
    assert min(row[2:]) == 1 < row[2]


def test_the_coverage_benchmark_counts_intervals_and_their_absence():
    designs = ["--only", "fixed effects", "--only", "quantile 0.99, few rows"]
    panel, tail = printed("coverage", *designs, "--samples", "2", "--draws", "39")
    assert panel[:5] == ["fixed effects", 60, 12, "8%", "100.0%"]
    assert tail[3].startswith("0%")


def test_the_frontier_benchmark_times_both_sides(need):
    need("ipopt")
    [[rows, ours, theirs, ratio]] = printed("frontier", "20", has_children=True)
    assert (rows, is_ratio(ratio, theirs, ours, rounding=0.05)) == (20, True)


def test_everyday_work_is_timed_beside_another_checkout():
    arguments = "--only", "One fit", "--seconds", "0", "--earlier", ROOT
    [[_, own, against, other, ratio]] = printed("everyday", *arguments, has_children=True)
    assert against == "earlier"
    assert is_ratio(ratio, other, own, rounding=0.05)
