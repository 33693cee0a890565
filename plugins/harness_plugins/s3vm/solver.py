"""The smooth S3VM objective of Chapelle and Zien (2005) on explicit features, and its solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

BELL_SHARPNESS = 3.0  # exp(-3 * f**2) is a smooth approximation of max(0, 1 - |f|).
# The objective is not convex, so the unlabeled weight rises through these values.
STAGE_WEIGHTS = (0.03, 0.1, 0.3, 1.0, 3.0)
MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class S3VMObjective:
    """A ridge penalty, a squared hinge on labelled rows, and a bell-shaped loss on the others.

    Its argument `coef` has the shape (n_components + 1, n_targets). The last row is the intercept,
    which has no penalty. Targets are independent one-vs-rest problems.

    Attributes
    ----------
    features : ndarray of shape (n_labeled + n_unlabeled, n_components)
        The labelled rows come first.
    signs : ndarray of shape (n_labeled, n_targets)
        Targets, +1 or -1.
    sample_weight : ndarray of shape (n_labeled, 1)
        Weights of the labelled rows, with mean 1.
    ridge : float
        Weight of the squared norm of the coefficients.
    """

    features: np.ndarray
    signs: np.ndarray
    sample_weight: np.ndarray
    ridge: float

    def evaluate(self, coef: np.ndarray, unlabeled_weight: float) -> tuple[float, np.ndarray]:
        """Return the value at `coef`, and the gradient in the shape of `coef`.

        The unlabeled rows have the total weight ``unlabeled_weight * n_labeled``.
        """
        n_labeled = len(self.signs)
        features = self.features if unlabeled_weight > 0 else self.features[:n_labeled]
        slopes = coef[:-1]
        scores = features @ slopes + coef[-1]

        violations = np.maximum(1 - self.signs * scores[:n_labeled], 0)
        weighted_violations = self.sample_weight * violations
        value = self.ridge * np.vdot(slopes, slopes) + np.vdot(weighted_violations, violations)
        score_gradient = -2 * self.signs * weighted_violations

        if unlabeled_weight > 0:
            unlabeled_scores = scores[n_labeled:]
            row_weight = unlabeled_weight * n_labeled / len(unlabeled_scores)
            bell_losses = row_weight * np.exp(-BELL_SHARPNESS * unlabeled_scores**2)
            value += bell_losses.sum()
            bell_gradient = -2 * BELL_SHARPNESS * unlabeled_scores * bell_losses
            score_gradient = np.concatenate([score_gradient, bell_gradient])

        gradient = np.empty_like(coef)
        gradient[:-1] = features.T @ score_gradient + 2 * self.ridge * slopes
        gradient[-1] = score_gradient.sum(axis=0)
        return value, gradient


def solve_stages(
    objective: S3VMObjective, unlabeled_weights: Sequence[float], tol: float
) -> list[np.ndarray]:
    """Minimize `objective` for each of `unlabeled_weights`.

    Each solution starts from that of the next lower stage, and the first from the supervised one.
    Only the supervised problem has a free intercept. If the unlabeled rows' features have mean 0,
    that fixes their mean score, and so they cannot all be moved into one class.

    Parameters
    ----------
    objective : S3VMObjective
    unlabeled_weights : sequence of float
        Non-negative. They are ignored if no row is unlabeled.
    tol : float
        L-BFGS stops when the relative decrease of the objective is below this.

    Returns
    -------
    coefs : list of ndarray of shape (n_components + 1, n_targets)
    """
    n_samples, n_components = objective.features.shape
    n_labeled, n_targets = objective.signs.shape
    supervised_coef = _minimize(objective, np.zeros((n_components + 1, n_targets)), 0.0, tol)
    if n_labeled == n_samples:
        return [supervised_coef] * len(unlabeled_weights)

    coef_by_weight = {0.0: supervised_coef}
    for final_weight in unlabeled_weights:
        lower_weights = [weight for weight in STAGE_WEIGHTS if weight < final_weight]
        coef = supervised_coef
        for weight in [*lower_weights, final_weight]:
            if weight not in coef_by_weight:
                coef_by_weight[weight] = _minimize(objective, coef, weight, tol)
            coef = coef_by_weight[weight]
    return [coef_by_weight[weight] for weight in unlabeled_weights]


def _minimize(
    objective: S3VMObjective, initial_coef: np.ndarray, unlabeled_weight: float, tol: float
) -> np.ndarray:
    def evaluate_flat(flat_coef: np.ndarray) -> tuple[float, np.ndarray]:
        coef = flat_coef.reshape(initial_coef.shape)
        value, gradient = objective.evaluate(coef, unlabeled_weight)
        if unlabeled_weight > 0:
            gradient[-1] = 0
        return value, gradient.ravel()

    result = minimize(
        evaluate_flat,
        initial_coef.ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"ftol": tol, "gtol": 0, "maxiter": MAX_ITERATIONS},
    )
    return result.x.reshape(initial_coef.shape)
