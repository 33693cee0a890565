"""Multiple comparisons with the best (Hsu 1984): which classifiers may have the lowest loss."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import TypeVar

import numpy as np
from scipy.special import entr, softmax, stdtr, stdtrit

from harness.metrics.statistical_tests import ALPHA, Estimate

POWER = 0.8
CURVE_POINT_COUNT = 4000
Candidate = TypeVar("Candidate")


def limit_degrees_of_freedom(difference: Estimate, smallest_class_size: int) -> Estimate:
    """Return `difference` with fewer degrees of freedom than the smallest class has subjects.

    Repeated splits reuse the same subjects. With few of them, tests at the small levels that the
    best set needs would otherwise reject too often.
    """
    limit = max(smallest_class_size - 1, 1)
    if difference.degrees_of_freedom > limit:
        return difference.with_error(difference.standard_error, limit)
    return difference


def compute_best_set_p_values(
    candidates: Sequence[Candidate],
    estimate_difference: Callable[[Candidate, Candidate], Estimate],
    smallest_class_size: int,
) -> np.ndarray:
    """Return, for each of k candidates, the adjusted p-value of its having the lowest loss.

    A candidate is ruled out, with p < 0.05, if any other beats it in a one-sided test at
    0.05 / (k - 1). Only k - 1 tests can rule out the true best, so it stays with probability 0.95.

    Parameters
    ----------
    candidates : sequence
    estimate_difference : callable
        `estimate_difference(a, b)` returns the loss of a minus the loss of b.
    smallest_class_size : int
        The number of independent subjects in the smallest class.

    Returns
    -------
    p_values : ndarray of shape (n_candidates,)
    """
    candidate_count = len(candidates)
    p_values = np.ones((candidate_count, candidate_count))
    for first, second in combinations(range(candidate_count), 2):
        difference = estimate_difference(candidates[first], candidates[second])
        difference = limit_degrees_of_freedom(difference, smallest_class_size)
        if not np.isnan(difference.t):
            p_values[first, second] = stdtr(difference.degrees_of_freedom, -difference.t)
            p_values[second, first] = stdtr(difference.degrees_of_freedom, difference.t)
    rival_count = max(candidate_count - 1, 1)
    return np.minimum(p_values.min(axis=1) * rival_count, 1)


def compute_detectable_difference(margins: Sequence[Estimate], smallest_class_size: int) -> float:
    """Return the true deficit that rules out a typical classifier with 80% power.

    Parameters
    ----------
    margins : sequence of Estimate
        The difference of each other classifier from the winner.
    smallest_class_size : int
    """
    margins = [limit_degrees_of_freedom(margin, smallest_class_size) for margin in margins]
    level = 1 - ALPHA / len(margins)
    differences = [
        margin.standard_error * stdtrit(margin.degrees_of_freedom, [level, POWER]).sum()
        for margin in margins
    ]
    return float(np.median(differences))


def convert_loss_to_accuracy(loss_difference: float, best_loss: float, class_count: int) -> float:
    """Return the balanced accuracy that a rise in class-balanced log loss typically costs.

    It is exact for a calibrated classifier of equally separated Gaussian classes.

    Parameters
    ----------
    loss_difference : float
    best_loss : float
        The loss that the rise starts from. Near chance, the rise is taken to end at chance.
    class_count : int
    """
    losses, accuracies = _compute_gaussian_curve(class_count)
    worse_loss = np.minimum(best_loss + loss_difference, np.log(class_count))
    better, worse = np.interp([worse_loss - loss_difference, worse_loss], losses, accuracies)
    return float(better - worse)


@cache
def _compute_gaussian_curve(class_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the Bayes classifier's loss, increasing, and its accuracy, as the classes converge."""
    noise = np.random.default_rng(0).normal(size=(CURVE_POINT_COUNT, class_count))
    true_class = np.eye(class_count)[0]
    losses, accuracies = [], []
    for separation in np.linspace(6, 0.1, 40):
        posteriors = softmax(separation * (noise + separation * true_class), axis=1)
        # For calibrated posteriors these have the means of the loss and the accuracy, less noisily.
        losses.append(entr(posteriors).sum(axis=1).mean())
        accuracies.append(posteriors.max(axis=1).mean())
    return np.array([*losses, np.log(class_count)]), np.array([*accuracies, 1 / class_count])
