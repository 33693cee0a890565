"""Whether more training subjects would help."""

from collections.abc import Iterator

import pandas as pd

from harness import Block, Conclusion, Figure, Results, SeriesKey, Table, Text
from harness_reports import plotting
from harness_reports.colors import GUIDE_COLOR, SeriesRole
from harness_reports.formatting import format_interval, format_p_value, format_task_label
from harness_reports.queries import AUC_METRIC
from harness_reports.tables import build_table


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the curve of each task and feature set, and its points."""
    if not results.settings.learning_curve:
        return
    conclusions = []
    for task, task_conclusions in results.conclusions.items():
        own = [item for item in task_conclusions if len(_select_points(results, item))]
        if not own:
            text = "There is no curve: no subsample could be trained. A class may be too small."
            yield Text(text, "note", results.tasks[task].title)
        conclusions += own
    if conclusions:
        yield _plot_curves(results, conclusions)
        yield _build_point_table(results, conclusions)


def _select_points(results: Results, conclusion: Conclusion) -> pd.DataFrame:
    """Return the curve of the series that was not picked in hindsight."""
    curve = results.learning_curve
    key = SeriesKey(conclusion.task, conclusion.features, conclusion.representative or "")
    return curve[(curve[list(SeriesKey._fields)] == list(key)).all(axis=1)]


def _plot_curves(results: Results, conclusions: list[Conclusion]) -> Figure:
    titles = [format_task_label(results, conclusion) for conclusion in conclusions]
    layout = plotting.PanelLayout(2.2, shares_y_axis=False)
    figure, panels = plotting.create_panels(titles, layout, y_label="AUC")
    curve = results.learning_curve
    curve = curve[(curve.metric == AUC_METRIC) & curve.classifier.isin(results.classifiers)]
    color = SeriesRole.NOT_RANKED.color
    for panel, conclusion in zip(panels, conclusions):
        is_own = (curve.task == conclusion.task) & (curve.features == conclusion.features)
        for _, points in curve[is_own].groupby("classifier"):
            panel.plot(points.train_size, points["mean"], color=GUIDE_COLOR, linewidth=0.8)
        points = _select_points(results, conclusion)
        points = points[points.metric == AUC_METRIC]
        panel.vlines(points.train_size, points.ci_low, points.ci_high, color, linewidth=1.3)
        panel.plot(points.train_size, points["mean"], marker="o", markersize=4, color=color)
        panel.set_xticks(points.train_size)
        panel.set_xlabel("Training people")
    caption = (
        "Held-out AUC against the number of training people, with tuning repeated at each size. "
        "Black is the classifier that the inner folds chose, with 95% intervals, and grey is each "
        "classifier. The curve says nothing certain beyond its last point."
    )
    return Figure("learning-curve", caption, figure)


def _build_point_table(results: Results, conclusions: list[Conclusion]) -> Table:
    rows = []
    for conclusion in conclusions:
        for size, points in _select_points(results, conclusion).groupby("train_size"):
            by_metric = {point.metric: point for point in points.itertuples()}
            row = [format_task_label(results, conclusion), size]
            for metric in (results.primary_metric, AUC_METRIC):
                point = by_metric[metric]
                row.append(format_interval(point.mean, point.ci_low, point.ci_high))
            auc = by_metric[AUC_METRIC]
            gain = format_interval(auc.gain, auc.gain_ci_low, auc.gain_ci_high, sign="+")
            row.append("" if pd.isna(auc.gain) else gain)
            rows.append([*row, format_p_value(by_metric[results.ranking_metric].p)])
    header = ["Task", "Training people", "Balanced accuracy", "AUC", "AUC gained by all", "p"]
    caption = (
        "The points of the black curves, and what training on all of a split's training people "
        "adds to each. The test is on the class-balanced log loss."
    )
    return build_table("learning-curve", caption, header, rows, folded=True, key_column_count=2)
