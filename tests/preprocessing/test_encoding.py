import pickle

import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.preprocessing.encoding import RowEncoder, compute_row_seeds
from harness.preprocessing.feature_sets import build_feature_spec
from harness.settings import Settings
from tests.preprocessing.synthetic_rows import make_cohort

TABLE = pd.DataFrame(
    {
        "volume": [2.0, 6.0, np.nan],
        "genotype": ["e4", "e3", "E4"],
        "icv": [2.0, 3.0, 4.0],
        "AGE": [60.0, 70.0, 80.0],
        "centre": [10.0, 2.0, 10.0],
    }
)
COHORT = make_cohort(
    TABLE[["volume", "genotype"]],
    people={"age": TABLE.AGE, "site": ["10", "2", "10"]},
    covariates=TABLE[["icv", "AGE", "centre"]],
    roles={"age": "AGE", "site": "centre"},
    divided={"volume": "icv"},
    confounds=["AGE"],
    harmonized=["centre"],
)


def make_encoder(feature_set="all"):
    return RowEncoder.from_cohort(COHORT, build_feature_spec(COHORT, feature_set, Settings()))


@pytest.mark.parametrize(
    ("feature_set", "expected"),
    [
        ("all", [[1, 1], [2, 0], [np.nan, 1]]),
        ("demographics", [[60], [70], [80]]),
        ("missingness", [[0], [0], [1]]),
        ("site", [[0], [1], [0]]),
    ],
)
def test_encode_cohort_returns_the_matrix_of_each_kind(feature_set, expected):
    np.testing.assert_array_equal(make_encoder(feature_set).encode_cohort(COHORT).X, expected)


@pytest.mark.parametrize(
    ("input_names", "expected"), [(["missing"], []), (["site", "covariates"], ["site", "age"])]
)
def test_get_columns_adds_those_of_classifier_inputs(input_names, expected):
    encoder = make_encoder()
    assert encoder.get_columns(input_names) == encoder.required_columns + expected


def test_encode_table_equals_encode_cohort():
    encoder = make_encoder()
    actual = encoder.encode_table(TABLE.set_axis([7, 7, 3]))
    expected = encoder.encode_cohort(COHORT)
    for name in ("X", "row_seeds", "batches", "site"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
    np.testing.assert_array_equal(actual.demographics.values, expected.demographics.values)


def test_encode_table_treats_unknown_level_as_missing():
    rows = make_encoder().encode_table(TABLE.assign(genotype=["e2", "e3", None]))
    np.testing.assert_array_equal(rows.X[:, 1], [np.nan, 0, np.nan])


def test_encode_table_gives_each_new_site_its_own_index():
    rows = make_encoder().encode_table(TABLE.assign(centre=["north", None, "south"]))
    assert rows.batches[:, 0].tolist() == [2, -1, 3]


def test_encode_table_names_absent_columns():
    with pytest.raises(InputError, match="lacks the model's columns AGE, icv"):
        make_encoder().encode_table(TABLE.drop(columns=["icv", "AGE"]))


def test_encode_table_rejects_text_in_numeric_column():
    with pytest.raises(InputError, match="holds text"):
        make_encoder().encode_table(TABLE.assign(volume=["1", "high", "2"]))


def test_select_keeps_row_seeds_after_pickling():
    rows = make_encoder().encode_cohort(COHORT)
    selected = pickle.loads(pickle.dumps(rows)).select(np.array([2, 0]))
    np.testing.assert_array_equal(selected.row_seeds, rows.row_seeds[[2, 0]])


def test_compute_row_seeds_ignores_other_rows():
    values = np.random.default_rng(0).normal(size=(20, 3))
    np.testing.assert_array_equal(
        compute_row_seeds(values[:4:-1]), compute_row_seeds(values)[:4:-1]
    )


def test_compute_row_seeds_separates_identical_and_permuted_rows():
    values = np.array([[np.nan, np.nan]] * 3 + [[1, 2], [2, 1], [0, 0]])
    assert len(set(compute_row_seeds(values))) == len(values)


def test_compute_row_seeds_ignores_representation():
    expected = compute_row_seeds(np.array([[0.0, np.nan, 0.3]]))
    assert compute_row_seeds(np.array([[-0.0, -np.nan, 0.1 + 0.2]])) == expected
