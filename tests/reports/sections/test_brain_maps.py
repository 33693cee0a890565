import numpy as np
import pytest

from harness import Figure
from harness_reports.sections import brain_maps
from tests.helpers import make_cohort_table


def test_brain_map_ranks_the_region_with_the_signal_first(run_unexported_study, tmp_path):
    nibabel = pytest.importorskip("nibabel", reason="the brain extra is not installed")
    voxels = np.zeros((8, 8, 8), dtype=np.int16)
    voxels[1:3, 2:5, 2:5] = 4101
    voxels[5:7, 2:5, 2:5] = 2002
    atlas = [str(tmp_path / "atlas.nii"), str(tmp_path / "ROI_MNI_V4.txt")]
    nibabel.Nifti1Image(voxels, np.diag([6, 6, 6, 1])).to_filename(atlas[0])
    (tmp_path / "ROI_MNI_V4.txt").write_text("FAD\tPrecentral_R\t2002\nHG\tHippocampus_L\t4101\n")
    names = {"x0": "Left-Hippocampus", "x3": "rh_precentral"}
    table = make_cohort_table().rename(columns=names)

    figure, regions = brain_maps.build_blocks(
        run_unexported_study(table, explain=True, atlas=atlas)
    )
    assert isinstance(figure, Figure)
    assert regions.frame["Region"].tolist() == ["Hippocampus_L", "Precentral_R"]
