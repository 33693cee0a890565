"""The tables of the Open Access Series of Imaging Studies, release 3."""

from harness import Layout
from harness_tasks.layouts.utils import CLINICAL_SCORE, SECOND_DIAGNOSIS

# The first match counts, so "uncertain" and "non-AD" come before the patterns for AD.
DIAGNOSIS_CODES = {
    "cognitively normal": "CN",
    "no dementia": "CN",
    "unc*": "exclude",
    "incipient*": "exclude",
    "0.5 in memory only": "exclude",
    "non ad*": "exclude",
    "ad dem*": "AD",
    "dat": "AD",
    "dat *": "AD",
    "dlbd*": "exclude",
    "vascular*": "exclude",
    "frontotemporal*": "exclude",
    "dementia/pd*": "exclude",
}

OASIS = Layout(
    "an OASIS-3 table",
    signature=["oasisid|oasis_id"],
    roles={
        "subject": ["oasisid", "oasis_id"],
        "label": ["dx1"],
        "days": ["days_to_visit"],
        "age": ["age_at_visit", "ageatentry"],
        "cdr": ["cdrtot"],
    },
    leave_out={
        SECOND_DIAGNOSIS: ["dx[0-9]", "dx[0-9]_code"],
        CLINICAL_SCORE: "mmse cdr* memory orient judgment commun homehobb perscare".split(),
        "an identifier or free text": ["oasis_session_label"],
        "known only at follow-up": ["ageatdeath"],
    },
    allow_list="age_at_visit ageatentry gender educ apoe hand race ethnicity".split(),
    codes={"dx1": DIAGNOSIS_CODES},
)
LAYOUTS = [OASIS]
