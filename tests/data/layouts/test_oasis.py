import numpy as np
import pandas as pd

from tests.data.synthetic_cohorts import count_classes, make_course_table, read_cohort


def test_scans_join_nearest_visit_by_days():
    course = make_course_table({"first": 0, "second": 24})
    subjects = "OAS3" + course.person.astype(str)
    days = (course.month * 30.44).round().astype(int)
    diagnoses = np.array(
        ["Cognitively normal", "uncertain dementia", "AD dem w/depresss- not contribut"]
    )[course.stage]
    visits = pd.DataFrame(
        {
            "OASISID": subjects,
            "days_to_visit": days,
            "age at visit": 70 + course.value,
            "dx1": diagnoses,
            "memory": course.stage,
            "CDRSUM": course.stage,
        }
    )
    scans = pd.DataFrame(
        {
            "MR_session": subjects + "_MR_d" + (days + 40).astype(str).str.zfill(4),
            "hippocampus": course.month + course.person / 1e4,
        }
    )
    cohort = read_cohort([visits, scans])
    assert list(cohort.features) == ["age at visit", "hippocampus"]
    assert count_classes(cohort) == {"CN": 20, "AD": 30}
    np.testing.assert_allclose(cohort.features.hippocampus // 1, cohort.people.months.round())
