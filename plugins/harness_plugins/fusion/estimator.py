"""Late fusion of one linear discriminant per modality, for subjects who lack some."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc

from harness_plugins.base import BaseClassifier
from harness_plugins.fusion.discriminant import EPSILON, fit_discriminant

# Noise in the scores of scanned subjects alone lets a tuned threshold separate them from the rest.
# Where absence depends on the class, a modality must therefore show signal. These two constants
# are not tuned, because tuning would reward that leak.
ABSENCE_ALPHA = 0.1
MIN_Z_SCORE = 2.5  # Noise passes in about 1 fit of 30.
L2_PENALTY = 0.25  # On standardized scores. It matters only when the classes are separable.


class FusionClassifier(BaseClassifier):
    """A weighted sum of the class-balanced log odds of the modalities that a row has.

    Each modality's discriminant is fitted on all the rows that have it, and the non-negative
    weights on their out-of-fold scores. A missing value is never read, and adds zero. Standardize
    the features first.

    Parameters
    ----------
    power : float, default=0.5
        Within a modality, a feature's weight is the distance between its class means, to this
        power. Larger values suit modalities with few informative features.
    modalities : dict of str to sequence of int, optional
        Column indices of each modality. By default all columns form one modality.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    weights_ : dict of str to float
        The weight of each modality's standardized scores. An unused modality has 0.
    coef_, offsets_ : ndarray of shape (n_features, n_classes)
        A measured value ``x`` of feature ``j`` adds ``x * coef_[j] + offsets_[j]`` to the scores.
    """

    def __init__(
        self, power: float = 0.5, modalities: Mapping[str, Sequence[int]] | None = None
    ) -> None:
        self.power = power
        self.modalities = modalities

    def fit(self, X: Any, y: Any, missing: Any = None, groups: Any = None) -> Self:
        """Fit each modality's discriminant, and then their weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features, with any finite number where a value is missing.
        y : array-like of shape (n_samples,)
            Class labels.
        missing : boolean array-like of shape (n_samples, n_features), optional
            True where a value was not measured.
        groups : array-like of shape (n_samples,), optional
            Rows with the same value stay in one fold of the internal cross-validation.

        Returns
        -------
        self : FusionClassifier
        """
        if self.power < 0:
            raise ValueError(f"power must be >= 0, got {self.power}.")
        X, y = self._validate_training_data(X, y)
        is_measured = _mask_measured(X, missing)
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        one_hot = y[:, None] == np.arange(len(self.classes_))
        modalities = self.modalities or {"all": range(X.shape[1])}

        discriminants = {}
        scores = np.zeros((len(modalities), *one_hot.shape))
        has_modality = np.zeros((len(modalities), len(X)), dtype=bool)
        for index, (name, columns) in enumerate(modalities.items()):
            modality_mask = is_measured[:, columns]
            rows = np.flatnonzero(modality_mask.any(axis=1))
            if len(np.unique(y[rows])) < 2:
                continue
            discriminant = fit_discriminant(
                X[rows][:, columns],
                modality_mask[rows],
                one_hot[rows],
                groups[rows],
                self.power,
            )
            if discriminant.z_score < MIN_Z_SCORE and _is_absence_informative(modality_mask, y):
                continue
            scale = max(discriminant.held_out_scores.std(), EPSILON)
            discriminants[name] = discriminant, scale
            scores[index, rows] = discriminant.held_out_scores / scale
            has_modality[index, rows] = True

        weights = _fit_weights(scores, has_modality, one_hot)
        self.weights_ = dict(zip(modalities, weights.tolist()))
        self.coef_ = np.zeros((X.shape[1], len(self.classes_)))
        self.offsets_ = np.zeros_like(self.coef_)
        for name, (discriminant, scale) in discriminants.items():
            self.coef_[modalities[name]] += self.weights_[name] / scale * discriminant.coef
            self.offsets_[modalities[name]] += self.weights_[name] / scale * discriminant.offsets
        return self

    def decision_function(self, X: Any, missing: Any = None) -> np.ndarray:
        """Compute the class-balanced log odds, which are 0 for a row without a measured value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.
        missing : boolean array-like of shape (n_samples, n_features), optional
            True where a value was not measured.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive value predicts ``classes_[1]``.
        """
        X = self._validate_query_rows(X)
        is_measured = _mask_measured(X, missing)
        scores = (X * is_measured) @ self.coef_ + is_measured @ self.offsets_
        if len(self.classes_) == 2:
            return scores[:, 1] - scores[:, 0]
        return scores

    def predict(self, X: Any, missing: Any = None) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X, missing
            As in `decision_function`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        scores = self.decision_function(X, missing)
        class_indices = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[class_indices.astype(int)]


def _mask_measured(X: np.ndarray, missing: Any) -> np.ndarray:
    if missing is None:
        return np.ones(X.shape, dtype=bool)
    is_missing = np.asarray(missing, dtype=bool)
    if is_missing.shape != X.shape:
        raise ValueError(f"missing must have the shape of X, {X.shape}, got {is_missing.shape}.")
    return ~is_missing


def _is_absence_informative(is_measured: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the classes differ in the number of measured values per row."""
    counts = is_measured.sum(axis=1)
    if counts.min() == counts.max():
        return False
    class_sums = np.bincount(y, counts - counts.mean())
    statistic = np.sum(class_sums**2 / np.bincount(y)) / counts.var()
    return bool(chdtrc(len(class_sums) - 1, statistic) < ABSENCE_ALPHA)


def _fit_weights(scores: np.ndarray, has_modality: np.ndarray, one_hot: np.ndarray) -> np.ndarray:
    """Return non-negative logistic weights for `scores` of shape (modality, row, class).

    Each pattern of available modalities has its own intercepts, which are then discarded. They
    absorb the class proportions of the pattern, so the weights gain nothing from those.
    """
    modality_count = len(scores)
    patterns, pattern_indices = np.unique(has_modality.T, axis=0, return_inverse=True)
    intercept_shape = (len(patterns), one_hot.shape[1])

    def compute_loss_and_gradient(params: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = np.split(params, [modality_count])
        logits = np.tensordot(weights, scores, axes=1)
        logits += intercepts.reshape(intercept_shape)[pattern_indices]
        log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        errors = np.exp(log_probabilities) - one_hot
        intercept_gradient = np.zeros(intercept_shape)
        np.add.at(intercept_gradient, pattern_indices, errors)
        gradient = np.append(np.tensordot(scores, errors, axes=2), intercept_gradient)
        loss = L2_PENALTY / 2 * params @ params - log_probabilities[one_hot].sum()
        return loss, gradient + L2_PENALTY * params

    bounds = [(0, None)] * modality_count + [(None, None)] * np.prod(intercept_shape).item()
    solution = minimize(
        compute_loss_and_gradient, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds
    )
    return solution.x[:modality_count]
