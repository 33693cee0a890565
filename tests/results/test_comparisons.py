import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from tests.results.synthetic_study import (
    simulate_results,
)

TWO_SETS = {"lr": 2, "knn": 1, ("MRI", "lr"): 0.3, ("MRI", "knn"): 0.3, ("demographics", "lr"): 0.3}


@pytest.fixture(scope="module")
def results():
    return simulate_results(TWO_SETS, reference="knn")


def test_comparisons_are_differences_of_mean_scores(results):
    means = results.scores.query("metric == 'auc'").groupby(["classifier", "features"]).value.mean()
    for test in results.comparisons.query("metric == 'auc'").itertuples():
        assert test.difference == pytest.approx(
            means[test.a, test.a_features] - means[test.b, test.b_features]
        )


def test_comparisons_cover_classifiers_feature_sets_and_controls(results):
    counts = (
        results.comparisons.query("metric == 'auc'").groupby(["a_features", "b_features"]).size()
    )
    assert counts.to_dict() == {
        ("all", "all"): 6,
        ("MRI", "MRI"): 6,
        ("all", "MRI"): 4,
        ("all", "demographics"): 2,
        ("MRI", "demographics"): 2,
    }


def test_comparisons_adjust_within_one_question(results):
    family = results.comparisons.query("metric == 'auc' and a_features == b_features == 'all'")
    np.testing.assert_allclose(family.p_holm, multipletests(family.p, method="holm")[1])


def test_reference_comparisons_adjust_for_the_reference_pairs_alone(results):
    family = results.reference_comparisons.query(
        "metric == 'balanced_log_loss' and features == 'all'"
    )
    assert family.classifier.tolist() == ["lr", "auto", "ensemble"]
    np.testing.assert_allclose(family.p_holm, multipletests(family.p, method="holm")[1])


def test_reference_comparisons_give_means_on_shared_splits():
    tests = simulate_results(
        {"a": 1, "b": 2}, failed={"b": ["1"]}, reference="a"
    ).reference_comparisons
    np.testing.assert_allclose(tests["mean"] - tests.reference_mean, tests.difference)


def test_reference_comparisons_are_empty_without_a_reference():
    assert simulate_results({"a": 1, "b": 2}).reference_comparisons.empty


@pytest.mark.parametrize("metric", ["balanced_log_loss", "auc"])
def test_feature_set_comparisons_name_the_better_set(results, metric):
    tests = results.feature_set_comparisons.query("metric == @metric")
    assert tests[["a", "a_features", "b_features", "better_features"]].to_numpy().tolist() == [
        ["auto", "all", "MRI", "all"],
        ["auto", "all", "demographics", "all"],
        ["auto", "MRI", "demographics", ""],
    ]
