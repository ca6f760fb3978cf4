"""The examples in the manual and in docstrings are run, in a folder that holds the demo's files."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

import wakeline as wl
from wakeline import api
from wakeline.cli import main
from wakeline.demo import HARBOUR, ZONES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
API = [importlib.import_module(f"wakeline.api.{module.name}") for module in pkgutil.iter_modules(api.__path__)]
DOCSTRINGS = [test for module in API for test in doctest.DocTestFinder().find(module) if test.examples]


@pytest.fixture(autouse=True)
def beside_the_demos_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HARBOUR, "harbour.parquet")
    shutil.copy(ZONES, "zones.geojson")
    pl.read_parquet(HARBOUR).write_csv("harbour.csv", datetime_format="%Y-%m-%dT%H:%M:%S")


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_examples_run(page):
    """Python runs, a block titled with a file name is saved, and so is run each command that names such a file."""
    namespace = {"__name__": "example"}
    for language, title, text in re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text(), re.M | re.S):
        if re.fullmatch(r"\w+\.\w+", title):
            Path(title).write_text(text)
        elif language == "python":
            if "meos" in text:
                pytest.importorskip("pymeos_cffi")
            code = compile(text, name(page), "exec")
            if not title:
                exec(code, namespace)
        elif language == "console" and not title:
            for line in re.findall(r"^\$ wakeline (.*)", text.replace("\\\n", ""), re.M):
                arguments = shlex.split(line, comments=True)
                if arguments[0] != "replay" and arguments[1:] and Path(arguments[1]).exists() and "flink" not in line:
                    with pytest.raises(SystemExit) as ended:
                        main(arguments)
                    assert ended.value.code == 0, line


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("docstring", DOCSTRINGS, ids=lambda test: test.name.removeprefix("wakeline.api."))
def test_a_docstrings_example_gives_what_it_shows(docstring):
    if any("meos" in example.source for example in docstring.examples):
        pytest.importorskip("pymeos_cffi")
    docstring.globs = {"wl": wl, "pl": pl, "harbour": wl.read("harbour.parquet"), "zones": "zones.geojson"}
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(docstring).failed == 0


def test_the_reference_pages_are_those_of_the_signatures():
    pages = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]()
    stale = [file for file, text in pages.items() if (ROOT / "docs" / "reference" / file).read_text() != text]
    assert not stale, "run `make docs`"
