import numpy as np
import pandas as pd

from tests.data.synthetic_cohorts import (
    count_classes,
    count_converters,
    make_course_table,
    read_cohort,
)
from tests.helpers import make_cohort_table

COURSE = make_course_table({number + 1: 12 * number for number in range(5)})
UDS = pd.DataFrame(
    {
        "NACCID": "NACC" + COURSE.person.astype(str),
        "NACCADC": COURSE.person % 2,
        "VISITMO": COURSE.date.dt.month,
        "VISITDAY": COURSE.date.dt.day,
        "VISITYR": COURSE.date.dt.year,
        "NACCVNUM": COURSE.visit,
        "NACCFDYS": (COURSE.month * 30.44).round(),
        "NACCUDSD": np.array([1, 3, 4])[COURSE.stage],
        "NACCAGE": 60 + COURSE.person % 23,
        "AMNDEM": np.where(COURSE.stage == 2, 1, 8),
        "NACCDIED": COURSE.person % 4 // 3,
        "UNHEARD": COURSE.person % 5,
        "HIPPOVOL": 6 + COURSE.value,
    }
)


def test_uds_admits_listed_columns_and_measurements():
    cohort = read_cohort(UDS)
    assert list(cohort.features) == ["HIPPOVOL", "NACCAGE"]
    assert (count_classes(cohort), count_converters(cohort)) == (
        {"CN": 20, "MCI": 20, "AD": 20},
        10,
    )


def test_csf_joins_by_composed_date():
    last = UDS[UDS.NACCVNUM == 5]
    csf = last[["NACCID", "NACCADC"]].assign(
        CSFABETA=100 * last.HIPPOVOL,
        CSFLPMO=last.VISITMO,
        CSFLPDY=3,
        CSFLPYR=last.VISITYR,
        CSFABMD=1,
        CSFABYR=2020,
    )
    cohort = read_cohort([UDS, csf])
    assert list(cohort.features) == ["CSFABETA", "HIPPOVOL", "NACCAGE"]
    assert count_classes(cohort) == {"CN": 20, "MCI": 10, "AD": 30}


def test_unknown_codes_are_missing():
    table = make_cohort_table({1: 20, 2: 2, 8: 2, 4: 20}).rename(
        columns={"subject": "NACCID", "diagnosis": "NACCUDSD"}
    )
    table = table.assign(
        EDUC=[99, 12] * 22,
        MEMORY=table.x0,
        HIPPOVOL=[88.8888, -4, *np.linspace(5, 7, 42)],
        HRATE=[88, 70] * 22,
    )
    cohort = read_cohort(table)
    assert count_classes(cohort) == {"CN": 20, "AD": 20}
    assert cohort.features.drop(columns=["x0", "x1", "x2", "x3"]).isna().sum().to_dict() == {
        "EDUC": 20,
        "HIPPOVOL": 2,
        "HRATE": 0,
    }
