"""SHAP values of calibrated probabilities, by antithetic permutation, for any classifier.

This is the estimator of shap's PermutationExplainer. That library takes each worker over ten
seconds to import and compile, which is longer than most units take.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from harness.evaluation.records import ShapValues
from harness.plugin_api.classifier import Fold

BACKGROUND_ROW_COUNT = 8
MIN_EXPLAINED_ROWS = 3
MAX_EXPLAINED_ROWS = 20
MAX_SHAP_COLUMNS = 2000  # Time grows with the square of the columns.
MAX_CELLS_PER_CALL = 2_000_000

ProbabilityFunction = Callable[[np.ndarray, Mapping[str, Any]], np.ndarray]


def explain_fold(
    predict: ProbabilityFunction,
    fold: Fold,
    y_test: np.ndarray,
    source_indices: np.ndarray,
    feature_count: int,
    seed: int,
) -> ShapValues:
    """Explain a sample of the held-out rows against a sample of the labelled training rows.

    Parameters
    ----------
    predict : callable
        `predict(X, inputs)` returns probabilities of shape (n_samples, n_classes).
    fold : Fold
    y_test : ndarray of shape (n_test_samples,)
        Used only to sample the classes in proportion.
    source_indices : ndarray of shape (n_columns,)
        The feature of each column. The columns of one feature are summed.
    feature_count, seed : int

    Returns
    -------
    shap_values : ShapValues
        Its `rows` index `fold.X_test`.
    """
    column_count = fold.X.shape[1]
    row_count = np.clip(MAX_SHAP_COLUMNS // column_count, MIN_EXPLAINED_ROWS, MAX_EXPLAINED_ROWS)
    rows = _sample_stratified(y_test, row_count, seed)
    labelled_rows = np.flatnonzero(fold.y >= 0)
    background = labelled_rows[
        _sample_stratified(fold.y[labelled_rows], BACKGROUND_ROW_COUNT, seed)
    ]

    generator = np.random.default_rng(seed)
    row_values = []
    base_values = []
    for row in rows:
        order = generator.permutation(column_count)
        outputs = _evaluate_permutation(predict, fold, row, background, order)
        gains = np.diff(outputs[: column_count + 1], axis=0)
        losses = np.diff(outputs[column_count:], axis=0)
        values = np.zeros((feature_count, outputs.shape[1]))
        np.add.at(values, source_indices[order], (gains - losses) / 2)
        row_values.append(values)
        base_values.append(outputs[0])
    return ShapValues(rows, np.array(row_values, dtype=np.float32), np.mean(base_values, axis=0))


def _evaluate_permutation(
    predict: ProbabilityFunction, fold: Fold, row: int, background: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Switch the columns to the row's values in `order`, then back again in the same order.

    Returns the mean output over the background at each of the 2 * n_columns + 1 steps.
    """
    column_count = len(order)
    positions = order.argsort()
    steps = np.arange(2 * column_count + 1)[:, None]
    masks = (positions < steps) & (positions >= steps - column_count)
    steps_per_call = max(1, MAX_CELLS_PER_CALL // (len(background) * column_count))
    outputs = []
    for start in range(0, len(masks), steps_per_call):
        call_masks = masks[start : start + steps_per_call]
        X = _mix_rows(call_masks, fold.X_test[row], fold.X[background])
        probabilities = predict(X, _mix_inputs(call_masks, fold, row, background))
        outputs.append(probabilities.reshape(len(call_masks), len(background), -1).mean(axis=1))
    return np.concatenate(outputs)


def _mix_rows(masks: np.ndarray, values: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return, for each mask and background row, `values` under the mask and that row elsewhere."""
    return np.where(masks[:, None], values, background).reshape(-1, len(values))


def _mix_inputs(masks: np.ndarray, fold: Fold, row: int, background: np.ndarray) -> dict[str, Any]:
    """Return the classifier's inputs for mixed rows. Site and covariates are the row's own."""
    repeated_row = np.full(len(masks) * len(background), row)
    inputs = {}
    for name, value in fold.test_inputs.items():
        if name == "feature_names":
            inputs[name] = value
        elif name == "missing":
            inputs[name] = _mix_rows(masks, value[row], fold.inputs[name][background])
        else:
            inputs[name] = value.take(repeated_row, axis=0)
    return inputs


def _sample_stratified(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return up to `size` random indices, in about the proportions of the classes in `y`."""
    order = np.lexsort([np.random.default_rng(seed).random(len(y)), y])
    size = min(size, len(y))
    positions = (np.arange(size) + 0.5) * len(y) / size
    return order[positions.astype(int)]
