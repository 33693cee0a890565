import numpy as np
import pandas as pd
import pytest

from tests.data.synthetic_cohorts import (
    CLASSES,
    count_classes,
    count_converters,
    make_course_table,
    read_cohort,
)
from tests.helpers import make_cohort_table


@pytest.mark.parametrize(
    "events", [("baseline_arm_1", "month_24_arm_1"), ("enrollment_arm_2", "2_year_followup_arm_2")]
)
def test_events_are_visits(events):
    course = make_course_table(dict(zip(events, [0, 24])))
    table = course[["value"]].assign(
        record_id=course.person,
        redcap_event_name=course.visit,
        diagnosis=np.array(CLASSES)[course.stage],
        labs_complete=2,
    )
    cohort = read_cohort(table.assign(redcap_data_access_group=course.person % 2))
    assert (list(cohort.features), cohort.people.site.nunique()) == (["value"], 2)
    assert (count_classes(cohort), count_converters(cohort)) == (
        {"CN": 20, "MCI": 20, "AD": 20},
        10,
    )


@pytest.mark.parametrize("event", [{}, {"redcap_event_name": "baseline_arm_1"}])
def test_repeating_instruments_join_their_record(event):
    table = make_cohort_table().rename(columns={"subject": "record_id"})
    rows = [table[["record_id", "diagnosis"]]]
    for instrument, column, instance in [("csf", "x0", 2), ("csf", "x0", 1), ("mri", "x1", 1)]:
        values = {column: table[column] + 9 * (instance - 1)}
        rows.append(
            table[["record_id"]].assign(
                redcap_repeat_instrument=instrument, redcap_repeat_instance=instance, **values
            )
        )
    cohort = read_cohort(pd.concat(rows).assign(**event))
    assert count_classes(cohort) == {"CN": 30, "AD": 30}
    np.testing.assert_array_equal(cohort.features, table[["x0", "x1"]])
