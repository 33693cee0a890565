import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from harness.metrics.classification import (
    compute_balanced_log_loss,
    harness_metrics,
    make_recall_metrics,
)
from tests.metrics.scikit_learn_metrics import compute_expected_metrics

METRICS = {metric.name: metric for metric in harness_metrics()}


def make_predictions(class_count, seed=0):
    """Return y_true, y_pred, y_prob with ties, and sample_weight."""
    generator = np.random.default_rng(seed)
    y_true = np.minimum(np.arange(40) % 5, class_count - 1)
    y_prob = generator.dirichlet(np.ones(class_count), 8)[generator.integers(8, size=40)]
    return y_true, generator.integers(class_count, size=40), y_prob, generator.choice([1, 0.5], 40)


def call_metric(name, y_true, y_pred, y_prob, sample_weight):
    priors = [np.ones(y_prob.shape[1])] if name == "balanced_log_loss" else []
    return METRICS[name].function(y_true, y_pred, y_prob, sample_weight, *priors)


@pytest.mark.parametrize("class_count", [2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_metrics_match_scikit_learn_with_ties_and_weights(class_count, seed):
    arguments = make_predictions(class_count, seed)
    expected = compute_expected_metrics(*arguments)
    assert {name: call_metric(name, *arguments) for name in expected} == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("name", METRICS)
def test_vectorized_metric_matches_a_loop(name):
    *arguments, _ = make_predictions(3)
    weights = np.random.default_rng(0).poisson(1.0, (5, 40)).astype(float)
    expected = [call_metric(name, *arguments, row) for row in weights]
    np.testing.assert_allclose(call_metric(name, *arguments, weights), expected)


@pytest.mark.parametrize(
    "name", ["balanced_accuracy", "sensitivity", "auc", "f1", "mcc", "balanced_log_loss"]
)
def test_metric_is_nan_without_positives(name):
    _, y_pred, y_prob, weights = make_predictions(2)
    assert np.isnan(call_metric(name, np.zeros(40, int), y_pred, y_prob, weights))


def test_balanced_log_loss_removes_the_training_priors():
    y_true, y_pred, balanced_prob, _ = make_predictions(3)
    priors = np.array([0.7, 0.2, 0.1])
    y_prob = balanced_prob * priors / (balanced_prob @ priors)[:, None]
    expected = log_loss(
        y_true, balanced_prob, sample_weight=compute_sample_weight("balanced", y_true)
    )
    assert compute_balanced_log_loss(y_true, y_pred, y_prob, np.ones(40), priors) == pytest.approx(
        expected
    )


def test_balanced_log_loss_of_the_priors_is_chance():
    y_true, y_pred, _, weights = make_predictions(2)
    y_prob = np.tile([0.9, 0.1], (40, 1))
    assert compute_balanced_log_loss(y_true, y_pred, y_prob, weights, [0.9, 0.1]) == pytest.approx(
        np.log(2)
    )


def test_make_recall_metrics_scores_each_class():
    arguments = (np.array([0, 1, 1, 2]), np.array([0, 1, 0, 0]), np.ones((4, 3)) / 3, np.ones(4))
    recalls = {metric.name: metric.function(*arguments) for metric in make_recall_metrics("abc")}
    assert recalls == {"recall_a": 1, "recall_b": 0.5, "recall_c": 0}
