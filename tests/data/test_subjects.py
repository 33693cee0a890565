import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.subjects import normalize_subject_ids
from tests.data.synthetic_cohorts import make_noise_table, make_repeated_table, read_cohort


def test_normalize_subject_ids_unifies_spellings():
    keys = normalize_subject_ids(
        pd.Series(["71", "sub-00071", "71.0", " Ab  1", "ab 1", None], index=list("abcdef"))
    )
    assert list(pd.factorize(keys)[0]) == [0, 0, 0, 1, 1, -1]
    assert list(keys.index) == list("abcdef")


@pytest.mark.parametrize(
    ("column", "time"),
    [
        ("site", {"visit": "bl"}),
        ("site", {"date": pd.date_range("2020", periods=120)}),
        ("origin", {}),
    ],
)
def test_load_cohort_rejects_identifiers_that_restart(column, time):
    table = make_noise_table().assign(
        subject=[*range(60)] * 2, **{column: np.repeat(["A", "B"], 60)}, **time
    )
    table["diagnosis"] = np.random.default_rng(0).permutation(table.diagnosis)
    with pytest.raises(InputError, match=rf"Rows 1 and 61 .* --subject {column}\+subject"):
        read_cohort(table)
    cohort = read_cohort(table, subject=f"{column}+subject")
    assert cohort.people.group.nunique() == 120
    assert list(cohort.features) == ["x0", "x1", "x2", "x3", "x4"]


def test_load_cohort_accepts_subjects_who_change_site():
    table = make_repeated_table().assign(visit=["bl", "m12", "m24"] * 40, site=["A", "B", "B"] * 40)
    assert len(read_cohort(table).people) == 40


def test_load_cohort_unifies_composed_and_decomposed_accents():
    table = make_noise_table().assign(smoker=["n\u00e3o", "na\u0303o", "sim"] * 40)
    table.loc[[0, 2], "subject"] = ["Jos\u00e9", "Jose\u0301"]
    cohort = read_cohort(table)
    assert (cohort.people.group.nunique(), cohort.features.smoker.nunique()) == (119, 2)
