import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from harness import Metric, SeriesKey, Validation
from harness.results.validation.findings import write_validation_findings
from tests.results.synthetic_study import TASK, SimulatedStore, simulate_results

SERIES = [("all", "a"), ("all", "b"), ("MRI", "a"), ("demographics", "lr")]
WINNER, LOSER, MRI, CONTROL = (SeriesKey(TASK, *pair) for pair in SERIES)
CASE_COUNT = Metric("cases", "Cases", lambda y_true, y_pred, y_prob, sample_weight: y_true.sum())


def simulate_validation(rows=slice(None), metrics=()):
    """Return a study whose internal loser is the best model in the external cohort."""
    results = simulate_results(dict(zip(SERIES, [2.5, 0.5, 1.0, 0.5])), metrics)
    external = SimulatedStore(dict(zip(SERIES, [1.5, 3.0, 1.0, 0.3])), seed=1).open()
    predictions = {key: unit.predictions.select(rows) for key, unit in external.final_units.items()}
    predictions[MRI] = predictions[MRI].select(slice(10, None))
    results.validations = {"site": Validation("site", external.cohort, predictions, [])}
    return results


@pytest.fixture(scope="module")
def results():
    return simulate_validation(metrics=[CASE_COUNT])


def get_scores(results, key):
    table = results.validation.set_index(["task", "features", "classifier", "metric"])
    return table.sort_index().loc[key]


def compute_auc(results, key, first_row=0):
    predictions = results.validations["site"].predictions[key]
    predictions = predictions.select(predictions.rows >= first_row)
    return roc_auc_score(predictions.y_true, predictions.y_prob[:, 1])


def test_validation_table_scores_each_model_on_its_own_subjects(results):
    scores = get_scores(results, MRI)
    assert scores.people.auc == 90
    assert scores.value.auc == pytest.approx(compute_auc(results, MRI))


def test_validation_interval_of_a_plugin_metric_is_binomial(results):
    cases = get_scores(results, MRI).loc["cases"]
    expected = stats.binom.interval(0.95, 90, 40 / 90)
    assert (cases.ci_low, cases.ci_high) == pytest.approx(expected, abs=1.5)


def test_validation_interval_of_a_large_cohort_is_binomial():
    results = simulate_results({"a": 1.0})
    external = SimulatedStore({"a": 1.0}, class_sizes=(2000, 2000), seed=1).open()
    predictions = {WINNER: external.final_units[WINNER].predictions}
    results.validations = {"site": Validation("site", external.cohort, predictions, [])}
    accuracy = get_scores(results, WINNER).loc["accuracy"]
    expected = np.divide(stats.binom.interval(0.95, 4000, accuracy.value), 4000)
    assert [accuracy.ci_low, accuracy.ci_high] == pytest.approx(expected, abs=0.002)


def test_perfect_score_gets_wilson_interval_of_the_smallest_class():
    results = simulate_results({"a": 1.0})
    external = SimulatedStore({"a": 10.0}, seed=1).open()
    predictions = {WINNER: external.final_units[WINNER].predictions}
    results.validations = {"site": Validation("site", external.cohort, predictions, [])}
    auc = get_scores(results, WINNER).loc["auc"]
    expected = stats.binomtest(40, 40).proportion_ci(method="wilson")
    assert [auc.ci_low, auc.ci_high] == pytest.approx([expected.low, expected.high])


def test_roles_follow_internal_results_alone(results):
    assert compute_auc(results, LOSER) > compute_auc(results, WINNER)
    roles = [get_scores(results, key).role.auc for key in (WINNER, LOSER, MRI, CONTROL)]
    assert roles == ["primary", "", "secondary", "baseline"]


def test_comparison_uses_only_shared_subjects(results):
    (test,) = results.validation_comparisons.query("metric == 'auc' & ~is_control").itertuples()
    assert (test.a, test.a_features, test.b_features, test.people) == ("a", "all", "MRI", 90)
    expected = compute_auc(results, WINNER, first_row=10) - compute_auc(results, MRI)
    assert test.difference == pytest.approx(expected)


def test_holm_adjustment_covers_every_model_against_the_baseline(results):
    tests = results.validation_comparisons.query("metric == 'auc' & is_control").sort_values("p")
    assert len(tests) == 5
    np.testing.assert_allclose(tests.p_holm, np.maximum.accumulate(tests.p * [5, 4, 3, 2, 1]))


def test_finding_compares_internal_winner_with_demographics(results):
    (finding,) = write_validation_findings(results)
    expected = (
        f"Model a on the feature set all, reached an AUC of {compute_auc(results, WINNER):.3f}"
    )
    assert expected in finding.text
    assert f"alone reached an AUC of {compute_auc(results, CONTROL):.3f}" in finding.text
    assert "did better" in finding.text


def test_finding_gives_the_range_of_the_other_classifiers():
    results = simulate_results({"a": 2.5, "b": 0.5, "c": 0.5})
    external = SimulatedStore({"a": 0.1, "b": 1.0, "c": 2.0}, seed=1).open()
    predictions = {key: unit.predictions for key, unit in external.final_units.items()}
    results.validations = {"site": Validation("site", external.cohort, predictions, [])}
    low, high = (compute_auc(results, WINNER._replace(classifier=name)) for name in "bc")
    (finding,) = write_validation_findings(results)
    assert finding.text.endswith(f"2 other classifiers had AUCs of {low:.3f} to {high:.3f}.")


def test_finding_claims_no_auc_for_one_class():
    (finding,) = write_validation_findings(simulate_validation(rows=slice(60, None)))
    assert "no AUC" in finding.text
    assert "nan" not in finding.text
