"""A page of one run's own figures. A template draws them: Matplotlib would take seconds a study."""

from collections import defaultdict
from typing import Any

import numpy as np

from harness.evaluation.records import Predictions, SeriesKey
from harness.results.results import Results
from harness.tracking.rendering import render_template

MAX_FEATURE_COUNT = 15
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


def find_top_features(results: Results) -> dict[SeriesKey, dict[str, float]]:
    """Return the top features of each series, with their mean absolute SHAP value over classes."""
    columns = [*SeriesKey._fields, "feature"]
    means = results.importance.groupby(columns)["mean_abs_shap"].mean()
    ranked_means = means[means > 0].sort_values(ascending=False, kind="stable")
    top_means = ranked_means.groupby(list(SeriesKey._fields)).head(MAX_FEATURE_COUNT)
    top_features: dict[SeriesKey, dict[str, float]] = defaultdict(dict)
    for (*series, feature), mean in top_means.items():
        top_features[SeriesKey(*series)][feature] = mean
    return dict(top_features)


def render_run_page(
    results: Results, key: SeriesKey, top_features: dict[str, float], split_params: list[list[Any]]
) -> str:
    """Return HTML with the ROC curves, confusion matrix, top features and parameters of a series.

    Parameters
    ----------
    results : Results
    key : SeriesKey
    top_features : dict
        From `find_top_features`.
    split_params : list of list
        A header, then a row for each split with the hyperparameters that it selected.
    """
    classes = results.tasks[key.task].classes
    units = results.units[key]
    predictions = results.pool_predictions(key)
    confusion_rows: list[tuple[str, np.ndarray]] = []
    if predictions is not None:
        weights = results.compute_row_weights(predictions.rows)
        confusion_rows = list(zip(classes, compute_confusion_matrix(predictions, weights)))
    return render_template(
        "run.html",
        title=results.get_classifier_title(key.classifier),
        key=key,
        is_simulated=results.settings.demo,
        split_count=len(units),
        classes=classes,
        roc_curves=_compute_mean_roc_curves(results, key),
        confusion_rows=confusion_rows,
        top_features=list(top_features.items()),
        param_rows=[[_format_value(value) for value in row] for row in split_params],
    )


def compute_confusion_matrix(predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    """Return, of shape (n_classes, n_classes), the share of each true class by predicted class."""
    class_count = predictions.y_prob.shape[1]
    counts = np.zeros((class_count, class_count))
    np.add.at(counts, (predictions.y_true, predictions.y_pred), weights)
    totals = counts.sum(axis=1, keepdims=True)
    return np.divide(counts, totals, out=np.zeros_like(counts), where=totals > 0)


def compute_roc_curve(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the true positive rate at each of FALSE_POSITIVE_RATES. Both classes must occur."""
    _, threshold_indices = np.unique(-scores, return_inverse=True)
    true_positives = np.bincount(threshold_indices, weights * is_positive).cumsum()
    false_positives = np.bincount(threshold_indices, weights * ~is_positive).cumsum()
    return np.interp(
        FALSE_POSITIVE_RATES,
        np.append(0, false_positives / false_positives[-1]),
        np.append(0, true_positives / true_positives[-1]),
    )


def _compute_mean_roc_curves(results: Results, key: SeriesKey) -> dict[str, list[Any]]:
    """Return the points of each class against the rest; of two classes, only the positive one."""
    classes = results.tasks[key.task].classes
    class_indices = [1] if len(classes) == 2 else range(len(classes))
    split_curves = defaultdict(list)
    for unit in results.units[key]:
        predictions = unit.predictions
        weights = results.compute_row_weights(predictions.rows)
        for index in class_indices:
            is_positive = predictions.y_true == index
            if is_positive.any() and not is_positive.all():
                curve = compute_roc_curve(is_positive, predictions.y_prob[:, index], weights)
                split_curves[classes[index]].append(curve)
    return {
        name: np.column_stack([FALSE_POSITIVE_RATES, np.mean(curves, axis=0)]).round(3).tolist()
        for name, curves in split_curves.items()
    }


def _format_value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
