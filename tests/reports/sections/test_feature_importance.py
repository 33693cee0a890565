import numpy as np
import pytest

from harness_reports.sections import feature_importance
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table


def get_plotted_markers(results):
    panels = get_figure(feature_importance, results, "markers").axes
    return {label for panel in panels for label in (panel.get_xlabel(), panel.get_ylabel())}


def test_top_features_show_the_direction_of_each_simulated_effect(run_unexported_study):
    table = make_cohort_table()
    table["x1"] = -table["x1"]
    results = run_unexported_study(table, classifiers="lr,mrls", explain=True)
    frame = get_table(feature_importance, results, "top-features").frame.head(2)
    actual = dict(zip(frame["Feature"], frame["Direction"]))
    assert actual == {"x0": "Higher favours AD (2 of 2)", "x1": "Lower favours AD (2 of 2)"}


def test_top_features_of_the_demo_carry_the_simulated_signal(demo_results):
    frame = get_table(feature_importance, demo_results, "top-features").frame
    signal_pattern = "CSF|Hippocampus|Cingulum_Post|Angular|Precuneus|Amygdala"
    assert frame.groupby("Task").head(3)["Feature"].str.contains(signal_pattern).all()


def test_marker_figure_omits_demographics(run_unexported_study):
    results = run_unexported_study(make_cohort_table().assign(age=60 + np.arange(60) / 3))
    markers = get_plotted_markers(results)
    assert {"x0", "x1"} < markers
    assert "age" not in markers


@pytest.mark.parametrize("explain", [False, True])
def test_marker_figure_omits_a_column_measured_in_six_people(run_unexported_study, explain):
    table = make_cohort_table(column_count=2)
    table.loc[[0, 1, 2, 57, 58, 59], "rare"] = [1.1, 1.2, 1.3, 9.1, 9.2, 9.3]
    results = run_unexported_study(table, keep="rare", explain=explain, trials=0)
    assert "rare" in results.feature_specs["all"].features
    assert get_plotted_markers(results) == {"x0", "x1"}


def test_marker_figure_omits_columns_that_no_model_used(run_unexported_study):
    modalities = {"unused": "x0,x1", "used": "x2,x3"}
    results = run_unexported_study(make_cohort_table(), modality=modalities, features="used")
    assert get_plotted_markers(results) == {"x2", "x3"}
