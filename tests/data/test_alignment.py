import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.alignment import align_table, load_prediction_cohort
from harness.data.row_selection import find_measured_rows
from harness.settings import Settings
from tests.data.synthetic_cohorts import CLASSES, LAYOUTS, make_amyloid_pet, read_cohort
from tests.helpers import make_cohort_table

EXTRA_COLUMNS = {
    "apoe4": [0, 1, 0] * 20,
    "smoker": ["Yes", "No"] * 30,
    "age": np.arange(60) % 23 + 60,
}
TRAINING = make_cohort_table().assign(**EXTRA_COLUMNS)
NEW = make_cohort_table(seed=1).assign(**EXTRA_COLUMNS)


@pytest.fixture(scope="module")
def trained():
    return read_cohort(TRAINING)


def load_new_cohort(table, trained, **settings):
    return load_prediction_cohort([table], Settings(**settings), LAYOUTS, CLASSES, trained, set())


def load_features(table, trained, **settings):
    return load_new_cohort(table, trained, **settings).features


def align_features(table, trained, **settings):
    return align_table(table, trained, list(trained.features), Settings(**settings))


both_readers = pytest.mark.parametrize("read_features", [load_features, align_features])


@both_readers
def test_alignment_reads_training_table_as_in_training(read_features, trained):
    table = TRAINING.rename(columns={"x1": "X1 "}).drop(columns="diagnosis").iloc[:, ::-1]
    pd.testing.assert_frame_equal(
        read_features(table, trained), trained.features, check_column_type=False
    )


@both_readers
@pytest.mark.parametrize(
    ("code", "settings"), [(3.25, {"missing": "3.25"}), (999, {}), ("n/a", {})]
)
def test_alignment_masks_missing_codes(read_features, code, settings, trained):
    features = read_features(NEW[:2].assign(x2=[code, 0.5]), trained, **settings)
    np.testing.assert_array_equal(features.x2, [np.nan, 0.5])


@both_readers
def test_alignment_reuses_limit_from_training(read_features):
    trained = read_cohort(TRAINING.assign(x2=["<LOD", *TRAINING.x2[1:]]))
    assert read_features(NEW[:1].assign(x2="<LOD"), trained).x2[0] == trained.features.x2[0]


@both_readers
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"apoe4": NEW.apoe4 + 1}, "'apoe4' held 0, 1 in training, but here holds 1, 2"),
        ({"smoker": ["Y", "N"] * 30}, "held no, yes in training, but here holds n, y"),
        ({"smoker": [1, 0] * 30}, "held no, yes in training, but here holds numbers"),
        ({"x0": "high"}, "held numbers in training, but here holds text"),
    ],
)
def test_alignment_rejects_recoded_column(read_features, columns, message, trained):
    with pytest.raises(InputError, match=message):
        read_features(NEW.assign(**columns), trained)


def test_alignment_accepts_rare_unseen_level(trained):
    assert align_features(NEW.assign(apoe4=[2, 2, *NEW.apoe4[2:]]), trained).apoe4[0] == 2


@both_readers
def test_alignment_rejects_missing_column(read_features, trained):
    with pytest.raises(InputError, match="lacks 1 of the models' columns: x2"):
        read_features(NEW.drop(columns="x2"), trained)


def test_align_table_keeps_index_and_blank_rows(trained):
    table = pd.DataFrame({"x0": [np.nan, 1.5], "Age": [999, 70]}, index=["b", "a"])
    expected = pd.DataFrame({"x0": [np.nan, 1.5], "age": [np.nan, 70]}, index=["b", "a"])
    pd.testing.assert_frame_equal(align_table(table, trained, ["x0", "age"], Settings()), expected)


def test_load_prediction_cohort_keeps_subjects_with_some_modality():
    trained = read_cohort(TRAINING, modality={"MRI": "x0,x1", "PET": "x2,x3"})
    table = NEW[:4].copy()
    table.loc[[1, 2], ["x2", "x3"]] = np.nan
    table.loc[[2, 3], ["x0", "x1"]] = np.nan
    cohort = load_new_cohort(table, trained)
    assert list(cohort.people.subject) == ["P0000", "P0001", "P0003"]
    assert list(find_measured_rows(cohort, ["MRI"], Settings())) == [True, True, False]
    assert list(find_measured_rows(cohort, ["MRI", "PET"], Settings())) == [True, False, False]


def test_load_prediction_cohort_accepts_new_site():
    trained = read_cohort(TRAINING.assign(site=["A", "B"] * 30), harmonize=True)
    assert set(load_new_cohort(NEW.assign(site="C"), trained, harmonize=True).covariates.site) == {
        "c"
    }


def test_load_prediction_cohort_requires_training_tracer_and_codes():
    scans = make_amyloid_pet()[::2].assign(DX=["CN", "AD"] * 30)
    trained = read_cohort(scans)
    assert (
        len(load_new_cohort(scans.assign(TRACER=["FBB"] * 55 + ["FBP"] * 5), trained).people) == 5
    )
    with pytest.raises(InputError, match="has FBB, but the models were trained on FBP"):
        load_new_cohort(scans.assign(TRACER="FBB"), trained)
    assert align_features(pd.DataFrame({"SUMMARY_SUVR": [-4]}), trained).SUMMARY_SUVR.isna().all()
