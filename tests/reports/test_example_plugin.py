import pytest

import harness
from harness_reports.sections import methods, performance
from tests.helpers import ROOT, make_cohort_table
from tests.reports.blocks import get_table, get_text

EXAMPLE_PLUGIN = str(ROOT / "examples" / "harness-example" / "harness_example.py")
STEP_DESCRIPTION = "the 10 features with the largest F statistics were kept"


@pytest.fixture(scope="module")
def example_results(run_unexported_study):
    table = make_cohort_table(column_count=14, signal=0.8)
    settings = {"classifiers": "lda,knn", "tasks": "impaired", "preprocessors": "best-ten"}
    results = run_unexported_study(table, plugin=EXAMPLE_PLUGIN, **settings)
    return harness.load_results(results.directory, plugin=EXAMPLE_PLUGIN)


def test_metric_table_marks_the_lowest_value_of_a_plugins_error_metric(example_results):
    table = get_table(performance, example_results, "metrics-impaired")
    column = "Worst-class error (lower is better)"
    lowest_error = example_results.summary.query("metric == 'worst_class_error'")["mean"].min()
    assert set(table.frame[column][table.strong[column]].str[:5]) == {f"{lowest_error:.3f}"}


def test_metric_definitions_give_a_plugins_direction_and_bounds(example_results):
    frame = get_table(performance, example_results, "metric-definitions").frame
    row = frame.set_index("Metric").loc["Worst-class error"]
    assert row.tolist() == ["worst_class_error", "lower", "0", "1"]


def test_methods_describe_a_requested_step(example_results):
    assert STEP_DESCRIPTION in get_text(methods, example_results)


def test_example_step_does_not_run_unless_requested(run_unexported_study):
    results = run_unexported_study(make_cohort_table(), plugin=EXAMPLE_PLUGIN, tasks="ad-hc")
    assert STEP_DESCRIPTION not in get_text(methods, results)
