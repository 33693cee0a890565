import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from harness import Classifier
from harness.evaluation.evaluator import evaluate_units
from harness.plugin_api.estimator_utils import fit_estimator, score_plainly
from tests.helpers import (
    evaluate_held_out_units,
    make_callback_classifier,
    make_cohort_table,
    make_unit_specs,
)


def suggest_c(trial):
    return {"C": trial.suggest_float("C", 0.01, 10, log=True)}


def make_batched_classifier(batch_sizes):
    def batch_path(requests):
        batch_sizes.append(len(requests))
        return [
            [[score_plainly(estimator, fold) for fold in folds] for estimator in estimators]
            for estimators, folds in requests
        ]

    def batch_fit(estimators, folds):
        batch_sizes.append(len(estimators))
        for estimator, fold in zip(estimators, folds):
            fit_estimator(estimator, fold)

    return Classifier(
        "batched", LogisticRegression, suggest_c, batch_path=batch_path, batch_fit=batch_fit
    )


def assert_same_predictions(actual_units, expected_units):
    assert [unit.key for unit in actual_units] == [unit.key for unit in expected_units]
    for actual, expected in zip(actual_units, expected_units):
        np.testing.assert_array_equal(actual.predictions.y_prob, expected.predictions.y_prob)


def test_evaluate_units_batches_every_round_and_the_refit():
    batch_sizes = []
    specs = make_unit_specs(make_cohort_table(), classifiers=[make_batched_classifier(batch_sizes)])
    assert len(list(evaluate_units(specs))) == 5
    assert batch_sizes == [5, 5, 5]


def test_evaluate_units_in_lockstep_equals_one_at_a_time():
    classifier = make_batched_classifier([])
    specs = make_unit_specs(make_cohort_table(), classifiers=[classifier], trials=11, folds=3)
    single_units = [unit for spec in specs for unit in evaluate_units([spec])]
    assert_same_predictions(list(evaluate_units(specs)), single_units)


def test_evaluate_units_falls_back_when_batched_call_raises():
    def fail_on_batch(*batches):
        raise MemoryError("the batch is too large")

    def fast_path(estimators, folds):
        return [[score_plainly(estimator, fold) for fold in folds] for estimator in estimators]

    classifier = Classifier(
        "fragile",
        LogisticRegression,
        fast_path=fast_path,
        batch_path=fail_on_batch,
        batch_fit=fail_on_batch,
    )
    specs = make_unit_specs(make_cohort_table(), classifiers=[classifier], folds=2)
    units = list(evaluate_units(specs))
    assert_same_predictions(units, [unit for spec in specs for unit in evaluate_units([spec])])
    assert "the batch is too large" in units[0].warnings[0]


def test_evaluate_units_yields_other_units_before_raising():
    specs = make_unit_specs(make_cohort_table(), classifiers=[make_batched_classifier([])])
    one_class = specs[0].split.train[specs[0].data.y[specs[0].split.train] == 0]
    specs[0] = replace(specs[0], split=replace(specs[0].split, train=one_class))
    finished_splits = []
    with pytest.raises(ValueError, match="class"):
        finished_splits.extend(unit.key.split for unit in evaluate_units(specs))
    assert finished_splits == ["2", "3", "4", "5"]


def test_evaluate_units_stores_warnings_with_unit():
    classifier = make_callback_classifier("noisy", lambda *_: warnings.warn("slow", stacklevel=1))
    units = evaluate_held_out_units(make_cohort_table(), classifiers=[classifier], folds=2)
    assert units[0].warnings == ["UserWarning: slow"]


def test_evaluate_units_isolates_classifier_that_modifies_fold():
    def overwrite_folds(estimators, folds):
        for fold in folds:
            fold.X[:] = 0
        return [[fold.X_test[:, 0] for fold in folds] for _ in estimators]

    destructive = Classifier("destructive", LogisticRegression, fast_path=overwrite_folds)
    units = evaluate_held_out_units(make_cohort_table(), classifiers=[destructive, "lr"], folds=2)
    expected_units = evaluate_held_out_units(make_cohort_table(), folds=2)
    assert_same_predictions(units[1::2], expected_units)


@pytest.mark.parametrize(("decision", "threshold"), [("balanced", 0.2), ("likeliest", 0.5)])
def test_decision_rule_thresholds_stored_probabilities(decision, threshold):
    classifier = Classifier("weighted", lambda: SVC(class_weight="balanced"))
    table = make_cohort_table({"CN": 24, "AD": 6}, signal=1)
    for unit in evaluate_held_out_units(
        table, classifiers=[classifier], decision=decision, folds=3
    ):
        expected = unit.predictions.y_prob[:, 1] > threshold
        np.testing.assert_array_equal(unit.predictions.y_pred, expected)


def test_native_decision_rule_uses_estimator_predict():
    class AlwaysPositive(LogisticRegression):
        def predict(self, X):
            return np.ones(len(X))

    classifiers = [Classifier("positive", AlwaysPositive)]
    units = evaluate_held_out_units(make_cohort_table(), classifiers=classifiers, decision="native")
    assert set(units[0].predictions.y_pred) == {1}
