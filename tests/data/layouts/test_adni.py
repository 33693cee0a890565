import numpy as np
import pandas as pd
import pytest

from harness_tasks.tasks import label_conversion
from tests.data import synthetic_cohorts
from tests.data.synthetic_cohorts import (
    count_classes,
    count_converters,
    make_adni_table,
    read_cohort,
    save_tables,
)

DXSUM = synthetic_cohorts.make_dxsum()
PET = synthetic_cohorts.make_amyloid_pet()
FREESURFER = synthetic_cohorts.make_freesurfer()
BASELINE_CLASSES = {"CN": 20, "MCI": 20, "AD": 20}


@pytest.mark.parametrize("suffix", ["_bl", ".bl"])
def test_adnimerge_needs_no_flags(suffix):
    cohort = read_cohort(
        synthetic_cohorts.make_adnimerge().rename(columns=lambda name: name.replace("_bl", suffix))
    )
    assert cohort.modalities == {
        "CSF": ["ABETA", "TAU"],
        "MRI": ["Hippocampus", "ICV"],
        "PET": ["FDG"],
        "other": ["AGE", "APOE4", "PTGENDER"],
    }
    assert set(cohort.people.visit) == {"bl"}
    assert count_classes(cohort) == {"MCI": 50, "CN": 10, "AD": 10}
    assert np.isnan(cohort.features.APOE4[1])
    assert cohort.features.ABETA[2] == 1700


def test_label_conversion_uses_baseline_rows_alone():
    cohort = read_cohort(synthetic_cohorts.make_adnimerge(), visits="all")
    labels = label_conversion(cohort.people, cohort.history).fillna("unlabeled")
    is_in_task = labels != "not at risk"
    assert labels[is_in_task].value_counts().to_dict() == {
        "stable": 10,
        "converter": 20,
        "unlabeled": 20,
        "CN": 10,
        "AD": 10,
    }
    assert set(cohort.people.visit[is_in_task]) == {"bl"}


def test_screening_scan_and_baseline_scan_join_one_visit(tmp_path):
    cohort = read_cohort(
        save_tables(
            tmp_path, PET=PET.assign(CENTILOIDS=PET.SUMMARY_SUVR - 9), DXSUM=DXSUM, MRI=FREESURFER
        )
    )
    assert (count_classes(cohort), count_converters(cohort)) == (BASELINE_CLASSES, 10)
    assert cohort.modalities == {
        "MRI": ["ST15CV", "ST29SV", "ST32CV"],
        "PET": ["CENTILOIDS", "SUMMARY_SUVR"],
    }
    np.testing.assert_allclose(cohort.features.SUMMARY_SUVR, np.arange(60) + 0.01)


def test_match_days_limits_scan_distance():
    np.testing.assert_allclose(
        read_cohort([DXSUM, PET], match_days=10).features.SUMMARY_SUVR, np.arange(60) + 0.24
    )


@pytest.mark.parametrize("flag", [0, -1, -2])
def test_pet_excludes_unusable_scan_and_rarer_tracer(flag):
    scans = PET.copy()
    scans.loc[:1, "TRACER"] = "FBB"
    scans.loc[2, "qc_flag"] = flag
    np.testing.assert_allclose(read_cohort([DXSUM, scans]).features.SUMMARY_SUVR[:2], [1.24, 2.01])


def test_centiloids_replace_suvrs_across_tracers():
    cohort = read_cohort(
        [DXSUM, PET.assign(TRACER=np.repeat(["FBP", "FBB"], 60), CENTILOIDS=PET.SUMMARY_SUVR - 9)]
    )
    assert (list(cohort.features), len(cohort.people)) == (["CENTILOIDS"], 60)


def test_freesurfer_masks_failed_regions():
    scans = FREESURFER.assign(TEMPQC="Pass", FRONTQC="Pass")
    scans.loc[[0, 2, 4, 6], "OVERALLQC"] = ["Partial", "Partial", "Hippocampus Only", "Fail"]
    scans.loc[0, "TEMPQC"] = scans.loc[2, "FRONTQC"] = "Fail"
    cohort = read_cohort([DXSUM, scans])
    is_missing = cohort.features[["ST29SV", "ST32CV", "ST15CV"]][:3].isna()
    assert is_missing.to_numpy().astype(int).tolist() == [[0, 1, 0], [0, 0, 1], [0, 1, 1]]
    assert cohort.people.visit[3] == "m24"


@pytest.mark.parametrize("has_dates", [True, False])
@pytest.mark.parametrize(
    "visits", [("bl", "m12", "m48", "init", "y1"), ("bl", "m12", "m48", "v06", "v11")]
)
def test_later_phase_is_not_baseline(visits, has_dates):
    table, course = make_adni_table(dict(zip(visits, [0, 12, 48, 84, 96])), visit_column="VISCODE")
    table = table.assign(DX=np.where(course.month > 90, "Dementia", "MCI"), FDG=course.value)
    cohort = read_cohort(table if has_dates else table.drop(columns="EXAMDATE"))
    assert (set(cohort.people.visit), count_converters(cohort)) == ({"bl"}, 0)


def test_plasma_codes_are_missing():
    table, course = make_adni_table({"bl": 0})
    nfl = np.exp(course.value).mask(course.index < 10, -4).mask(course.index == 10, -5)
    cohort = read_cohort(
        [DXSUM, table.assign(pT217_F=np.exp(course.value), NfL_Q=nfl, Primary="BLD")]
    )
    assert cohort.features.isna().sum().to_dict() == {"NfL_Q": 11, "pT217_F": 0}


def test_merged_table_keeps_its_measurements():
    generator = np.random.default_rng(0)
    measurements = {
        "my_marker": generator.normal(size=300),
        "amygdala": generator.normal(1500, 200, 300).round(),
        "APOE4": DXSUM.RID % 2,
    }
    cohort = read_cohort(
        DXSUM.assign(**measurements, ADNI_MEM=generator.normal(size=300), PTADDX=9999)
    )
    assert set(cohort.features) == set(measurements)


def test_demographics_and_genotypes_join_every_visit():
    keys = make_adni_table({"sc": -1}, "VISDATE")[0]
    demographics = keys.assign(PTGENDER=[1, 2] * 30, PTDOBYY=1940, PTEDUCAT=16, PTCOGBEG=9999)
    genotypes = keys[["RID"]].assign(
        VISCODE="sc", GENOTYPE=["3/3", "3/4"] * 30, APTESTDT="2015-01-01", APUSABLE=1
    )
    cohort = read_cohort([DXSUM, PET, demographics, genotypes], visits="all")
    assert set(cohort.features) == {"GENOTYPE", "PTEDUCAT", "PTGENDER", "SUMMARY_SUVR"}
    assert cohort.features.count().tolist() == [120] * 4


def test_older_export_fills_diagnosis():
    old = DXSUM.assign(
        DIAGNOSIS=np.nan,
        DXCURREN=DXSUM.DIAGNOSIS.where(DXSUM.index < 150),
        DXCHANGE=(DXSUM.DIAGNOSIS.map({1: 7, 2: 4, 3: 5})).where(DXSUM.index >= 150),
    )
    assert count_classes(read_cohort([old, PET])) == BASELINE_CLASSES


def test_long_fdg_table_and_csf_batches_join():
    keys, course = make_adni_table({"bl": 0})
    fdg = pd.concat(
        [
            keys.assign(
                ROINAME=name,
                MEAN=course.value + index,
                MAX=course.value + 5 + index,
                TOTVOX=100 + index,
            )
            for index, name in enumerate(["MetaROI", "Top50PonsVermis"])
        ]
    )
    keys = keys.rename(columns={"EXAMDATE": "DRAWDTE"})
    csf = pd.concat(
        [
            keys.assign(BATCH=name, ABETA=200 + index + course.value, ABETA_RAW=course.value)
            for index, name in enumerate(["MEDIAN", "UPENNBIOMK"])
        ]
    )
    cohort = read_cohort([DXSUM, fdg, csf])
    assert list(cohort.features) == ["ABETA", "MetaROI", "Top50PonsVermis"]
    np.testing.assert_allclose(cohort.features.ABETA, 200 + course.value)
