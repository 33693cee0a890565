import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import harness
from harness import InputError
from harness.study import jobs
from tests.helpers import (
    PUBLIC_DATA_DIRECTORY,
    make_cohort_table,
    requires_public_tables,
    run_jobs_in_process,
    run_study,
)

pytestmark = pytest.mark.usefixtures("disable_export", "run_in_process")

TRAINING_TABLE = make_cohort_table()
NEW_TABLE = make_cohort_table(seed=1).assign(subject=lambda table: "N" + table.subject)


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.study.runner.export_results", lambda results, *_: results)
        patch.setitem(jobs.BACKENDS, "local", run_jobs_in_process)
        settings = {"label": "diagnosis", "subject": "subject", "scaling": "standard"}
        run_study(TRAINING_TABLE, directory, classifiers="lr,knn", **settings)
    return directory


def test_final_model_equals_pipeline_fitted_on_all_rows(study_directory):
    model = harness.load_results(study_directory).model("ad-hc", "lr")
    X = StandardScaler().fit_transform(TRAINING_TABLE.iloc[:, 2:])
    expected = LogisticRegression(C=model.estimator.C, class_weight="balanced")
    expected.fit(X, TRAINING_TABLE.diagnosis == "AD")
    np.testing.assert_allclose(model.estimator.coef_, expected.coef_, atol=1e-6)


def test_model_predict_agrees_with_predict_proba(study_directory):
    model = harness.load_results(study_directory).model("ad-hc", "lr")
    expected = np.where(model.predict_proba(NEW_TABLE).AD > 0.5, "AD", "CN")
    assert list(model.predict(NEW_TABLE)) == list(expected)


def test_final_model_does_not_depend_on_search_space(study_directory):
    results = harness.load_results(study_directory)
    changed = harness.get_classifier("lr").replace(space=lambda trial: {"C": 1e-6}, path=None)
    assert results.model("ad-hc", changed).estimator.C == results.model("ad-hc", "lr").estimator.C


def test_final_model_refuses_refit_that_differs(study_directory):
    changed = harness.get_classifier("lr").replace(build=lambda C: LogisticRegression(C=C * 1e-4))
    with pytest.raises(InputError, match="differs from its stored probabilities"):
        harness.load_results(study_directory).model("ad-hc", changed)


def test_predict_validates_without_training_subjects(study_directory):
    renamed_copy = TRAINING_TABLE[:1].assign(subject="alias")
    later_visits = TRAINING_TABLE[1:3].assign(x0=0.0)
    prediction = harness.predict(
        study_directory, pd.concat([NEW_TABLE, renamed_copy, later_visits])
    )

    rows = prediction.predictions.query("classifier == 'ensemble'")
    new_rows = rows[rows.subject.str.startswith("N")]
    (auc,) = prediction.validation.query("classifier == 'ensemble' & metric == 'auc'").itertuples()
    assert (len(rows), auc.people) == (63, 60)
    assert auc.value == pytest.approx(roc_auc_score(new_rows.true == "AD", new_rows.p_AD))
    assert 0.7 < auc.ci_low < auc.value < auc.ci_high <= 1
    assert "3 of these people were in the training data" in repr(prediction)


def test_predict_matches_columns_in_any_order_and_spelling(study_directory, tmp_path):
    table = NEW_TABLE.rename(columns={"x1": "X1 "}).iloc[:, ::-1]
    table.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    harness.predict(study_directory, tmp_path / "new.csv", out=tmp_path / "scored")
    expected = harness.predict(study_directory, NEW_TABLE).predictions
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scored/predictions.csv").p_AD, expected.p_AD)


@pytest.mark.parametrize("name", ["validation.csv", "predictions.csv", "notes.txt"])
def test_predict_never_overwrites_its_input(name, study_directory, tmp_path):
    NEW_TABLE.to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match=f"already holds {name}"):
        harness.predict(study_directory, tmp_path / name, out=tmp_path)
    assert len(pd.read_csv(tmp_path / name)) == 60


def test_predict_refuses_study_directory_as_output(study_directory):
    with pytest.raises(InputError, match="already holds results"):
        harness.predict(study_directory, NEW_TABLE, out=study_directory)


def test_predict_scores_one_row_as_in_a_batch(study_directory):
    single = harness.predict(study_directory, NEW_TABLE[:1].drop(columns=["diagnosis", "subject"]))
    batch = harness.predict(study_directory, NEW_TABLE.drop(columns="diagnosis")).predictions
    np.testing.assert_allclose(single.predictions.p_AD, batch[batch.subject == "NP0000"].p_AD)
    assert single.validation.empty


def test_predict_names_absent_column(study_directory):
    with pytest.raises(InputError, match="x2"):
        harness.predict(study_directory, NEW_TABLE.drop(columns="x2"))


def test_predict_warns_of_changed_units(study_directory):
    notes = harness.predict(study_directory, NEW_TABLE.assign(x3=NEW_TABLE.x3 * 1000)).notes
    (warning,) = [note for note in notes if "check units" in note]
    assert "x3" in warning
    assert "x2" not in warning


def test_predict_applies_conversion_only_to_its_population(tmp_path):
    baseline = make_cohort_table({"CN": 10, "MCI": 30, "AD": 10}).assign(months=0)
    converts = (baseline.diagnosis == "MCI") & (baseline.index % 2 == 0)
    follow_up = baseline.assign(months=36, diagnosis=baseline.diagnosis.mask(converts, "AD"))
    run_study(pd.concat([baseline, follow_up]), tmp_path, tasks="mci-conversion", time="months")
    new_table = NEW_TABLE[:4].assign(diagnosis=["CN", "MCI", "AD", None], months=0)

    prediction = harness.predict(tmp_path, new_table)

    assert list(prediction.predictions.subject) == ["NP0001", "NP0003"]
    assert "does not apply to 1 AD, 1 CN" in repr(prediction)


def test_predict_scores_subjects_with_only_one_models_modality(tmp_path):
    modalities = {"MRI": "x0,x2", "CSF": "x1,x3"}
    run_study(TRAINING_TABLE, tmp_path, modality=modalities, features=["all", "MRI"])
    new_table = NEW_TABLE.copy()
    new_table.loc[:9, ["x1", "x3"]] = np.nan
    predictions = harness.predict(tmp_path, new_table).predictions
    assert predictions.groupby("features").size().to_dict() == {"MRI": 60, "all": 50}


def test_model_reads_missing_codes_as_predict_does(tmp_path):
    model = run_study(TRAINING_TABLE, tmp_path, missing="999").model("ad-hc", "lr")
    coded_table = NEW_TABLE.assign(x0=NEW_TABLE.x0.mask(NEW_TABLE.index % 5 == 0, 999))
    actual = model.predict_proba(coded_table).AD
    np.testing.assert_allclose(actual, model.predict_proba(coded_table.replace(999, np.nan)).AD)
    np.testing.assert_allclose(actual, harness.predict(tmp_path, coded_table).predictions.p_AD)


def test_opening_results_executes_no_stored_plugin(study_directory, tmp_path, disable_mlflow):
    directory = shutil.copytree(study_directory, tmp_path / "copy")
    marker = tmp_path / "executed"
    (directory / "named.py").write_text(f"open({str(marker)!r}, 'w')")
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["settings"]["plugin"] = [str(directory / "named.py")]
    (directory / "manifest.json").write_text(json.dumps(manifest))
    harness.report(directory)
    harness.predict(directory, NEW_TABLE[:1])
    assert not marker.exists()


@requires_public_tables
def test_plasma_models_replicate_in_second_cohort(tmp_path):
    discovery = PUBLIC_DATA_DIRECTORY / "plasma_discovery.csv"
    run_study(discovery, tmp_path, tasks="ad-hc", classifiers="lr,svm,mrls", trials=9)
    prediction = harness.predict(tmp_path, PUBLIC_DATA_DIRECTORY / "plasma_replication.csv")
    auc = prediction.validation.query("classifier == 'ensemble' and metric == 'auc'").value.item()
    assert "21 of these people" in repr(prediction)
    assert auc > 0.88


def test_predict_skips_feature_sets_of_absent_modality(tmp_path):
    modalities = {"MRI": "x0,x2", "CSF": "x1,x3"}
    training_table = TRAINING_TABLE.assign(x1=TRAINING_TABLE.x1.mask(TRAINING_TABLE.x2 > 1))
    run_study(training_table, tmp_path, modality=modalities, features=["all", "MRI"])
    prediction = harness.predict(tmp_path, NEW_TABLE.drop(columns=["x1", "x3"]))
    expected = harness.predict(tmp_path, NEW_TABLE).predictions.query("features == 'MRI'")
    assert list(prediction.predictions.p_AD) == list(expected.p_AD)
    assert "feature set all, which is skipped" in repr(prediction)
    for absent_columns in (["x1"], ["x0", "x2"]):
        with pytest.raises(harness.InputError, match=f"lacks .*{absent_columns[0]}"):
            harness.predict(tmp_path, NEW_TABLE.drop(columns=absent_columns))
