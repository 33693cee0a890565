import pandas as pd
import pytest

from harness import InputError
from tests.data.synthetic_cohorts import count_classes, read_cohort
from tests.helpers import make_cohort_table


def test_map_labels_reads_usual_spellings():
    cohort = read_cohort(
        make_cohort_table(
            {"Healthy control": 8, "NC": 8, "LMCI": 9, "Alzheimer's disease": 9, None: 3}
        )
    )
    assert count_classes(cohort) == {"CN": 16, "MCI": 9, "AD": 9}
    assert cohort.people.diagnosis.isna().sum() == 3


@pytest.mark.parametrize("values", [(0, 1), ("Nondemented", "Demented")])
def test_map_labels_never_guesses(values):
    table = make_cohort_table(dict.fromkeys(values, 20))
    with pytest.raises(InputError, match=f"--map {values[1]}=CLASS"):
        read_cohort(table)
    mapped = read_cohort(table, map={values[0]: "HC", values[1]: "ad"})
    assert list(mapped.people.diagnosis) == ["CN"] * 20 + ["AD"] * 20
    with pytest.raises(InputError, match="no task has a class 'Ill'"):
        read_cohort(table, map={values[0]: "CN", values[1]: "Ill"})


def test_classes_selects_literal_labels_and_counts_others():
    cohort = read_cohort(make_cohort_table({"EMCI": 10, "LMCI": 12, "CN": 5}), classes="EMCI,LMCI")
    assert count_classes(cohort) == {"LMCI": 12, "EMCI": 10}
    assert cohort.excluded.to_numpy().tolist() == [["not among --classes", "CN", 5, 5]]


def test_classes_excludes_subjects_who_start_in_another_class():
    table = make_cohort_table({"CN": 10, "MCI": 10, "AD": 10})
    visits = pd.concat([table.assign(visit="bl"), table[10:].assign(visit="m24", diagnosis="AD")])
    assert count_classes(read_cohort(visits, classes="CN,AD")) == {"CN": 10, "AD": 10}


def test_missing_label_error_lists_likely_column_first():
    table = make_cohort_table(column_count=40).rename(columns={"diagnosis": "zustand"})
    with pytest.raises(InputError, match=r"Likely columns: 'zustand' \(AD, CN\), 'sex'"):
        read_cohort(table.assign(sex=["F", "M"] * 30).iloc[:, ::-1])
