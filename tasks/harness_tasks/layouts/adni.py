"""The tables of the Alzheimer's Disease Neuroimaging Initiative."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from harness import Layout
from harness_tasks.layouts.utils import (
    CLINICAL_SCORE,
    METADATA,
    SECOND_DIAGNOSIS,
    index_columns,
    read_numbers,
    read_words,
)

if TYPE_CHECKING:
    import pandas as pd

    from harness_tasks.layouts.utils import PreparedTable

FAILED_QC = "failed quality control"
# The codes of ADNI2 and ADNI4 as those of the other phases. Years count from the phase's start.
VISIT_CODES = {
    "v01": "sc",
    "v02": "scmri",
    "v03": "bl",
    "v04": "m03",
    "v05": "m06",
    "v06": "init",
    "4_sc": "sc",
    "4_bl": "bl",
    "4_init": "init",
    **{f"v{year}1": f"y{year}" for year in range(1, 6)},
    **{f"4_m{12 * year}": f"y{year}" for year in range(1, 6)},
}
# DXCHANGE codes a transition; these are the DIAGNOSIS codes that it ends in.
DIAGNOSIS_BY_CHANGE = {1: 1, 2: 2, 3: 3, 4: 2, 5: 3, 6: 3, 7: 1, 8: 2, 9: 1}
HIPPOCAMPUS_REGIONS = (29, 88)
REGIONS_BY_QC_FLAG = {
    "tempqc": (26, 32, 40, 58, 60, 85, 91, 99, 117, 119),
    "hippoqc": HIPPOCAMPUS_REGIONS,
    "lhipqc": (29,),
    "rhipqc": (88,),
}
OTHER_QC_FLAGS = "frontqc parqc insulaqc occqc bgqc cwmqc ventqc".split()
INTRACRANIAL_REGION = 10
FREESURFER_COLUMN = re.compile(r"st(\d+)(sv|cv|sa|ta|ts|hs)")

MODALITIES = {
    "MRI": "ventricles hippocampus wholebrain entorhinal fusiform midtemp icv".split(),
    "PET": "fdg pib av45 fbb".split(),
    "CSF": "abeta tau ptau".split(),
}
DEMOGRAPHICS = (
    "age sex gender education ptgender pteducat ptethcat ptraccat ptmarry pthand apoe* genotype"
).split()
BIOMARKERS = [
    *(glob for globs in MODALITIES.values() for glob in globs),
    *"*abeta* *tau* ab4* pt217* nfl* gfap* *_c2n *_suvr centiloids st[0-9]*".split(),
]
TEST_SCORES = (
    "cdr* mm[!p]* word* worldscore ldel* limm* avtot* averr* avdel* clock* copy* dspan* catanim* "
    "catvege* traa* trab* bnt* adni_mem adni_ef* adni_lan adni_vs adas* total13 totscore faq* "
    "moca* ravlt* digitscor* ecog* mpacc*"
).split()


def translate_visit_codes(table: pd.DataFrame) -> PreparedTable:
    """Spell the visits of every phase alike, and exclude ADNI1's screen failures."""
    columns = index_columns(table)
    masks = {}
    for name in ("viscode", "viscode2"):
        if name in columns:
            codes = read_words(table[columns[name]])
            translated = (
                codes.map(VISIT_CODES).astype("str").fillna(table[columns[name]].astype("str"))
            )
            table = table.assign(**{columns[name]: translated})
            masks["a screen failure"] = codes == "f"
    return table, masks


def fill_baseline_diagnosis(table: pd.DataFrame) -> PreparedTable:
    """Fill a blank DX at the baseline visit from DX_bl, which says the same."""
    columns = index_columns(table)
    if "dx" not in columns or "dx_bl" not in columns:
        return table, {}
    is_baseline = read_words(table[columns["viscode"]]) == "bl"
    baseline_diagnoses = table[columns["dx_bl"]].where(is_baseline).astype("str")
    diagnoses = table[columns["dx"]].astype("str").fillna(baseline_diagnoses)
    return table.assign(**{columns["dx"]: diagnoses}), {}


def fill_earlier_phases(table: pd.DataFrame) -> PreparedTable:
    """Fill DIAGNOSIS from the columns in which older exports keep ADNI1, ADNIGO and ADNI2."""
    columns = index_columns(table)
    diagnoses = table[columns["diagnosis"]].astype("str")
    if "dxcurren" in columns:
        diagnoses = diagnoses.fillna(read_words(table[columns["dxcurren"]]))
    if "dxchange" in columns:
        changes = read_numbers(table[columns["dxchange"]])
        diagnoses = diagnoses.fillna(read_words(changes.map(DIAGNOSIS_BY_CHANGE)))
    return table.assign(**{columns["diagnosis"]: diagnoses}), {}


def find_failed_pet_scans(table: pd.DataFrame) -> PreparedTable:
    """Exclude the scans that failed (0), were not assessed (-1) or cannot be processed (-2)."""
    columns = index_columns(table)
    if "qc_flag" not in columns:
        return table, {}
    flags = read_numbers(table[columns["qc_flag"]])
    measures = [column for name, column in columns.items() if name.endswith(("suvr", "centiloids"))]
    # By now -1 may be blank, since it is also ADNI's code for a missing value.
    is_unassessed = flags.isna() & flags.notna().any() & table[measures].notna().any(axis=1)
    return table, {FAILED_QC: (flags <= 0) | is_unassessed}


def mask_failed_regions(table: pd.DataFrame) -> PreparedTable:
    """Exclude failed FreeSurfer scans, and blank the regions that failed in the others."""
    columns = index_columns(table)
    if "overallqc" not in columns:
        return table, {}
    overall = read_words(table[columns["overallqc"]])
    failed_flags = {
        flag: read_words(table[columns[flag]]) == "fail"
        for flag in [*REGIONS_BY_QC_FLAG, *OTHER_QC_FLAGS]
        if flag in columns
    }
    mapped_regions = {region for regions in REGIONS_BY_QC_FLAG.values() for region in regions}
    table = table.copy()
    for name, column in columns.items():
        match = FREESURFER_COLUMN.fullmatch(name)
        if match is None or int(match[1]) == INTRACRANIAL_REGION:
            continue
        region = int(match[1])
        is_failed = (overall == "hippocampus only") & (region not in HIPPOCAMPUS_REGIONS)
        for flag, has_failed in failed_flags.items():
            # A flag whose regions are not listed here may cover any region that no other flag does.
            regions = REGIONS_BY_QC_FLAG.get(flag)
            if region in regions if regions else region not in mapped_regions:
                is_failed |= has_failed
        table[column] = table[column].mask(is_failed)
    return table, {FAILED_QC: overall == "fail"}


def select_median_batch(table: pd.DataFrame) -> PreparedTable:
    """Of a sample's rows, one per batch, keep the one with their median."""
    is_median = read_words(table[index_columns(table)["batch"]]) == "median"
    if not is_median.any():
        return table, {}
    return table, {"a single batch, not the median of the batches": ~is_median}


ADNI_CODES = Layout("a table with ADNI's codes", signature=["rid"], missing_codes=[-1, -4, -5])
ADNI = Layout(
    "an ADNI table",
    signature=["rid", "viscode|viscode2|ptid|examdate|scandate|colprot|origprot|update_stamp"],
    roles={"date": ["examdate", "scandate", "visdate", "drawdte"]},
    leave_out={
        METADATA: (
            "colprot origprot fldstreng* fsversion* imageuid* id vid kit stds *_raw apvolume "
            "dd_crf_* language_code has_qc_error"
        ).split(),
        SECOND_DIAGNOSIS: "ptaddx ptcogbeg ptadbeg".split(),
        CLINICAL_SCORE: TEST_SCORES,
    },
    allow_list=[*DEMOGRAPHICS, *BIOMARKERS],
    prepare=translate_visit_codes,
)
ADNIMERGE = Layout(
    "ADNIMERGE",
    signature="rid viscode dx_bl".split(),
    roles={"label": ["dx", "dx_bl"], "months": ["m", "month"], "visit": ["viscode"]},
    leave_out={
        SECOND_DIAGNOSIS: ["dx", "dx_bl"],
        "the visit": "m month month_bl years_bl".split(),
        "a baseline copy of another column": ["*_bl"],
    },
    modalities=MODALITIES,
    spellings={"SMC": "CN"},
    baseline=["bl"],
    prepare=fill_baseline_diagnosis,
)
DXSUM = Layout(
    "ADNI's diagnosis codes",
    signature=["rid", "viscode|viscode2", "diagnosis"],
    roles={"label": ["diagnosis"]},
    codes={"diagnosis": {"1": "CN", "2": "MCI", "3": "AD"}},
    prepare=fill_earlier_phases,
)
PTDEMOG = Layout(
    "ADNI's demographics",
    signature=["rid", "ptgender", "ptdob|ptdobyy", "ptsource|pthand|ptaddx|ptcogbeg"],
    leave_out={"a date": ["ptdob*"]},
    time_invariant=True,
)
APOERES = Layout(
    "ADNI's APOE genotypes",
    signature=["rid", "genotype|apgen1", "aptestdt|apvolume|apusable"],
    roles={"apoe": ["genotype"]},
    allow_list=["apgen?"],
    time_invariant=True,
)
PET = Layout(
    "an ADNI PET table",
    signature=["rid", "*_suvr|centiloids", "scandate|tracer|qc_flag"],
    leave_out={"not a measurement in an ADNI PET table": ["tracer*", "qc_flag"]},
    uniform=["tracer"],  # Each has its own scale.
    common_scale={"centiloids": ["*_suvr"]},
    match_by_date=True,
    prepare=find_failed_pet_scans,
)
PET_REGIONS = Layout(
    "ADNI's regional PET table",
    signature=["rid", "*_suvr", "summary_volume|ctx_*_volume|*cerebellum_volume|meta_*_volume"],
    leave_out={"not a measurement in an ADNI PET table": ["*_volume"]},
)
FDG = Layout(
    "ADNI's FDG PET table",
    signature="rid roiname mean totvox".split(),
    pivot=("roiname", "mean"),
    leave_out={METADATA: "max min stdev totvox".split()},
    match_by_date=True,
)
FREESURFER = Layout(
    "an ADNI FreeSurfer table",
    signature=["rid", "st[0-9]*sv|st[0-9]*cv|st[0-9]*ta"],
    match_by_date=True,
    prepare=mask_failed_regions,
)
CSF_BATCHES = Layout(
    "ADNI's CSF results by batch",
    signature="rid batch drawdte".split(),
    prepare=select_median_batch,
)
LAYOUTS = [
    ADNI_CODES,
    ADNI,
    ADNIMERGE,
    DXSUM,
    PTDEMOG,
    APOERES,
    PET,
    PET_REGIONS,
    FDG,
    FREESURFER,
    CSF_BATCHES,
]
