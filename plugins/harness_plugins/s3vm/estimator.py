"""A semi-supervised support vector machine as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from harness import Fold
from harness_plugins.base import compute_balanced_weights, encode_targets, squeeze_binary_scores
from harness_plugins.fast_paths import Cache, compute_uncached, make_nested_cache
from harness_plugins.rls.base import UNLABELED, ModalityKernelClassifier
from harness_plugins.s3vm.solver import S3VMObjective, solve_stages

RANK_TOLERANCE = 1e-10  # Relative to the largest diagonal entry of the kernel matrix.


class S3VMClassifier(ModalityKernelClassifier):
    """A semi-supervised SVM (Chapelle and Zien 2005) on a weighted sum of modality kernels.

    It minimizes ``ridge * |f|**2``, plus a class-balanced squared hinge loss on the labelled rows,
    plus ``exp(-3 * f**2)`` on the rows with ``y = -1``, which moves the boundary away from them.
    Their mean decision value stays that of the supervised solution. More than two classes are
    one-vs-rest. Standardize the features first.

    Parameters
    ----------
    ridge : float, default=1.0
        Ridge penalty. It is ``1 / (2 * C)`` for the `C` of `sklearn.svm.LinearSVC`.
    unlabeled_weight : float, default=0.3
        Total weight of the unlabeled rows, relative to that of the labelled rows. 0 gives the
        supervised solution.
    kernel, gamma, modalities, weights, per_column
        See `MLapRLSClassifier`.
    max_centers : int, default=400
        With more training rows, the expansion uses this many evenly spaced ones (the Nystroem
        approximation), so time and memory are linear in the row count.
    tol : float, default=1e-6
        L-BFGS stops when the relative decrease of the objective is below this.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels, without -1.
    X_ : ndarray of shape (n_centers, n_features)
        The training rows that the expansion uses.
    dual_coef_ : ndarray of shape (n_centers, n_targets)
        ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    intercept_ : ndarray of shape (n_targets,)
        Offset of the decision values.
    """

    def __init__(
        self,
        ridge: float = 1.0,
        unlabeled_weight: float = 0.3,
        kernel: str = "linear",
        gamma: float = 0.5,
        modalities: Mapping[str, Sequence[int]] | None = None,
        weights: Mapping[str, float] | None = None,
        per_column: bool = True,
        max_centers: int = 400,
        tol: float = 1e-6,
    ) -> None:
        self.ridge = ridge
        self.unlabeled_weight = unlabeled_weight
        self.kernel = kernel
        self.gamma = gamma
        self.modalities = modalities
        self.weights = weights
        self.per_column = per_column
        self.max_centers = max_centers
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model to labelled and unlabeled rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.
        y : array-like of shape (n_samples,)
            Class labels, or -1 for an unlabeled row.

        Returns
        -------
        self : S3VMClassifier
        """
        X, y = self._validate_partially_labeled_data(X, y)
        solutions = self._fit_path(X, y, [self.unlabeled_weight], compute_uncached)
        self.dual_coef_, self.intercept_ = solutions[0]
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
        K = self._compute_kernel(X, compute_uncached)
        return squeeze_binary_scores(K @ self.dual_coef_ + self.intercept_)

    def score_path(self, fold: Fold, unlabeled_weights: Sequence[float]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `unlabeled_weight`.

        Parameters
        ----------
        fold : Fold
            Training and test rows. Its modalities replace the `modalities` parameter.
        unlabeled_weights : sequence of float
            Values of `unlabeled_weight`.

        Returns
        -------
        scores : list of ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``, one array per weight.
        """
        self.modalities = fold.modalities  # type: ignore[assignment]
        train_cache = make_nested_cache(fold.cached, ("S3VM train", self.max_centers))
        test_cache = make_nested_cache(fold.cached, ("S3VM test", self.max_centers))
        solutions = self._fit_path(fold.X, fold.y, unlabeled_weights, train_cache)
        K = self._compute_kernel(fold.X_test, test_cache)
        return [
            squeeze_binary_scores(K @ dual_coef + intercept) for dual_coef, intercept in solutions
        ]

    def _check_params(self, unlabeled_weights: Sequence[float]) -> None:
        self._check_kernel()
        if self.ridge <= 0:
            raise ValueError(f"ridge must be > 0, got {self.ridge}.")
        if min(unlabeled_weights) < 0:
            raise ValueError(f"unlabeled_weight must be >= 0, got {min(unlabeled_weights)}.")
        if self.max_centers < 1:
            raise ValueError(f"max_centers must be >= 1, got {self.max_centers}.")

    def _fit_path(
        self, X: np.ndarray, y: np.ndarray, unlabeled_weights: Sequence[float], cache: Cache
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Set `classes_` and `X_`, and return the dual coefficients and intercept per weight."""
        self._check_params(unlabeled_weights)
        self._set_classes(y)
        is_unlabeled = y == UNLABELED
        X = X[np.argsort(is_unlabeled, kind="stable")]
        one_hot = y[~is_unlabeled, None] == self.classes_
        n_labeled = len(one_hot)

        n_centers = min(len(X), self.max_centers)
        center_indices = np.arange(n_centers) * len(X) // n_centers
        self.X_ = X[center_indices]
        K = self._compute_kernel(X, cache)
        pivots, factor = _factorize_kernel(K[center_indices])
        features = solve_triangular(factor, K[:, pivots].T, lower=True, check_finite=False).T

        # After centering, the intercept is the mean score of the unlabeled rows, if there are any.
        reference_rows = features[n_labeled:] if is_unlabeled.any() else features
        feature_means = reference_rows.mean(axis=0)
        objective = S3VMObjective(
            features=features - feature_means,
            signs=encode_targets(one_hot, balanced=False),
            sample_weight=n_labeled * compute_balanced_weights(one_hot)[:, None],
            ridge=self.ridge,
        )

        solutions = []
        for coef in solve_stages(objective, unlabeled_weights, self.tol):
            slopes = coef[:-1]
            dual_coef = np.zeros((n_centers, coef.shape[1]))
            dual_coef[pivots] = solve_triangular(factor, slopes, trans="T", lower=True)
            solutions.append((dual_coef, coef[-1] - feature_means @ slopes))
        return solutions


def _factorize_kernel(K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of rows that span `K`, and the Cholesky factor of their kernel matrix."""
    tolerance = RANK_TOLERANCE * K.diagonal().max()
    packed, pivots, rank, _ = lapack.dpstrf(K, tol=tolerance, lower=1)
    return pivots[:rank] - 1, np.tril(packed[:rank, :rank])
