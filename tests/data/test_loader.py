import numpy as np
import pandas as pd
import pytest

from harness import InputError, Layout
from harness.data.summary import build_column_table, describe_cohort, describe_columns
from tests.data.synthetic_cohorts import count_classes, read_cohort
from tests.helpers import PUBLIC_DATA_DIRECTORY, make_cohort_table, requires_public_tables

TABLE = make_cohort_table()
PUBLIC_CLASSES = {
    "plasma.csv": ("label", ""),
    "csf.csv": ("Class", "Control,Impaired"),
    "mri_meg.csv": ("diagnosis", ""),
    "suite/eeg.csv.gz": ("label", "AD,MCI,SCC"),
    "suite/schizophrenia.csv.gz": ("label", "hc,sz"),
    "suite/parkinson_voice.csv.gz": ("label", "PD,control"),
    "suite/stroke.csv.gz": ("label", "no,yes"),
    "suite/glaucoma.csv.gz": ("label", "glaucoma,normal"),
    "suite/glioma_idh.csv.gz": ("label", "negative,positive"),
    "suite/gist.csv.gz": ("label", "negative,positive"),
    "suite/gastric_urine.csv.gz": ("label", "benign,cancer,healthy"),
    "suite/breast_lipids.csv.gz": ("label", "status1,status2"),
    "suite/prostate_recurrence.csv.gz": ("label", "no,yes"),
}


def test_load_cohort_counts_subjects_without_a_modality():
    table = TABLE.copy()
    table.loc[[0, 40, 41], ["x2", "x3"]] = np.nan
    table.loc[5, "x2"] = np.nan
    modalities = {"MRI": "x0,x1", "PET": "x[23]"}
    cohort = read_cohort(table, modality=modalities)
    assert cohort.excluded.to_numpy().tolist() == [["no PET", "CN", 1, 1], ["no PET", "AD", 2, 2]]
    assert len(read_cohort(table, modality=modalities, keep_incomplete=True).people) == 60
    assert len(read_cohort(table, modality=modalities, features="MRI").people) == 60


def test_load_cohort_records_transforms_and_covariates():
    table = TABLE.assign(
        tau=np.exp(TABLE.x0), ICV=np.linspace(1.2, 1.9, 60), age=70 + TABLE.x3, site=["A", "B"] * 30
    )
    cohort = read_cohort(
        table,
        log="tau",
        divide="x[01]=ICV",
        drop="ICV",
        confounds="age",
        harmonize=True,
        informative_missing="x2",
    )
    assert (cohort.logged, cohort.divided) == (["tau"], {"x0": "ICV", "x1": "ICV"})
    assert (cohort.confounds, cohort.harmonized, cohort.informative_missing) == (
        ["age"],
        ["site"],
        ["x2"],
    )
    assert list(cohort.covariates) == ["ICV", "age", "site"]
    assert list(cohort.features) == ["tau", "x0", "x1", "x2", "x3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "diagnosys"}, "no column 'diagnosys'. Did you mean 'diagnosis'"),
        ({"group": "kin"}, "--group: There is no column 'kin'"),
        ({"time": "when:days"}, "--time: There is no column 'when'"),
        ({"pivot": "assay=x0"}, "--pivot: There is no column 'assay'"),
        ({"drop": "y*"}, r"'y\*' matches no column"),
        ({"drop": "x*"}, "No column is left"),
        ({"log": "x0"}, "negative number"),
        ({"divide": "x0=x1"}, "positive numbers"),
        ({"features": "PET"}, "no modality 'PET'"),
        ({"modality": {"A": "x*", "B": "x1"}}, "in both A and B"),
        ({"modality": {"missingness": "x*"}}, "cannot name a modality"),
        ({"where": "x0=99"}, "No row"),
        ({"harmonize": True}, "--site"),
    ],
)
def test_load_cohort_names_invalid_setting(settings, message):
    with pytest.raises(InputError, match=message):
        read_cohort(TABLE, **settings)


def test_load_cohort_applies_plugin_layout():
    layout = Layout(
        "clinic",
        ["stadium"],
        {"label": ["stadium"]},
        codes={"stadium": {"0": "CN", "9": "AD"}},
        leave_out={"bookkeeping": ["x3"]},
    )
    table = make_cohort_table({0: 10, 9: 10}).rename(columns={"diagnosis": "Stadium"})
    cohort = read_cohort(table, layouts=[layout])
    assert count_classes(cohort) == {"CN": 10, "AD": 10}
    assert cohort.left_out["x3"] == "bookkeeping"


def test_summary_of_wide_table_is_short():
    cohort = read_cohort(
        make_cohort_table(column_count=1000).assign(x7=lambda table: table.x7.mask(table.index < 3))
    )
    text = "\n".join([*describe_columns(cohort), *describe_cohort(cohort)])
    assert len(text) < 1000
    assert "missing values: x7 3" in text
    assert len(build_column_table(cohort)) == 1002


@requires_public_tables
@pytest.mark.parametrize("name", PUBLIC_CLASSES)
def test_load_cohort_keeps_every_public_measurement(name):
    label, classes = PUBLIC_CLASSES[name]
    table = pd.read_csv(PUBLIC_DATA_DIRECTORY / name)
    cohort = read_cohort(
        PUBLIC_DATA_DIRECTORY / name, label=label, classes=classes, split_column="fold"
    )
    measurements = table.drop(columns=[label, "fold", "site", "Subject"], errors="ignore")
    assert cohort.features.shape == measurements.shape
    assert cohort.features.count().sum() == measurements.count().sum()
    assert cohort.warnings == []
