import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness
from harness import InputError
from harness.study import jobs, refit_task
from tests.helpers import (
    PUBLIC_DATA_DIRECTORY,
    make_cohort_table,
    requires_public_tables,
    run_jobs_in_process,
    run_study,
)

pytestmark = pytest.mark.usefixtures("disable_export", "run_in_process")


def make_table(seed, prefix, class_counts=None):
    table = make_cohort_table(class_counts, seed=seed)
    ages = np.random.default_rng(seed + 100).normal(70, 6, len(table)).round()
    return table.assign(subject=prefix + table.subject, age=ages)


TRAINING_TABLE = make_table(0, "T")
NEW_TABLE = make_table(1, "N")
SETTINGS = {"drop": "age", "modality": {"MRI": "x0,x2", "CSF": "x1,x3"}, "features": "MRI"}


def run(directory, **settings):
    return run_study(TRAINING_TABLE, directory, **SETTINGS | settings)


@pytest.fixture(scope="module")
def validated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.study.runner.export_results", lambda results, *_: results)
        patch.setitem(jobs.BACKENDS, "local", run_jobs_in_process)
        run(directory, validate=pd.concat([NEW_TABLE, TRAINING_TABLE[:5]]))
    return directory


@pytest.fixture
def directory(validated_directory, tmp_path):
    return shutil.copytree(validated_directory, tmp_path / "copy")


@pytest.fixture
def refitted_keys(monkeypatch):
    keys = []
    load_final_model = refit_task.load_final_model

    def record_refit(store, registry, final_units, key):
        keys.append(key)
        return load_final_model(store, registry, final_units, key)

    monkeypatch.setattr(refit_task, "load_final_model", record_refit)
    return keys


def get_auc(results, features="MRI", classifier="lr", cohort="validation"):
    scores = results.validation.set_index(["cohort", "features", "classifier", "metric"])
    return scores.value[cohort, features, classifier, "auc"]


def compute_model_auc(results, table, features="MRI", classifier="lr"):
    probabilities = results.model("ad-hc", classifier, features).predict_proba(table).AD
    return roc_auc_score(table.diagnosis == "AD", probabilities)


def list_files(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("features", ["MRI", "demographics"])
def test_stored_validation_scores_new_subjects_without_refit(
    features, validated_directory, refitted_keys
):
    results = harness.load_results(validated_directory)
    assert get_auc(results, features) == pytest.approx(
        compute_model_auc(results, NEW_TABLE, features)
    )
    assert set(results.validation.people) == {60}
    assert refitted_keys == []


def test_validate_changes_no_internal_result(validated_directory, tmp_path):
    expected = run(tmp_path).predictions
    pd.testing.assert_frame_equal(harness.load_results(validated_directory).predictions, expected)


def test_adding_a_cohort_computes_no_unit_and_keeps_the_others(directory, tmp_path, refitted_keys):
    units = list_files(directory / "units")
    make_table(2, "M").to_csv(tmp_path / "second.v2.csv.gz", index=False)
    run(directory, validate=tmp_path / "second.v2.csv.gz")
    results = run(directory)
    assert list_files(directory / "units") == units
    assert set(results.validation.cohort) == {"second.v2", "validation"}
    assert results.settings.validate == [str(tmp_path / "second.v2.csv.gz")]
    assert len(refitted_keys) == 2


def test_added_classifier_scores_the_stored_cohort(directory, refitted_keys):
    results = run(directory, classifiers="knn")
    assert [key.classifier for key in refitted_keys] == ["knn"]
    expected = harness.predict(directory, NEW_TABLE).validation
    pd.testing.assert_frame_equal(results.validation[expected.columns], expected)
    assert "ensemble" in set(expected.classifier)


def test_added_feature_set_is_skipped_until_the_table_is_read_again(directory):
    notes = run(directory, features="CSF").validations["validation"].notes
    assert "feature set CSF, which is skipped" in " ".join(notes)
    results = run(directory, features="CSF", validate=NEW_TABLE)
    for features in ("MRI", "CSF"):
        expected = compute_model_auc(results, NEW_TABLE, features)
        assert get_auc(results, features) == pytest.approx(expected)


def test_changed_table_never_shows_old_predictions(directory, monkeypatch):
    changed_table = NEW_TABLE.assign(x0=-NEW_TABLE.x0)
    with monkeypatch.context() as patch:
        patch.setattr("harness.study.runner.score_validations", lambda *_: [])
        interrupted = run(directory, validate=changed_table)
        assert interrupted.validation.empty
        assert "not scored yet" in " ".join(finding.text for finding in interrupted.findings)
    results = run(directory)
    assert get_auc(results) == pytest.approx(compute_model_auc(results, changed_table))


def test_failed_refit_costs_only_its_model_and_is_retried(directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.results.final_models.MAX_REFIT_DIFFERENCE", -1)
        results = run(directory, classifiers="knn")
    (problem,) = results.problems
    assert "no predictions from ad-hc/MRI/knn" in problem
    assert "knn" in set(results.summary.classifier)
    assert "knn" not in set(results.validation.classifier)
    assert "lr" in set(results.validation.classifier)
    assert {"knn", "ensemble"} <= set(run(directory).validation.classifier)


def test_table_without_baseline_columns_skips_the_baseline(tmp_path):
    results = run(tmp_path, baseline="age", validate=[NEW_TABLE, NEW_TABLE.drop(columns="age")])
    features = results.validation.groupby("cohort").features.agg(set).to_dict()
    assert features == {"validation": {"MRI", "baseline", "baseline+MRI"}, "validation-2": {"MRI"}}
    assert "lacks age, so feature set baseline is" in results.validations["validation-2"].notes[-1]


@pytest.mark.parametrize(
    ("validate", "message"),
    [
        ("absent.csv", "--validate absent: "),
        (NEW_TABLE.drop(columns="diagnosis"), "has no labels"),
        (NEW_TABLE.drop(columns="x2"), "lacks 1 of the models' columns: x2"),
        (NEW_TABLE.assign(diagnosis="MCI"), "nobody has a class"),
        (TRAINING_TABLE, "nobody is new"),
        (TRAINING_TABLE.assign(subject=NEW_TABLE.subject).round(3), "nobody is new"),
        ("Internal.csv", "'Internal' is taken"),
        (["a/site.csv", "b/site.xlsx"], "'site' is taken"),
        ({"site": NEW_TABLE}, "a path or a DataFrame"),
    ],
)
def test_unusable_table_is_refused_before_anything_is_written(validate, message, tmp_path):
    settings = {"validate": validate, "features": "all", "out": tmp_path / "out"}
    for command in (harness.inspect, harness.run):
        with pytest.raises(InputError, match=message):
            command(TRAINING_TABLE, **settings)
    assert not (tmp_path / "out").exists()


def test_inspect_reads_table_relative_to_config(tmp_path):
    NEW_TABLE.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "study.toml").write_text('validate = ["new.csv"]')
    inspection = harness.inspect(TRAINING_TABLE, config=tmp_path / "study.toml")
    assert "External cohort new: 60 new people: 30 AD, 30 CN" in repr(inspection)


def test_suite_checks_every_validation_before_training(tmp_path):
    TRAINING_TABLE.to_csv(tmp_path / "a.csv", index=False)
    study = '[[study]]\ntables = ["a.csv"]\n'
    (tmp_path / "suite.toml").write_text(f'{study}{study}name = "b"\nvalidate = ["a.csv"]')
    with pytest.raises(InputError, match="Study 'b': --validate a: nobody is new"):
        harness.run(suite=tmp_path / "suite.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_predict_writes_report_and_leaves_the_study_unchanged(validated_directory, tmp_path):
    files = list_files(validated_directory)
    make_table(2, "M").to_csv(tmp_path / "clinic.csv", index=False)
    prediction = harness.predict(validated_directory, tmp_path / "clinic.csv", out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert prediction.problems == []
    assert "In the 60 new people of clinic" in page
    assert "MP00" not in page
    for name in ("cutoffs", "validation_comparisons"):
        assert set(pd.read_csv(tmp_path / f"out/{name}.csv").cohort) == {"clinic"}
    assert list_files(validated_directory) == files


def test_predict_keeps_other_models_when_one_cannot_be_refitted(directory):
    run(directory, classifiers=replace(harness.get_classifier("knn"), name="mine"))
    prediction = harness.predict(directory, NEW_TABLE.drop(columns="diagnosis"))
    (problem,) = prediction.problems
    assert "'mine' is not installed" in problem
    assert "lr" in set(prediction.predictions.classifier)


def test_predict_in_workers_equals_predict_in_process(validated_directory, monkeypatch):
    from harness.execution import local

    expected = harness.predict(validated_directory, NEW_TABLE).predictions
    monkeypatch.setitem(jobs.BACKENDS, "local", local.run_jobs)
    monkeypatch.setattr("harness.study.prediction.MIN_PARALLEL_SECONDS", -1)
    actual = harness.predict(validated_directory, NEW_TABLE).predictions
    pd.testing.assert_frame_equal(actual, expected)


@requires_public_tables
def test_plasma_biomarkers_beat_demographics_in_second_cohort(tmp_path):
    discovery, replication = (
        PUBLIC_DATA_DIRECTORY / f"plasma_{name}.csv" for name in ("discovery", "replication")
    )
    results = run_study(discovery, tmp_path, tasks="ad-hc", trials=9, validate=replication)
    (test,) = results.validation_comparisons.query("metric == 'auc'").itertuples()
    assert (test.people, test.b_features) == (103, "demographics")
    assert test.b_value == pytest.approx(0.80, abs=0.02)
    assert test.a_value > 0.87


def test_interval_reflects_class_of_one(tmp_path):
    results = run(tmp_path, validate=make_table(1, "N", {"CN": 40, "AD": 1}))
    scores = results.validation.query("features == 'MRI'").set_index("metric")
    assert (scores.ci_low[["auc", "balanced_accuracy"]] < 0.5).all()


def test_run_rejects_other_spelling_of_class(tmp_path):
    table = make_table(0, "T", {"neg": 30, "pos": 30})
    new_table = make_table(1, "N", {"Negative": 30, "POS": 30})
    with pytest.raises(InputError, match="nobody is neg, but the table has the labels Negative"):
        run_study(table, tmp_path, classes="neg,pos", validate=new_table)
