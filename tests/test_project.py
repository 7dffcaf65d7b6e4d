"""Packaging, the layout and the docs."""

import ast
import configparser
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner

import droreg
from droreg.cli import main
from droreg.cli.options import flag
from paths import ROOT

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


def test_no_two_classes_share_a_name():
    files = [*(ROOT / "models").rglob("*.py"), *(ROOT / "drodata").rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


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


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
        ]
