"""Drop columns: listed, sparse or constant ones, and those that fail an F test."""

from typing import Self

import numpy as np

# Adjusting a column by a copy of itself leaves rounding errors, which are not variation.
RELATIVE_RANGE_TOLERANCE = 1e-11


class ColumnSelector:
    """Keep the columns where `support_` is true. Subclasses define `_compute_support`."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Choose columns of `X` of shape (n_samples, n_features), given class indices `y`."""
        self.support_ = self._compute_support(X, y)
        if not self.support_.any():
            raise ValueError("every feature is constant or too sparse in the training rows")
        return self

    def get_support(self) -> np.ndarray:
        """Return a boolean array of shape (n_features,) that is true for the columns kept."""
        return self.support_

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the columns of `X` that are kept."""
        if self.support_.all():
            return X
        return X[:, self.support_]

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class ColumnDropper(ColumnSelector):
    """Drop the columns where `is_dropped` is true."""

    def __init__(self, is_dropped: np.ndarray) -> None:
        self.is_dropped = is_dropped

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return ~self.is_dropped


class SparseColumnFilter(ColumnSelector):
    """Drop the columns whose share of missing values exceeds `max_missing`."""

    def __init__(self, max_missing: float) -> None:
        self.max_missing = max_missing

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.isnan(X).mean(axis=0) <= self.max_missing


class ConstantColumnFilter(ColumnSelector):
    """Drop the columns whose known values are equal. With `keep_one`, one column always stays."""

    def __init__(self, keep_one: bool = False) -> None:
        self.keep_one = keep_one

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        highest = np.fmax.reduce(X, axis=0)
        lowest = np.fmin.reduce(X, axis=0)
        is_varying = highest - lowest > RELATIVE_RANGE_TOLERANCE * np.abs(highest)
        if self.keep_one and not is_varying.any():
            is_varying[0] = True
        return is_varying


class FTestSelector(ColumnSelector):
    """Keep the columns with p < `alpha` and those where `is_spared` is true, or else the best."""

    def __init__(self, alpha: float, is_spared: np.ndarray) -> None:
        self.alpha = alpha
        self.is_spared = is_spared

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        p_values = compute_f_test(X, y)
        is_kept = (p_values < self.alpha) | self.is_spared
        if not is_kept.any():
            is_kept[p_values.argmin()] = True
        return is_kept


def compute_f_test(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's one-way ANOVA p-value; for two classes, that of Student's t test.

    Unlike scikit-learn's `f_classif`, it is defined for a column that is constant within classes.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)

    Returns
    -------
    p_values : ndarray of shape (n_features,)
    """
    from scipy.special import fdtrc

    class_rows = [X[y == label] for label in np.unique(y)]
    within_squares = sum(len(rows) * rows.var(axis=0) for rows in class_rows)
    between_squares = np.maximum(len(X) * X.var(axis=0) - within_squares, 0)
    between_df = len(class_rows) - 1
    within_df = len(X) - len(class_rows)
    statistics = (between_squares / between_df) / np.maximum(within_squares / within_df, 1e-300)
    return fdtrc(between_df, within_df, statistics)
