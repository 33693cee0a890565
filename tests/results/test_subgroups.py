import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from benchmarks.bench_subgroups import SCENARIOS, measure_coverage
from harness import Predictions
from harness.metrics import pooled_intervals
from harness.results.subgroups import INTERVAL_COLUMNS, assign_age_groups, score_subgroup
from tests.results.synthetic_study import SimulatedStore, replace_columns


def make_predictions(y, scores):
    y_prob = np.column_stack([expit(-scores), expit(scores)])
    return Predictions(np.arange(len(y)), y, (scores > 0).astype(int), y_prob)


def simulate_predictions(class_sizes=(25, 15)):
    y = np.repeat([0, 1], class_sizes)
    return make_predictions(y, np.random.default_rng(0).normal(y - 0.5).round(1))


def score_rows(predictions):
    return score_subgroup(predictions, np.ones(len(predictions.rows)), predictions.rows, 0.0)


def test_auc_variance_is_delong_variance():
    predictions = simulate_predictions()
    y, scores = predictions.y_true, predictions.y_prob[:, 1]
    wins = (np.sign(scores[y == 1, None] - scores[y == 0]) + 1) / 2
    expected = wins.mean(axis=1).var(ddof=1) / 15 + wins.mean(axis=0).var(ddof=1) / 25
    influence = pooled_intervals.compute_auc_influence(y, predictions.y_prob, np.ones(40))
    actual = pooled_intervals.compute_cluster_variance(influence, y, np.arange(40), np.bincount(y))
    assert actual == pytest.approx(expected)


def test_influence_is_the_derivative_of_scikit_learn_scores_of_three_classes():
    generator = np.random.default_rng(0)
    y = np.arange(18) % 3
    y_prob = generator.dirichlet(np.ones(3), 18)
    y_pred = y_prob.argmax(axis=1)
    weights = generator.uniform(0.2, 1, 18)

    def compute_scores(sample_weight):
        auc = roc_auc_score(y, y_prob, multi_class="ovr", sample_weight=sample_weight)
        return np.array([balanced_accuracy_score(y, y_pred, sample_weight=sample_weight), auc])

    perturbed = [compute_scores(weights * (1 + step)) for step in 1e-6 * np.eye(18)]
    expected = (np.array(perturbed) - compute_scores(weights)) / 1e-6
    actual = [
        pooled_intervals.compute_recall_influence(y, y_pred, weights),
        pooled_intervals.compute_auc_influence(y, y_prob, weights),
    ]
    np.testing.assert_allclose(actual, expected.T, atol=1e-6)


def test_perfect_scores_get_the_wilson_interval_of_the_subject_count():
    y = np.repeat([0, 1], 10)
    limits = score_rows(make_predictions(y, y - 0.5))[2:]
    assert limits == pytest.approx(2 * proportion_confint(20, 20, method="wilson"))


def test_copies_within_a_cluster_do_not_narrow_the_intervals():
    predictions = simulate_predictions()
    copies = Predictions.concatenate([predictions] * 4)
    assert score_rows(copies) == pytest.approx(score_rows(predictions))


@pytest.mark.parametrize(("class_sizes", "expected"), [((5, 0), 0), ((5, 1), 2), ((5, 2), 6)])
def test_a_small_class_leaves_scores_or_intervals_undefined(class_sizes, expected):
    assert np.isfinite(score_rows(simulate_predictions(class_sizes))).sum() == expected


def test_subgroup_intervals_widen_when_subjects_are_related():
    store = SimulatedStore({"lr": 1.0})
    independent = store.open().subgroups[INTERVAL_COLUMNS].to_numpy()
    store.cohort = replace_columns(store.cohort, cluster=np.arange(100) // 10)
    related = store.open().subgroups[INTERVAL_COLUMNS].to_numpy()
    assert (np.diff(related)[:, ::2] > np.diff(independent)[:, ::2]).all()


@pytest.mark.parametrize("scenario", [SCENARIOS[0], SCENARIOS[6]], ids=str)
def test_intervals_cover_the_true_scores_of_cross_validated_models(scenario):
    coverage = measure_coverage(scenario, study_count=500, repeat_count=2)
    assert coverage.min() > 0.9
    assert 0.94 < coverage.mean() < 0.995


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        (np.arange(60.0, 90), {"under 70": 10, "70 to under 79": 9, "79 or over": 11}),
        (
            np.arange(60, 90) / 100,
            {"under 0.70": 10, "0.70 to under 0.79": 9, "0.79 or over": 11},
        ),
        ([60.0, *[70.0] * 8, 80.0, np.nan], {"under 70": 1, "70 or over": 9}),
        ([70.0, 70.0, np.nan], {}),
    ],
)
def test_age_groups_are_named_for_their_limits(ages, expected):
    groups = assign_age_groups(pd.Series(ages), pd.Series(range(len(ages))))
    assert groups.value_counts().to_dict() == expected
