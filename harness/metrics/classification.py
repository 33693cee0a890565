"""The built-in metrics. One that is undefined is NaN, never 0.

Each takes the arguments that `Metric.function` documents, and is vectorised over the leading axis
of `sample_weight`. Of two classes the second is positive; with more, one-vs-rest values are
averaged.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy import ndarray

from harness.plugin_api.hookspecs import hookimpl
from harness.plugin_api.metric import Metric

PRIMARY_METRIC = "balanced_accuracy"
RANKING_METRIC = "balanced_log_loss"
AUC_METRIC = "auc"
MIN_PROBABILITY = np.finfo(float).eps
UNIT_INTERVAL = (0.0, 1.0)


def _divide(numerator: ndarray, denominator: ndarray) -> ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _encode_one_hot(y: ndarray, y_prob: ndarray) -> ndarray:
    return np.eye(y_prob.shape[1])[y]


def _get_scored_classes(y_prob: ndarray) -> list[int]:
    class_count = y_prob.shape[1]
    return [1] if class_count == 2 else list(range(class_count))


def _average_by_class(
    values: ndarray, y_true: ndarray, y_prob: ndarray, weight: ndarray
) -> ndarray:
    """Return the weighted mean of `values` in each true class, on the last axis."""
    is_true = _encode_one_hot(y_true, y_prob)
    return _divide(weight @ (is_true * values[:, None]), weight @ is_true)


def _compute_row_losses(y_true: ndarray, y_prob: ndarray) -> ndarray:
    true_probabilities = y_prob[np.arange(len(y_true)), y_true]
    return -np.log(np.maximum(true_probabilities, MIN_PROBABILITY))


def compute_recall(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray, class_index: int
) -> ndarray:
    """Return the share of the class `class_index` that is classified correctly."""
    return _average_by_class(y_true == y_pred, y_true, y_prob, sample_weight)[..., class_index]


def compute_balanced_accuracy(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the mean recall of the classes."""
    return _average_by_class(y_true == y_pred, y_true, y_prob, sample_weight).mean(axis=-1)


def compute_accuracy(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the share of subjects that are classified correctly."""
    return _divide(sample_weight @ (y_true == y_pred), sample_weight.sum(axis=-1))


def compute_sensitivity(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the share of positives that are predicted positive."""
    recalls = _average_by_class(y_true == y_pred, y_true, y_prob, sample_weight)
    return recalls[..., _get_scored_classes(y_prob)].mean(axis=-1)


def compute_specificity(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the share of negatives that are predicted negative."""
    is_negative = 1 - _encode_one_hot(y_true, y_prob)
    is_true_negative = is_negative * (1 - _encode_one_hot(y_pred, y_prob))
    specificities = _divide(sample_weight @ is_true_negative, sample_weight @ is_negative)
    return specificities[..., _get_scored_classes(y_prob)].mean(axis=-1)


def compute_auc(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the probability that a positive outscores a negative, with a tie counting half."""
    aucs = [
        _compute_binary_auc(y_true == class_index, y_prob[:, class_index], sample_weight)
        for class_index in _get_scored_classes(y_prob)
    ]
    return np.mean(aucs, axis=0)


def _compute_binary_auc(is_positive: ndarray, scores: ndarray, sample_weight: ndarray) -> ndarray:
    order = scores.argsort()
    tie_starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    positives = np.add.reduceat((sample_weight * is_positive)[..., order], tie_starts, axis=-1)
    negatives = np.add.reduceat((sample_weight * ~is_positive)[..., order], tie_starts, axis=-1)
    negatives_below = negatives.cumsum(axis=-1) - negatives / 2
    pair_count = positives.sum(axis=-1) * negatives.sum(axis=-1)
    return _divide((positives * negatives_below).sum(axis=-1), pair_count)


def compute_f1(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the harmonic mean of precision and recall."""
    is_true = _encode_one_hot(y_true, y_prob)
    is_predicted = _encode_one_hot(y_pred, y_prob)
    true_counts = sample_weight @ is_true
    correct_counts = sample_weight @ (is_true * is_predicted)
    f1_scores = _divide(2 * correct_counts, true_counts + sample_weight @ is_predicted)
    f1_scores = np.where(true_counts > 0, f1_scores, np.nan)
    return f1_scores[..., _get_scored_classes(y_prob)].mean(axis=-1)


def compute_mcc(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the Matthews correlation coefficient."""
    true_counts = sample_weight @ _encode_one_hot(y_true, y_prob)
    predicted_counts = sample_weight @ _encode_one_hot(y_pred, y_prob)
    correct_count = sample_weight @ (y_true == y_pred)
    chance_agreement = (true_counts * predicted_counts).sum(axis=-1)
    covariance = correct_count * sample_weight.sum(axis=-1) - chance_agreement
    # Summing over pairs of different classes gives exactly zero for a constant vector.
    is_other_class = 1 - np.eye(y_prob.shape[1])
    true_variance = (true_counts @ is_other_class * true_counts).sum(axis=-1)
    predicted_variance = (predicted_counts @ is_other_class * predicted_counts).sum(axis=-1)
    return _divide(covariance, np.sqrt(true_variance * predicted_variance))


def compute_brier_score(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the mean squared error of the probabilities, summed over the scored classes."""
    squared_errors = (y_prob - _encode_one_hot(y_true, y_prob)) ** 2
    row_errors = squared_errors[:, _get_scored_classes(y_prob)].sum(axis=1)
    return _divide(sample_weight @ row_errors, sample_weight.sum(axis=-1))


def compute_log_loss(
    y_true: ndarray, y_pred: ndarray, y_prob: ndarray, sample_weight: ndarray
) -> ndarray:
    """Return the mean negative log probability of the true class."""
    return _divide(sample_weight @ _compute_row_losses(y_true, y_prob), sample_weight.sum(axis=-1))


def compute_balanced_log_loss(
    y_true: ndarray,
    y_pred: ndarray,
    y_prob: ndarray,
    sample_weight: ndarray,
    class_priors: Sequence[float] | ndarray,
) -> ndarray:
    """Return the mean over the classes of the log loss under equal priors.

    The probabilities are divided by `class_priors` and normalised, so predicting the priors scores
    log(n_classes). If a class is absent the result is NaN: a mean over the other classes would
    reward a classifier for never predicting it.
    """
    balanced_prob = y_prob / np.maximum(class_priors, MIN_PROBABILITY)
    balanced_prob /= balanced_prob.sum(axis=1, keepdims=True)
    row_losses = _compute_row_losses(y_true, balanced_prob)
    return _average_by_class(row_losses, y_true, y_prob, sample_weight).mean(axis=-1)


def make_recall_metrics(classes: Sequence[str]) -> list[Metric]:
    """Return a `recall_<class>` metric for each of three or more `classes`."""
    if len(classes) < 3:
        return []
    return [
        Metric(
            name=f"recall_{name}",
            title=f"Recall of {name}",
            function=partial(compute_recall, class_index=class_index),
            bounds=UNIT_INTERVAL,
            vectorized=True,
        )
        for class_index, name in enumerate(classes)
    ]


@hookimpl
def harness_metrics() -> list[Metric]:
    """Return the built-in metrics."""
    make_score = partial(Metric, bounds=UNIT_INTERVAL, vectorized=True)
    make_loss = partial(Metric, greater_is_better=False, bounds=(0.0, math.inf), vectorized=True)
    return [
        make_score(PRIMARY_METRIC, "Balanced accuracy", compute_balanced_accuracy),
        make_score("accuracy", "Accuracy", compute_accuracy),
        make_score("sensitivity", "Sensitivity", compute_sensitivity),
        make_score("specificity", "Specificity", compute_specificity),
        make_score(AUC_METRIC, "AUC", compute_auc),
        make_score("f1", "F1", compute_f1),
        make_score("mcc", "MCC", compute_mcc, bounds=(-1.0, 1.0)),
        make_loss("brier", "Brier score", compute_brier_score, bounds=(0.0, 2.0)),
        make_loss("log_loss", "Log loss", compute_log_loss),
        make_loss(RANKING_METRIC, "Class-balanced log loss", compute_balanced_log_loss),
    ]
