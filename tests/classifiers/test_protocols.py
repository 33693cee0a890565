import pytest

from harness import Shape
from harness_plugins.protocols import DWS, MAX_GRID_POINTS, MLAPRLS, make_simplex_grid


@pytest.mark.parametrize(("protocol", "reference"), [(MLAPRLS, "mlaprls"), (DWS, "dws-mlp")])
def test_protocol_uses_standard_scaling_and_own_reference(protocol, reference):
    assert protocol.settings["scaling"] == "standard"
    assert protocol.settings["reference"] == reference


@pytest.mark.parametrize(("modality_count", "expected_count"), [(1, 1), (3, 66), (5, 210)])
def test_make_simplex_grid_lists_weights_that_sum_to_one(modality_count, expected_count):
    modalities = {f"modality {index}": 1 for index in range(modality_count)}

    grid = make_simplex_grid(Shape(rows=50, columns=5, classes=2, modalities=modalities))

    assert len(grid) == expected_count <= MAX_GRID_POINTS
    assert [sum(weights.values()) for weights in grid] == pytest.approx([1] * expected_count)
