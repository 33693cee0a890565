"""Normal linear models of values that are known only to lie in intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

MAX_ITERATIONS = 100
TOLERANCE = 0.005
# An intercept and batch indicators are collinear, and NumPy's default can fail to detect it.
RANK_TOLERANCE = 1e-10
MIN_SCALE = 1e-3
MIN_INTERVAL_WIDTH = 1e-6
LOG_SQRT_TWO_PI = np.log(2 * np.pi) / 2


@dataclass(frozen=True)
class Intervals:
    """Finite bounds, both of shape (n_samples, n_columns)."""

    lower: np.ndarray
    upper: np.ndarray

    def select_columns(self, column_indices: np.ndarray) -> Self:
        """Return the intervals of some columns."""
        return type(self)(self.lower[:, column_indices], self.upper[:, column_indices])

    def select_rows(self, row_indices: np.ndarray) -> Self:
        """Return the intervals of some rows."""
        return type(self)(self.lower[row_indices], self.upper[row_indices])


class TruncatedNormal:
    """Normal distributions restricted to intervals. The arguments broadcast to one shape."""

    def __init__(self, means: np.ndarray, scales: np.ndarray, intervals: Intervals) -> None:
        lower_scores = (intervals.lower - means) / scales
        upper_scores = np.maximum(
            (intervals.upper - means) / scales, lower_scores + MIN_INTERVAL_WIDTH
        )
        # The distribution function is accurate in its left tail, so right tails are mirrored.
        is_mirrored = lower_scores + upper_scores > 0
        self.means = means
        self.signed_scales = np.where(is_mirrored, -scales, scales)
        self.left = np.where(is_mirrored, -upper_scores, lower_scores)
        self.right = np.where(is_mirrored, -lower_scores, upper_scores)
        self.log_right_cdf = log_ndtr(self.right)
        self.relative_mass = -np.expm1(log_ndtr(self.left) - self.log_right_cdf)

    def compute_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the variances."""
        log_normalizer = self.log_right_cdf + np.log(self.relative_mass) + LOG_SQRT_TWO_PI
        left_density = np.exp(-(self.left**2) / 2 - log_normalizer)
        right_density = np.exp(-(self.right**2) / 2 - log_normalizer)
        mean_scores = np.clip(left_density - right_density, self.left, self.right)
        second_moments = 1 + self.left * left_density - self.right * right_density
        variances = np.clip(second_moments - mean_scores**2, 0, 1) * self.signed_scales**2
        return self.means + self.signed_scales * mean_scores, variances

    def draw_values(self, uniforms: np.ndarray) -> np.ndarray:
        """Return one value of each distribution, by inverting its distribution function."""
        scores = ndtri_exp(self.log_right_cdf + np.log1p(-uniforms * self.relative_mass))
        return self.means + self.signed_scales * np.clip(scores, self.left, self.right)


def fit_interval_regression(
    design: np.ndarray, intervals: Intervals, initial_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a normal linear model to each column, by expectation maximisation.

    Parameters
    ----------
    design : ndarray of shape (n_samples, n_terms)
    intervals : Intervals
    initial_values : ndarray of shape (n_samples, n_columns)

    Returns
    -------
    coefficients : ndarray of shape (n_terms, n_columns)
    scales : ndarray of shape (n_columns,)
        The residual standard deviations.
    """
    pseudo_inverse = np.linalg.pinv(design, rtol=RANK_TOLERANCE)
    coefficients = pseudo_inverse @ initial_values
    scales = np.maximum((initial_values - design @ coefficients).std(axis=0), MIN_SCALE)
    active = np.arange(len(scales))
    for _ in range(MAX_ITERATIONS):
        old_means = design @ coefficients[:, active]
        latent = TruncatedNormal(old_means, scales[active], intervals.select_columns(active))
        expected_values, variances = latent.compute_moments()
        coefficients[:, active] = pseudo_inverse @ expected_values
        new_means = design @ coefficients[:, active]
        new_variances = ((expected_values - new_means) ** 2 + variances).mean(axis=0)
        new_scales = np.maximum(np.sqrt(new_variances), MIN_SCALE)

        changes = np.abs(new_means - old_means).mean(axis=0) + np.abs(new_scales - scales[active])
        scales[active] = new_scales
        active = active[changes > TOLERANCE * new_scales]
        if len(active) == 0:
            break
    return coefficients, scales


def estimate_offsets(means: np.ndarray, scales: np.ndarray, intervals: Intervals) -> np.ndarray:
    """Return the shifts, of shape (n_columns,), that best fit `means` to `intervals`."""
    offsets = np.zeros(len(scales))
    for _ in range(MAX_ITERATIONS):
        expected_values = TruncatedNormal(means + offsets, scales, intervals).compute_moments()[0]
        changes = (expected_values - means).mean(axis=0) - offsets
        offsets += changes
        if (np.abs(changes) <= TOLERANCE * scales).all():
            break
    return offsets
