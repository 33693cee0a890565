from itertools import combinations

import pandas as pd
import pytest
from matplotlib.patches import Rectangle

from harness.reporting.figure_formats import use_report_style
from harness_reports.flow_diagram import draw_flow_diagram

LONG_REASON = "no row of UCSFFSX51_11_08_19_harmonised_by_the_imaging_core.csv passes --where"


def draw_diagram(task_count):
    rows = [
        ("", "read", "", 123_456, 400_000),
        ("", "excluded", LONG_REASON, 23_000, 299_544),
        ("", "excluded", "W" * 300, 456, 456),
        ("", "included", "", 100_000, 100_000),
    ]
    titles = {f"task-{index}": "A long title " * (1 + index) for index in range(task_count)}
    for task in titles:
        rows += [(task, "analysed", "CN", 40_000, 40_000), (task, "analysed", "AD", 9, 9)]
        rows.append((task, "no outcome", "used as unlabeled", 59_991, 59_991))
    flow = pd.DataFrame(rows, columns=["task", "stage", "detail", "people", "rows"])
    return draw_flow_diagram(flow, titles)


@pytest.mark.parametrize("task_count", [1, 2, 5, 6])
def test_diagram_keeps_each_text_in_one_box_without_overlap(task_count):
    with use_report_style():
        figure = draw_diagram(task_count)
        (panel,) = figure.axes
        texts = [text.get_window_extent() for text in panel.texts]
    boxes = [patch.get_window_extent() for patch in panel.patches if isinstance(patch, Rectangle)]
    assert len(boxes) == 3 + task_count
    for text in texts:
        assert sum(box.count_contains(text.corners()) == 4 for box in boxes) == 1
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    for extents in (boxes, texts):
        assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_diagram_shows_each_total_and_the_whole_reason():
    texts = [text.get_text() for text in draw_diagram(1).axes[0].texts]
    assert {"123,456", "23,456", "100,000", "40,009", "59,991"} <= set(texts)
    assert LONG_REASON.replace(" ", "") in "".join(texts).replace(" ", "").replace("23,000", "")
