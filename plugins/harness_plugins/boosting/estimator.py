"""Gradient boosting of scikit-learn's trees, without the per-tree overhead of its ensembles."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from harness_plugins.base import BaseClassifier, squeeze_binary_scores
from harness_plugins.trees.estimator import fit_tree

MIN_HESSIAN = 1e-12


class BoostedTreesClassifier(BaseClassifier):
    """Friedman's stochastic gradient boosting of the log loss, as `GradientBoostingClassifier`.

    Parameters
    ----------
    n_estimators, learning_rate, subsample, max_depth, max_features, min_samples_leaf, random_state
        As in `GradientBoostingClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    initial_scores_ : ndarray of shape (n_targets,)
        Logits of the class priors. ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    stages_ : list of list of (Tree, ndarray of shape (n_nodes,))
        For each round and target, a tree and the increment of the logit in each of its leaves.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        max_depth: int | None = 3,
        max_features: int | float | str | None = None,
        min_samples_leaf: int = 1,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Run `n_estimators` boosting rounds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite features.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : BoostedTreesClassifier
        """
        X, y = self._validate_training_data(X, y, np.float32)
        Y = np.eye(len(self.classes_))[y]
        log_priors = np.log(Y.mean(axis=0))
        self.initial_scores_ = log_priors - log_priors.mean()
        if len(self.classes_) == 2:
            Y = Y[:, 1:]
            self.initial_scores_ = np.diff(log_priors)

        generator = check_random_state(self.random_state)
        regressor = DecisionTreeRegressor(
            max_depth=self.max_depth,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            random_state=generator,
        )
        subsample_size = max(1, int(self.subsample * len(X)))
        scores = np.tile(self.initial_scores_, (len(X), 1))
        self.stages_ = []
        for _ in range(self.n_estimators):
            rows = np.arange(len(X))
            if subsample_size < len(X):
                rows = generator.permutation(rows)[:subsample_size]
            stage = self._fit_stage(regressor, X[rows], Y[rows], scores[rows])
            _add_stage(scores, stage, X)
            self.stages_.append(stage)
        return self

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Compute the logits after each round.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Yields
        ------
        scores : ndarray of shape (n_samples, n_targets)
        """
        X = self._validate_query_rows(X, np.float32)
        scores = np.tile(self.initial_scores_, (len(X), 1))
        for stage in self.stages_:
            _add_stage(scores, stage, X)
            yield scores.copy()

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the logits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive value predicts ``classes_[1]``.
        """
        X = self._validate_query_rows(X, np.float32)
        scores = np.tile(self.initial_scores_, (len(X), 1))
        for stage in self.stages_:
            _add_stage(scores, stage, X)
        return squeeze_binary_scores(scores)

    def _fit_stage(
        self, regressor: DecisionTreeRegressor, X: np.ndarray, Y: np.ndarray, scores: np.ndarray
    ) -> list[tuple[Any, np.ndarray]]:
        """Fit one tree per target to the residuals, with a Newton step in each leaf."""
        n_targets = Y.shape[1]
        if n_targets == 1:
            probabilities = expit(scores)
            step_size = self.learning_rate
        else:
            probabilities = softmax(scores, axis=1)
            step_size = self.learning_rate * (n_targets - 1) / n_targets
        residuals = Y - probabilities
        hessians = probabilities * (1 - probabilities)

        stage = []
        for target in range(n_targets):
            tree = fit_tree(regressor, X, residuals[:, target])
            leaves = tree.apply(X)
            residual_sums = np.bincount(leaves, residuals[:, target], tree.node_count)
            hessian_sums = np.bincount(leaves, hessians[:, target], tree.node_count)
            increments = step_size * residual_sums / np.maximum(hessian_sums, MIN_HESSIAN)
            stage.append((tree, increments))
        return stage


def _add_stage(scores: np.ndarray, stage: list[tuple[Any, np.ndarray]], X: np.ndarray) -> None:
    for target, (tree, increments) in enumerate(stage):
        scores[:, target] += increments[tree.apply(X)]
