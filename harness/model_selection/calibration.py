"""Turn any classifier's raw scores into probabilities, with a temperature and a bias per class."""

from dataclasses import dataclass

import numpy as np

L2_PENALTY = 0.25  # On standardised scores. It matters only when the classes are separable.
MIN_SLOPE = 1e-3
MIN_SCALE = 1e-9
MAX_NEWTON_ITERATIONS = 100
STEP_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Calibration:
    """The map p = softmax(slope * scores + bias).

    Attributes
    ----------
    slope : float
        The inverse temperature.
    bias : list of float
        One value per class.
    priors : list of float
        Each class's share of the training subjects.
    """

    slope: float
    bias: list[float]
    priors: list[float]

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return probabilities for `scores` of shape (n_samples, n_classes)."""
        return np.exp(_compute_log_softmax(self.slope * scores + self.bias))


def fit_calibrations(
    scores: np.ndarray, y: np.ndarray, sample_weight: np.ndarray
) -> tuple[list[Calibration], np.ndarray]:
    """Calibrate many candidates at once.

    Parameters
    ----------
    scores : ndarray of shape (n_candidates, n_samples, n_classes)
    y : ndarray of shape (n_samples,)
        Class indices.
    sample_weight : ndarray of shape (n_samples,)

    Returns
    -------
    calibrations : list of Calibration
    losses : ndarray of shape (n_candidates,)
        The class-balanced log loss of each calibrated candidate.
    """
    class_count = scores.shape[2]
    total_weight = sample_weight.sum()
    targets = (y == np.arange(class_count)[:, None]) * sample_weight
    priors = np.maximum(targets.sum(axis=1) / total_weight, 1e-12)

    # The samples go last, on NumPy's contiguous axis.
    standardized = np.ascontiguousarray(scores.transpose(0, 2, 1))
    standardized = standardized - standardized.mean(axis=1, keepdims=True)
    means = standardized @ sample_weight / total_weight
    standardized -= means[..., None]
    scales = standardized.std(axis=(1, 2))
    # Constant scores have no scale, and dividing by a tiny one would make the refit overconfident.
    scales[scales < MIN_SCALE] = 1
    standardized /= scales[:, None, None]

    coefficients = _solve_newton(standardized, targets, np.log(priors))
    # Scores that point the wrong way are not flipped: the temperature stays positive.
    coefficients[coefficients[:, 0] < MIN_SLOPE] = [MIN_SLOPE] + [0] * class_count

    balanced_logits = coefficients[:, :1, None] * standardized + coefficients[:, 1:, None]
    balanced_targets = targets / priors[:, None]
    log_likelihoods = (_compute_log_softmax(balanced_logits) * balanced_targets).sum(axis=(1, 2))
    losses = -log_likelihoods / total_weight / class_count

    slopes = coefficients[:, 0] / scales
    biases = coefficients[:, 1:] + np.log(priors) - slopes[:, None] * means
    calibrations = [
        Calibration(slope, bias, priors.tolist())
        for slope, bias in zip(slopes.tolist(), biases.tolist())
    ]
    return calibrations, losses


def _compute_log_softmax(logits: np.ndarray) -> np.ndarray:
    """Normalise along axis 1. On small arrays this is several times faster than SciPy's."""
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _solve_newton(scores: np.ndarray, targets: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return each candidate's slope and biases. A step that increases the loss is halved."""
    candidate_count, class_count, _ = scores.shape
    sample_weight = targets.sum(axis=0)
    class_totals = np.tile(targets.sum(axis=1), (candidate_count, 1))
    observed_statistics = np.column_stack([(scores * targets).sum(axis=(1, 2)), class_totals])

    coefficients = np.zeros((candidate_count, class_count + 1))
    step = np.zeros_like(coefficients)
    best_loss = np.full(candidate_count, np.inf)
    for _ in range(MAX_NEWTON_ITERATIONS):
        proposal = coefficients + step
        logits = proposal[:, :1, None] * scores + (proposal[:, 1:] + offset)[..., None]
        log_probabilities = _compute_log_softmax(logits)
        penalty = L2_PENALTY / 2 * (proposal**2).sum(axis=1)
        loss = penalty - (log_probabilities * targets).sum(axis=(1, 2))

        expected_statistics, hessian = _compute_moments(
            np.exp(log_probabilities), scores, sample_weight
        )
        descent = observed_statistics - expected_statistics - L2_PENALTY * proposal
        newton_step = np.linalg.solve(hessian, descent[..., None])[..., 0]

        is_improved = loss <= best_loss + 1e-9
        coefficients[is_improved] = proposal[is_improved]
        best_loss[is_improved] = loss[is_improved]
        step = np.where(is_improved[:, None], newton_step, step / 2)
        if np.abs(step).max() < STEP_TOLERANCE:
            break
    return coefficients + step


def _compute_moments(
    probabilities: np.ndarray, scores: np.ndarray, sample_weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected sufficient statistics, and the Hessian of the penalised loss."""
    class_count = scores.shape[1]
    weighted_scores = probabilities * scores
    row_means = np.concatenate([weighted_scores.sum(axis=1, keepdims=True), probabilities], axis=1)
    expected_statistics = row_means @ sample_weight

    outer_products = (row_means * sample_weight) @ row_means.transpose(0, 2, 1)
    hessian = L2_PENALTY * np.eye(class_count + 1) - outer_products
    hessian[:, 0, 0] += ((weighted_scores * scores) @ sample_weight).sum(axis=1)
    bias_indices = np.arange(1, class_count + 1)
    hessian[:, bias_indices, bias_indices] += expected_statistics[:, 1:]
    hessian[:, 0, 1:] += weighted_scores @ sample_weight
    hessian[:, 1:, 0] = hessian[:, 0, 1:]
    return expected_statistics, hessian
