"""The manual is true: its examples run, its links resolve, and its lists match the product."""

import re
import runpy
import shlex

import pytest
from typer.testing import CliRunner

import harness
from harness.cli import build_app
from harness.settings import Settings
from harness.study.export import TABLE_FILES
from harness.study.runner import run
from tests.data.synthetic_cohorts import write_example_tables
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# `.ci/run` and the browser test run these, and the benchmarks take hours.
UNTESTED_COMMANDS = ("make ", "source ", "harness ui ", "python -m benchmarks", "pip ", ".ci/")
SMALL_STUDY = {"folds": 2, "repeats": 1, "trials": 1, "explain": False, "backend": "local"}


def read_examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_small_study(table=None, **settings):
    defaults = {"out": settings.get("protocol", "results")}
    if settings.get("protocol") != "ours" and "classes" not in settings:
        defaults["tasks"] = "ad-hc"
    results = run(table, **defaults | settings | SMALL_STUDY)
    assert results.problems == []
    return results


def run_command_line(line):
    program, *arguments = shlex.split(line, comments=True)
    result = CliRunner().invoke(build_app(arguments), arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("harness", 0), f"{line}\n{result.output}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if read_examples(page)], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch, run_in_process, disable_export, disable_mlflow):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(harness, "run", run_small_study, raising=False)
    write_example_tables(tmp_path)
    for language, code in read_examples(page):
        file_name = re.match(r"# (\w+\.py)\n", code)
        if file_name:
            (tmp_path / file_name[1]).write_text(code)
        elif language == "python":
            exec(code, {"__name__": "__main__"})
        else:
            for line in code.splitlines():
                if not line.startswith(UNTESTED_COMMANDS):
                    run_command_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", TABLE_FILES)
def test_table_has_documented_columns(name, demo_results):
    page = (ROOT / "docs" / "results.md").read_text()
    row = re.search(rf"^\| `{name}.csv` \| `([^`]+)`(, with intervals)?", page, re.MULTILINE)
    columns = getattr(demo_results, name).columns.drop(["p_CN", "p_MCI", "p_AD"], errors="ignore")
    if row[2]:
        columns = columns[~columns.str.contains("_ci_")]
    assert list(columns) == row[1].split(", ")


def test_architecture_lists_every_core_package():
    page = (ROOT / "docs" / "architecture.md").read_text()
    packages = {path.parent.name for path in ROOT.glob("harness/*/__init__.py")}
    assert set(re.findall(r"`harness/(\w+)/`", page)) == packages


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    documented = set(re.findall(r"--(?:no-)?([a-z-]+)", manual))
    flags = {name.replace("_", "-") for name in Settings.model_fields} - {"tables"}
    assert flags - documented == set()


def test_api_reference_matches_docstrings():
    generate_reference = runpy.run_path(ROOT / "docs" / "generate_api.py")["generate_reference"]
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == generate_reference()
