"""Intervals and tests from the held-out subjects, for splits too few to show their own variance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.metrics.statistical_tests import Estimate, compute_corrected_t_test

RESAMPLE_COUNT = 400
# Resampling held-out subjects leaves the models fixed, but each subject also trains the models of
# the other splits. At worst two splits then repeat one another, which doubles the variance.
TRAINING_VARIANCE_FACTOR = 2.0
MAX_BOOTSTRAP_ONLY_SPLITS = 10


@dataclass(frozen=True)
class Resamples:
    """Bootstrap samples of some rows.

    Attributes
    ----------
    counts : ndarray of shape (n_resamples, n_samples)
        How often each row is drawn.
    scales : ndarray of shape (n_samples,)
        The weight of one draw of each row.
    """

    counts: np.ndarray
    scales: np.ndarray

    def select(self, rows: np.ndarray) -> "Resamples":
        """Return the samples of the rows at these indices."""
        return Resamples(self.counts[:, rows], self.scales[rows])


def draw_resamples(
    clusters: np.ndarray, strata: np.ndarray, seed: int, resample_count: int = RESAMPLE_COUNT
) -> Resamples:
    """Resample whole clusters within each stratum.

    A stratum of n clusters gets n - 1 draws (Rao and Wu 1988), as n draws would understate the
    variance of a small one.

    Parameters
    ----------
    clusters, strata : ndarray of shape (n_samples,)
        A cluster belongs to the stratum of its first row.
    seed, resample_count : int
    """
    _, first_rows, cluster_index = np.unique(clusters, return_index=True, return_inverse=True)
    cluster_strata = strata[first_rows]
    counts = np.ones((resample_count, len(first_rows)), dtype=np.uint8)
    scales = np.ones(len(first_rows))
    generator = np.random.default_rng(seed)
    for stratum in np.unique(cluster_strata):
        members = np.flatnonzero(cluster_strata == stratum)
        size = len(members)
        if size > 1:
            probabilities = np.full(size, 1 / size)
            counts[:, members] = generator.multinomial(size - 1, probabilities, resample_count)
            scales[members] = size / (size - 1)
    return Resamples(counts, scales).select(cluster_index)


def count_clusters_by_class(clusters: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the number of distinct `clusters` in each class that occurs in `y`."""
    return np.array([len(np.unique(clusters[y == label])) for label in np.unique(y)])


def compute_bootstrap_test(
    values: np.ndarray,
    replicates: np.ndarray,
    class_sizes: Sequence[np.ndarray],
    test_share: float,
    bounds: tuple[float, float],
) -> Estimate:
    """Estimate a mean over splits that hold out different subjects.

    Parameters
    ----------
    values : ndarray of shape (n_splits,)
        Scores or paired differences. Splits with NaN are left out.
    replicates : ndarray of shape (n_splits, n_resamples)
        The same values in each bootstrap sample.
    class_sizes : sequence of ndarray
        For each split, the result of `count_clusters_by_class`.
    test_share : float
        For the corrected t test, which takes over if many splits differ by more than their
        subjects explain.
    bounds : (float, float)
        The range of the metric.
    """
    corrected = compute_corrected_t_test(values, test_share)
    used = np.flatnonzero(np.isfinite(values))
    if len(used) == 0:
        return corrected

    # A sample in which the metric is undefined adds no variance in that split.
    deviations = np.nan_to_num(replicates[used] - values[used, None])
    variance = TRAINING_VARIANCE_FACTOR * deviations.mean(axis=0).var(ddof=1)
    sizes = np.concatenate([class_sizes[index] for index in used.tolist()])
    if np.isfinite(bounds).all():
        scale = min(bounds[1] - bounds[0], 1)
        variance = max(variance, scale**2 * _compute_variance_floor(sizes))
    standard_error = float(variance) ** 0.5

    if len(used) > MAX_BOOTSTRAP_ONLY_SPLITS and corrected.standard_error > standard_error:
        return corrected
    return corrected.with_error(standard_error, _compute_degrees_of_freedom(sizes))


def _compute_variance_floor(stratum_sizes: np.ndarray) -> float:
    """Return the variance of a mean of recalls that are each uncertain by one subject.

    The bootstrap finds no variance in a stratum that is classified without error.
    """
    variances = np.minimum(1 / stratum_sizes**2, 0.25 / stratum_sizes)
    return variances.sum() / len(stratum_sizes) ** 2


def _compute_degrees_of_freedom(stratum_sizes: np.ndarray) -> float:
    """Return Satterthwaite's approximation, if subjects are equally variable in every stratum."""
    variances = 1 / stratum_sizes
    return float(variances.sum() ** 2 / (variances**2 / np.maximum(stratum_sizes - 1, 1)).sum())
