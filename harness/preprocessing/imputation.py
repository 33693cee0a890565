"""Fill missing values with medians, and mark them where the user allows it."""

from typing import Self

import numpy as np


class MedianImputer:
    """Replace a missing value by its column's training median, or by zero if it has none."""

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the medians of `X` of shape (n_samples, n_features)."""
        # Sorting puts NaN last, and is several times faster than np.nanmedian.
        sorted_values = np.sort(X, axis=0)
        value_counts = np.count_nonzero(~np.isnan(X), axis=0)
        column_indices = np.arange(X.shape[1])
        lower = sorted_values[(value_counts - 1) // 2, column_indices]
        upper = sorted_values[value_counts // 2, column_indices]
        self.medians_ = np.where(value_counts > 0, (lower + upper) / 2, 0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a finite matrix of the shape of `X`."""
        is_missing = np.isnan(X)
        if not is_missing.any():
            return X
        return np.where(is_missing, self.medians_, X)


class MissingIndicator:
    """Append an indicator of absence for each column where `is_informative` is true.

    Attributes
    ----------
    source_indices_ : ndarray of shape (n_output_columns,)
    name_suffixes_ : dict
        The suffix of each output column that is an indicator.
    """

    def __init__(self, is_informative: np.ndarray) -> None:
        self.is_informative = is_informative

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the incomplete columns of `X` of shape (n_samples, n_features)."""
        column_count = X.shape[1]
        self.marked_indices_ = np.flatnonzero(self.is_informative & np.isnan(X).any(axis=0))
        self.source_indices_ = np.concatenate([np.arange(column_count), self.marked_indices_])
        indicator_indices = range(column_count, len(self.source_indices_))
        self.name_suffixes_ = dict.fromkeys(indicator_indices, " is missing")
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of shape (n_samples, n_output_columns)."""
        return np.hstack([X, np.isnan(X[:, self.marked_indices_])])
