import numpy as np
import pandas as pd
import pytest

from harness import InputError
from tests.data.synthetic_cohorts import make_repeated_table, read_cohort

REPEATED = make_repeated_table()


def assign_visits(**columns):
    return REPEATED.assign(**{name: values * 40 for name, values in columns.items()})


@pytest.mark.parametrize(
    "columns",
    [
        {"visit": ["m12", "bl", "m06"]},
        {"session_id": ["ses-M100", "ses-M000", "ses-M024"]},
        {"visit": ["Year 2", "Baseline visit", "Year 1"]},
        {"visit": ["12 months", "Enrolment", "6 month follow-up"]},
        {"visit": ["m12", "bl", "unscheduled"]},
        {"visit": ["m12", "bl", "m06"], "month": [11, 11, 5]},
        {"year": [2021, 2020, 2021], "month": [2, 11, 1]},
        {"visit": ["V10", "V2", "V9"]},
        {"date": ["01/02/2021", "13/01/2020", "02/01/2021"]},
        {"date": ["Feb 1, 2021", "2020-01-13", "2 Jan 2021"]},
        {"date": ["44228", "43843", "44198"]},
        {"date": [20210201, 20200113, 20210102]},
    ],
    ids=str,
)
def test_load_cohort_uses_earliest_visit(columns):
    np.testing.assert_array_equal(
        read_cohort(assign_visits(**columns)).features.x0, REPEATED.x0[1::3]
    )


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("t:days", [730.5, 0, 365.25]),
        ("t:years", [2, 0, 1]),
        ("t", [24, 0, 12]),
        ("t", ["2022-01-01", "2020-01-01", "2021-01-01"]),
    ],
)
def test_time_setting_gives_months(setting, values):
    cohort = read_cohort(assign_visits(t=values), time=setting, visits="all")
    np.testing.assert_allclose(cohort.people.months, [0, 12, 24] * 40, atol=0.1)
    assert "t" not in cohort.features


def test_build_timeline_prefers_dates_that_contradict_codes():
    table = assign_visits(
        visit=["bl", "m12", "m24"], date=["2010-01-01", "2011-02-20", "2015-01-01"]
    )
    np.testing.assert_allclose(
        read_cohort(table, visits="all").people.months[:3], [0, 12, 60], atol=0.1
    )


@pytest.mark.parametrize("columns", [{}, {"visit": ["intake", "Month 6", "Month 12"]}])
def test_load_cohort_keeps_visits_in_unknown_order(columns):
    assert len(read_cohort(assign_visits(**columns)).people) == 120


def test_parse_dates_rejects_ambiguous_order_only_when_needed():
    dates = ["01/02/2020", "02/01/2020", "03/04/2020"]
    with pytest.raises(InputError, match="day or the month"):
        read_cohort(assign_visits(date=dates))
    assert len(read_cohort(assign_visits(date=dates, visit=["bl", "m01", "m02"])).people) == 40


def test_screening_fills_gaps_of_baseline():
    table = assign_visits(visit=["sc", "bl", "m12"])
    table.loc[1::3, "x0"] = np.nan
    table.loc[[0, 4], "diagnosis"] = ["MCI", None]
    cohort = read_cohort(table)
    expected = pd.DataFrame({"x0": REPEATED.x0[::3].to_numpy(), "x1": REPEATED.x1[1::3].to_numpy()})
    pd.testing.assert_frame_equal(cohort.features[["x0", "x1"]], expected, check_column_type=False)
    assert list(cohort.people.diagnosis) == list(REPEATED.diagnosis[::3])
    assert "MCI" not in set(cohort.history.diagnosis)
