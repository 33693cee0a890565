"""ROC and calibration curves of the final models in an external cohort."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from harness import Figure, Results, SeriesKey, Validation
from harness_reports import curves, plotting
from harness_reports.colors import get_series_role
from harness_reports.formatting import format_series_label
from harness_reports.queries import AUC_METRIC
from harness_reports.sections.performance import (
    CONTROL_LINE_STYLES,
    ROC_LEGEND_ROW_HEIGHT,
    SQUARE_PANEL_SIZE,
    draw_unit_square,
)

ROC_GRID = np.linspace(0, 1, 501)
MAX_LABEL_LENGTH = 36
# For each task, the series to draw. The first is the study's choice.
KeysByTask = Mapping[str, Sequence[SeriesKey]]


def plot_roc_curves(results: Results, validation: Validation, keys_by_task: KeysByTask) -> Figure:
    """Return a panel of ROC curves for each task. Every class occurs in each series."""
    scores = results.validation[results.validation.cohort == validation.name]
    values = scores.set_index([*SeriesKey._fields, "metric"]).value.to_dict()
    figure, panels = _create_panels(results, keys_by_task, "Sensitivity")
    for panel, keys in zip(panels, keys_by_task.values()):
        draw_unit_square(panel, "1 − specificity")
        lines = []
        labels = []
        for key, style in zip(keys, _list_line_styles(results, keys)):
            predictions = validation.predictions[key]
            weights = validation.compute_row_weights(predictions.rows)
            curve = curves.compute_mean_roc_curve(predictions, weights, ROC_GRID)
            lines += panel.plot(np.r_[0, ROC_GRID], np.r_[0, curve], **style)
            labels.append(f"AUC {values[*key, AUC_METRIC]:.3f}: {_format_label(results, key)}")
        if len(results.tasks[keys[0].task].classes) == 2:
            point = 1 - values[*keys[0], "specificity"], values[*keys[0], "sensitivity"]
            panel.plot(*point, "o", color=lines[0].get_color(), markersize=6, zorder=5)
        plotting.add_panel_legend(panel, lines, labels)
    caption = (
        f"ROC curves in {validation.name}, averaged over classes for three or more. With two, the "
        "point is the first model's threshold in use. The diagonal is chance."
    )
    return Figure(f"validation-roc-{validation.name}", caption, figure)


def plot_calibration(results: Results, validation: Validation, keys_by_task: KeysByTask) -> Figure:
    """Return a panel of calibration curves for each task."""
    figure, panels = _create_panels(results, keys_by_task, "Observed share")
    for panel, keys in zip(panels, keys_by_task.values()):
        draw_unit_square(panel, "Predicted probability")
        lines = []
        for key, style in zip(keys, _list_line_styles(results, keys)):
            predictions = validation.predictions[key]
            weights = validation.compute_row_weights(predictions.rows)
            points = curves.compute_calibration_points(predictions, weights)
            lines += panel.plot(*points.T, marker="o", markersize=3, **style)
        plotting.add_panel_legend(panel, lines, [_format_label(results, key) for key in keys])
    caption = (
        f"Calibration in {validation.name}, in {curves.CALIBRATION_BIN_COUNT} bins of equal size. "
        "The diagonal is perfect. The probabilities assume the development cohort's share of each "
        "class, so another share moves the curves."
    )
    return Figure(f"validation-calibration-{validation.name}", caption, figure)


def _create_panels(
    results: Results, keys_by_task: KeysByTask, y_label: str
) -> tuple[plotting.Figure, list[plotting.Axes]]:
    legend_height = ROC_LEGEND_ROW_HEIGHT * max(map(len, keys_by_task.values())) + 0.05
    layout = plotting.PanelLayout(
        SQUARE_PANEL_SIZE, max_column_count=3, is_square=True, caption_height=legend_height
    )
    titles = [results.tasks[task].title for task in keys_by_task]
    return plotting.create_panels(titles, layout, y_label)


def _list_line_styles(results: Results, keys: Sequence[SeriesKey]) -> list[dict]:
    styles: list[dict] = [{"linewidth": 1.8, "zorder": 4}]
    for _, line_style in zip(keys[1:], cycle(CONTROL_LINE_STYLES)):
        styles.append({"linewidth": 1.1, "linestyle": line_style})
    colors = [get_series_role(results, key).color for key in keys]
    return [style | {"color": color} for style, color in zip(styles, colors)]


def _format_label(results: Results, key: SeriesKey) -> str:
    label = format_series_label(results, key.features, key.classifier)
    return plotting.shorten_label(label, MAX_LABEL_LENGTH)
