import numpy as np
import pandas as pd
import pytest

from harness import InputError
from tests.data.synthetic_cohorts import make_repeated_table, read_cohort, save_tables
from tests.helpers import make_cohort_table

TABLE = make_cohort_table()
LABELS = TABLE[["subject", "diagnosis"]]
BLOOD = TABLE[["subject", "x0"]]


def test_merge_tables_joins_differently_named_keys(tmp_path):
    visits = pd.concat([TABLE.assign(visit="bl"), TABLE.assign(visit="m12", x1=TABLE.x1 + 9)])
    labels = visits[["subject", "visit", "diagnosis"]].rename(columns={"subject": "Code"})
    blood = visits[["visit", "x1"]].assign(donor=visits.subject.str.lower())
    paths = save_tables(tmp_path, labels=labels, blood=blood[::-1])
    np.testing.assert_array_equal(
        read_cohort(paths, subject=["Code", "donor"]).features.x1, TABLE.x1
    )
    later = read_cohort(paths, subject=["Code", "donor"], where="visit=m12")
    np.testing.assert_allclose(later.features.x1, TABLE.x1 + 9)


def test_merge_tables_requires_subject_column():
    with pytest.raises(InputError, match="no known subject column"):
        read_cohort([LABELS, TABLE[["x0", "x1"]]])


def test_merge_tables_never_multiplies_subjects(tmp_path):
    with pytest.raises(InputError, match=r"Rows 2 and 62 .* multiply"):
        read_cohort(
            save_tables(tmp_path, labels=LABELS, blood=pd.concat([BLOOD, BLOOD[:1].assign(x0=5)]))
        )


def test_merge_tables_counts_unmatched_subjects():
    cohort = read_cohort([LABELS, pd.concat([BLOOD[3:], BLOOD[-1:]])])
    assert (len(cohort.people), cohort.excluded.people.sum()) == (57, 3)


def test_merge_tables_shows_example_of_each_identifier():
    with pytest.raises(InputError, match=r"such as 'QP0000'.* such as 'P0000'"):
        read_cohort([LABELS, BLOOD.assign(subject="Q" + BLOOD.subject)])


def test_merge_tables_joins_bids_prefix_to_numbers():
    prefixed = BLOOD.assign(subject=[f"sub-{number:05d}" for number in range(71, 131)])
    cohort = read_cohort([LABELS.assign(subject=range(71, 131)), prefixed[::-1]])
    np.testing.assert_array_equal(cohort.features.x0, TABLE.x0)


def test_merge_tables_joins_session_names_whole():
    table = make_repeated_table().assign(
        subject=[f"K{index // 3:02d}_{index % 3}" for index in range(120)]
    )
    cohort = read_cohort([table[["subject", "diagnosis"]], table[["subject", "x0"]][::-1]])
    assert (cohort.people.group.nunique(), sorted(cohort.features.x0)) == (40, sorted(table.x0))


@pytest.mark.parametrize("time", [{"months": 48}, {"visit": "m48"}, {"days_since_baseline": 1490}])
def test_match_rows_never_gives_later_scan_to_baseline(time):
    labels = pd.concat([LABELS.assign(months=months) for months in (0, 48)])
    assert set(read_cohort([labels, BLOOD.assign(**time)]).people.months) == {48}


def test_match_rows_rejects_time_that_cannot_be_matched():
    labels = pd.concat([LABELS.assign(months=months) for months in (0, 48)])
    with pytest.raises(InputError, match="nothing that matches column 'MRI_date'"):
        read_cohort([labels, BLOOD.assign(MRI_date="2019-01-01")])
    with pytest.raises(InputError, match="--match-days needs a date column"):
        read_cohort([labels, BLOOD], match_days=90)


def test_match_rows_rejects_same_visit_years_apart():
    labels = LABELS.assign(visit="baseline", date="2012-05-01")
    scans = BLOOD.assign(visit="baseline", date="2017-05-01")
    with pytest.raises(InputError, match=r"No row .* at most 365 days apart"):
        read_cohort([labels, scans])
    scans.loc[::2, "date"] = "2012-08-01"
    np.testing.assert_array_equal(read_cohort([labels, scans]).features.x0, TABLE.x0[::2])


def test_match_rows_falls_back_to_visit_for_undated_rows():
    labels = LABELS.assign(visit="bl", date=[None, "2012-05-01"] * 30)
    assert (
        len(
            read_cohort([labels, BLOOD.assign(visit="bl", date="2012-05-09")], match_days=30).people
        )
        == 60
    )


def test_merge_tables_ignores_row_counters():
    tables = [
        part.assign(ID=range(60))
        for part in (LABELS.rename(columns={"subject": "code"}), BLOOD[::-1])
    ]
    with pytest.raises(InputError, match="--subject"):
        read_cohort(tables)
    np.testing.assert_array_equal(
        read_cohort(tables, subject=["code", "subject"]).features.x0, TABLE.x0
    )


def test_merge_tables_makes_each_table_a_modality(tmp_path):
    parts = [LABELS, BLOOD, TABLE[["subject", "x1"]][5:]]
    paths = save_tables(tmp_path, **dict(zip(["s.dx", "s.mri", "site"], parts)))
    for tables, names in [(parts, ["table2", "table3"]), (paths, ["s.mri", "site file"])]:
        cohort = read_cohort(tables)
        assert (list(cohort.modalities), len(cohort.people)) == (names, 55)


def test_merge_tables_names_repeated_columns_in_any_file_order(tmp_path):
    parts = {"dx": LABELS, "fdg": BLOOD, "tau": BLOOD.assign(x0=TABLE.x1)}
    paths = save_tables(tmp_path, **parts)
    cohort = read_cohort(paths)
    assert list(cohort.features) == ["x0", "x0 (tau)"]
    assert read_cohort(paths[::-1]).compute_fingerprint() == cohort.compute_fingerprint()
    with pytest.raises(InputError, match="different values in x0, and no file name"):
        read_cohort(list(parts.values()))


def test_merge_tables_joins_freesurfer_to_bids_participants(tmp_path):
    names = "sub-" + TABLE.subject
    participants = pd.DataFrame(
        {
            "participant_id": names,
            "diagnosis": TABLE.diagnosis,
            "age": ["89+", "n/a", *range(31, 89)],
        }
    )
    hemispheres = {
        side: pd.DataFrame(
            {
                f"{side}.aparc.thickness": names,
                f"{side}_entorhinal_thickness": TABLE[column],
                "eTIV": TABLE.x3,
            }
        )[::-1]
        for side, column in [("lh", "x0"), ("rh", "x1")]
    }
    cohort = read_cohort(save_tables(tmp_path, **hemispheres, participants=participants))
    assert list(cohort.features) == [
        "age",
        "eTIV",
        "lh_entorhinal_thickness",
        "rh_entorhinal_thickness",
    ]
    np.testing.assert_array_equal(cohort.features.rh_entorhinal_thickness, TABLE.x1)
    assert cohort.features.age[0] == 89
