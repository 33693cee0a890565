import json
import shutil

import pytest
from sklearn.naive_bayes import GaussianNB

import harness
from harness import Classifier, InputError
from harness.storage.results_store import ResultsStore
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("disable_export", "run_in_process")

TABLE = make_cohort_table()


def get_unit_times(directory):
    return {path.name: path.stat().st_mtime_ns for path in directory.glob("units/*.npz")}


def edit_manifest(directory, edit):
    manifest = json.loads((directory / "manifest.json").read_text())
    edit(manifest)
    (directory / "manifest.json").write_text(json.dumps(manifest))


def test_run_resumes_study_that_predates_a_setting(tmp_path):
    run_study(TABLE, tmp_path)
    unit_times = get_unit_times(tmp_path)
    edit_manifest(tmp_path, lambda manifest: manifest["settings"].pop("select_spares"))
    run_study(TABLE, tmp_path)
    assert get_unit_times(tmp_path) == unit_times


def test_run_keeps_stored_units_when_classifier_is_added(tmp_path):
    run_study(TABLE, tmp_path)
    unit_times = get_unit_times(tmp_path)
    results = run_study(TABLE, tmp_path, classifiers=[Classifier("bayes", GaussianNB)])
    assert unit_times.items() < get_unit_times(tmp_path).items()
    assert results.settings.classifiers == ["lr", "bayes"]


def test_run_refuses_changed_scaling(tmp_path):
    run_study(TABLE, tmp_path)
    with pytest.raises(InputError, match="--scaling was 'rank' and is now 'standard'"):
        run_study(TABLE, tmp_path, scaling="standard")


def test_run_refuses_leftover_units_without_manifest(tmp_path):
    run_study(TABLE, tmp_path / "first")
    shutil.copytree(tmp_path / "first" / "units", tmp_path / "second" / "units")
    with pytest.raises(InputError, match="holds units"):
        run_study(make_cohort_table(seed=1), tmp_path / "second")


def test_run_recomputes_units_copied_from_another_table(tmp_path):
    expected = run_study(TABLE, tmp_path / "first").summary
    run_study(make_cohort_table(signal=0), tmp_path / "noise")
    shutil.copytree(tmp_path / "noise" / "units", tmp_path / "first" / "units", dirs_exist_ok=True)
    assert len(harness.load_results(tmp_path / "first").failures) == 4
    assert run_study(TABLE, tmp_path / "first").summary.equals(expected)


def test_versions_are_those_that_computed_the_units(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.study.worker_task._find_version", lambda package: "1.0")
    run_study(TABLE, tmp_path)
    monkeypatch.setattr("harness.study.worker_task._find_version", lambda package: "2.0")
    assert run_study(TABLE, tmp_path).versions["numpy"] == ["1.0"]
    assert run_study(TABLE, tmp_path, repeats=2).versions["numpy"] == ["1.0", "2.0"]


def test_results_store_refuses_newer_format(tmp_path):
    run_study(TABLE, tmp_path)
    edit_manifest(tmp_path, lambda manifest: manifest.update(format=99))
    with pytest.raises(InputError, match="newer ad-harness"):
        ResultsStore(tmp_path)
