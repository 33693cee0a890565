"""The transformers of a panel. Each can be written down as part of an equation."""

from typing import Self

import numpy as np

from harness.preprocessing.scaling import LogTransformer
from harness.preprocessing.selection import ColumnSelector

MIN_SKEWNESS = 1.0
MIN_DISTINCT_VALUES = 10
MIN_RESIDUAL_VARIANCE = 1e-8


class SkewLogTransformer(LogTransformer):
    """Take the logarithm of the requested columns, and of those that it makes less skewed.

    Parameters
    ----------
    is_requested, is_categorical : ndarray of shape (n_features,)
    """

    def __init__(self, is_requested: np.ndarray, is_categorical: np.ndarray) -> None:
        super().__init__(is_requested)
        self.is_requested = is_requested
        self.is_categorical = is_categorical

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Choose the columns of `X` of shape (n_samples, n_features)."""
        skewness = _compute_skewness(X)
        distinct_counts = 1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0)
        is_candidate = (skewness > MIN_SKEWNESS) & (distinct_counts >= MIN_DISTINCT_VALUES)
        is_candidate &= ~(X < 0).any(axis=0) & ~self.is_categorical
        logged = LogTransformer(is_candidate).fit(X).transform(X)
        is_improved = is_candidate & (np.abs(_compute_skewness(logged)) < skewness)
        self.is_logged = self.is_requested | is_improved

        super().fit(X)
        # The floor is published, and unrounded it would disclose one subject's value.
        magnitudes = 10 ** np.floor(np.log10(self.floor_))
        self.floor_ = np.round(self.floor_ / magnitudes) * magnitudes
        return self


class MeanImputer:
    """Replace a missing value by its column's training mean, or by zero if it has none.

    At the mean, absence adds nothing to a column's covariance with the label, so a linear model
    cannot learn who was measured.
    """

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the means of `X` of shape (n_samples, n_features)."""
        self.means_ = _compute_means(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a finite matrix of the shape of `X`."""
        return np.where(np.isnan(X), self.means_, X)


class ForwardSelector(ColumnSelector):
    """Add, `size` times, the marker that most reduces the class-balanced squared error.

    Parameters
    ----------
    size : int
        The number of markers. All the indicators of a categorical marker count as one.
    """

    def __init__(self, size: int) -> None:
        self.size = size

    def fit(self, X: np.ndarray, y: np.ndarray, source_indices: np.ndarray | None = None) -> Self:
        """Choose columns of the finite `X`. `source_indices` gives the marker of each column."""
        self._markers = np.arange(X.shape[1]) if source_indices is None else source_indices
        return super().fit(X, y)

    def _compute_support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        _, class_indices, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
        sample_weight = 1 / (class_sizes[class_indices] * len(class_sizes))
        root_weights = np.sqrt(sample_weight)[:, None]
        targets = np.eye(len(class_sizes))[class_indices] * root_weights
        residuals = (X - sample_weight @ X) * root_weights
        residuals /= np.maximum(np.linalg.norm(residuals, axis=0), 1e-300)

        is_kept = np.zeros(X.shape[1], dtype=bool)
        for _ in range(min(self.size, len(np.unique(self._markers)))):
            variances = np.einsum("ij,ij->j", residuals, residuals)
            gains = ((targets.T @ residuals) ** 2).sum(axis=0)
            gains /= np.maximum(variances, MIN_RESIDUAL_VARIANCE)
            best_index = np.where(is_kept, -1, gains).argmax()
            for index in np.flatnonzero(self._markers == self._markers[best_index]):
                is_kept[index] = True
                _project_out(residuals, residuals[:, index].copy())
        return is_kept


def _project_out(residuals: np.ndarray, direction: np.ndarray) -> None:
    variance = direction @ direction
    if variance > MIN_RESIDUAL_VARIANCE:
        residuals -= np.outer(direction, direction @ residuals / variance)


def _compute_means(X: np.ndarray) -> np.ndarray:
    """Unlike np.nanmean, it gives an empty column zero, without a warning."""
    return np.nansum(X, axis=0) / np.maximum(np.count_nonzero(~np.isnan(X), axis=0), 1)


def _compute_skewness(X: np.ndarray) -> np.ndarray:
    deviations = X - _compute_means(X)
    squares = deviations * deviations
    return _compute_means(squares * deviations) / np.maximum(_compute_means(squares) ** 1.5, 1e-300)
