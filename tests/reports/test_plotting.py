import pytest

from harness.reporting.figure_formats import use_report_style
from harness_reports import plotting


@pytest.mark.parametrize("panel_count", [1, 7])
def test_create_row_panels_keeps_long_labels_inside_the_figure(panel_count):
    row_labels = [f"MRI_Frontal_Inf_Oper_{'WIDE_' * 10}{index}" for index in range(20)]
    with use_report_style():
        titles = ["Support vector machine"] * panel_count
        figure, panels = plotting.create_row_panels(titles, row_labels, "Score")
        plotting.add_color_legend(figure, {f"A legend entry {index}": "red" for index in range(9)})
        figure.draw_without_rendering()
        texts = list(figure.legends[0].get_texts())
        for panel in panels:
            texts += [panel.title, panel.xaxis.label, *panel.texts]
        corners = [corner for text in texts for corner in text.get_window_extent().get_points()]
    assert all(figure.bbox.contains(*corner) for corner in corners)
