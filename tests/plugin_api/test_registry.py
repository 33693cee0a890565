import subprocess
import sys

import pytest

from harness import InputError
from harness.plugin_api.registry import discover_plugins

PLUGIN_SOURCE = """
import harness
@harness.hookimpl
def {hook}():
    return [harness.Classifier("{name}", dict)]
"""
SOURCE_BY_PACKAGE = {
    "valid": PLUGIN_SOURCE.format(hook="harness_classifiers", name="novel"),
    "import_error": "import no_such_library",
    "system_exit": "raise SystemExit(3)",
    "a_duplicate": PLUGIN_SOURCE.format(hook="harness_classifiers", name="svm"),
    "unknown_hook": PLUGIN_SOURCE.format(hook="harness_classifier", name="lost"),
    "wrong_type": PLUGIN_SOURCE.format(hook="harness_tasks", name="not-a-task"),
}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    for package, source in SOURCE_BY_PACKAGE.items():
        (tmp_path / f"{package}.py").write_text(source)
        metadata_directory = tmp_path / f"{package}-1.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (metadata_directory / "entry_points.txt").write_text(f"[harness]\nmain = {package}\n")
    monkeypatch.syspath_prepend(tmp_path)
    return discover_plugins()


def test_discover_plugins_loads_valid_package_beside_broken_ones(registry):
    assert registry.origins["classifiers", "novel"] == "valid"


def test_discover_plugins_keeps_built_in_on_name_conflict(registry):
    assert registry.origins["classifiers", "svm"] == "ad-harness"


def test_discover_plugins_reports_each_broken_package(registry):
    broken_packages = sorted(set(SOURCE_BY_PACKAGE) - {"valid"})
    assert len(registry.problems) == len(broken_packages)
    for package, problem in zip(broken_packages, registry.problems):
        assert f"{package} " in problem


def test_discover_plugins_lists_valid_hooks_for_unknown_hook(registry):
    (problem,) = [problem for problem in registry.problems if "unknown_hook" in problem]
    assert "Did you mean 'harness_classifiers'?" in problem
    assert "harness_metrics, harness_preprocessors" in problem
    assert len(problem) < 350


def test_discover_plugins_rejects_broken_plugin_file(tmp_path):
    (tmp_path / "mine.py").write_text("def (")
    with pytest.raises(InputError, match=r"mine\.py failed: SyntaxError"):
        discover_plugins([str(tmp_path / "mine.py")])


def test_discover_plugins_imports_no_heavy_library():
    code = (
        "import sys, harness.cli, harness.plugin_api.registry as registry;"
        "registry.discover_plugins(); print(*sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    modules = set(process.stdout.split())
    assert "harness_plugins.networks" in modules
    assert not modules & {"pandas", "torch", "sklearn", "optuna", "mlflow", "matplotlib"}
