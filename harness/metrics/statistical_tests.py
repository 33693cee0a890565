"""Intervals and tests for a mean over splits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
TOLERANCE = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A mean over splits, of a score or of a paired difference. What is unknown is NaN.

    Attributes
    ----------
    mean, sd : float
        The mean and the standard deviation of the splits' values.
    split_count : int
    standard_error, degrees_of_freedom : float
    ci_low, ci_high : float
        The 95% interval.
    t, p : float
        The statistic and the two-sided p-value of the mean being zero.
    """

    mean: float = np.nan
    sd: float = np.nan
    split_count: int = 0
    standard_error: float = np.nan
    degrees_of_freedom: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    t: float = np.nan
    p: float = np.nan

    def with_error(self, standard_error: float, degrees_of_freedom: float) -> Self:
        """Return this mean with the interval and the test that `standard_error` implies."""
        half_width = float(stdtrit(degrees_of_freedom, 1 - ALPHA / 2)) * standard_error
        if standard_error > TOLERANCE:
            t = self.mean / standard_error
        else:
            # Equal values give no variance to test against, unless they are all zero.
            t = 0.0 if abs(self.mean) < TOLERANCE else np.nan
        return replace(
            self,
            standard_error=standard_error,
            degrees_of_freedom=degrees_of_freedom,
            ci_low=self.mean - half_width,
            ci_high=self.mean + half_width,
            t=t,
            p=2 * float(stdtr(degrees_of_freedom, -abs(t))),
        )

    def clip_interval(self, bounds: tuple[float, float]) -> Self:
        """Return this estimate with its interval clipped to `bounds`."""
        ci_low, ci_high = np.clip([self.ci_low, self.ci_high], *bounds).tolist()
        return replace(self, ci_low=ci_low, ci_high=ci_high)


def compute_corrected_t_test(values: np.ndarray, test_share: float) -> Estimate:
    """Estimate a mean over splits that share training subjects (Nadeau and Bengio 2003).

    For J splits, the variance of the mean is s^2 (1/J + `test_share`), on J - 1 degrees of freedom.

    Parameters
    ----------
    values : ndarray of shape (n_splits,)
        NaN values are left out, so paired differences use the splits that both sides finished.
    test_share : float
        Held-out subjects divided by training subjects.
    """
    values = values[np.isfinite(values)]
    split_count = len(values)
    if split_count == 0:
        return Estimate()
    mean = float(values.sum()) / split_count
    if split_count == 1:
        return Estimate(mean, split_count=1)
    deviations = values - mean
    sd = float(deviations @ deviations / (split_count - 1)) ** 0.5
    standard_error = sd * (1 / split_count + test_share) ** 0.5
    return Estimate(mean, sd, split_count).with_error(standard_error, split_count - 1)


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's step-down adjustment of `p_values`. NaN does not count as a test."""
    p_values = np.asarray(p_values, dtype=float)
    test_count = np.isfinite(p_values).sum()
    order = np.argsort(p_values)[:test_count]
    multipliers = np.arange(test_count, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * multipliers).clip(max=1)
    return adjusted


def compute_permutation_p(observed: float, null_scores: np.ndarray) -> float:
    """Return the share of scores, the `observed` one included, that are at least as high as it."""
    exceeding_count = np.sum(null_scores >= observed - TOLERANCE)
    return float(1 + exceeding_count) / (1 + len(null_scores))
