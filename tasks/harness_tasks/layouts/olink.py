"""The exports of protein panels: Olink and NULISA."""

from harness import Layout
from harness_tasks.layouts.utils import METADATA

PANEL_METADATA = (
    "olinkid uniprot* panel* missingfreq* lod *_lod normalization *qc* *_warning well* "
    "sample_type sampletype block index"
).split()
SAMPLE = "subject_id subject participant_id patient_id sampleid sample_id sample_name".split()

OLINK_LONG = Layout(
    "an Olink export",
    signature=["assay", "npx"],
    roles={"subject": SAMPLE},
    leave_out={METADATA: PANEL_METADATA},
    pivot=("assay", "npx"),
)
OLINK_WIDE = Layout(
    "Olink's quality columns",
    signature=["sampleid", "qc_warning*|qc_deviation*"],
    leave_out={METADATA: ["qc_warning*", "qc_deviation*"]},
)
NULISA = Layout(
    "a NULISA export",
    signature=["target", "npq"],
    roles={"subject": SAMPLE},
    leave_out={METADATA: PANEL_METADATA},
    pivot=("target", "npq"),
)
LAYOUTS = [OLINK_LONG, OLINK_WIDE, NULISA]
