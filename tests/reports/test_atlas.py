import pytest

from harness_reports.atlas import match_regions, read_region_labels

AAL_XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<atlas version="1.0"><header><name>AAL</name></header><data>
<label><index>2001</index><name>Precentral_L</name></label>
<label><index>4101</index><name>Hippocampus_L</name></label>
</data></atlas>"""


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("AAL.xml", AAL_XML),
        ("ROI_MNI_V4.txt", "FAG\tPrecentral_L\t2001\r\nHIPPOG\tHippocampus_L\t4101\r\n"),
        ("aal.nii.txt", "0 Background\n2001 Precentral_L 1\n4101 Hippocampus_L 37\n"),
        ("labels.csv", '\ufeffvalue,name\n2001,"Precentral_L"\n4101,Hippocampus_L\n'),
    ],
)
def test_read_region_labels_reads_each_format(tmp_path, file_name, content):
    (tmp_path / file_name).write_text(content, encoding="utf-8")
    assert read_region_labels(tmp_path / file_name) == {"Precentral_L": 2001, "Hippocampus_L": 4101}


def test_match_regions_selects_the_most_specific_region():
    features = ["Left-Hippocampus", "PET_Frontal_Sup_Orb_R", "CSF_TAU"]
    regions = ["Hippocampus_R", "Hippocampus_L", "Frontal_Sup_R", "Frontal_Sup_Orb_R"]
    expected = {"Left-Hippocampus": "Hippocampus_L", "PET_Frontal_Sup_Orb_R": "Frontal_Sup_Orb_R"}
    assert match_regions(features, regions) == expected
