"""ROC curves, confusion matrices, calibration, cost, and every metric."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from harness import Block, Conclusion, Figure, Results, SeriesKey, Table
from harness_reports import curves, plotting, queries
from harness_reports.colors import INK_COLOR, SeriesRole, get_role_colors, get_series_role
from harness_reports.formatting import (
    format_metric_direction,
    format_score_sd,
    format_series_label,
    format_task_label,
)
from harness_reports.tables import build_table, mark_bold

MARKER_BY_METRIC = {"sensitivity": "^", "specificity": "v", "accuracy": "|", "auc": "o"}
CONTROL_LINE_STYLES = ("--", "-.", (0, (1, 1)))
UNIT_TICKS = (0, 0.5, 1)
SQUARE_PANEL_SIZE = 3.2
ROC_LEGEND_ROW_HEIGHT = 0.155
MIN_SHOWN_SECONDS = 1e-3


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the figures of each task's leading feature set, and the tables of every metric."""
    conclusions = queries.find_leading_conclusions(results)
    if conclusions:
        yield _plot_roc_curves(results, conclusions)
        yield _plot_confusion_matrices(results, conclusions)
        yield _plot_calibration(results, conclusions)
        yield _plot_metrics(results, conclusions)
        yield _plot_cost(results, conclusions)
    scored_tasks = {key.task for key, units in results.units.items() if units}
    for task in results.tasks:
        if task in scored_tasks:
            yield _build_metric_table(results, task)
    if scored_tasks:
        yield _build_metric_definition_table(results)


def _list_titles(results: Results, conclusions: list[Conclusion]) -> list[str]:
    return [format_task_label(results, conclusion) for conclusion in conclusions]


def _list_classifier_series(results: Results, conclusion: Conclusion) -> list[SeriesKey]:
    """Return the finished series of single classifiers on the feature set of `conclusion`."""
    keys = queries.list_finished_series(results, conclusion)
    keys = [key for key in keys if key.features == conclusion.features]
    return [key for key in keys if key.classifier in results.classifiers]


def draw_unit_square(panel: Axes, x_label: str) -> None:
    """Draw the diagonal, with both axes from 0 to 1."""
    panel.plot([0, 1], [0, 1], ":", color="grey", linewidth=1)
    panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=UNIT_TICKS, xlabel=x_label)
    if plotting.has_y_axis(panel):
        panel.set_yticks(UNIT_TICKS)


def _draw_thin_curves(
    results: Results, panel: Axes, points_by_key: dict[SeriesKey, np.ndarray]
) -> None:
    colors = [get_series_role(results, key).color for key in points_by_key]
    lines = LineCollection(list(points_by_key.values()), colors=colors, linewidths=0.5, alpha=0.7)
    panel.add_collection(lines)


def _plot_roc_curves(results: Results, conclusions: list[Conclusion]) -> Figure:
    control_count = len(results.feature_sets) - len(queries.list_biomarker_sets(results))
    legend_height = ROC_LEGEND_ROW_HEIGHT * (2 + control_count) + 0.05
    layout = plotting.PanelLayout(SQUARE_PANEL_SIZE, is_square=True, caption_height=legend_height)
    figure, panels = plotting.create_panels(
        _list_titles(results, conclusions), layout, "Sensitivity"
    )
    summary = queries.index_summary(results)
    for panel, conclusion in zip(panels, conclusions):
        draw_unit_square(panel, "1 − specificity")
        _draw_roc_panel(results, panel, conclusion, summary)
    keys = [key for entry in conclusions for key in queries.list_finished_series(results, entry)]
    keys = [key for key in keys if key.classifier in results.classifiers]
    plotting.add_color_legend(figure, get_role_colors(results, keys))
    caption = (
        "ROC curves, averaged over splits (and over classes, for three or more), with the AUC of "
        "the winner, the runner-up and the controls. The band is the winner's ± 1 SD over splits. "
        "Thin lines are the other classifiers. The diagonal is chance."
    )
    return Figure("roc", caption, figure)


def _draw_roc_panel(
    results: Results, panel: Axes, conclusion: Conclusion, summary: queries.SummaryIndex
) -> None:
    winner = queries.get_winner_key(conclusion)
    style_by_key: dict[SeriesKey, object] = {winner: "-"}
    if conclusion.runner_up is not None:
        style_by_key[winner._replace(classifier=conclusion.runner_up)] = "-"
    control_by_features: dict[str, SeriesKey] = {}
    for key in queries.list_finished_series(results, conclusion):
        if results.is_control(key.features):
            control_by_features.setdefault(key.features, key)
    style_by_key.update(zip(control_by_features.values(), CONTROL_LINE_STYLES))

    thin_curves = {}
    lines = []
    labels = []
    for key in dict.fromkeys([*style_by_key, *_list_classifier_series(results, conclusion)]):
        split_curves = curves.compute_split_roc_curves(results, key)
        if not len(split_curves):
            continue
        mean_curve = split_curves.mean(axis=0)
        points = np.column_stack([np.r_[0, curves.ROC_GRID], np.r_[0, mean_curve]])
        if key not in style_by_key:
            thin_curves[key] = points
            continue
        color = get_series_role(results, key).color
        width, zorder = (1.8, 4) if key == winner else (1.2, 3)
        style = style_by_key[key]
        lines += panel.plot(*points.T, color=color, linestyle=style, lw=width, zorder=zorder)
        name = results.get_classifier_title(key.classifier)
        if key.features != conclusion.features:
            name = format_series_label(results, key.features, key.classifier)
        auc = summary[key, queries.AUC_METRIC].mean
        labels.append(f"AUC {auc:.3f}: {plotting.shorten_label(name, 23)}")
        if key == winner and len(split_curves) > 1:
            sd = split_curves.std(axis=0, ddof=1)
            band = np.clip([mean_curve - sd, mean_curve + sd], 0, 1)
            panel.fill_between(curves.ROC_GRID, *band, color=color, alpha=0.14, linewidth=0)
    _draw_thin_curves(results, panel, thin_curves)
    plotting.add_panel_legend(panel, lines, labels)


def _plot_confusion_matrices(results: Results, conclusions: list[Conclusion]) -> Figure:
    class_labels = [plotting.shorten_label(name, 12) for name in queries.list_classes(results)]
    layout = plotting.PanelLayout(
        height=2.0,
        label_width=plotting.measure_labels(class_labels) + 0.15,
        shares_y_axis=False,
        is_square=True,
        caption_height=0.15,
    )
    figure, panels = plotting.create_panels(_list_titles(results, conclusions), layout, "True")
    for panel, conclusion in zip(panels, conclusions):
        shares = curves.compute_confusion_shares(results, queries.get_winner_key(conclusion))
        panel.pcolormesh(shares, cmap="Greys", vmin=0, vmax=1.15)
        for (row, column), share in np.ndenumerate(shares):
            color = "white" if share > 0.68 else "black"
            panel.text(column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", c=color)
        classes = results.tasks[conclusion.task].classes
        ticks = np.arange(len(classes)) + 0.5
        panel.set_xticks(
            ticks, [plotting.shorten_label(name, 24 // len(classes)) for name in classes]
        )
        panel.set_yticks(ticks, [plotting.shorten_label(name, 12) for name in classes])
        winner_title = plotting.shorten_label(results.get_classifier_title(conclusion.winner), 28)
        panel.set(xlabel=f"Predicted by\n{winner_title}", ylim=(len(classes), 0))
    caption = "The winners' confusion matrices, as shares of each true class."
    return Figure("confusion", caption, figure)


def _plot_calibration(results: Results, conclusions: list[Conclusion]) -> Figure:
    layout = plotting.PanelLayout(SQUARE_PANEL_SIZE, is_square=True)
    titles = _list_titles(results, conclusions)
    figure, panels = plotting.create_panels(titles, layout, "Observed share")
    drawn_keys = []
    for panel, conclusion in zip(panels, conclusions):
        draw_unit_square(panel, "Predicted probability")
        keys = _list_classifier_series(results, conclusion)
        points_by_key = {key: curves.compute_calibration_curve(results, key) for key in keys}
        winner_points = points_by_key.pop(queries.get_winner_key(conclusion))
        _draw_thin_curves(results, panel, points_by_key)
        panel.plot(*winner_points.T, "o-", color=SeriesRole.WINNER.color, markersize=4)
        drawn_keys += keys
    plotting.add_color_legend(figure, get_role_colors(results, drawn_keys))
    caption = (
        f"Calibration of the held-out probabilities, in {curves.CALIBRATION_BIN_COUNT} bins of "
        "equal size. The diagonal is perfect."
    )
    return Figure("calibration", caption, figure, folded=True)


def _create_classifier_panels(
    results: Results, conclusions: list[Conclusion], x_label: str
) -> tuple[plotting.Figure, list[Axes], list[str]]:
    """Return a figure with a panel for each task, and the classifier of each of its rows."""
    names = dict.fromkeys(
        key.classifier
        for conclusion in conclusions
        for key in _list_classifier_series(results, conclusion)
    )
    labels = [results.get_classifier_title(name) for name in names]
    figure, panels = plotting.create_row_panels(_list_titles(results, conclusions), labels, x_label)
    return figure, panels, list(names)


def _plot_metrics(results: Results, conclusions: list[Conclusion]) -> Figure:
    summary = queries.index_summary(results)
    figure, panels, classifiers = _create_classifier_panels(results, conclusions, "Score")
    handle_by_title = {}
    for panel, conclusion in zip(panels, conclusions):
        keys = _list_classifier_series(results, conclusion)
        positions = [classifiers.index(key.classifier) for key in keys]
        for metric, marker in MARKER_BY_METRIC.items():
            means = [summary[key, metric].mean for key in keys]
            (line,) = panel.plot(
                means, positions, marker, color=INK_COLOR, fillstyle="none", mew=0.8
            )
            handle_by_title[results.metrics[metric].title] = line
    plotting.add_legend(figure, handle_by_title)
    caption = (
        "Mean scores of each classifier. With three or more classes, sensitivity, specificity and "
        "AUC are averages of one-vs-rest values."
    )
    return Figure("metrics", caption, figure, folded=True)


def _plot_cost(results: Results, conclusions: list[Conclusion]) -> Figure:
    x_label = "CPU seconds per split"
    figure, panels, classifiers = _create_classifier_panels(results, conclusions, x_label)
    drawn_keys = []
    for panel, conclusion in zip(panels, conclusions):
        keys = _list_classifier_series(results, conclusion)
        seconds = [np.mean([unit.seconds for unit in results.units[key]]) for key in keys]
        exponents = np.log10(np.maximum(seconds, MIN_SHOWN_SECONDS))
        positions = [classifiers.index(key.classifier) for key in keys]
        colors = [get_series_role(results, key).color for key in keys]
        panel.scatter(exponents, positions, 30, colors, linewidths=0)
        plotting.set_log_ticks(panel, exponents.min(), exponents.max())
        drawn_keys += keys
    plotting.add_color_legend(figure, get_role_colors(results, drawn_keys))
    return Figure("cost", "The time to tune and refit each classifier.", figure, folded=True)


def _build_metric_table(results: Results, task: str) -> Table:
    summary = queries.index_summary(results)
    keys = queries.list_series(results, task)
    # Each metric's title, and whether higher is better.
    columns = {
        name: (metric.title, metric.greater_is_better) for name, metric in results.metrics.items()
    }
    columns |= {
        f"recall_{name}": (f"Recall of {name}", True) for name in results.tasks[task].classes
    }

    header = ["Classifier"]
    rows = [[format_series_label(results, key.features, key.classifier)] for key in keys]
    for metric, (title, greater_is_better) in columns.items():
        if (keys[0], metric) not in summary:
            continue
        scores = [summary[key, metric] for key in keys]
        header.append(title if greater_is_better else f"{title} (lower is better)")
        # A mean over fewer splits is not comparable with the others.
        max_split_count = max(score.splits_done for score in scores)
        means = pd.Series(
            [score.mean if score.splits_done == max_split_count else math.nan for score in scores]
        )
        best_mean = means.max() if greater_is_better else means.min()
        for row, score, is_best in zip(rows, scores, means == best_mean):
            row.append(mark_bold(format_score_sd(score), is_best))
    caption = (
        f"{results.tasks[task].title}: every metric, mean ± SD over splits, the best in bold. "
        "scores.csv says why any is missing."
    )
    return build_table(f"metrics-{task}", caption, header, rows, folded=True)


def _build_metric_definition_table(results: Results) -> Table:
    rows = []
    for metric in results.metrics.values():
        bounds = [f"{bound:g}" if math.isfinite(bound) else "none" for bound in metric.bounds]
        rows.append([metric.title, metric.name, format_metric_direction(metric), *bounds])
    header = ["Metric", "Name in the CSV files", "Better", "Lower bound", "Upper bound"]
    caption = "The direction and bounds of each metric."
    return build_table("metric-definitions", caption, header, rows, folded=True)
