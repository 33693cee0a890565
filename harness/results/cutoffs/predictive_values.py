"""The predictive values of each cut-off rule, at the cohort's prevalence and at those requested."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.metrics.clinical_utility import estimate_predictive_value
from harness.metrics.proportions import IntervalEstimate
from harness.results.cutoffs.binary_samples import SAMPLE_COLUMNS, list_interval_columns

if TYPE_CHECKING:
    from harness.results.results import Results


def build_predictive_value_table(results: "Results") -> pd.DataFrame:
    """Return `Results.predictive_values`, which follows from `Results.cutoffs` by Bayes' rule."""
    parts = [results.cutoffs.assign(is_cohort_prevalence=True)]
    for value in sorted(set(results.settings.prevalence)):
        parts.append(results.cutoffs.assign(prevalence=value, is_cohort_prevalence=False))
    cutoffs = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    prevalence = cutoffs.prevalence.to_numpy()
    true_positive_rate = _get_estimate(cutoffs, "true_positive_rate")
    true_negative_rate = _get_estimate(cutoffs, "true_negative_rate")
    false_positive_rate = _get_estimate(cutoffs, "specificity").compute_complement()
    false_negative_rate = _get_estimate(cutoffs, "sensitivity").compute_complement()
    ppv = estimate_predictive_value(true_positive_rate, false_positive_rate, prevalence)
    npv = estimate_predictive_value(true_negative_rate, false_negative_rate, 1 - prevalence)
    intermediate_share = prevalence * (cutoffs.sensitivity - true_positive_rate.value)
    intermediate_share += (1 - prevalence) * (cutoffs.specificity - true_negative_rate.value)

    return cutoffs[[*SAMPLE_COLUMNS, "rule", "prevalence", "is_cohort_prevalence"]].assign(
        ppv=ppv.value,
        npv=npv.value,
        ppv_ci_low=ppv.ci_low,
        ppv_ci_high=ppv.ci_high,
        npv_ci_low=npv.ci_low,
        npv_ci_high=npv.ci_high,
        intermediate_share=np.maximum(intermediate_share, 0),
    )


def _get_estimate(cutoffs: pd.DataFrame, name: str) -> IntervalEstimate:
    return IntervalEstimate(*cutoffs[[name, *list_interval_columns([name])]].to_numpy().T)
