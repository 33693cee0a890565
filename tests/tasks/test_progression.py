import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness_tasks.tasks import harness_tasks, label_conversion, label_decline
from tests.helpers import make_cohort_table, make_unit_specs, run_study

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_export")
PROGNOSTIC_TASKS = ["mci-conversion", "cn-decline"]


def label_visits(outcome, diagnosis_by_month, **arguments):
    visits = pd.DataFrame(diagnosis_by_month.items(), columns=["months", "diagnosis"])
    visits = visits.assign(subject="A")
    return outcome(visits, visits, **arguments).fillna("censored").tolist()


def make_longitudinal_table():
    """Return visits at months 0, 24 and 36. A third progress by month 24, and a third by 36."""
    baseline = make_cohort_table({"CN": 30, "MCI": 30, "AD": 10}).assign(months=0)
    next_stages = baseline.diagnosis.replace({"CN": "MCI", "MCI": "AD"})
    visits = [baseline]
    for months, progressed_thirds in [(24, 1), (36, 2)]:
        diagnoses = baseline.diagnosis.mask(baseline.index % 3 < progressed_thirds, next_stages)
        visits.append(baseline.assign(months=months, diagnosis=diagnoses))
    return pd.concat(visits, ignore_index=True)


@pytest.mark.parametrize(
    ("diagnosis_by_month", "expected"),
    [
        ({0: "CN", 36: "CN"}, "non-decliner"),
        ({0: "CN", 35: "CN"}, "non-decliner"),
        ({0: "CN", 36: "CN", 48: "MCI"}, "non-decliner"),
        ({0: "CN", 37: "MCI"}, "decliner"),
        ({0: "CN", 12: "AD"}, "decliner"),
        ({0: "CN", 12: "MCI", 24: "CN", 48: "CN"}, "decliner"),
        ({0: "CN", 34: "CN"}, "censored"),
        ({0: "CN", 24: "CN", 48: "MCI"}, "censored"),
        ({0: "CN", 40: "MCI", 60: "CN"}, "censored"),
        ({12: "CN", 36: "CN"}, "censored"),
        ({0: "MCI", 36: "CN"}, "MCI"),
    ],
)
def test_label_decline_follows_definition(diagnosis_by_month, expected):
    assert label_visits(label_decline, diagnosis_by_month) == [
        expected,
        *["not at risk"] * (len(diagnosis_by_month) - 1),
    ]


def test_label_decline_excludes_impairment_before_baseline():
    assert label_visits(label_decline, {0: "MCI", 1: "CN", 36: "CN"})[1] == "not at risk"


@pytest.mark.parametrize(
    ("horizon", "expected"), [(12, "stable"), (18, "censored"), (24, "converter")]
)
def test_label_conversion_uses_horizon(horizon, expected):
    course = {0: "MCI", 12: "CN", 24: "AD"}
    assert label_visits(label_conversion, course, horizon=horizon)[0] == expected


@given(st.lists(st.sampled_from(["CN", "MCI", "AD"]), min_size=2, max_size=7), st.integers(6, 72))
def test_label_decline_is_unchanged_by_later_visit(diagnoses, horizon):
    months = range(0, 120, 12)
    earlier, later = (
        label_visits(label_decline, dict(zip(months, ["CN", *course])), horizon=horizon)[0]
        for course in (diagnoses[:-1], diagnoses)
    )
    assert earlier in (later, "censored")


def test_inspect_counts_outcomes_at_horizon():
    tasks = harness.inspect(make_longitudinal_table(), time="months", horizon=24).tasks
    assert tasks["mci-conversion"].startswith("20 stable, 10 converter, 40 unlabeled")
    assert tasks["cn-decline"].startswith("20 non-decliner, 10 decliner, 30 unlabeled")


def test_bind_horizon_completes_definition():
    tasks = {task.name: task.bind_horizon(24) for task in harness_tasks()}
    for name in PROGNOSTIC_TASKS:
        assert "within 24 months" in tasks[name].definition
        assert "{" not in tasks[name].definition


@pytest.mark.parametrize("task", PROGNOSTIC_TASKS)
def test_unlabeled_rows_exclude_held_out_subjects(task):
    table = make_longitudinal_table()
    # Screening gives the subjects of both tasks a baseline row that is unlabeled in one of them.
    screening = table[(table.months == 0) & (table.index % 2 == 0)].assign(months=-1)
    screening["diagnosis"] = screening.diagnosis.replace({"MCI": "CN"})
    table = pd.concat([table, screening], ignore_index=True)
    specs = make_unit_specs(table, tasks=task, time="months", visits="all", folds=3)
    subjects = specs[0].data.subjects
    assert np.isin(subjects[specs[0].data.y == -1], subjects[specs[0].data.y >= 0]).any()
    for spec in specs:
        assert len(spec.split.unlabeled) > 0
        assert not np.isin(subjects[spec.split.unlabeled], subjects[spec.split.test]).any()


def test_predict_skips_diagnoses_of_unlabeled_rows(tmp_path):
    run_study(make_longitudinal_table(), tmp_path, tasks=PROGNOSTIC_TASKS, time="months")
    new_table = make_cohort_table({"CN": 1, "MCI": 1, "AD": 1}, seed=1).assign(months=0)
    predictions = harness.predict(tmp_path, new_table).predictions.set_index("task")
    assert predictions.subject.to_dict() == {"mci-conversion": "P0001", "cn-decline": "P0000"}
    assert len(predictions) == 2
    assert predictions.loc["cn-decline", ["p_stable", "p_converter"]].isna().all()


def test_inspect_omits_decline_without_follow_up():
    tasks = harness.inspect(make_cohort_table()).tasks
    assert tasks["mci-conversion"] == "cannot run: no follow-up visits"
    assert "cn-decline" not in tasks


def test_inspect_skips_decline_with_few_decliners():
    table = make_longitudinal_table()
    table.loc[table.subject.between("P0002", "P0029"), "diagnosis"] = "CN"
    tasks = harness.inspect(table, time="months").tasks
    assert tasks["cn-decline"].startswith("cannot run: class decliner has only 2 people")


def test_run_rejects_changed_horizon_of_prognostic_task(tmp_path):
    table = make_longitudinal_table()
    run_study(table, tmp_path, tasks="cn-decline", time="months")
    with pytest.raises(harness.InputError, match="--horizon was 36 and is now 24"):
        run_study(table, tmp_path, tasks="ad-hc", time="months", horizon=24)


def test_run_accepts_changed_horizon_without_prognostic_task(tmp_path):
    run_study(make_cohort_table(), tmp_path)
    assert run_study(make_cohort_table(), tmp_path, horizon=24).failures.empty
