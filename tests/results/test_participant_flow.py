import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Predictions, SeriesKey, Validation
from harness.results.participant_flow import build_flow_table
from tests.data.synthetic_cohorts import make_adnimerge
from tests.helpers import make_cohort_table, run_study
from tests.results.synthetic_study import TASK, SimulatedStore, make_cohort, replace_columns

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_export")


def list_counts(flow, task="", cohort="internal"):
    rows = flow[(flow.cohort == cohort) & (flow.task == task)]
    return list(rows[["stage", "detail", "people", "rows"]].itertuples(index=False, name=None))


def open_with_labels(y, subjects):
    store = SimulatedStore({"lr": 1.0}, class_sizes=(5, 5))
    store.cohort = replace_columns(store.cohort, group=subjects)
    results = store.open()
    results.labels = {TASK: np.array(y)}
    results.validations = {}
    return results


def test_flow_matches_a_hand_count(tmp_path):
    table = make_cohort_table({"CN": 12, "MCI": 9, "AD": 10, "FTD": 2})
    table.loc[[0, 1, 21], ["x0", "x1", "x2", "x3"]] = np.nan
    table = pd.concat([table, table.iloc[[5]]])
    settings = {"map": "FTD=exclude", "tasks": "ad-hc,cn-mci", "classifiers": "mlaprls"}
    flow = run_study(table, tmp_path, trials=0, **settings).participant_flow
    assert list_counts(flow) == [
        ("read", "", 33, 34),
        ("excluded", "excluded by its label", 2, 2),
        ("excluded", "no measurement", 3, 3),
        ("excluded", "a duplicate row", 0, 1),
        ("included", "", 28, 28),
    ]
    assert list_counts(flow, "ad-hc") == [
        ("analysed", "CN", 10, 10),
        ("analysed", "AD", 9, 9),
        ("unlabeled", "", 9, 9),
    ]
    assert list_counts(flow, "cn-mci")[2:] == [("outside", "", 9, 9)]


@pytest.mark.parametrize(
    ("classifier", "expected"),
    [
        ("lr", [("no outcome", "", 20, 20), ("outside", "", 20, 20)]),
        ("mlaprls", [("no outcome", "used as unlabeled", 20, 20), ("unlabeled", "", 20, 20)]),
    ],
)
def test_flow_counts_only_subjects_at_risk_as_lacking_an_outcome(tmp_path, classifier, expected):
    settings = {"tasks": "mci-conversion", "classifiers": classifier, "trials": 0}
    flow = run_study(make_adnimerge(), tmp_path, **settings).participant_flow
    analysed = [("analysed", "stable", 10, 10), ("analysed", "converter", 20, 20)]
    assert list_counts(flow, "mci-conversion") == analysed + expected


def test_flow_counts_a_subject_with_two_classes_once():
    y = [0, 0, 0, 1, 1, 1, -2, -2, -2, 0]
    subjects = [0, 0, 1, 1, 2, 3, 3, 4, 4, 5]
    assert list_counts(build_flow_table(open_with_labels(y, subjects)), TASK) == [
        ("analysed", "CN", 2, 3),
        ("analysed", "AD", 2, 2),
        ("analysed", "more than one class", 1, 2),
        ("outside", "", 1, 3),
    ]


@given(st.lists(st.tuples(st.integers(-2, 1), st.integers(0, 5)), min_size=10, max_size=10))
def test_flow_stages_add_up_to_the_cohort(rows):
    y, subjects = zip(*rows)
    flow = build_flow_table(open_with_labels(y, subjects))
    totals = flow[flow.task == TASK][["people", "rows"]].sum()
    assert totals.tolist() == [len(set(subjects)), len(rows)]


def test_flow_counts_validation_subjects_that_any_model_scored():
    cohort, y = make_cohort((4, 3))
    predictions = {}
    for features, rows in {"a": np.array([0, 1, 4]), "b": np.array([1, 2])}.items():
        key = SeriesKey(TASK, features, "lr")
        predictions[key] = Predictions(rows, y[rows], y[rows], np.eye(2)[y[rows]])
    results = open_with_labels([0] * 5 + [1] * 5, range(10))
    results.validations = {"new": Validation("new", cohort, predictions, [], np.arange(7) == 6)}
    flow = build_flow_table(results)
    assert list_counts(flow, cohort="new") == [("read", "", 7, 7), ("included", "", 7, 7)]
    assert list_counts(flow, TASK, "new") == [
        ("analysed", "CN", 3, 3),
        ("analysed", "AD", 1, 1),
        ("not scored", "in the training cohort", 1, 1),
        ("not scored", "", 2, 2),
    ]


def test_flow_of_a_format_1_study_adds_up(format_1_directory):
    results = harness.load_results(format_1_directory / "adjusted")
    totals = results.participant_flow.query("task != ''").groupby("task").people.sum()
    assert totals.to_dict() == dict.fromkeys(results.tasks, results.cohort.people.group.nunique())
