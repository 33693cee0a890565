import pandas as pd
import pytest

import harness
from harness import InputError
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("disable_export", "disable_mlflow", "run_in_process")

SUITE = """
classifiers = "lr,knn"
folds = 3
repeats = 1
trials = 2
explain = false

[[study]]
tables = ["first.csv"]

[[study]]
name = "Second / ../cohort"
tables = ["second.csv"]
folds = 2
"""


def make_table(seed):
    return make_cohort_table(seed=seed).assign(subject=lambda table: f"S{seed}" + table.subject)


@pytest.fixture
def suite_path(tmp_path):
    make_table(1).to_csv(tmp_path / "first.csv", index=False)
    make_table(2).to_csv(tmp_path / "second.csv", index=False)
    (tmp_path / "suite.toml").write_text(SUITE)
    return tmp_path / "suite.toml"


def run_suite(suite_path, **settings):
    return harness.run(suite=suite_path, out=suite_path.parent / "out", quiet=True, **settings)


def test_run_suite_layers_settings_and_compares_studies(suite_path):
    comparison = run_suite(suite_path, trials=1)

    out = suite_path.parent / "out"
    studies = [harness.load_results(out / "studies" / name) for name in ("first", "second-cohort")]
    assert [(study.settings.folds, study.settings.trials) for study in studies] == [(3, 1), (2, 1)]
    assert list(comparison.table.index) == ["first", "Second / ../cohort"]
    assert pd.read_csv(out / "ranks.csv").mean_rank.sum() == 3
    assert comparison.problems == []


def test_run_suite_resumes_without_training(suite_path, monkeypatch):
    monkeypatch.setattr("harness.study.suite.export_comparison", lambda comparison, *_: comparison)
    expected = run_suite(suite_path).table
    monkeypatch.setattr("harness.study.jobs.evaluate_and_store", lambda *_: 1 / 0)
    comparison = run_suite(suite_path)
    assert comparison.problems == []
    assert comparison.table.equals(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folds = 2", 'label = "dx"', "Study 'Second / ../cohort': .*no column 'dx'"),
        ("folds = 2", "fold = 2", "Did you mean 'folds'"),
        ("folds = 2", 'out = "elsewhere"', "sets out"),
        ("Second / ../cohort", "FIRST", "would share a directory"),
        ("[[study]]", "[[studies]]", "lists no study"),
    ],
)
def test_run_suite_validates_every_study_before_training(old, new, message, suite_path):
    suite_path.write_text(SUITE.replace(old, new))
    with pytest.raises(InputError, match=message):
        run_suite(suite_path)
    assert not (suite_path.parent / "out").exists()


def test_compare_studies_distinguishes_directories_of_one_name(tmp_path):
    directories = [tmp_path / "a" / "results", tmp_path / "b" / "results"]
    for seed, directory in enumerate(directories):
        run_study(make_table(seed), directory, classifiers="lr,knn")
    assert list(harness.compare_studies(directories).table.index) == ["a/results", "b/results"]


def test_compare_studies_refuses_to_overwrite(tmp_path):
    run_study(make_table(0), tmp_path / "study")
    (tmp_path / "ranks.csv").write_text("the user's")
    with pytest.raises(InputError, match=r"holds ranks\.csv"):
        harness.compare_studies([tmp_path / "study"], out=tmp_path)
    with pytest.raises(InputError, match="holds a study"):
        harness.compare_studies([tmp_path / "study"], out=tmp_path / "study")


def test_compare_studies_names_simulated_study(demo_results):
    notes = harness.compare_studies({"demo": demo_results}).notes
    assert "Simulated, so that the scores say nothing about patients: demo." in notes
