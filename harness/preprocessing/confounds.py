"""Regress confounds out of the features, without labels."""

from typing import Self

import numpy as np

from harness.preprocessing.combat import MIN_TRAINING_BATCH_ROWS, find_batch_levels


class AdjustmentDesign:
    """The design matrix of everything that is adjusted for: confounds, sites and batches.

    Parameters
    ----------
    training_batches : ndarray of shape (n_samples, n_factors)
    """

    def __init__(self, training_batches: np.ndarray) -> None:
        self.levels = [
            find_batch_levels(batch, MIN_TRAINING_BATCH_ROWS) for batch in training_batches.T
        ]

    def build_matrix(self, confounds: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Return an intercept, the confounds, and an indicator of each training level."""
        indicators = [batch[:, None] == levels for batch, levels in zip(batches.T, self.levels)]
        return np.column_stack([np.ones(len(confounds)), confounds, *indicators])


class ConfoundRegressor:
    """Subtract each column's least-squares fit on the confounds, over its known rows.

    Attributes
    ----------
    coef_ : ndarray of shape (n_confounds, n_features)
    """

    def fit(self, X: np.ndarray, y: np.ndarray | None, confounds: np.ndarray) -> Self:
        """Fit on `X`, given `confounds` of shape (n_samples, n_confounds). `y` is not read."""
        design = np.column_stack([confounds, np.ones(len(X))])
        is_known = np.isfinite(X)
        coefficients = np.linalg.lstsq(design, np.where(is_known, X, 0))[0]
        for index in np.flatnonzero(~is_known.all(axis=0)):
            rows = is_known[:, index]
            coefficients[:, index] = np.linalg.lstsq(design[rows], X[rows, index])[0]
        self.coef_ = coefficients[:-1]
        return self

    def transform(self, X: np.ndarray, confounds: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        return X - confounds @ self.coef_
