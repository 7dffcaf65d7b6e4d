"""Packaging, import rules, the docs' code and the scripts."""

import configparser
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import droreg
from droreg.cli import main
from droreg.cli.options import flag
from readers import solve_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def modules_after(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()


def test_every_package_goes_into_the_wheel():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {
        ".".join(file.parent.relative_to(top.parent).parts)
        for top in (ROOT / "models" / "droreg", ROOT / "drodata")
        for file in top.rglob("*.py")
    }
    assert set(setup["options"]["packages"].split()) == found


def test_help_loads_no_heavy_library():
    assert not {"numpy", "pandas", "pyomo", "sklearn"} & set(modules_after("import droreg.cli"))


def test_every_public_name_resolves():
    assert [name for name in droreg.__all__ if getattr(droreg, name).__name__ != name] == []


def test_reference_lists_every_option():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert [
        name for name in droreg.Settings.model_fields if name != "model" and f"`{name}=" not in page
    ] == []
    assert [
        name
        for name in filter(droreg.Settings.has_flag, droreg.Settings.model_fields)
        if f"`{flag(name)}" not in page
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, namespace)
        for line in re.findall(r"^droreg (.*)", code, re.MULTILINE) if language == "sh" else ():
            run = CliRunner().invoke(main, shlex.split(line, comments=True))
            assert run.exit_code == 0, run.output


@pytest.mark.parametrize("measure", ["error", "time"])
def test_defaults_benchmark_runs(measure):
    script, folder = ROOT / "scripts" / "benchmark_defaults.py", ROOT / "drodata" / "bundled"
    run = subprocess.run(
        [sys.executable, script, measure, folder, "--only", "engel"], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout.count("| engel | `mlr` | 235 |")) == (0, 1), run.stderr


def test_outlier_benchmark_finds_the_default_near_the_best_radius():
    script, folder = ROOT / "scripts" / "benchmark_defaults.py", ROOT / "drodata" / "bundled"
    command = [sys.executable, script, "outliers", folder, "--only", "engel", "--samples", "1"]
    last = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    ratios = re.findall(r"([\d.]+) \(([\d.]+)\)", last)
    assert len(ratios) == 6
    assert all(1 <= float(ours) < 1.1 for ours, _ in ratios)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
        ]


def test_size_benchmark_runs():
    command = [sys.executable, ROOT / "scripts" / "benchmark_sizes.py", "--quick"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 4), run.stderr


def test_benchmark_finds_the_baselines_optimum():
    command = [sys.executable, ROOT / "scripts" / "benchmark_convex.py", "--n", "60", "--seeds", "2"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 3), run.stderr


def test_export_benchmark_writes_one_problem_both_ways(tmp_path):
    command = [sys.executable, ROOT / "scripts" / "benchmark_export.py", "--n", "20", "--keep", tmp_path]
    subprocess.run(command, capture_output=True, check=True)
    files = [
        tmp_path / f"{script}.{form}" for script in ("bare_pyomo", "with_droreg") for form in ("lp", "mps")
    ]
    optima = [solve_file("highs", file)[0] for file in files]
    assert optima == pytest.approx([optima[0]] * 4)


@pytest.mark.parametrize(("script", "lines"), [("benchmark", 5), ("benchmark_path", 3)])
def test_speed_benchmarks_run(script, lines):
    command = [sys.executable, ROOT / "scripts" / f"{script}.py", "--quick"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, len(run.stdout.splitlines())) == (0, lines), run.stderr
