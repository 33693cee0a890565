"""The net benefit of each two-class series, against treating everyone and treating no one."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.metrics.clinical_utility import compute_net_benefit
from harness.results.cutoffs.binary_samples import SAMPLE_COLUMNS, iterate_binary_samples
from harness.results.tables import build_table

if TYPE_CHECKING:
    from harness.results.results import Results

THRESHOLDS = np.array([1, 2, *range(5, 100, 5)]) / 100
DECISION_CURVE_COLUMNS = {
    **SAMPLE_COLUMNS,
    **dict.fromkeys(["threshold", "net_benefit", "treat_all", "treat_none"], float),
}


def build_decision_curve_table(results: "Results") -> pd.DataFrame:
    """Return `Results.decision_curves`."""
    rows = []
    for sample in iterate_binary_samples(results):
        net_benefit = compute_net_benefit(
            sample.is_positive, sample.probabilities, sample.weights, THRESHOLDS
        )
        treat_all = (sample.prevalence - THRESHOLDS) / (1 - THRESHOLDS)
        for point in np.column_stack([THRESHOLDS, net_benefit, treat_all]).tolist():
            rows.append([*sample.key, sample.cohort, *point, 0.0])
    return build_table(rows, DECISION_CURVE_COLUMNS)
