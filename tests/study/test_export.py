import shutil

import pytest

import harness
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_mlflow")
NEW_TABLE = make_cohort_table(seed=1).assign(subject=lambda table: table.subject + "b")


@pytest.fixture(autouse=True)
def disable_report(monkeypatch):
    monkeypatch.setattr("harness.reporting.html.write_report", lambda *arguments: [])


def test_new_targets_reach_predict_and_later_runs(tmp_path):
    run_study(make_cohort_table(), tmp_path)
    cutoffs = harness.report(tmp_path, sensitivity=0.7, prevalence=[0.1]).cutoffs
    predicted_cutoffs = harness.predict(tmp_path, NEW_TABLE).cutoffs
    assert list(predicted_cutoffs.threshold_low) == list(cutoffs.threshold_low)
    assert "sensitivity = 0.7" in (tmp_path / "study.toml").read_text()
    assert run_study(make_cohort_table(), tmp_path).settings.prevalence == [0.1]
    assert run_study(make_cohort_table(), tmp_path, sensitivity=0.9).settings.sensitivity == 0.9


def test_report_removes_tables_that_no_longer_apply(tmp_path):
    run_study(make_cohort_table(), tmp_path, validate=NEW_TABLE)
    assert (tmp_path / "validation.csv").exists()
    shutil.rmtree(tmp_path / "validations")
    harness.report(tmp_path)
    assert not (tmp_path / "validation.csv").exists()
    assert (tmp_path / "study.toml").exists() and (tmp_path / "summary.csv").exists()
