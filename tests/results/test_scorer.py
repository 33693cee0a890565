import numpy as np
import pandas as pd
import pytest

from harness import (
    Metric,
    Predictions,
)
from tests.results.synthetic_study import (
    TASK,
    SimulatedStore,
    replace_columns,
    simulate_results,
)


def compute_error_rate(y_true, y_pred, y_prob, sample_weight):
    return np.mean(y_true != y_pred)


def overwrite_and_raise(y_true, y_pred, y_prob, sample_weight):
    y_pred[:] = 0
    raise ZeroDivisionError("no denominator")


ERROR_RATE = Metric(
    "error", "Error rate", compute_error_rate, greater_is_better=False, bounds=(0, 1)
)


@pytest.mark.parametrize("table", ["summary", "scores", "comparisons", "reference_comparisons"])
def test_plugin_metric_reaches_table(table):
    results = simulate_results({"a": 1, "b": 2}, [ERROR_RATE], reference="a")
    assert "error" in set(getattr(results, table).metric)


def test_plugin_metric_is_clipped_to_its_bounds():
    summary = simulate_results({"a": 3}, [ERROR_RATE]).summary.set_index("metric")
    assert summary["mean"].error == pytest.approx(1 - summary["mean"].accuracy)
    assert summary.ci_low.error == 0


def test_plugin_metric_that_ignores_weights_is_resampled():
    summary = simulate_results({"a": 1}, [ERROR_RATE], split_column="site").summary.set_index(
        "metric"
    )
    widths = summary.ci_high - summary.ci_low
    assert widths.error == pytest.approx(widths.accuracy, rel=0.05)


@pytest.mark.parametrize("split_column", [None, "site"])
def test_metric_that_raises_loses_only_its_own_values(split_column):
    options = {"separations": {"a": 1, "b": 2}, "split_column": split_column}
    results = simulate_results(metrics=[Metric("broken", "Broken", overwrite_and_raise)], **options)
    is_broken = results.summary.metric == "broken"
    assert results.summary["mean"][is_broken].isna().all()
    pd.testing.assert_frame_equal(
        results.summary[~is_broken].reset_index(drop=True), simulate_results(**options).summary
    )
    assert results.problems == ["The metric 'broken' failed: ZeroDivisionError: no denominator"]


def test_each_subject_counts_once():
    store = SimulatedStore({"a": 1})
    store.cohort = replace_columns(store.cohort, group=np.maximum(np.arange(100), 2))
    predictions = Predictions(
        np.arange(4), np.array([0, 0, 0, 1]), np.array([1, 1, 1, 1]), np.full((4, 2), 0.5)
    )
    assert store.open().compute_metrics(TASK, predictions)["accuracy"] == pytest.approx(0.5)
