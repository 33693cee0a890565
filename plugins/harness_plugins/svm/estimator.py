"""Support vector classifiers with continuous multiclass scores."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from harness import Fold
from harness_plugins.base import BaseClassifier, squeeze_binary_scores
from harness_plugins.kernel_blocks import (
    compute_rbf_matrix,
    evaluate_rbf_expansion,
    split_stratified_blocks,
)


class MarginSVC(SVC):
    """An `SVC` that scores each class by the sum of its one-vs-one margins.

    Margins calibrate better than the vote counts of `SVC`. The parameters are those of `SVC`.
    """

    decision_function_shape: str

    def decision_function(self, X: ArrayLike) -> np.ndarray:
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
        check_is_fitted(self)
        if self._has_fixed_rbf_kernel() and not issparse(self.support_vectors_):
            # One matrix product is many times faster than libsvm's loop over pairs of rows.
            rows = validate_data(self, X, dtype=np.float64, reset=False)
            dual_coef, intercept = _get_margin_expansion(self)
            scores = evaluate_rbf_expansion(rows, self.support_vectors_, dual_coef, self.gamma)
            return squeeze_binary_scores(scores + intercept)

        n_classes = len(self.classes_)
        if n_classes == 2:
            return super().decision_function(X)

        original_shape = self.decision_function_shape
        self.decision_function_shape = "ovo"
        try:
            pairwise_margins = super().decision_function(X)
        finally:
            self.decision_function_shape = original_shape
        return pairwise_margins @ _get_pair_signs(n_classes)

    def score_fold(self, fold: Fold) -> np.ndarray:
        """Fit on a fold and score its test rows, reusing the fold's cached distances.

        Parameters
        ----------
        fold : Fold
            Training and test rows.

        Returns
        -------
        scores : ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``.
        """
        if not self._has_fixed_rbf_kernel():
            self.fit(fold.X, fold.y)
            return self.decision_function(fold.X_test)

        squared_distances = fold.cached(
            "squared distances",
            lambda: _compute_squared_distances(fold),
        )
        kernel = -self.gamma * squared_distances
        np.exp(kernel, out=kernel)
        n_train = len(fold.X)

        estimator = clone(self)
        estimator.set_params(kernel="precomputed")
        estimator.fit(kernel[:n_train], fold.y)
        return estimator.decision_function(kernel[n_train:])

    def _has_fixed_rbf_kernel(self) -> bool:
        return self.kernel == "rbf" and not isinstance(self.gamma, str)


class CenteredSVC(MarginSVC):
    """A `MarginSVC` whose training scores have a class-balanced mean of zero.

    With a small `C` every row is a bounded support vector. The intercept is then not unique, and
    rounding moves it by many times the spread of the scores, so one calibration cannot serve two
    fits.

    Attributes
    ----------
    offset_ : float or ndarray of shape (n_classes,)
        Subtracted from the decision values.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit as `SVC` does, and find the offset."""
        super().fit(X, y, sample_weight)
        self.offset_ = _compute_balanced_mean(super().decision_function(X), np.ravel(y))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the decision values. See `MarginSVC.decision_function`."""
        return super().decision_function(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the highest decision value."""
        scores = self.decision_function(X)
        class_indices = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[class_indices]


class BlockSVC(BaseClassifier):
    """The mean of RBF `MarginSVC` models that are fitted on disjoint blocks of rows.

    Parameters
    ----------
    n_blocks : int, default=2
        Number of blocks. They have equal class proportions.
    C, gamma, class_weight, tol
        As in `SVC`, for each block. `gamma` must be a number.
    centered : bool, default=False
        Center each block's scores, as `CenteredSVC` does.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    support_vectors_ : ndarray of shape (n_support, n_features)
        The support vectors of all blocks.
    dual_coef_ : ndarray of shape (n_support, n_targets)
        ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    intercept_ : ndarray of shape (n_targets,)
        Offset of the decision values.
    """

    def __init__(
        self,
        n_blocks: int = 2,
        C: float = 1.0,
        gamma: float = 0.1,
        class_weight: dict | str | None = None,
        tol: float = 1e-3,
        centered: bool = False,
    ) -> None:
        self.n_blocks = n_blocks
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.tol = tol
        self.centered = centered

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each block, and merge the models into one kernel expansion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : BlockSVC
        """
        X, y = self._validate_training_data(X, y)
        blocks = split_stratified_blocks(y, self.n_blocks)
        support_vectors = []
        dual_coefs = []
        intercepts = []
        for rows in blocks:
            model = SVC(
                C=self.C, kernel="precomputed", class_weight=self.class_weight, tol=self.tol
            )
            kernel = compute_rbf_matrix(X[rows], X[rows], self.gamma)
            model.fit(kernel, self.classes_[y[rows]])
            dual_coef, intercept = _get_margin_expansion(model)
            if self.centered:
                intercept = -_compute_balanced_mean(kernel[:, model.support_] @ dual_coef, y[rows])
            support_vectors.append(X[rows[model.support_]])
            dual_coefs.append(dual_coef)
            intercepts.append(intercept)
        self.support_vectors_ = np.vstack(support_vectors)
        self.dual_coef_ = np.vstack(dual_coefs) / len(blocks)
        self.intercept_ = np.mean(intercepts, axis=0)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the decision values. See `MarginSVC.decision_function`."""
        X = self._validate_query_rows(X)
        scores = evaluate_rbf_expansion(X, self.support_vectors_, self.dual_coef_, self.gamma)
        return squeeze_binary_scores(scores + self.intercept_)

    def score_fold(self, fold: Fold) -> np.ndarray:
        """Fit on a fold, and return the decision values of ``fold.X_test``."""
        return self.fit(fold.X, fold.y).decision_function(fold.X_test)


def _compute_balanced_mean(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.mean([scores[y == label].mean(axis=0) for label in np.unique(y)], axis=0)


def _get_pair_signs(n_classes: int) -> np.ndarray:
    """Return, of shape (n_pairs, n_classes), +1 for a pair's first class and -1 for its second."""
    class_pairs = combinations(np.eye(n_classes), 2)
    return np.array([first - second for first, second in class_pairs])


def _get_margin_expansion(model: SVC) -> tuple[np.ndarray, np.ndarray]:
    """Return the summed margins' coefficients, of shape (n_support, n_targets), and intercept."""
    n_classes = len(model.classes_)
    if n_classes == 2:
        return model.dual_coef_.T, model.intercept_

    signs = _get_pair_signs(n_classes)
    support_classes = np.repeat(np.arange(n_classes), model.n_support_)
    pair_coef = np.zeros((len(support_classes), len(signs)))
    # A support vector has one row of dual_coef_ for each of the other classes.
    for pair_index, (first, second) in enumerate(combinations(range(n_classes), 2)):
        is_first = support_classes == first
        is_second = support_classes == second
        pair_coef[is_first, pair_index] = model.dual_coef_[second - 1, is_first]
        pair_coef[is_second, pair_index] = model.dual_coef_[first, is_second]
    return pair_coef @ signs, model.intercept_ @ signs


def _compute_squared_distances(fold: Fold) -> np.ndarray:
    """Return the squared distances to the training rows, of shape (n_train + n_test, n_train)."""
    all_rows = np.vstack([fold.X, fold.X_test])
    return euclidean_distances(all_rows, fold.X, squared=True)
