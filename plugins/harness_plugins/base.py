"""What the estimators of several classifiers have in common."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of dense arrays. A subclass defines `decision_function` or `predict_proba`."""

    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        if hasattr(self, "decision_function"):
            scores = self.decision_function(X)
        else:
            scores = self.predict_proba(X)
        if scores.ndim == 1:
            is_positive = scores > 0
            return self.classes_[is_positive.astype(int)]
        return self.classes_[scores.argmax(axis=1)]

    def _validate_training_data(
        self, X: Any, y: Any, dtype: type = np.float64
    ) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`, and return `X` as an array and `y` as class indices."""
        X, y = validate_data(self, X, y, dtype=dtype, order="C")
        check_classification_targets(y)
        self.classes_, class_indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must contain more than one class, got {self.classes_.tolist()}.")
        return X, class_indices

    def _validate_query_rows(self, X: Any, dtype: type = np.float64) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=dtype, order="C", reset=False)


def squeeze_binary_scores(scores: np.ndarray) -> np.ndarray:
    """Drop the last axis of `scores` if its length is 1, as it is for two classes."""
    if scores.shape[-1] == 1:
        return scores[..., 0]
    return scores


def encode_targets(one_hot: np.ndarray, balanced: bool = True) -> np.ndarray:
    """Return the targets of a least-squares classifier.

    Parameters
    ----------
    one_hot : boolean ndarray of shape (n_samples, n_classes)
        Labels. The row of an unlabeled sample is all False.
    balanced : bool, default=True
        If True, the targets are ``one_hot / class_prior - 1``, with mean 0. Otherwise +1 and -1.

    Returns
    -------
    Y : ndarray of shape (n_samples, n_targets)
        Zero in unlabeled rows. ``n_targets`` is 1 for two classes and ``n_classes`` otherwise.
    """
    is_labeled = one_hot.any(axis=1)
    if balanced:
        class_priors = one_hot[is_labeled].mean(axis=0)
        Y = one_hot / class_priors - 1
    else:
        Y = np.where(one_hot, 1.0, -1.0)
    Y[~is_labeled] = 0
    if one_hot.shape[1] == 2:
        return (Y[:, 1:] - Y[:, :1]) / 2
    return Y


def compute_balanced_weights(one_hot: np.ndarray) -> np.ndarray:
    """Return row weights that sum to 1 and give every class the same total.

    Parameters
    ----------
    one_hot : boolean ndarray of shape (n_samples, n_classes)

    Returns
    -------
    sample_weight : ndarray of shape (n_samples,)
    """
    class_mean_weights = one_hot / one_hot.sum(axis=0)
    return class_mean_weights.mean(axis=1)
