"""Compute ROC curves, calibration curves and confusion matrices from held-out predictions."""

import numpy as np

from harness import Predictions, Results, SeriesKey

ROC_GRID = np.linspace(0, 1, 101)
CALIBRATION_BIN_COUNT = 6


def _list_scored_classes(class_count: int) -> list[int]:
    """Return the positive class of two, or else every class."""
    if class_count == 2:
        return [1]
    return list(range(class_count))


def compute_roc_curve(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, grid: np.ndarray = ROC_GRID
) -> np.ndarray:
    """Return the sensitivity at each false-positive rate of `grid`.

    Parameters
    ----------
    is_positive, scores, weights : ndarray of shape (n_samples,)
    grid : ndarray of shape (n_points,)
    """
    _, score_ranks = np.unique(-scores, return_inverse=True)
    true_positives = np.r_[0, np.bincount(score_ranks, weights * is_positive).cumsum()]
    false_positives = np.r_[0, np.bincount(score_ranks, weights * ~is_positive).cumsum()]
    false_positive_rates = false_positives / false_positives[-1]
    return np.interp(grid, false_positive_rates, true_positives / true_positives[-1])


def compute_mean_roc_curve(
    predictions: Predictions, weights: np.ndarray, grid: np.ndarray = ROC_GRID
) -> np.ndarray:
    """Return the one-vs-rest ROC curve on `grid`, averaged over the scored classes."""
    class_curves = [
        compute_roc_curve(predictions.y_true == index, predictions.y_prob[:, index], weights, grid)
        for index in _list_scored_classes(predictions.y_prob.shape[1])
    ]
    return np.mean(class_curves, axis=0)


def compute_split_roc_curves(results: Results, key: SeriesKey) -> np.ndarray:
    """Return one-vs-rest ROC curves on `ROC_GRID`, of shape (n_splits, n_points).

    A split's curve is the mean over the scored classes. A split that lacks a class has no curve.
    """
    split_curves = []
    for unit in results.units[key]:
        predictions = unit.predictions
        class_count = predictions.y_prob.shape[1]
        if len(np.unique(predictions.y_true)) < class_count:
            continue
        weights = results.compute_row_weights(predictions.rows)
        split_curves.append(compute_mean_roc_curve(predictions, weights))
    return np.array(split_curves)


def compute_calibration_curve(results: Results, key: SeriesKey) -> np.ndarray:
    """Return `compute_calibration_points` for the held-out predictions of a series."""
    predictions = results.pool_predictions(key)
    assert predictions is not None
    return compute_calibration_points(predictions, results.compute_row_weights(predictions.rows))


def compute_calibration_points(predictions: Predictions, row_weights: np.ndarray) -> np.ndarray:
    """Return each bin's mean probability and observed share, of shape (n_bins, 2)."""
    classes = _list_scored_classes(predictions.y_prob.shape[1])
    y_prob = predictions.y_prob[:, classes].ravel()
    y_true = (predictions.y_true[:, None] == classes).ravel()
    weights = np.repeat(row_weights, len(classes))
    pairs = np.column_stack([y_prob, y_true])
    bins = np.array_split(y_prob.argsort(), min(CALIBRATION_BIN_COUNT, len(y_prob)))
    return np.array([np.average(pairs[rows], axis=0, weights=weights[rows]) for rows in bins])


def compute_confusion_shares(results: Results, key: SeriesKey) -> np.ndarray:
    """Return the share of each true class (rows) that got each prediction (columns)."""
    predictions = results.pool_predictions(key)
    assert predictions is not None
    class_count = predictions.y_prob.shape[1]
    weights = results.compute_row_weights(predictions.rows)
    counts = np.zeros((class_count, class_count))
    np.add.at(counts, (predictions.y_true, predictions.y_pred), weights)
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)
