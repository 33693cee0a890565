"""Probability thresholds for a target sensitivity or specificity in new subjects.

A subject is positive if its probability is greater than the threshold. Every function takes
`is_positive`, `probabilities` and `sample_weight` of shape (n_samples,), with weights that add up
to one for each subject.
"""

import numpy as np

TIE_TOLERANCE = 1e-9  # Relative. Equal scores of different fits differ by rounding error.


def choose_sensitivity_threshold(
    is_positive: np.ndarray, probabilities: np.ndarray, sample_weight: np.ndarray, target: float
) -> float:
    """Return the threshold that a new positive subject exceeds with probability `target`."""
    return _find_lower_bound(is_positive, probabilities, sample_weight, target, (0.0, 1.0))


def choose_specificity_threshold(
    is_positive: np.ndarray, probabilities: np.ndarray, sample_weight: np.ndarray, target: float
) -> float:
    """Return the threshold that a new negative subject stays below with probability `target`."""
    return -_find_lower_bound(~is_positive, -probabilities, sample_weight, target, (-1.0, 0.0))


def merge_crossing_thresholds(low: float, high: float) -> tuple[float, float]:
    """Return the limits of the intermediate zone, from the two single thresholds.

    If the sensitivity threshold `low` exceeds the specificity threshold `high`, every threshold
    between them meets both targets, and the zone shrinks to their midpoint.
    """
    if low <= high:
        return low, high
    midpoint = (low + high) / 2
    return midpoint, midpoint


def _find_lower_bound(
    is_member: np.ndarray,
    scores: np.ndarray,
    sample_weight: np.ndarray,
    coverage: float,
    score_range: tuple[float, float],
) -> float:
    """Return the score that a new member of a class exceeds with probability `coverage`.

    A new subject falls below the k-th lowest of n with probability k / (n + 1), so the bound is
    interpolated at rank (1 - `coverage`)(n + 1). The ends of `score_range` have ranks 0 and n + 1.
    """
    min_score, max_score = score_range
    order = scores[is_member].argsort()
    sorted_scores = scores[is_member][order]
    weights = sample_weight[is_member][order]
    ranks = weights.cumsum() + (1 - weights) / 2
    max_rank = weights.sum() + 1
    bound = np.interp(
        (1 - coverage) * max_rank,
        np.concatenate([[0], ranks, [max_rank]]),
        np.concatenate([[min_score], sorted_scores, [max_score]]),
    )
    tolerance = TIE_TOLERANCE * abs(bound)
    if np.count_nonzero(np.abs(sorted_scores - bound) <= tolerance) < 2:
        return float(bound)
    # Tied members cannot be divided, so all of them are covered.
    next_lower_score = scores[scores < bound - tolerance].max(initial=min_score)
    return float(bound + next_lower_score) / 2
