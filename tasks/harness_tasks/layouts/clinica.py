"""The tables that Clinica makes from ADNI."""

from harness import Layout
from harness_tasks.layouts.utils import CLINICAL_SCORE, METADATA, SECOND_DIAGNOSIS

CLINICA = Layout(
    "Clinica's ADNI table",
    signature=["participant_id", "adni_*|original_study|diagnosis_sc"],
    roles={"subject": ["participant_id"], "visit": ["session_id"], "date": ["examination_date"]},
    leave_out={
        SECOND_DIAGNOSIS: ["diagnosis_*", "adni_diagnosis*"],
        METADATA: "adni_rid alternative_id* original_study current_study".split(),
        CLINICAL_SCORE: (
            "logmem_* tmt_* dsst neurobat_* comp_adni_* uwnpsychsum_* cci_* fci_* npi* bhr_* "
            "adas* mmse* moca* cdr* faq* ecog* ravlt* gds* adni_mem adni_ef*"
        ).split(),
    },
    allow_list=(
        "age age_bl sex education_level ethnicity race marital_status apoe* adni_* *_roi_* "
        "t1_freesurfer* t1_volume* pet_*"
    ).split(),
    spellings={"SMC": "CN"},
    missing_codes=[-1, -4],
)
LAYOUTS = [CLINICA]
