import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import harness
from harness_reports.sections import availability
from tests.helpers import make_cohort_table, run_jobs_in_process, run_study
from tests.reports.blocks import get_table, get_text

MODALITIES = {"MRI": "x0,x2", "PET": "x1,x3", "noise": "x[4-9],x1?"}
ALL_MODALITIES = "MRI+PET+noise"


def make_incomplete_table(class_counts=None):
    """Every second subject lacks PET, and the first lacks every modality."""
    table = make_cohort_table(class_counts or {"CN": 50, "AD": 50}, column_count=12)
    table.loc[::2, ["x1", "x3"]] = np.nan
    table.iloc[0, 2:] = np.nan
    return table


def run_incomplete_study(table, directory, **settings):
    from harness.study.jobs import BACKENDS

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BACKENDS, "local", run_jobs_in_process)
        patch.setattr("harness.study.runner.export_results", lambda results, *_: results)
        defaults = {"modality": MODALITIES, "keep_incomplete": True, "classifiers": "fusion"}
        return run_study(table, directory, **defaults | settings)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("incomplete")
    return run_incomplete_study(
        make_incomplete_table(), directory, explain=True, repeats=2, folds=5
    )


def test_availability_counts_people_by_pattern(results):
    columns = ["features", "pattern", "people", "smallest_class"]
    assert results.availability[columns].to_numpy().tolist() == [
        ["all", ALL_MODALITIES, 50, 25],
        ["all", "MRI+noise", 49, 24],
        ["all", "none", 1, 0],
    ]


def test_availability_matches_scikit_learn(results):
    rows = results.predictions.query("features == 'all'")
    rows = rows[rows.subject.str[1:].astype(int) % 2 == 1]
    scores = results.availability.set_index("pattern").loc[ALL_MODALITIES]
    assert scores.auc == pytest.approx(roc_auc_score(rows.true == "AD", rows.p_AD))
    assert scores.auc_ci_low < scores.auc < scores.auc_ci_high
    expected = balanced_accuracy_score(rows.true, rows.predicted)
    assert scores.balanced_accuracy == pytest.approx(expected)


def test_probability_gain_credits_informative_modalities_alone(results):
    gains = results.modality_contributions.query("measure == 'probability_gain'")
    gains = gains.set_index("modality")
    assert (gains.ci_low[["MRI", "PET"]] > 0).all()
    assert abs(gains.value["noise"]) < 0.02


def test_probability_gain_is_balanced_mean_of_shap_values(results):
    key = harness.SeriesKey("ad-hc", "all", "fusion")
    explanations = [unit.shap for unit in results.units[key] if unit.shap is not None]
    rows = np.concatenate([item.rows for item in explanations])
    is_pet = np.isin(results.feature_specs["all"].features, ["x1", "x3"])
    values = np.concatenate([item.values[:, is_pet, 1].sum(axis=1) for item in explanations])
    has_pet = results.cohort.features.x1.notna().to_numpy()[rows]
    is_case = results.labels["ad-hc"][rows] == 1
    expected = (values[has_pet & is_case].mean() - values[has_pet & ~is_case].mean()) / 2
    gain = results.modality_contributions.query("modality == 'PET' and added_to == ''")
    assert gain.value.item() == pytest.approx(expected, abs=1e-6)


def test_auc_difference_compares_patterns_that_differ_in_one_modality(results):
    aucs = results.availability.set_index("pattern").auc
    (row,) = results.modality_contributions.query("measure == 'auc_difference'").itertuples()
    assert (row.modality, row.added_to, row.people) == ("PET", "MRI+noise", 99)
    assert row.value == pytest.approx(aucs[ALL_MODALITIES] - aucs["MRI+noise"])
    assert row.ci_low < row.value < row.ci_high


def test_section_states_scores_and_contributions(results):
    text = get_text(availability, results)
    assert f"in the 50 people with {ALL_MODALITIES}" in text
    assert "gains measurably from MRI and PET." in text
    patterns = get_table(availability, results, "by-availability").frame
    assert patterns.set_index("Modalities").AUC["none"] == ""


def test_section_supports_three_classes_without_shap(tmp_path):
    table = make_incomplete_table({"CN": 20, "MCI": 20, "AD": 20})
    results = run_incomplete_study(table, tmp_path, tasks="three-class", classifiers="fusion,lr")
    assert "need SHAP values" in get_text(availability, results)
    assert len(get_table(availability, results, "auc-by-availability").frame) == 4


@pytest.mark.parametrize("keep_incomplete", [True, False])
def test_tables_are_empty_with_one_pattern(tmp_path, keep_incomplete):
    table = make_incomplete_table()
    table = table.dropna() if keep_incomplete else table
    results = run_incomplete_study(table, tmp_path, keep_incomplete=keep_incomplete)
    assert results.availability.empty
    assert results.modality_contributions.empty
    assert list(availability.build_blocks(results)) == []


def test_availability_counts_subject_with_several_visits_once(tmp_path):
    baseline = make_incomplete_table().assign(months=0)
    table = pd.concat([baseline, baseline.assign(months=12, x0=baseline.x0 + 0.1)])
    results = run_incomplete_study(table, tmp_path, time="months", visits="all", explain=True)
    assert results.availability.people.tolist() == [50, 49, 1]
    assert results.modality_contributions.value.notna().all()


def test_fusion_runs_when_selection_empties_a_modality(tmp_path):
    results = run_incomplete_study(make_incomplete_table(), tmp_path, select=1e-3)
    assert results.model("ad-hc", "fusion").estimator.weights_["noise"] == 0
    assert results.failures.empty


def test_predict_accepts_subjects_without_a_modality(results):
    new_table = make_incomplete_table().assign(subject=lambda table: "N" + table.subject)
    new_table.iloc[:, 2:] += 0.01
    predictions = harness.predict(results.directory, new_table).predictions
    predictions = predictions.query("features == 'all'")
    assert len(predictions) == 100
    assert roc_auc_score(predictions.true == "AD", predictions.p_AD) > 0.8


def test_inspect_points_to_fusion_where_subjects_are_lost():
    cohort = harness.inspect(make_incomplete_table(), modality=MODALITIES).cohort
    (note,) = [note for note in cohort.notes if "--keep-incomplete" in note]
    assert "modalities: 49." in note


@pytest.mark.parametrize("keep_incomplete", [True, False])
def test_fusion_joins_defaults_with_keep_incomplete(keep_incomplete):
    inspection = harness.inspect(make_incomplete_table(), keep_incomplete=keep_incomplete)
    assert ("fusion" in inspection.feature_sets["all"]) == keep_incomplete
