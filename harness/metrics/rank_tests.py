"""Tests of classifiers across independent data sets (Demšar 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from harness.metrics.statistical_tests import ALPHA, Estimate, compute_corrected_t_test

TIE_DECIMALS = 12


@dataclass(frozen=True)
class FriedmanResult:
    """Friedman's test that all classifiers have the same mean rank.

    Attributes
    ----------
    problem_count, classifier_count : int
    statistic, p : float
        The chi-square statistic, corrected for ties, and its p-value.
    critical_difference : float
        The difference in mean rank that Nemenyi's test finds significant at the 5% level.
    """

    problem_count: int
    classifier_count: int
    statistic: float = np.nan
    p: float = np.nan
    critical_difference: float = np.nan


def compute_ranks(losses: np.ndarray) -> np.ndarray:
    """Rank each row of `losses`, of shape (n_problems, n_classifiers), averaging ties."""
    return stats.rankdata(losses.round(TIE_DECIMALS), axis=1)


def count_wins(ranks: np.ndarray) -> np.ndarray:
    """Return how often each column of `ranks` is first. Tied classifiers share a win."""
    is_first = ranks == ranks.min(axis=1, keepdims=True, initial=np.inf)
    return (is_first / is_first.sum(axis=1, keepdims=True)).sum(axis=0)


def compute_friedman_test(ranks: np.ndarray) -> FriedmanResult:
    """Test `ranks` of shape (n_problems, n_classifiers). It needs two of each."""
    problem_count, classifier_count = ranks.shape
    if min(ranks.shape) < 2:
        return FriedmanResult(problem_count, classifier_count)
    deviations = ranks - (classifier_count + 1) / 2
    total_squares = (deviations**2).sum()
    statistic = 0.0
    if total_squares > 0:
        statistic = (classifier_count - 1) * (deviations.sum(axis=0) ** 2).sum() / total_squares
    critical_range = stats.studentized_range.ppf(1 - ALPHA, classifier_count, np.inf)
    return FriedmanResult(
        problem_count=problem_count,
        classifier_count=classifier_count,
        statistic=float(statistic),
        p=float(stats.chi2.sf(statistic, classifier_count - 1)),
        critical_difference=float(critical_range * _compute_rank_error(*ranks.shape)),
    )


def compute_nemenyi_p(rank_difference: float, problem_count: int, classifier_count: int) -> float:
    """Return the p-value of a difference in mean rank, adjusted for all pairs."""
    studentized_range = abs(rank_difference) / _compute_rank_error(problem_count, classifier_count)
    return float(stats.studentized_range.sf(studentized_range, classifier_count, np.inf))


def _compute_rank_error(problem_count: int, classifier_count: int) -> float:
    return (classifier_count * (classifier_count + 1) / (12 * problem_count)) ** 0.5


def compute_wilcoxon_p(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the signed-rank test of paired `differences`."""
    differences = differences.round(TIE_DECIMALS)
    differences = differences[differences != 0]
    if len(differences) < 2:
        return 1.0
    return float(stats.wilcoxon(differences).pvalue)


def average_dependent_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of `estimates` from one cohort, as if they were perfectly correlated."""
    mean = float(np.mean([estimate.mean for estimate in estimates]))
    standard_error = float(np.mean([estimate.standard_error for estimate in estimates]))
    degrees_of_freedom = float(np.min([estimate.degrees_of_freedom for estimate in estimates]))
    return Estimate(mean).with_error(standard_error, degrees_of_freedom)


def pool_independent_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the unweighted mean of `estimates` from independent data sets, with a t interval.

    The error comes from their spread, so it includes real differences between data sets. It is
    never less than their own errors imply.
    """
    if len(estimates) == 1:
        return estimates[0]
    pooled = compute_corrected_t_test(np.array([estimate.mean for estimate in estimates]), 0)
    variances = [estimate.standard_error**2 for estimate in estimates]
    within_error = float(np.nansum(variances)) ** 0.5 / len(estimates)
    return pooled.with_error(max(pooled.standard_error, within_error), pooled.degrees_of_freedom)
