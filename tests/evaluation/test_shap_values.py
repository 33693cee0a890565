from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from harness import Fold
from harness.evaluation import shap_values
from harness.evaluation.evaluator import evaluate_units
from harness.evaluation.shap_values import explain_fold
from tests.helpers import make_cohort_table, make_unit_specs

GENERATOR = np.random.default_rng(0)
# Eight training rows, so that all of them are the background.
FOLD = Fold(
    X=GENERATOR.normal(size=(8, 4)),
    y=np.arange(8) % 2,
    groups=np.arange(8),
    X_test=GENERATOR.normal(size=(3, 4)),
    modalities={},
)


def predict_with_interactions(X, inputs=None):
    output = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 0] * X[:, 3] ** 2
    return np.column_stack([-output, output])


def compute_exact_shapley_values(row):
    values = np.zeros(4)
    orders = list(permutations(range(4)))
    for order in orders:
        X = FOLD.X.copy()
        for column in order:
            before = predict_with_interactions(X)[:, 1].mean()
            X[:, column] = row[column]
            values[column] += predict_with_interactions(X)[:, 1].mean() - before
    return values / len(orders)


@pytest.mark.parametrize("max_cells", [10**6, 70])
def test_explain_fold_equals_exact_values_for_pairwise_interactions(max_cells, monkeypatch):
    monkeypatch.setattr(shap_values, "MAX_CELLS_PER_CALL", max_cells)
    result = explain_fold(predict_with_interactions, FOLD, np.zeros(3), np.arange(4), 4, seed=0)
    expected = [compute_exact_shapley_values(row) for row in FOLD.X_test[result.rows]]
    np.testing.assert_allclose(result.values[:, :, 1], expected, atol=1e-5)


def test_explain_fold_sums_columns_of_one_feature():
    source_indices = np.array([0, 2, 2, 0])
    result = explain_fold(predict_with_interactions, FOLD, np.zeros(3), source_indices, 3, seed=0)
    exact = compute_exact_shapley_values(FOLD.X_test[result.rows[0]])
    expected = [exact[0] + exact[3], 0, exact[1] + exact[2]]
    np.testing.assert_allclose(result.values[0, :, 1], expected, atol=1e-5)


def test_shap_ranks_informative_feature_first_and_adds_up_for_every_classifier():
    table = make_cohort_table({"CN": 40, "MCI": 40, "AD": 40}, column_count=3, signal=0)
    table["x1"] += 3 * np.repeat([0, 1, 2], 40)
    specs = make_unit_specs(table, classifiers="all", tasks="three-class", folds=2, trials=0)
    for spec in specs[: len(specs) // 2]:
        (unit,) = evaluate_units([replace(spec, explain=True)])
        assert unit.shap.values.shape == (20, 3, 3)
        assert np.abs(unit.shap.values).mean(axis=(0, 2)).argmax() == 1, spec.key
        expected = unit.predictions.y_prob[np.searchsorted(unit.predictions.rows, unit.shap.rows)]
        actual = unit.shap.values.sum(axis=1) + unit.shap.base_values
        np.testing.assert_allclose(actual, expected, atol=1e-5, err_msg=str(spec.key))
