import numpy as np

from tests.data.synthetic_cohorts import CLASSES, count_converters, make_course_table, read_cohort


def test_clinica_admits_biomarkers_only():
    course = make_course_table({"ses-M000": 0, "ses-M024": 24})
    biomarkers = {
        "adni_hippocampus_vol": (7000 + 900 * course.value).round(),
        "t1-freesurfer_atlas-desikan_ROI-lh_x_thickness": 2 + course.value,
    }
    table = course[[]].assign(
        participant_id="sub-ADNI" + course.person.astype(str),
        session_id=course.visit,
        diagnosis=np.array(CLASSES)[course.stage],
        adni_rid=course.person,
        comp_adni_mem=course.value,
        TMT_A=30 + course.person % 40,
        unheard_item=course.person % 4,
        **biomarkers,
    )
    cohort = read_cohort(table)
    assert (set(cohort.features), count_converters(cohort)) == (set(biomarkers), 10)
