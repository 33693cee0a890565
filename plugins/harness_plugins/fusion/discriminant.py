"""A ridge linear discriminant for one modality, which reads measured values alone.

A score is a sum of one term per measured value. Every term is centred on held-out rows with equal
class weights, so a value's presence carries no evidence and an absent value adds zero.
"""

from dataclasses import dataclass

import numpy as np

from harness_plugins.base import compute_balanced_weights
from harness_plugins.rls.solvers import solve_shifted_systems

# Multiples of the mean squared norm of the residual rows, strongest first so that it wins a tie.
RIDGE_VALUES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
FOLD_COUNT = 5
EPSILON = 1e-12


@dataclass(frozen=True)
class Discriminant:
    """The class scores ``X @ coef + is_measured @ offsets``, with zero in `X` where not measured.

    Attributes
    ----------
    coef, offsets : ndarray of shape (n_features, n_classes)
    held_out_scores : ndarray of shape (n_samples, n_classes)
        The score of each training row by a model that did not see its group.
    z_score : float
        The evidence that `held_out_scores` favour the true class.
    """

    coef: np.ndarray
    offsets: np.ndarray
    held_out_scores: np.ndarray
    z_score: float


def fit_discriminant(
    X: np.ndarray, is_measured: np.ndarray, one_hot: np.ndarray, groups: np.ndarray, power: float
) -> Discriminant:
    """Average the models of a cross-validation, at the ridge with the best held-out scores.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Standardized values of the rows that have the modality.
    is_measured : boolean ndarray of shape (n_samples, n_features)
    one_hot : boolean ndarray of shape (n_samples, n_classes)
    groups : ndarray of shape (n_samples,)
        Rows with the same value stay in one fold.
    power : float
        A feature's weight is the distance between its class means, to this power.
    """
    _, groups = np.unique(groups, return_inverse=True)
    fold_masks = _assign_folds(one_hot, groups)
    is_measured = _mask_rare_classes(is_measured, one_hot, fold_masks)
    # The axes are ridge, feature and class.
    coef = np.zeros((len(RIDGE_VALUES), X.shape[1], one_hot.shape[1]))
    offsets = np.zeros_like(coef)
    thresholds = np.zeros_like(coef)
    scores = np.zeros((len(RIDGE_VALUES), *one_hot.shape))
    for is_held_out in fold_masks:
        train = ~is_held_out
        center, fold_coef = _fit_path(X[train], is_measured[train], one_hot[train], power)
        centered_X = (X - center) * is_measured * is_held_out[:, None]
        scores += centered_X @ fold_coef
        coef += fold_coef / len(fold_masks)
        offsets -= center[:, None] * fold_coef / len(fold_masks)
        thresholds += fold_coef * _compute_boundaries(centered_X, is_measured, one_hot)

    scores -= is_measured @ thresholds
    offsets -= thresholds
    z_scores = [_compute_z_score(ridge_scores, one_hot, groups) for ridge_scores in scores]
    best = int(np.argmax(np.round(z_scores, 9)))
    return Discriminant(coef[best], offsets[best], scores[best], z_scores[best])


def _assign_folds(one_hot: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Return the row mask of each fold, stratified by the class of each group's first row."""
    _, first_rows = np.unique(groups, return_index=True)
    group_order = np.argsort(one_hot[first_rows].argmax(axis=1), kind="stable")
    fold_indices = group_order.argsort()[groups] % FOLD_COUNT
    return [fold_indices == index for index in np.unique(fold_indices)]


def _mask_rare_classes(
    is_measured: np.ndarray, one_hot: np.ndarray, fold_masks: list[np.ndarray]
) -> np.ndarray:
    """Hide a class's values of a feature if they lie in one fold, since none can validate them."""
    is_in_fold = [_count_by_class(is_measured[mask], one_hot[mask]) > 0 for mask in fold_masks]
    is_validated = np.sum(is_in_fold, axis=0) >= 2
    return is_measured & is_validated[one_hot.argmax(axis=1)]


def _count_by_class(is_measured: np.ndarray, one_hot: np.ndarray) -> np.ndarray:
    return one_hot.T.astype(float) @ is_measured


def _compute_class_means(
    X: np.ndarray, is_measured: np.ndarray, one_hot: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the class means, and their deviations from it, over measured values.

    A class without a value of a feature has no deviation there.
    """
    counts = _count_by_class(is_measured, one_hot)
    means = one_hot.T @ (X * is_measured) / np.maximum(counts, 1)
    has_values = counts > 0
    center = means.sum(axis=0) / np.maximum(has_values.sum(axis=0), 1)
    return center, (means - center) * has_values


def _fit_path(
    X: np.ndarray, is_measured: np.ndarray, one_hot: np.ndarray, power: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre, and coefficients of shape (n_ridges, n_features, n_classes)."""
    center, deviations = _compute_class_means(X, is_measured, one_hot)
    residuals = (X - center - one_hot @ deviations) * is_measured
    # The scatter of a feature grows with its number of values, and so must its right-hand side.
    targets = (deviations * is_measured.sum(axis=0)).T
    feature_weights = np.linalg.norm(targets, axis=1) ** power
    feature_weights /= max(feature_weights.max(), EPSILON)
    coef = _solve_ridge_path(residuals * feature_weights, targets * feature_weights[:, None])
    return center, coef * feature_weights[:, None]


def _solve_ridge_path(residuals: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve ``(R'R + shift * I) coef = targets`` for each ridge, in the smaller dimension."""
    row_count, column_count = residuals.shape
    mean_squared_norm = np.square(residuals).sum() / max(row_count, 1)
    shifts = np.multiply(RIDGE_VALUES, max(mean_squared_norm, 1e-6))
    if column_count <= row_count or row_count == 0:
        coef = solve_shifted_systems(residuals.T @ residuals, targets, shifts.tolist())
        return coef.swapaxes(0, 1)
    # The Woodbury identity.
    dual_coef = solve_shifted_systems(residuals @ residuals.T, residuals @ targets, shifts.tolist())
    return (targets - residuals.T @ dual_coef.swapaxes(0, 1)) / shifts[:, None, None]


def _compute_boundaries(
    centered_X: np.ndarray, is_measured: np.ndarray, one_hot: np.ndarray
) -> np.ndarray:
    """Return the point midway between each class's mean and the centre, as (feature, class).

    Training means would favour the larger class, whose mean has the smaller sampling error, and
    so reveal who was measured.
    """
    center, deviations = _compute_class_means(centered_X, is_measured, one_hot)
    return (center + deviations / 2).T


def _compute_z_score(scores: np.ndarray, one_hot: np.ndarray, groups: np.ndarray) -> float:
    """Return the class-balanced mean margin of the true class, over its cluster-robust error."""
    has_rows = one_hot.any(axis=0)
    scores, one_hot = scores[:, has_rows], one_hot[:, has_rows]
    margins = scores[one_hot] - scores.mean(axis=1)
    group_sums = np.bincount(groups, margins * compute_balanced_weights(one_hot))
    return float(group_sums.sum() / max(np.linalg.norm(group_sums), EPSILON))
