"""How well a few markers do, which they are, and their equations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness import Block, Figure, Results, SeriesKey, Table, Text
from harness_reports import plotting, queries
from harness_reports.colors import SeriesRole
from harness_reports.equations import build_equation_table
from harness_reports.formatting import (
    format_count,
    format_difference,
    format_p_value,
    format_score_interval,
)
from harness_reports.queries import AUC_METRIC
from harness_reports.tables import build_table, mark_bold

MAX_MARKER_ROWS = 20


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the scores by size, the markers, and the equations."""
    series_by_task = _list_panel_series(results)
    if not series_by_task:
        return
    yield Text(
        "A panel is a logistic model on a few markers, which are chosen anew from the training "
        "people of each split. Its score is therefore that of the procedure, and is not inflated "
        "by the choice. Age, sex, education and the baseline's columns are not candidates."
    )
    yield _plot_scores(results, series_by_task)
    yield _build_score_table(results, series_by_task)
    for task, markers in results.panels.groupby("task", sort=False):
        yield _build_marker_table(results, str(task), markers)
    yield from _build_equations(results)


def _list_panel_series(results: Results) -> dict[str, dict[int, SeriesKey]]:
    """Return each task's panels by size, smallest first."""
    series_by_task: dict[str, dict[int, SeriesKey]] = {}
    for key, units in results.units.items():
        if units and results.is_panel(key.features):
            size = results.feature_specs[key.features].panel_size or 0
            series_by_task.setdefault(key.task, {})[size] = key
    return {task: dict(sorted(series.items())) for task, series in series_by_task.items()}


def _find_full_series(results: Results, task: str) -> SeriesKey | None:
    tests = results.panel_comparisons
    for test in tests[tests.task == task].itertuples():
        return SeriesKey(task, test.full_features, test.full_classifier)
    return None


def _plot_scores(results: Results, series_by_task: dict[str, dict[int, SeriesKey]]) -> Figure:
    titles = [results.tasks[task].title for task in series_by_task]
    layout = plotting.PanelLayout(2.2, shares_y_axis=False)
    figure, panels = plotting.create_panels(titles, layout, y_label="AUC")
    for panel, (task, series) in zip(panels, series_by_task.items()):
        keys = list(series.values())
        labels = [str(size) for size in series]
        colors = [SeriesRole.PANEL.color] * len(keys)
        if full_key := _find_full_series(results, task):
            keys.append(full_key)
            labels.append("Full")
            colors.append(SeriesRole.NOT_RANKED.color)
        estimates = [results.estimate_score(key, AUC_METRIC) for key in keys]
        means, lows, highs = np.transpose([(e.mean, e.ci_low, e.ci_high) for e in estimates])
        positions = np.arange(len(keys))
        panel.plot(means[: len(series)], color=SeriesRole.PANEL.color, linewidth=1)
        panel.vlines(positions, lows, highs, colors, linewidth=1.3)
        panel.scatter(positions, means, 26, colors, linewidths=0, zorder=3)
        panel.set_xticks(positions, labels)
        panel.set_xlim(-0.5, len(keys) - 0.5)
        panel.set_xlabel("Markers")
        panel.grid(axis="y")
    caption = (
        "Held-out AUC against the size of the panel, with 95% intervals. The full model is the "
        "classifier that the inner folds chose, on the feature set that the markers came from."
    )
    return Figure("panel-sizes", caption, figure)


def _build_score_table(results: Results, series_by_task: dict[str, dict[int, SeriesKey]]) -> Table:
    summary = queries.index_summary(results)
    tests = {
        (test.task, test.size, test.metric): test for test in results.panel_comparisons.itertuples()
    }
    rows = []
    for task, series in series_by_task.items():
        for size, key in series.items():
            row = [results.tasks[task].title, size]
            for metric in (AUC_METRIC, results.primary_metric):
                row.append(format_score_interval(summary[key, metric]))
            test_cells = ["", ""]
            if (task, size, AUC_METRIC) in tests:
                auc_gain = format_difference(tests[task, size, AUC_METRIC])
                p_holm = tests[task, size, results.ranking_metric].p_holm
                test_cells = [auc_gain, format_p_value(p_holm)]
            rows.append(row + test_cells)
    header = ["Task", "Markers", "AUC", "Balanced accuracy", "Full model's gain in AUC"]
    header.append("Adjusted p")
    caption = (
        "Each panel, and the full model against it, with 95% intervals. The test is on the "
        "class-balanced log loss. A panel that is not beaten is not thereby shown to be as good."
    )
    return build_table("panel-scores", caption, header, rows, folded=False, key_column_count=2)


def _build_marker_table(results: Results, task: str, markers: pd.DataFrame) -> Table:
    sizes = sorted(set(markers["size"]))
    totals = markers.groupby("feature")[["in_final", "selection_frequency"]].sum()
    totals = totals.sort_values(["in_final", "selection_frequency"], ascending=False)
    row_count = max(MAX_MARKER_ROWS, sizes[-1])
    cells = {
        (marker.feature, marker.size): mark_bold(
            f"{marker.selection_frequency:.0%}", marker.in_final
        )
        for marker in markers.itertuples()
    }
    rows = [
        [feature, *(cells.get((feature, size), "") for size in sizes)]
        for feature in totals.index[:row_count]
    ]
    header = ["Marker", *(f"Panel of {size}" for size in sizes)]
    caption = (
        f"{results.tasks[task].title}: the share of splits that chose each marker. Bold marks the "
        "final panel, chosen on everyone. Correlated markers stand in for each other, which lowers "
        "the shares of both."
    )
    if len(totals) > row_count:
        caption += f" panels.csv has {format_count(len(totals) - row_count, 'other marker')}."
    is_folded = task != next(iter(results.tasks))
    return build_table(f"panel-markers-{task}", caption, header, rows, folded=is_folded)


def _build_equations(results: Results) -> Iterator[Block]:
    equations = results.equations
    if equations.empty:
        yield Text(
            "These panels have no equation: --confounds, --harmonize and added preprocessing steps "
            "cannot be written as one. Use harness predict to apply them.",
            "note",
        )
        return
    for index, (task, terms) in enumerate(equations.groupby("task", sort=False)):
        entry = results.tasks[str(task)]
        name = f"panel-equations-{task}"
        yield build_equation_table(terms, name, entry.title, entry.classes, folded=index > 0)
