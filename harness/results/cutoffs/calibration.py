"""The calibration slope and intercept, and the precision-recall AUC, of each two-class series."""

from typing import TYPE_CHECKING

import pandas as pd

from harness.metrics.probability_statistics import (
    estimate_average_precision,
    estimate_calibration_intercept,
    estimate_calibration_slope,
)
from harness.results.cutoffs.binary_samples import (
    SAMPLE_COLUMNS,
    iterate_binary_samples,
    list_interval_columns,
)
from harness.results.tables import build_table

if TYPE_CHECKING:
    from harness.results.results import Results

ESTIMATORS = {
    "slope": estimate_calibration_slope,
    "intercept": estimate_calibration_intercept,
    "pr_auc": estimate_average_precision,
}
CALIBRATION_COLUMNS = {
    **SAMPLE_COLUMNS,
    **dict.fromkeys([*ESTIMATORS, *list_interval_columns(list(ESTIMATORS))], float),
    "people": int,
    "prevalence": float,
}


def build_calibration_table(results: "Results") -> pd.DataFrame:
    """Return `Results.calibration`."""
    rows = []
    for sample in iterate_binary_samples(results):
        arrays = (sample.is_positive, sample.probabilities, sample.weights, sample.clusters)
        estimates = [estimate(*arrays, sample.variance_factor) for estimate in ESTIMATORS.values()]
        values = [estimate.value for estimate in estimates]
        limits = [limit for estimate in estimates for limit in (estimate.ci_low, estimate.ci_high)]
        counts = [sample.subject_count, sample.prevalence]
        rows.append([*sample.key, sample.cohort, *values, *limits, *counts])
    return build_table(rows, CALIBRATION_COLUMNS)
