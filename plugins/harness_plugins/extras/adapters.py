"""Estimators that give the optional libraries the parameters that the harness sets.

Each library is imported by `fit`, so this module imports without them. All adapters take `device`
("cpu" or "cuda") and `random_state`.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from harness import Fold
from harness_plugins.base import BaseClassifier
from harness_plugins.extras.checkpoints import (
    TABICL_CHECKPOINT,
    TABPFN_CHECKPOINT,
    resolve_checkpoint_path,
)

VALIDATION_FOLD_COUNT = 5  # RealMLP stops early on one of them.


class CatBoostAdapter(BaseClassifier):
    """`catboost.CatBoostClassifier`, silent and without log files.

    Parameters
    ----------
    n_estimators, depth, l2_leaf_reg, learning_rate
        As in CatBoost.
    n_jobs : int, default=1
        Number of threads.
    """

    def __init__(
        self,
        n_estimators: int = 300,
        depth: int = 4,
        l2_leaf_reg: float = 3.0,
        learning_rate: float = 0.05,
        n_jobs: int = 1,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit `model_` to `X` of shape (n_samples, n_features) and `y` of shape (n_samples,)."""
        from catboost import CatBoostClassifier

        X, y = self._validate_training_data(X, y)
        self.model_ = CatBoostClassifier(
            iterations=self.n_estimators,
            depth=self.depth,
            l2_leaf_reg=self.l2_leaf_reg,
            learning_rate=self.learning_rate,
            # Their defaults depend on the number of rounds, so a path would not be one fit.
            boosting_type="Plain",
            leaf_estimation_iterations=1,
            border_count=32,
            task_type="CPU" if self.device == "cpu" else "GPU",
            thread_count=self.n_jobs,
            random_seed=self.random_state,
            logging_level="Silent",
            allow_writing_files=False,
        )
        self.model_.fit(X, y)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return logits of shape (n_samples, n_classes), or (n_samples,) for two classes."""
        return self._compute_logits(self._validate_query_rows(X), self.n_estimators)

    def score_path(self, fold: Fold, round_counts: Sequence[int]) -> list[np.ndarray]:
        """Fit on a fold, and return the logits of ``fold.X_test`` after each of `round_counts`."""
        self.n_estimators = max(round_counts)
        self.fit(fold.X, fold.y)
        return [self._compute_logits(fold.X_test, round_count) for round_count in round_counts]

    def _compute_logits(self, X: np.ndarray, round_count: int) -> np.ndarray:
        return self.model_.predict(
            X, prediction_type="RawFormulaVal", ntree_end=round_count, thread_count=self.n_jobs
        )


class _ProbabilityAdapter(BaseClassifier):
    model_: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return class probabilities of shape (n_samples, n_classes)."""
        X = self._validate_query_rows(X)
        return self.model_.predict_proba(X)


class RealMLPAdapter(_ProbabilityAdapter):
    """`pytabkit.RealMLP_TD_Classifier`, stopped early on the log loss of held-out groups.

    Parameters
    ----------
    n_epochs : int, default=256
        Length of the training schedule.
    n_jobs : int, default=1
        Number of threads.
    """

    def __init__(
        self,
        n_epochs: int = 256,
        n_jobs: int = 1,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.n_epochs = n_epochs
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> Self:
        """Fit `model_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : ndarray of shape (n_samples,), optional
            Rows with the same value stay on one side of the early-stopping split.
        """
        from pytabkit import RealMLP_TD_Classifier

        X, y = self._validate_training_data(X, y)
        if groups is None:
            groups = np.arange(len(X))
        smallest_class_size = np.bincount(y).min()
        fold_count = min(VALIDATION_FOLD_COUNT, smallest_class_size, len(np.unique(groups)))
        splitter = StratifiedGroupKFold(
            max(2, fold_count), shuffle=True, random_state=self.random_state
        )
        _, validation_rows = next(splitter.split(X, y, groups))

        # Without label smoothing, as the authors advise where probabilities matter.
        self.model_ = RealMLP_TD_Classifier(
            n_epochs=self.n_epochs,
            val_metric_name="cross_entropy",
            use_ls=False,
            n_threads=self.n_jobs,
            device=self.device,
            random_state=self.random_state,
        )
        self.model_.fit(X, y, val_idxs=validation_rows)
        return self


class _PretrainedAdapter(_ProbabilityAdapter):
    def __init__(
        self,
        n_estimators: int = 8,
        model_path: str | None = None,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.model_path = model_path
        self.device = device
        self.random_state = random_state


class TabICLAdapter(_PretrainedAdapter):
    """`tabicl.TabICLClassifier`.

    Parameters
    ----------
    n_estimators : int, default=8
        Number of permuted views of the table that are averaged.
    model_path : str, optional
        A local checkpoint. By default the v2 weights are downloaded once.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Store `X` of shape (n_samples, n_features) and `y` as the context of `model_`."""
        X, y = self._validate_training_data(X, y)
        model_path = resolve_checkpoint_path(self.model_path, TABICL_CHECKPOINT)
        from tabicl import TabICLClassifier

        self.model_ = TabICLClassifier(
            n_estimators=self.n_estimators,
            model_path=model_path,
            allow_auto_download=False,
            batch_size=1,  # One view at a time, to bound memory.
            device=self.device,
            random_state=self.random_state,
        )
        self.model_.fit(X, y)
        return self


class TabPFNAdapter(_PretrainedAdapter):
    """`tabpfn.TabPFNClassifier`.

    Parameters
    ----------
    n_estimators : int, default=8
        Number of permuted views of the table that are averaged.
    model_path : str, optional
        A local checkpoint. By default the v2 weights are downloaded once.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Store `X` of shape (n_samples, n_features) and `y` as the context of `model_`."""
        X, y = self._validate_training_data(X, y)
        model_path = resolve_checkpoint_path(self.model_path, TABPFN_CHECKPOINT)
        from tabpfn import TabPFNClassifier

        self.model_ = TabPFNClassifier(
            n_estimators=self.n_estimators,
            model_path=model_path,
            # The record declares the limits. The library's own would refuse a final fit on the
            # CPU with more than 1,000 rows, after the inner folds had passed.
            ignore_pretraining_limits=True,
            device=self.device,
            random_state=self.random_state,
        )
        self.model_.fit(X, y)
        return self
