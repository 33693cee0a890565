import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness import (
    Predictions,
)
from harness.evaluation.records import UnitKey, Variant, VariantKind
from harness.results.tables import build_prediction_table
from tests.metrics.scikit_learn_metrics import compute_expected_metrics
from tests.results.synthetic_study import (
    TASK,
    SimulatedStore,
    simulate_results,
)


@pytest.mark.parametrize("class_sizes", [(60, 40), (40, 30, 30)])
def test_summary_matches_scikit_learn_on_the_predictions(class_sizes):
    results = simulate_results({"a": 1}, class_sizes=class_sizes, repeats=1)
    classes = results.tasks[TASK].classes
    rows = []
    for _, split in results.predictions.groupby("split"):
        y_true, y_pred = (
            split[name].map(classes.index).to_numpy() for name in ("true", "predicted")
        )
        rows.append(
            compute_expected_metrics(
                y_true, y_pred, split[[f"p_{name}" for name in classes]].to_numpy()
            )
        )
    expected = pd.DataFrame(rows)
    summary = results.summary.set_index("metric").loc[expected.columns]
    np.testing.assert_allclose(
        [summary["mean"], summary.sd], [expected.mean(), expected.std()], atol=1e-9
    )


def test_prediction_table_leaves_an_unknown_class_missing():
    results = simulate_results({"a": 1})
    predictions = Predictions(
        np.arange(3), np.array([-2, -1, 1]), np.zeros(3, int), np.full((3, 2), 0.5)
    )
    parts = [(UnitKey(TASK, "all", "a", "final"), predictions)]
    table = build_prediction_table(parts, results.cohort.people, results.tasks)
    assert table.true.fillna("unknown").tolist() == ["unknown", "unknown", "AD"]


def test_subgroups_score_each_site():
    results = simulate_results({"a": 1}, split_column="site")
    north = results.predictions.query("split == 'north'")
    subgroup = results.subgroups.set_index("value").loc["north"]
    assert (subgroup.people, subgroup.auc) == pytest.approx(
        (50, roc_auc_score(north.true == "AD", north.p_AD))
    )


@pytest.mark.parametrize("metric", ["auc", "balanced_log_loss"])
def test_permutations_follow_the_direction_of_the_metric(metric):
    store = SimulatedStore({"a": 2}, repeats=1)
    store.add_variants(Variant(VariantKind.PERMUTATION, draw) for draw in range(1, 20))
    test = store.open().permutations.set_index("metric").loc[metric]
    assert (test.p, test.permutations) == (0.05, 19)
    assert min(test.observed, test.null_mean) < test.null_95 < max(test.observed, test.null_mean)


def test_unlabeled_curve_has_a_row_for_each_count_and_draw():
    store = SimulatedStore({"a": 1, "b": 1}, repeats=1)
    store.add_variants(
        [Variant(VariantKind.UNLABELED, 1, 0), Variant(VariantKind.UNLABELED, 2, 30)]
    )
    curve = store.open().unlabeled_curve.query("metric == 'accuracy'")
    assert sorted(zip(curve.classifier, curve.unlabeled, curve.draw)) == [
        ("a", 0, 1),
        ("a", 30, 2),
        ("b", 0, 1),
        ("b", 30, 2),
    ]
