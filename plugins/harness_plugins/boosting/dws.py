"""LightGBM with the DWS loss as its objective, as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from lightgbm import Booster
from sklearn.utils import check_random_state

from harness import Fold, Params
from harness_plugins.base import BaseClassifier
from harness_plugins.boosting import LIGHTGBM_DEFAULTS
from harness_plugins.boosting.dws_objective import DWSObjective
from harness_plugins.boosting.lightgbm_training import make_booster, predict_raw_scores
from harness_plugins.fast_paths import Cache, compute_uncached

MAX_SEED = np.iinfo(np.int32).max


class DWSBoostingClassifier(BaseClassifier):
    """Gradient-boosted trees that minimize the distance-weighted Sinkhorn loss.

    Standardize the features first, because the ground cost is a distance between rows.

    Parameters
    ----------
    cost, blur
        See `DWSLoss`.
    n_iter : int or None, default=1
        Number of Sinkhorn iterations per round, which continue from those of the previous round.
        None runs them to convergence.
    batch_size : int, default=128
        The loss is a sum over fixed, stratified batches of at most this many rows, so time and
        memory are linear in the row count. A batch is larger if it would otherwise lack a class.
    n_estimators, learning_rate, num_leaves, min_child_samples, colsample_bytree, extra_trees, \
reg_lambda, random_state
        As in `lightgbm.LGBMClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    booster_ : lightgbm.Booster
        The trees. Its raw scores are the decision values.
    """

    def __init__(
        self,
        cost: str = "squared",
        blur: float = 0.05,
        n_iter: int | None = 1,
        batch_size: int = 128,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 6,
        min_child_samples: int = 3,
        colsample_bytree: float = 1.0,
        extra_trees: bool = False,
        reg_lambda: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.cost = cost
        self.blur = blur
        self.n_iter = n_iter
        self.batch_size = batch_size
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.extra_trees = extra_trees
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Run `n_estimators` boosting rounds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : DWSBoostingClassifier
        """
        X, y = self._validate_training_data(X, y)
        self.booster_ = self._train_booster(X, y, self.n_estimators, compute_uncached)
        self.booster_.free_dataset()
        return self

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
        X = self._validate_query_rows(X)
        return predict_raw_scores(self.booster_, X, [self.n_estimators])[0]

    def score_path(self, fold: Fold, round_counts: Sequence[int]) -> list[np.ndarray]:
        """Fit on a fold and score its test rows for several values of `n_estimators`.

        Parameters
        ----------
        fold : Fold
            Training and test rows.
        round_counts : sequence of int
            Values of `n_estimators`.

        Returns
        -------
        scores : list of ndarray of shape (n_test,) or (n_test, n_classes)
            Decision values of ``fold.X_test``, one array per round count.
        """
        X, y = self._validate_training_data(fold.X, fold.y)
        booster = self._train_booster(X, y, max(round_counts), fold.cached)
        return predict_raw_scores(booster, fold.X_test, round_counts)

    def _train_booster(
        self, X: np.ndarray, y: np.ndarray, round_count: int, cache: Cache
    ) -> Booster:
        objective = DWSObjective(X, y, self.cost, self.blur, self.n_iter, self.batch_size, cache)
        booster = make_booster(X, y, self._get_booster_params(), cache)
        for _ in range(round_count):
            booster.update(fobj=objective)
        return booster

    def _get_booster_params(self) -> Params:
        n_classes = len(self.classes_)
        params = LIGHTGBM_DEFAULTS | {
            "objective": "none",
            "num_class": 1 if n_classes == 2 else n_classes,
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_child_samples": self.min_child_samples,
            "colsample_bytree": self.colsample_bytree,
            "extra_trees": self.extra_trees,
            "reg_lambda": self.reg_lambda,
            "feature_pre_filter": False,
            "seed": check_random_state(self.random_state).randint(MAX_SEED),
            "num_threads": 1,
        }
        del params["n_estimators"]
        return params
