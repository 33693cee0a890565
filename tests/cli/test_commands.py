import subprocess
import sys

import pytest

from harness import cli
from harness.cli.commands import COMMANDS
from tests.helpers import make_cohort_table

PLUGIN_SOURCE = """
import harness
from sklearn.naive_bayes import GaussianNB
def build(): raise RuntimeError("no licence")
@harness.hookimpl
def harness_classifiers():
    return [harness.Classifier("broken", build), harness.Classifier("bayes", GaussianNB)]
"""


@pytest.fixture
def run_main(tmp_path, monkeypatch, capsys):
    """Run a command line in this process. Return its exit status and its captured output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    make_cohort_table().to_csv("t.csv", index=False)
    (tmp_path / "mine.py").write_text(PLUGIN_SOURCE)

    def run(command_line):
        monkeypatch.setattr(sys, "argv", ["harness", *command_line.split()])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code, capsys.readouterr()

    return run


def test_help_lists_commands_without_loading_settings():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert set(COMMANDS) <= set(process.stdout.split())
    assert "typer" in process.stderr
    assert "pydantic" not in process.stderr


def test_run_prints_scores_and_findings(demo_results, demo_stdout):
    assert "simulated" in demo_stdout
    assert "units, about 0:00:00 left" in demo_stdout
    assert demo_results.table().loc[("all", "lr"), "AD/HC"] in demo_stdout
    for finding in demo_results.findings:
        assert finding.text in " ".join(demo_stdout.split())


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("run absent.csv", "no file absent.csv"),
        ("run t.csv --label dx", "no column 'dx'"),
        ("run t.csv --folds many", "--folds cannot be 'many'"),
        ("run t.csv --folds 40", "class CN has only 30 people"),
        ("run", "Give a table"),
        ("run --suite absent.toml", "absent.toml"),
        ("report .", "not a results directory"),
        ("compare . ..", "not a results directory"),
    ],
)
def test_invalid_input_exits_2_with_one_line_and_no_files(command_line, cause, run_main, tmp_path):
    status, output = run_main(command_line)
    assert (status, output.err.count("\n")) == (2, 1)
    assert cause in output.err
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "mine.py"}


def test_failing_classifier_exits_1_and_shows_as_missing(run_main, run_in_process, disable_mlflow):
    status, output = run_main("run t.csv --plugin mine.py --classifiers broken --quick")
    assert (status, output.err) == (1, "")
    assert "missing (0/5)" in output.out
    assert "RuntimeError: no licence" in output.out
    assert "WARNING" not in output.out


def test_check_exits_1_on_failure(run_main):
    status, output = run_main("check broken --plugin mine.py")
    assert status == 1
    assert "FAILED fresh estimators" in output.out


def test_check_reports_undeclared_ability_as_not_applicable(run_main):
    status, output = run_main("check bayes --plugin mine.py")
    assert status == 0
    assert "passed row independence" in output.out
    assert "not applicable unlabeled rows" in output.out


def test_check_accepts_metric(run_main):
    status, output = run_main("check auc")
    assert (status, "passed" in output.out) == (0, True)


def test_list_shows_every_plugin_family(run_main):
    status, output = run_main("list")
    assert status == 0
    assert {"mlaprls", "ad-hc", "balanced_log_loss", "Preprocessors"} <= set(output.out.split())


def test_inspect_imports_no_training_library():
    code = "import sys, harness; harness.inspect(demo=True); print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    modules = set(process.stdout.split())
    assert "pandas" in modules
    assert not modules & {"sklearn", "optuna", "torch", "matplotlib", "mlflow"}
