"""Multimodal Laplacian regularized least squares as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from harness import Fold
from harness_plugins.base import compute_balanced_weights, encode_targets, squeeze_binary_scores
from harness_plugins.fast_paths import Cache, compute_uncached, make_nested_cache
from harness_plugins.rls.base import UNLABELED, ModalityKernelClassifier
from harness_plugins.rls.kernels import compute_feature_weights, find_nearest_neighbors
from harness_plugins.rls.solvers import compute_laplacian, solve_dual, solve_primal


class _RidgePath(NamedTuple):
    """The solutions for several ridge penalties."""

    coef: np.ndarray | None  # (n_features, n_ridges, n_targets); None with the RBF kernel.
    dual_coef: np.ndarray  # (n_train, n_ridges, n_targets)
    intercept: np.ndarray  # (n_ridges, n_targets)


class MLapRLSClassifier(ModalityKernelClassifier):
    """mLapRLS (Zhang and Shen 2011), or mRLS if ``graph=0``.

    It solves ``(J K + ridge I + graph L K) alpha = Y``, where ``J`` selects the labelled rows,
    ``K`` is the kernel matrix and ``L`` is the graph Laplacian. Rows with ``y = -1`` are
    unlabeled. Standardize the features first.

    Parameters
    ----------
    ridge : float, default=0.05
        Ridge penalty: the paper's gamma_A times the number of labelled rows.
    graph : float, default=0.05
        Graph penalty: the paper's gamma_B times the number of labelled rows, divided by the
        squared number of all rows.
    kernel : {"linear", "rbf"}, default="linear"
        Kernel of each modality.
    gamma : float, default=0.5
        The RBF kernel is ``exp(-gamma * squared_distance)``.
    n_neighbors : int, default=6
        Number of neighbours of each row in the graph.
    modalities : dict of str to sequence of int, optional
        Column indices of each modality. By default all columns form one modality.
    weights : dict of str to float, optional
        Weight (beta) of each modality, normalized to sum to 1. By default they are equal.
    per_column : bool, default=True
        Whether to divide each modality's inner products and squared distances by its column count.
    balanced : bool, default=True
        If True, the targets are ``one_hot / class_prior - 1`` and the decision boundary is midway
        between the mean scores of the classes. If False, the targets are +1 and -1 and the
        threshold is 0, as in the paper.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels, without -1.
    coef_ : ndarray of shape (n_features, n_targets), or None
        Primal coefficients; None with the RBF kernel. ``n_targets`` is 1 for two classes and
        ``n_classes`` otherwise.
    dual_coef_ : ndarray of shape (n_train, n_targets)
        The solution ``alpha``.
    intercept_ : ndarray of shape (n_targets,)
        Offset of the decision values.
    laplacian_ : sparse array of shape (n_train, n_train), or None
        Graph Laplacian; None if ``graph=0``.
    X_ : ndarray of shape (n_train, n_features)
        Training rows. Unlabeled rows are excluded if ``graph=0``.
    """

    def __init__(
        self,
        ridge: float = 0.05,
        graph: float = 0.05,
        kernel: str = "linear",
        gamma: float = 0.5,
        n_neighbors: int = 6,
        modalities: Mapping[str, Sequence[int]] | None = None,
        weights: Mapping[str, float] | None = None,
        per_column: bool = True,
        balanced: bool = True,
    ) -> None:
        self.ridge = ridge
        self.graph = graph
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.modalities = modalities
        self.weights = weights
        self.per_column = per_column
        self.balanced = balanced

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
        self : MLapRLSClassifier
        """
        X, y = self._validate_partially_labeled_data(X, y)
        self._fit_arrays(X, y)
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
        if self.coef_ is None:
            K = self._compute_kernel(X, compute_uncached)
            scores = K @ self.dual_coef_
        else:
            scores = X @ self.coef_
        return squeeze_binary_scores(scores + self.intercept_)

    def score_path(self, fold: Fold, ridges: Sequence[float]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `ridge`.

        Parameters
        ----------
        fold : Fold
            Training and test rows. Its modalities replace the `modalities` parameter.
        ridges : sequence of float
            Values of `ridge`.

        Returns
        -------
        scores : list of ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``, one array per ridge.
        """
        self.modalities = fold.modalities  # type: ignore[assignment]
        return self._score_rows(fold.X, fold.y, fold.X_test, ridges, fold.cached)

    def _score_rows(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        ridges: Sequence[float],
        cache: Cache,
    ) -> list[np.ndarray]:
        """Fit on `X` and `y`, and return the decision values of `X_test` for each ridge."""
        # mLapRLS and mRLS train on different rows of a fold, so they cannot share cache entries.
        uses_unlabeled = self.graph > 0
        train_cache = make_nested_cache(cache, ("train", uses_unlabeled))
        test_cache = make_nested_cache(cache, ("test", uses_unlabeled))

        path = self._fit_path(X, y, ridges, train_cache)
        if path.coef is None:
            K = self._compute_kernel(X_test, test_cache)
            scores = np.tensordot(K, path.dual_coef, axes=1)
        else:
            scores = np.tensordot(X_test, path.coef, axes=1)
        scores = squeeze_binary_scores(scores + path.intercept)
        return list(scores.swapaxes(0, 1))

    def _check_params(self, ridges: Sequence[float]) -> None:
        self._check_kernel()
        if min(ridges) <= 0:
            raise ValueError(f"ridge must be > 0, got {min(ridges)}.")
        if self.graph < 0:
            raise ValueError(f"graph must be >= 0, got {self.graph}.")

    def _fit_arrays(self, X: np.ndarray, y: np.ndarray) -> None:
        path = self._fit_path(X, y, [self.ridge], compute_uncached)
        self.coef_ = None
        if path.coef is not None:
            self.coef_ = path.coef[:, 0]
        self.dual_coef_ = path.dual_coef[:, 0]
        self.intercept_ = path.intercept[0]

    def _fit_path(
        self, X: np.ndarray, y: np.ndarray, ridges: Sequence[float], cache: Cache
    ) -> _RidgePath:
        """Set `classes_`, `X_` and `laplacian_`, and solve for every ridge."""
        self._check_params(ridges)
        self._set_classes(y)
        is_labeled = y != UNLABELED
        if self.graph > 0:
            self.X_ = X
            self.laplacian_ = self._compute_laplacian(cache)
            J = sparse.diags_array(is_labeled.astype(float), format="csr")
            M = J + self.graph * self.laplacian_
        else:
            self.X_ = X[is_labeled]
            self.laplacian_ = None
            y = y[is_labeled]
            M = None

        one_hot = y[:, None] == self.classes_
        Y = encode_targets(one_hot, self.balanced)
        # The paper's rule has no intercept.
        midpoint_weights = compute_balanced_weights(one_hot) if self.balanced else np.zeros(len(y))
        if self.kernel == "rbf":
            K = self._compute_kernel(self.X_, cache)
            midpoint = midpoint_weights @ K  # Before solve_dual overwrites K.
            dual_coef = solve_dual(K, M, Y, ridges)
            intercept = -np.tensordot(midpoint, dual_coef, axes=1)
            return _RidgePath(None, dual_coef, intercept)

        coef, dual_coef = self._solve_linear(M, Y, ridges, cache)
        midpoint = midpoint_weights @ self.X_
        intercept = -np.tensordot(midpoint, coef, axes=1)
        return _RidgePath(coef, dual_coef, intercept)

    def _solve_linear(
        self, M: sparse.csr_array | None, Y: np.ndarray, ridges: Sequence[float], cache: Cache
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the primal and dual coefficients, from the smaller of the two systems."""
        X = self.X_
        n_samples, n_features = X.shape
        modalities = self._get_weighted_modalities(n_features)
        feature_weights = compute_feature_weights(modalities, n_features)
        if n_features >= n_samples:
            K = self._compute_kernel(X, cache)
            dual_coef = solve_dual(K, M, Y, ridges)
            unweighted_coef = np.tensordot(X.T, dual_coef, axes=1)
            coef = feature_weights[:, None, None] * unweighted_coef
        else:
            feature_scales = np.sqrt(feature_weights)
            coef, dual_coef = solve_primal(X * feature_scales, M, Y, ridges)
            coef *= feature_scales[:, None, None]
        return coef, dual_coef

    def _compute_laplacian(self, cache: Cache) -> sparse.csr_array:
        modalities = self._get_weighted_modalities(self.X_.shape[1])
        n_neighbors = min(self.n_neighbors, len(self.X_) - 1)
        indices, distances = find_nearest_neighbors(self.X_, modalities, n_neighbors, cache)
        return compute_laplacian(indices, distances)
