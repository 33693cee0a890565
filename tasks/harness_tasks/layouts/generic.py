"""What column names and label values mean in any table."""

from harness import Layout

SPELLINGS = {
    "CN": "cn, hc, nc, nl, cu, ctl, ctr, ctrl, control, controls, normal, healthy, "
    "healthy control, healthy controls, normal control, normal cognition, cognitively normal, "
    "cognitively unimpaired",
    "MCI": "mci, emci, lmci, amci, namci, smci, pmci, early mci, late mci, "
    "mild cognitive impairment",
    "AD": "ad, dementia, ad dementia, probable ad, alzheimer, alzheimers, alzheimer's, "
    "alzheimer disease, alzheimers disease, alzheimer's disease, alzheimer’s, alzheimer’s disease",
}


def make_token_globs(words: str) -> list[str]:
    """Return globs for the names in which any of `words` is a whole token."""
    return [f"{word}|{word}_*|*_{word}|*_{word}_*" for word in words.split()]


SUBJECT = (
    "rid ptid naccid subject_id subjectid subject participant_id participant patient_id patientid "
    "patient person_id person subj_id subjid subj sub_id individual_id projid pid eid "
    "subject_n[or] subject_number subject_code patient_n[or] patient_number participant_n[or] "
    "participant_number participant_code donor_id mrn record_id id "
    # How FreeSurfer's asegstats2table and aparcstats2table head their subject column.
    "measure_volume measure_mean ?h_aparc*_thickness ?h_aparc*_volume ?h_aparc*_area"
).split()
LABEL = "diagnosis dx label diagnosis_group research_group group class".split()
VISIT = (
    "viscode2 viscode visit visit_code visit_id visit_number visit_no visit_name session_id "
    "session timepoint time_point"
).split()
MONTHS = "months month months_since_baseline months_from_baseline month_bl".split()
DAYS = "days_since_baseline days_from_baseline days_to_visit study_day".split()
YEARS = "years_since_baseline years_from_baseline years_bl".split()
DATE = (
    "examdate scandate exam_date scan_date visit_date visdate acq_date date mri_date pet_date "
    "csf_date lp_date sample_date collection_date draw_date assessment_date date_of_visit "
    "examination_date"
).split()
SITE_WORDS = "site center centre hospital institution zentrum standort klinik centro sede".split()
SITE = [
    *"site site_id siteid".split(),
    *(f"{word}|{word}_id|{word}_name|{word}_code|{word}_n[or]" for word in SITE_WORDS),
    *(f"{word}_site|{word}_cent[er][er]" for word in ("study", "recruit*", "clinical")),
    "scanner",
]
NUMBERED_ITEMS = (
    "subj pat case study sample specimen hospital nhs reg registration record chart lab serial scan"
).split()

UNAMBIGUOUS_SCORES = [
    *"*mmse* *mini_mental* *minimental* mmscore *montreal_cog* *addenbrooke* *ravlt*".split(),
    *"cdrs* *_cdrs* cdrglob* cdrtot* *globalcdr* *clinical_dementia_rating* *sum_of_boxes*".split(),
    *"cdglobal cdsob sumbox cdmemory cdorient cdjudge cdcommun cdhome cdcare".split(),
    *"ldeltotal* limmtotal* digitscor* trabscor* mpacc* ecogpt* ecogsp* adascog*".split(),
    *make_token_globs("moca mo_ca adas ace_iii aceiii ace_r cdr_sb cdr_sob cdr_sum cdr_global"),
    *make_token_globs("global_cdr cdr_score faq_total faq_score iqcode"),
]
UNAMBIGUOUS_OUTCOMES = [
    *"days_to_* months_to_* years_to_* follow_up* followup* survival_*".split(),
    "time_to_[!p]*|time_to_p[!e]*",  # A time to peak is a measurement.
    *"*age_at_death* *death_age* *age_at_diag* *disease_duration* *symptom_duration*".split(),
    *"*age*_onset* *onset_age* *onset_year*".split(),
]
NAME_HINTS = {
    "identifier": [
        *SUBJECT,
        *"*_id id_* uid ?uid *_uid *uuid *guid *imageuid loniuid".split(),
        *"sampleid barcode accession* name full_name file file_name filename iid".split(),
        *(f"{item}_n[or]|{item}_num|{item}_number" for item in NUMBERED_ITEMS),
        *"*nummer numero_dossier numero_patient numero_paciente".split(),
    ],
    "free_text": "note notes note? remark* comment* first_name last_name surname initials".split(),
    "group": [
        *"fid famid fam_id family familyid family_id family_n[or] family_number".split(),
        *"family_code household* pedigree* kindred* twin_pair* twin_id pair_id sibship*".split(),
    ],
    "row_number": "index level_0 row row_n* rownames unnamed_* no nr #".split(),
    "date": [
        *DATE,
        *"*_date date_* dob year *stamp userdate* rundate yob birth_year".split(),
        "year_of_[!e]*|year_of_e[!d]*",  # Years of education are no date.
    ],
    "other_date": [
        *"*birth* dob *dob *death* *onset* *stamp userdate* *updat* *creat* *modif*".split(),
        *"*run* *process* *assay* *analy* *entry* *export* *download* *ship* *expir*".split(),
    ],
    "visit": [*VISIT, *MONTHS, *DAYS, *YEARS, *"visit_* wave mr_delay".split()],
    "batch": [
        *SITE,
        *make_token_globs("batch scanner"),
        *"site_* plate plate_* *_plate plateid batchid run *_run run_id run_n*".split(),
        *"cohort study phase dataset sheet clinic lab laboratory operator manufacturer".split(),
        *"vendor field_strength flowcell chip chip_id instrument machine lot lot_* kit".split(),
        *"*_site *_cent[er][er] *_clinic *_cohort *_lot cohort_name clinic_name array".split(),
        *"country location source recruit*_source platte placa lote charge".split(),
    ],
    "split": "fold folds split".split(),
    "diagnosis": [
        *LABEL,
        *"dx_* *_dx dx? dxchange dxcurren diagnos* *_diagnosis label_* *_label".split(),
        *"status outcome target cognitive_status clinical_status disease_status".split(),
    ],
    "outcome": [
        *UNAMBIGUOUS_OUTCOMES,
        *"convert converter* converted* *_converter *_converted conversion* *_conversion".split(),
        *"progress* last_diag* final_diag* died dead death deceased autopsy*".split(),
    ],
    "score": [
        *UNAMBIGUOUS_SCORES,
        *make_token_globs("cdr faq"),
        *"ace ace_3 ace_total ace_score m_ace moca* adas* faq* ecog* total13 totscore".split(),
        *"*moca totalcdr* baselinecdr* *folstein* *mini_cog* *mattis* ace3* adcs_adl*".split(),
        *make_token_globs("mmst mms 3_ms slums tics camcog demtect rudas ad_8 qdrs drs casi hds_r"),
    ],
    "continuous_outcome": UNAMBIGUOUS_OUTCOMES,
    "continuous_score": UNAMBIGUOUS_SCORES,
    "assay": [
        *"assay* analyte* biomarker* marker marker_name protein protein_name target".split(),
        *"metabolite gene variable measure measurement parameter feature test test_name".split(),
        *"roi roi_name roiname region structure struct_name".split(),
    ],
    "measurement": [
        *make_token_globs("age icv tiv etiv vol volume area count counts mm3 mm_3 ml dl"),
        *make_token_globs("tau ptau nfl gfap weight height intensity"),
        *"*abeta* *hippocamp* *ventric* *brain* *volume* *thickness* *platelet* *pressure*".split(),
    ],
}

GENERIC = Layout(
    "a biomarker table",
    roles={
        "subject": SUBJECT,
        "label": LABEL,
        "visit": VISIT,
        "months": MONTHS,
        "days": DAYS,
        "years": YEARS,
        "date": DATE,
        "site": SITE,
        "age": "age age_years age_at_* age_bl".split(),
        "sex": "sex gender ptgender male female m/f".split(),
        "education": "education educ edu edu_yrs education_* years_of_education pteducat".split(),
        "apoe": "apoe4 apoe apoe_* apo_e apo_e_4".split(),
        "mmse": "mmse mmscore mmse_total mmse_score total_mmse".split(),
        "cdr": "cdr cdglobal cdr_global cdrglob global_cdr".split(),
    },
    leave_out={"metadata": ["diagnostics_*"]},  # From pyradiomics.
    spellings={word: name for name, words in SPELLINGS.items() for word in words.split(", ")},
    name_hints=NAME_HINTS,
)
LAYOUTS = [GENERIC]
