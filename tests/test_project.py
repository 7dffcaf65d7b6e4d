"""Packaging, the layout and the docs."""

import configparser
import inspect
import re
import subprocess
import sys

import pytest
from pytest import approx

import drodata
import droreg
import droreg.lazy
from paths import ROOT
from support.pages import PAGES, with_outputs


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


@pytest.mark.parametrize("module", [droreg, drodata, droreg.lazy], ids=lambda module: module.__name__)
def test_every_public_name_is_in_the_reference_with_its_parameters(module):
    page = (ROOT / "docs" / "reference" / "api.md").read_text()
    lacking = []
    for name in set(module.__all__) - {"EXAMPLES"}:
        public = getattr(module, name)
        assert re.search(rf":: {module.__name__}\.{name}\b", page), name
        assert public.__doc__, name
        if inspect.isfunction(public):
            lacking += [
                (name, each)
                for each in inspect.signature(public).parameters
                if f"{each}: " not in public.__doc__
            ]
    assert lacking == []


def test_every_option_is_described():
    assert [name for name, field in droreg.Settings.model_fields.items() if not field.description] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_code_in_the_docs_runs_and_prints_what_they_show(page, tmp_path, monkeypatch, need):
    monkeypatch.chdir(tmp_path)
    shown = page.read_text()
    if "ipopt (picked" in shown:
        need("ipopt")
    (words, numbers), (printed_words, printed_numbers) = map(words_and_numbers, (shown, with_outputs(shown)))
    assert words == printed_words
    assert numbers == approx(printed_numbers, rel=2e-3, abs=2e-3)


def words_and_numbers(text):
    """Times and counts of rounds depend on the machine, and the layout of a table on its digits."""
    parts = re.split(r"(-?\d+\.?\d*(?:e[+-]\d+)?)", re.sub(r"\d+ rounds?, [\d.]+ s", "", text))
    return "".join(parts[::2]).split(), list(map(float, parts[1::2]))


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_in_the_docs_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
        ]
