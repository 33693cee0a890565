"""Small, easy folds within the size limits that a classifier declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.plugin_api.classifier import Classifier, Fold, Shape

TRAIN_ROW_COUNT = 90
TEST_ROW_COUNT = 30
COLUMN_COUNT = 6
FIRST_MODALITY_SIZE = 4


def get_class_counts(classifier: Classifier) -> list[int]:
    """Return the numbers of classes to check `classifier` on."""
    return [2] if classifier.max_classes == 2 else [2, 3]


def make_fold(classifier: Classifier, class_count: int = 2, seed: int = 0) -> Fold:
    """Return a fold that any classifier can learn, in which row i has class i % class_count."""
    train_count = min(TRAIN_ROW_COUNT, classifier.max_rows or TRAIN_ROW_COUNT)
    column_count = min(COLUMN_COUNT, classifier.max_columns or COLUMN_COUNT)
    rng = np.random.default_rng(seed)
    y = np.arange(TRAIN_ROW_COUNT + TEST_ROW_COUNT) % class_count
    X = rng.normal(size=(len(y), COLUMN_COUNT)) + 3 * np.eye(3)[y].repeat(2, axis=1)
    X = ((X - X.mean(axis=0)) / X.std(axis=0))[:, :column_count]

    column_indices = np.arange(column_count)
    modalities = {"first": column_indices[:FIRST_MODALITY_SIZE]}
    if column_count > FIRST_MODALITY_SIZE:
        modalities["second"] = column_indices[FIRST_MODALITY_SIZE:]

    all_inputs = _make_inputs(rng, X.shape)
    inputs = {name: all_inputs[name] for name in classifier.inputs}
    train = slice(train_count)
    test = slice(TRAIN_ROW_COUNT, None)
    return Fold(
        X=X[train],
        y=y[train],
        groups=np.arange(train_count),
        X_test=X[test],
        modalities=modalities,
        inputs=select_input_rows(inputs, train),
        test_inputs=select_input_rows(inputs, test),
    )


def _make_inputs(rng: np.random.Generator, shape: tuple[int, ...]) -> dict[str, Any]:
    row_count, column_count = shape
    is_missing = rng.random(shape) < 0.05
    is_missing[::7, FIRST_MODALITY_SIZE:] = True
    return {
        "missing": is_missing,
        "feature_names": [f"feature_{index}" for index in range(column_count)],
        "site": rng.integers(3, size=row_count),
        "covariates": pd.DataFrame(rng.normal(size=(row_count, 2)), columns=["age", "education"]),
    }


def select_input_rows(inputs: Mapping[str, Any], rows: slice) -> dict[str, Any]:
    """Return the `Fold.inputs` of some rows."""
    selected = {}
    for name, value in inputs.items():
        if name == "feature_names":
            selected[name] = value
        elif name == "covariates":
            selected[name] = value.iloc[rows].reset_index(drop=True)
        else:
            selected[name] = value[rows]
    return selected


def hide_labels(fold: Fold) -> None:
    """Make the last third of the training rows unlabeled, in place."""
    fold.y[2 * len(fold.y) // 3 :] = -1


def get_shape(fold: Fold) -> Shape:
    """Return the size of `fold`."""
    modality_sizes = {name: len(columns) for name, columns in fold.modalities.items()}
    return Shape(len(fold.X), fold.X.shape[1], int(fold.y.max()) + 1, modality_sizes)
