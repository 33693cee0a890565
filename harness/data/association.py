"""Measure how well single columns predict a label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MIN_CLASS_ROWS = 5


class Predictability(NamedTuple):
    """Balanced accuracies, and their distances from chance in standard errors."""

    accuracy: np.ndarray
    z_score: np.ndarray


def count_levels(codes: np.ndarray, y: np.ndarray, class_count: int) -> np.ndarray:
    """Return counts of shape (n_columns, n_classes, n_levels).

    `codes` has shape (n_rows, n_columns) and `y` has shape (n_rows,). In both, -1 is unknown.
    """
    level_count = max(codes.max(initial=0) + 1, 1)
    column_count = codes.shape[1]
    cells = (np.arange(column_count) * class_count + y[:, None]) * level_count + codes
    is_known = (codes >= 0) & (y >= 0)[:, None]
    counts = np.bincount(cells[is_known], minlength=column_count * class_count * level_count)
    return counts.reshape(column_count, class_count, level_count)


def compute_predictability(counts: np.ndarray) -> Predictability:
    """Return the leave-one-out balanced accuracy of each column's levels as a classifier.

    `counts` has shape (n_columns, n_classes, n_levels). A row is given the class in which its level
    is most frequent without that row, and ties share the credit.
    """
    class_count = counts.shape[1]
    class_sizes = counts.sum(axis=2, keepdims=True)
    rates = counts / np.maximum(class_sizes, 1)
    own_rates = (counts - 1) / np.maximum(class_sizes - 1, 1)
    accuracy = np.zeros(len(counts))
    for index in range(class_count):
        other_rates = np.delete(rates, index, axis=1)
        own_rate = own_rates[:, index : index + 1]
        is_best = (own_rate >= other_rates).all(axis=1)
        credit = is_best / (1 + (own_rate == other_rates).sum(axis=1))
        accuracy += (credit * rates[:, index]).sum(axis=1) / class_count
    chance = 1 / class_count
    accuracy = np.where(class_sizes.min(axis=(1, 2)) >= MIN_CLASS_ROWS, accuracy, chance)
    variance = chance * (1 - chance) * (1 / np.maximum(class_sizes, 1)).sum(axis=(1, 2))
    return Predictability(accuracy, (accuracy - chance) * class_count / np.sqrt(variance))


def compute_level_accuracy(levels: pd.Series, labels: pd.Series) -> tuple[float, float]:
    """Return `compute_predictability` for one column. A missing level is a level of its own."""
    class_sizes = labels.value_counts()
    y, classes = pd.factorize(labels.where(labels.map(class_sizes) >= MIN_CLASS_ROWS))
    if len(classes) < 2:
        return 0.0, 0.0
    codes = pd.factorize(levels, use_na_sentinel=False)[0]
    accuracy, z_score = compute_predictability(count_levels(codes[:, None], y, len(classes)))
    return float(accuracy[0]), float(z_score[0])


def compute_column_aucs(first: np.ndarray, second: np.ndarray) -> Predictability:
    """Return each column's AUC, in the direction that is above a half, ignoring NaN.

    `first` and `second` are the rows of two classes, of shape (n_rows, n_columns).
    """
    ranks = pd.DataFrame(np.vstack([first, second])).rank().to_numpy()
    first_count = np.maximum((~np.isnan(first)).sum(axis=0), 1)
    second_count = np.maximum((~np.isnan(second)).sum(axis=0), 1)
    wins = np.nansum(ranks[: len(first)], axis=0) - first_count * (first_count + 1) / 2
    deviation = np.abs(wins / (first_count * second_count) - 0.5)
    deviation[np.minimum(first_count, second_count) < MIN_CLASS_ROWS] = 0
    variance = (first_count + second_count + 1) / (12 * first_count * second_count)
    return Predictability(0.5 + deviation, deviation / np.sqrt(variance))
