"""Kernel ridge classification on features that are weighted by their relevance."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from harness import Fold
from harness_plugins.base import (
    BaseClassifier,
    compute_balanced_weights,
    encode_targets,
    squeeze_binary_scores,
)
from harness_plugins.kernel_blocks import (
    compute_rbf_matrix,
    evaluate_rbf_expansion,
    split_stratified_blocks,
)
from harness_plugins.rls.solvers import solve_shifted_systems

EPSILON = 1e-12


class KernelRidgeClassifier(BaseClassifier):
    """Ridge regression of class-balanced targets, with a centred, feature-weighted RBF kernel.

    The decision boundary is midway between the mean scores of the classes. Standardize the
    features first.

    Parameters
    ----------
    ridge : float, default=3.0
        Ridge penalty, as a multiple of the mean diagonal of the centred kernel matrix.
    gamma : float, default=0.1
        The kernel is ``exp(-gamma * squared_distance)`` of the weighted features.
    power : float, default=1.0
        A feature's weight is its absolute correlation with the targets, to this power. The
        weights are normalized to a unit sum of squares.
    n_blocks : int, default=1
        With more than one, the model is the mean of fits on that many disjoint blocks of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    feature_weights_ : ndarray of shape (n_features,)
        Weight of each feature.
    centers_ : ndarray of shape (n_train, n_features)
        Weighted training rows.
    dual_coef_ : ndarray of shape (n_train, n_targets)
        ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    intercept_ : ndarray of shape (n_targets,)
        Offset of the decision values.
    """

    def __init__(
        self, ridge: float = 3.0, gamma: float = 0.1, power: float = 1.0, n_blocks: int = 1
    ) -> None:
        self.ridge = ridge
        self.gamma = gamma
        self.power = power
        self.n_blocks = n_blocks

    def fit(self, X: Any, y: Any) -> Self:
        """Weight the features and solve the ridge system.

        Parameters
        ----------
        X : array-like of shape (n_train, n_features)
            Standardized features.
        y : array-like of shape (n_train,)
            Class labels.

        Returns
        -------
        self : KernelRidgeClassifier
        """
        dual_coef, intercept = self._fit_path(X, y, [self.ridge])
        self.dual_coef_ = dual_coef[:, 0]
        self.intercept_ = intercept[0]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive value predicts ``classes_[1]``.
        """
        X = self._validate_query_rows(X)
        return self._compute_scores(X, self.dual_coef_, self.intercept_)

    def score_path(self, fold: Fold, ridges: Sequence[float]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `ridge`.

        Parameters
        ----------
        fold : Fold
            Training and test rows.
        ridges : sequence of float
            Values of `ridge`.

        Returns
        -------
        scores : list of ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``, one array per ridge.
        """
        dual_coef, intercept = self._fit_path(fold.X, fold.y, ridges)
        scores = self._compute_scores(fold.X_test, dual_coef, intercept)
        return list(scores.swapaxes(0, 1))

    def _check_params(self, ridges: Sequence[float]) -> None:
        if min(ridges) <= 0:
            raise ValueError(f"ridge must be > 0, got {min(ridges)}.")
        if self.gamma <= 0:
            raise ValueError(f"gamma must be > 0, got {self.gamma}.")
        if self.power < 0:
            raise ValueError(f"power must be >= 0, got {self.power}.")

    def _fit_path(self, X: Any, y: Any, ridges: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """Return dual coefficients of shape (n_train, n_ridges, n_targets), and the intercepts."""
        self._check_params(ridges)
        X, y = self._validate_training_data(X, y)
        one_hot = y[:, None] == np.arange(len(self.classes_))
        Y = encode_targets(one_hot)
        self.feature_weights_ = _compute_feature_weights(X, Y, self.power)
        self.centers_ = X * self.feature_weights_

        dual_coef = np.zeros((len(X), len(ridges), Y.shape[1]))
        intercept = np.zeros(dual_coef.shape[1:])
        blocks = split_stratified_blocks(y, self.n_blocks)
        for rows in blocks:
            K = compute_rbf_matrix(self.centers_[rows], self.centers_[rows], self.gamma)
            dual_coef[rows] = _solve_centered(K, encode_targets(one_hot[rows]), ridges)
            midpoint = compute_balanced_weights(one_hot[rows]) @ K
            intercept -= np.tensordot(midpoint, dual_coef[rows], axes=1)
        return dual_coef / len(blocks), intercept / len(blocks)

    def _compute_scores(
        self, X: np.ndarray, dual_coef: np.ndarray, intercept: np.ndarray
    ) -> np.ndarray:
        weighted_X = X * self.feature_weights_
        scores = evaluate_rbf_expansion(weighted_X, self.centers_, dual_coef, self.gamma)
        return squeeze_binary_scores(scores + intercept)


def _compute_feature_weights(X: np.ndarray, Y: np.ndarray, power: float) -> np.ndarray:
    """Return weights of shape (n_features,). The columns of `Y` must have mean 0."""
    centered_X = X - X.mean(axis=0)
    norm_products = np.outer(np.linalg.norm(centered_X, axis=0), np.linalg.norm(Y, axis=0))
    correlations = centered_X.T @ Y / np.maximum(norm_products, EPSILON)
    relevance = np.linalg.norm(correlations, axis=1)
    weights = np.maximum(relevance, EPSILON) ** power
    return weights / np.linalg.norm(weights)


def _solve_centered(K: np.ndarray, Y: np.ndarray, ridges: Sequence[float]) -> np.ndarray:
    """Return dual coefficients of shape (n_samples, n_ridges, n_targets).

    They sum to 0 as `Y` does, so the uncentred kernel gives the same scores up to a constant.
    """
    column_means = K.mean(axis=0)
    centered_K = K - column_means - column_means[:, None] + column_means.mean()
    # The diagonal is 0 if all rows are equal.
    mean_diagonal = max(centered_K.diagonal().mean(), 1e-6)
    return solve_shifted_systems(centered_K, Y, [ridge * mean_diagonal for ridge in ridges])
