"""The four clinical tables, on simulated predictions and through the whole harness."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, precision_score, recall_score
from statsmodels.stats.proportion import proportion_confint

import harness
from harness import Predictions, SeriesKey, Validation
from harness.metrics.bootstrap import TRAINING_VARIANCE_FACTOR
from tests.helpers import make_cohort_table, run_study
from tests.results.synthetic_study import TASK, SimulatedStore, make_cohort, replace_columns

KEY = SeriesKey(TASK, "all", "a")
TABLE_NAMES = ["cutoffs", "predictive_values", "decision_curves", "calibration"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def open_results(store=None, validations=(), **options):
    results = (store or SimulatedStore({"a": 1.0}, **options)).open()
    results.validations = {validation.name: validation for validation in validations}
    return results


def make_validation(class_sizes=(70, 50)):
    cohort, y = make_cohort(class_sizes)
    probabilities = expit(np.random.default_rng(1).normal(1.5 * y - 1))
    y_prob = np.column_stack([1 - probabilities, probabilities])
    predictions = Predictions(np.arange(len(y)), y, (probabilities > 0.4).astype(int), y_prob)
    return Validation("external", cohort, {KEY: predictions}, [])


def get_rules(table, cohort="internal"):
    return table[(table.cohort == cohort) & (table.classifier == "a")].set_index("rule")


def compute_inner_quantile(unit, class_index, level):
    inner = unit.inner_predictions
    return np.quantile(inner.y_prob[inner.y_true == class_index, 1], level, method="weibull")


def test_every_series_has_four_rules():
    store = SimulatedStore({"a": 1.0, "b": 1.2, ("demographics", "a"): 0.5})
    table = open_results(store).cutoffs
    assert " ".join(table.columns[:10]) == (
        "task features classifier cohort rule threshold_low threshold_high sensitivity "
        "specificity intermediate_share"
    )
    rules = table.groupby(["features", "classifier"]).rule.agg(tuple).to_dict()
    series = [("all", name) for name in ("a", "b", "auto", "ensemble")] + [("demographics", "a")]
    assert rules == dict.fromkeys(series, ("decision", "sensitivity", "specificity", "two-cutoff"))


def test_thresholds_come_from_final_unit():
    results = open_results(sensitivity=0.95, specificity=0.8)
    low = compute_inner_quantile(results.final_units[KEY], 1, 0.05)
    high = compute_inner_quantile(results.final_units[KEY], 0, 0.8)
    thresholds = results.cutoffs[["threshold_low", "threshold_high"]].to_numpy()
    assert thresholds == pytest.approx(
        np.array([[0.4, 0.4], [low, low], [high, high], [low, high]])
    )


def test_thresholds_without_final_unit_are_medians():
    results = open_results(failed={"a": ["final", "3"]})
    expected = np.median([compute_inner_quantile(unit, 1, 0.1) for unit in results.units[KEY]])
    assert get_rules(results.cutoffs).threshold_low["sensitivity"] == pytest.approx(expected)


def test_each_split_uses_its_own_thresholds():
    results = open_results()
    outcomes = []
    for unit in results.units[KEY]:
        probabilities = unit.predictions.y_prob[:, 1]
        is_above_low = probabilities > compute_inner_quantile(unit, 1, 0.1)
        is_above_high = probabilities > compute_inner_quantile(unit, 0, 0.9)
        outcomes.append([unit.predictions.y_true == 1, is_above_low, is_above_high])
    is_positive, is_above_low, is_above_high = np.concatenate(outcomes, axis=1)
    is_conclusive = is_above_low == is_above_high
    row = get_rules(results.cutoffs).loc["two-cutoff"]
    assert row.sensitivity == pytest.approx(is_above_low[is_positive].mean())
    assert row.specificity == pytest.approx(1 - is_above_high[~is_positive].mean())
    assert row.intermediate_share == pytest.approx(1 - is_conclusive.mean())
    expected = is_above_high[is_positive & is_conclusive].mean()
    assert row.conclusive_sensitivity == pytest.approx(expected)


def test_crossing_cutoffs_leave_no_intermediate_zone():
    rules = get_rules(open_results(SimulatedStore({"a": 4.0})).cutoffs)
    zone = rules.loc["two-cutoff"]
    assert zone.threshold_low == zone.threshold_high
    assert (
        rules.threshold_low["specificity"] < zone.threshold_low < rules.threshold_low["sensitivity"]
    )
    assert zone.intermediate_share == 0


def test_repeats_do_not_narrow_intervals():
    row = get_rules(open_results(repeats=6).cutoffs).loc["decision"]
    size = 40 / TRAINING_VARIANCE_FACTOR
    expected = proportion_confint(size * row.sensitivity, size, method="wilson")
    assert row.people == 100
    assert (row.sensitivity_ci_low, row.sensitivity_ci_high) == pytest.approx(expected)


def test_threshold_variation_widens_interval():
    row = get_rules(open_results(class_sizes=(600, 20)).cutoffs).loc["sensitivity"]
    size = 600 / TRAINING_VARIANCE_FACTOR
    low, high = proportion_confint(size * row.specificity, size, method="wilson")
    assert row.specificity_ci_high - row.specificity_ci_low > 1.5 * (high - low)


def test_validation_uses_frozen_thresholds():
    validation = make_validation()
    table = open_results(validations=[validation]).cutoffs
    row = get_rules(table, "external").loc["sensitivity"]
    predictions = validation.predictions[KEY]
    expected = recall_score(predictions.y_true, predictions.y_prob[:, 1] > row.threshold_low)
    interval = proportion_confint(50 * expected, 50, method="wilson")
    assert row.threshold_low == get_rules(table).threshold_low["sensitivity"]
    assert (row.sensitivity, row.people) == (pytest.approx(expected), 120)
    assert (row.sensitivity_ci_low, row.sensitivity_ci_high) == pytest.approx(interval)


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_repeated_visits_change_nothing(name):
    validation = make_validation()
    rows = np.repeat(np.arange(120), 1 + np.arange(120) % 3)
    cohort = replace(validation.cohort, people=validation.cohort.people.iloc[rows])
    predictions = replace(validation.predictions[KEY].select(rows), rows=np.arange(len(rows)))
    repeated = replace(validation, cohort=cohort, predictions={KEY: predictions})
    tables = [getattr(open_results(validations=[item]), name) for item in (validation, repeated)]
    pd.testing.assert_frame_equal(*tables)


def test_clusters_widen_intervals():
    validation = make_validation()
    score_ranks = validation.predictions[KEY].y_prob[:, 1].argsort().argsort()
    clustered = replace(
        validation, cohort=replace_columns(validation.cohort, cluster=score_ranks // 6)
    )
    widths = []
    for item in (validation, clustered):
        row = get_rules(open_results(validations=[item]).cutoffs, "external").loc["decision"]
        widths.append(row.sensitivity_ci_high - row.sensitivity_ci_low)
    assert widths[1] > 1.3 * widths[0]


def test_validation_of_one_class_has_no_sensitivity():
    results = open_results(validations=[make_validation((30,))])
    rules = get_rules(results.cutoffs, "external")
    assert rules.sensitivity.isna().all()
    assert rules.specificity.notna().all()
    assert get_rules(results.predictive_values, "external").ppv.isna().all()
    assert results.calibration.slope.isna().tolist() == [False, True]


def test_predictive_values_match_scikit_learn():
    validation = make_validation()
    results = open_results(validations=[validation])
    zone = get_rules(results.cutoffs, "external").loc["two-cutoff"]
    row = get_rules(results.predictive_values, "external").loc["two-cutoff"]
    predictions = validation.predictions[KEY]
    y_true, probabilities = predictions.y_true, predictions.y_prob[:, 1]
    assert row.ppv == pytest.approx(precision_score(y_true, probabilities > zone.threshold_high))
    assert row.npv == pytest.approx(
        precision_score(1 - y_true, probabilities <= zone.threshold_low)
    )
    assert row.intermediate_share == pytest.approx(zone.intermediate_share)


def test_predictive_values_at_requested_prevalences():
    results = open_results(prevalence=[0.3, 0.1])
    rule = get_rules(results.cutoffs).loc["decision"]
    rows = get_rules(results.predictive_values).loc["decision"]
    true_positives = rule.sensitivity * np.array([0.4, 0.1, 0.3])
    false_positives = (1 - rule.specificity) * np.array([0.6, 0.9, 0.7])
    assert rows.is_cohort_prevalence.tolist() == [True, False, False]
    assert rows.ppv.to_numpy() == pytest.approx(true_positives / (true_positives + false_positives))


def test_decision_curve_matches_counts():
    validation = make_validation()
    table = open_results(validations=[validation]).decision_curves
    (row,) = table[(table.cohort == "external") & (table.threshold == 0.2)].itertuples()
    predictions = validation.predictions[KEY]
    false_count, true_count = np.bincount(predictions.y_true[predictions.y_prob[:, 1] > 0.2])
    assert row.net_benefit == pytest.approx((true_count - false_count / 4) / 120)
    assert row.treat_all == pytest.approx((50 - 70 / 4) / 120)


def test_calibration_table_describes_pooled_predictions():
    results = open_results(class_sizes=(900, 600))
    (row,) = results.calibration.itertuples()
    pooled = results.pool_predictions(KEY)
    assert row.pr_auc == pytest.approx(average_precision_score(pooled.y_true, pooled.y_prob[:, 1]))
    assert row.slope_ci_low < 1 < row.slope_ci_high
    assert row.intercept_ci_low < 0 < row.intercept_ci_high


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_three_classes_give_empty_table(name):
    table = getattr(open_results(class_sizes=(30, 30, 30)), name)
    assert table.empty
    assert table.columns.equals(getattr(open_results(), name).columns)


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_format_1_directory_has_table(format_1_directory, name):
    assert not getattr(harness.load_results(format_1_directory / "adjusted"), name).empty


@pytest.mark.usefixtures("run_in_process", "disable_export")
class TestWholeStudy:
    @pytest.mark.parametrize(("decision", "expected"), [("balanced", 0.25), ("likeliest", 0.5)])
    def test_decision_threshold_reproduces_predictions(self, tmp_path, decision, expected):
        table = make_cohort_table({"CN": 60, "AD": 20}, signal=0.8)
        results = run_study(table, tmp_path, decision=decision)
        threshold = results.cutoffs.set_index("rule").threshold_low["decision"]
        model = results.model("ad-hc", "lr")
        assert threshold == pytest.approx(expected)
        assert (threshold < model.predict_proba(table).AD).equals(model.predict(table) == "AD")

    def test_native_decision_has_threshold_for_ensemble_only(self, tmp_path):
        results = run_study(make_cohort_table(), tmp_path, decision="native", classifiers="lr,mrls")
        rows = results.cutoffs[results.cutoffs.rule == "decision"].set_index("classifier")
        pooled = results.pool_predictions(SeriesKey("ad-hc", "all", "lr"))
        assert rows.threshold_low.dropna().to_dict() == {"ensemble": 0.5}
        assert rows.sensitivity["lr"] == pytest.approx(recall_score(pooled.y_true, pooled.y_pred))

    def test_cutoffs_attain_targets_in_new_subjects(self, tmp_path):
        new = make_cohort_table({"CN": 1500, "AD": 1500}, signal=1.0, seed=99)
        attained = []
        for seed in range(8):
            table = make_cohort_table({"CN": 150, "AD": 100}, signal=1.0, seed=seed)
            results = run_study(table, tmp_path / str(seed), folds=2)
            thresholds = results.cutoffs.set_index("rule").threshold_low
            probabilities = results.model("ad-hc", "lr").predict_proba(new).AD
            sensitivity = np.mean(probabilities[new.diagnosis == "AD"] > thresholds["sensitivity"])
            specificity = np.mean(probabilities[new.diagnosis == "CN"] <= thresholds["specificity"])
            attained.append([sensitivity, specificity])
        assert np.mean(attained, axis=0) == pytest.approx([0.9, 0.9], abs=0.03)
