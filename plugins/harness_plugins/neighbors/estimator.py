"""A k nearest neighbours classifier with feature selection and smoothed probabilities."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from harness import Fold, log_probabilities
from harness_plugins.base import BaseClassifier

QUERY_BLOCK_SIZE = 200  # Maximum rows per distance matrix, to bound memory.
MAX_DIRECT_SEARCH_ROWS = 1000  # With more training rows, preselecting candidates is faster.


class ScreenedKNN(BaseClassifier):
    """k nearest neighbours on the features whose class means have the largest variance.

    One additional vote is divided among the classes by their priors, so no probability is zero.

    Parameters
    ----------
    n_neighbors : int, default=15
        Number of neighbours. It is clipped to the number of training rows.
    n_columns : int, optional
        Number of features to select. By default all are used.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    columns_ : ndarray of shape (n_columns,)
        Indices of the selected features.
    points_ : ndarray of shape (n_train, n_columns)
        Selected features of the training rows.
    one_hot_ : ndarray of shape (n_train, n_classes)
        One-hot labels of the training rows.
    """

    def __init__(self, n_neighbors: int = 15, n_columns: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.n_columns = n_columns

    def fit(self, X: Any, y: Any) -> Self:
        """Select the features and store the training rows.

        Parameters
        ----------
        X : array-like of shape (n_train, n_features)
            Standardized features.
        y : array-like of shape (n_train,)
            Class labels.

        Returns
        -------
        self : ScreenedKNN
        """
        X, class_indices = self._validate_training_data(X, y)
        n_classes = len(self.classes_)
        self.one_hot_ = np.eye(n_classes)[class_indices]

        class_sums = self.one_hot_.T @ X
        class_counts = self.one_hot_.sum(axis=0)
        class_means = class_sums / class_counts[:, None]
        ranked_columns = np.argsort(-class_means.var(axis=0), kind="stable")
        self.columns_ = ranked_columns[: self.n_columns]
        self.points_ = X.take(self.columns_, axis=1)
        return self

    def predict_proba_path(self, X: Any, neighbor_counts: Sequence[int]) -> np.ndarray:
        """Compute class probabilities for several values of `n_neighbors` with one search.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.
        neighbor_counts : sequence of int of length n_counts
            Values of `n_neighbors`.

        Returns
        -------
        probabilities : ndarray of shape (n_counts, n_samples, n_classes)
        """
        X = self._validate_query_rows(X)
        X = X.take(self.columns_, axis=1)
        clipped_counts = np.minimum(neighbor_counts, len(self.points_))
        max_count = clipped_counts.max()

        n_blocks = 1 + len(X) // QUERY_BLOCK_SIZE
        blocks = np.array_split(X, n_blocks)
        is_small = len(self.points_) <= MAX_DIRECT_SEARCH_ROWS
        search = _search_directly if is_small else _search_with_preselection
        block_indices = [search(block, self.points_, max_count) for block in blocks]
        neighbor_indices = np.vstack(block_indices)

        neighbor_votes = self.one_hot_[neighbor_indices.T]
        cumulative_votes = neighbor_votes.cumsum(axis=0)
        class_priors = self.one_hot_.mean(axis=0)
        votes = cumulative_votes[clipped_counts - 1] + class_priors
        return votes / votes.sum(axis=2, keepdims=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self.predict_proba_path(X, [self.n_neighbors])[0]

    def score_path(self, fold: Fold, neighbor_counts: Sequence[int]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `n_neighbors`.

        Parameters
        ----------
        fold : Fold
            Training and test rows.
        neighbor_counts : sequence of int
            Values of `n_neighbors`.

        Returns
        -------
        scores : list of ndarray of shape (n_test, n_classes)
            Log probabilities of ``fold.X_test``, one array per value.
        """
        self.fit(fold.X, fold.y)
        probabilities = self.predict_proba_path(fold.X_test, neighbor_counts)
        return list(log_probabilities(probabilities))


def _search_directly(X: np.ndarray, points: np.ndarray, n_neighbors: int) -> np.ndarray:
    """Return indices of `points`, of shape (n_samples, n_neighbors), nearest first."""
    distances = cdist(X, points, "sqeuclidean")
    last_rank = n_neighbors - 1
    max_distances = np.partition(distances, last_rank)[:, last_rank, None]
    # The stable sort is faster on runs of equal values.
    distances[distances > max_distances] = np.inf
    # Ties go to the lower index, so they are broken identically for every n_neighbors.
    sorted_indices = distances.argsort(kind="stable")
    # A view would keep the full index matrix in memory.
    return sorted_indices[:, :n_neighbors].copy()


def _search_with_preselection(X: np.ndarray, points: np.ndarray, n_neighbors: int) -> np.ndarray:
    """Return the result of `_search_directly`, from exact distances to a few candidates.

    A matrix product is much faster than `cdist`, but its rounding would break ties arbitrarily.
    """
    squared_norms = np.einsum("ij,ij->i", points, points)
    # The squared distances minus the query's squared norm, which does not affect their order.
    offsets = (-2 * X) @ points.T
    offsets += squared_norms
    last_rank = n_neighbors - 1
    max_offsets = np.partition(offsets, last_rank)[:, last_rank]
    rounding_bounds = 1e-9 * (squared_norms.max() + np.einsum("ij,ij->i", X, X))
    is_candidate = offsets <= (max_offsets + rounding_bounds)[:, None]

    neighbor_indices = np.empty((len(X), n_neighbors), dtype=int)
    for index, row in enumerate(X):
        candidates = np.flatnonzero(is_candidate[index])
        distances = cdist(row[None], points[candidates], "sqeuclidean")[0]
        neighbor_indices[index] = candidates[distances.argsort(kind="stable")[:n_neighbors]]
    return neighbor_indices
