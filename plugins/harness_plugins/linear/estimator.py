"""An elastic net classifier whose penalty is relative to the data."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.linear_model import enet_path

from harness import Fold
from harness_plugins.base import (
    BaseClassifier,
    compute_balanced_weights,
    encode_targets,
    squeeze_binary_scores,
)
from harness_plugins.linear import PENALTY_VALUES


class ElasticNetClassifier(BaseClassifier):
    """Elastic net regression of class-balanced targets.

    With more than two classes, a feature is selected for all of them or for none. The decision
    boundary is midway between the mean scores of the classes. Standardize the features first.

    Parameters
    ----------
    penalty : float, default=0.1
        Strength of the penalty, as a fraction of the smallest one that selects no feature.
    l1_ratio : float, default=0.5
        Share of the L1 term in the penalty, in ``(0, 1]``.
    tol : float, default=1e-3
        Tolerance of the duality gap, as in scikit-learn's `ElasticNet`.
    max_iter : int, default=5000
        Maximum number of coordinate descent passes per penalty.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    coef_ : ndarray of shape (n_targets, n_features)
        ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    intercept_ : ndarray of shape (n_targets,)
        Offset of the decision values.
    n_iter_ : int
        Number of coordinate descent passes along the path.
    """

    def __init__(
        self, penalty: float = 0.1, l1_ratio: float = 0.5, tol: float = 1e-3, max_iter: int = 5000
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        """Fit along a warm-started path that ends at `penalty`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : ElasticNetClassifier
        """
        coef, intercept = self._fit_path(X, y, [self.penalty])
        self.coef_ = coef[0]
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
        return squeeze_binary_scores(X @ self.coef_.T + self.intercept_)

    def score_path(self, fold: Fold, penalties: Sequence[float]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `penalty`.

        Parameters
        ----------
        fold : Fold
            Training and test rows.
        penalties : sequence of float
            Values of `penalty`.

        Returns
        -------
        scores : list of ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``, one array per penalty.
        """
        coef, intercept = self._fit_path(fold.X, fold.y, penalties)
        scores = fold.X_test @ coef.swapaxes(1, 2) + intercept[:, None]
        return list(squeeze_binary_scores(scores))

    def _check_params(self, penalties: Sequence[float]) -> None:
        if min(penalties) <= 0:
            raise ValueError(f"penalty must be > 0, got {min(penalties)}.")
        if not 0 < self.l1_ratio <= 1:
            raise ValueError(f"l1_ratio must be in (0, 1], got {self.l1_ratio}.")

    def _fit_path(
        self, X: Any, y: Any, penalties: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return coefficients of shape (n_penalties, n_targets, n_features), and the intercepts."""
        self._check_params(penalties)
        X, y = self._validate_training_data(X, y)
        one_hot = y[:, None] == np.arange(len(self.classes_))
        Y = encode_targets(one_hot)
        centered_X = np.asfortranarray(X - X.mean(axis=0))
        gradient_norms = np.linalg.norm(centered_X.T @ Y, axis=1) / len(X)
        max_alpha = max(gradient_norms.max(), 1e-12) / self.l1_ratio

        # Every fit takes the same warm starts, so that it stops where the whole path does.
        warm_starts = [value for value in PENALTY_VALUES if value > min(penalties)]
        path_penalties = sorted({*warm_starts, *penalties}, reverse=True)
        _, path_coef, _, iteration_counts = enet_path(
            centered_X,
            squeeze_binary_scores(Y),
            l1_ratio=self.l1_ratio,
            alphas=max_alpha * np.array(path_penalties),
            tol=self.tol,
            max_iter=self.max_iter,
            return_n_iter=True,
        )
        self.n_iter_ = sum(iteration_counts)

        path_coef = path_coef.reshape(Y.shape[1], X.shape[1], -1).transpose(2, 0, 1)
        coef = path_coef[[path_penalties.index(penalty) for penalty in penalties]]
        midpoint = compute_balanced_weights(one_hot) @ X
        return coef, -coef @ midpoint
