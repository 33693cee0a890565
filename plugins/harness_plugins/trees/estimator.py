"""A forest of scikit-learn's trees, without the per-tree overhead of its ensembles."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from harness_plugins.base import BaseClassifier, compute_balanced_weights

MAX_SEED = np.iinfo(np.int32).max


def fit_tree(
    regressor: DecisionTreeRegressor,
    X: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> Any:
    """Refit `regressor` without input checks, which take longer than a fit on a small table.

    Parameters
    ----------
    regressor : DecisionTreeRegressor
        Its parameters are validated in its first fit only.
    X : float32 ndarray of shape (n_samples, n_features)
        Finite features.
    y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
    sample_weight : ndarray of shape (n_samples,), optional

    Returns
    -------
    tree : Tree
        The new ``regressor.tree_``.
    """
    is_validated = hasattr(regressor, "tree_")
    with config_context(assume_finite=True, skip_parameter_validation=is_validated):
        regressor.fit(X, y, sample_weight=sample_weight, check_input=False)
    return regressor.tree_


class ForestClassifier(BaseClassifier):
    """A class-balanced random forest, or extremely randomized trees.

    The squared error of one-hot labels is proportional to the Gini impurity. So this is
    scikit-learn's forest with ``class_weight="balanced"``, up to ties between equally good splits.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees.
    splitter : {"best", "random"}, default="best"
        "best" is a random forest: the best thresholds on bootstrap samples. "random" is
        extremely randomized trees: random thresholds on all rows.
    max_features, min_samples_leaf, max_depth
        As in `RandomForestClassifier`.
    random_state : int, optional
        Seed of the bootstrap samples and the splits.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    trees_ : list of Tree
        Their values are the probabilities of the classes, or for two classes of ``classes_[1]``.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        splitter: str = "best",
        max_features: int | float | str | None = "sqrt",
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splitter = splitter
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite features.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : ForestClassifier
        """
        if self.n_estimators < 1:
            raise ValueError(f"n_estimators must be >= 1, got {self.n_estimators}.")
        X, y = self._validate_training_data(X, y, np.float32)
        X = np.asfortranarray(X)  # A split reads one column at a time.
        one_hot = np.eye(len(self.classes_))[y]
        Y = y.astype(float) if len(self.classes_) == 2 else one_hot
        balanced_weights = compute_balanced_weights(one_hot)

        # Reseeding one generator is much faster than constructing one per tree.
        generator = np.random.RandomState()
        regressor = DecisionTreeRegressor(
            splitter=self.splitter,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            random_state=generator,
        )
        self.trees_ = []
        for seed in check_random_state(self.random_state).randint(MAX_SEED, size=self.n_estimators):
            sample_weight = balanced_weights
            if self.splitter == "best":
                generator.seed(seed)
                bootstrap_rows = generator.choice(len(X), len(X), p=balanced_weights)
                sample_weight = np.bincount(bootstrap_rows, minlength=len(X)).astype(float)
            generator.seed(seed)
            self.trees_.append(fit_tree(regressor, X, Y, sample_weight))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Average the class probabilities of the trees.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        X = self._validate_query_rows(X, np.float32)
        total = sum(tree.predict(X).reshape(len(X), -1) for tree in self.trees_)
        probabilities = total / len(self.trees_)
        if len(self.classes_) == 2:
            probabilities = np.hstack([1 - probabilities, probabilities])
        # Rounding of the weighted means can exceed the interval.
        return np.clip(probabilities, 0, 1)
