"""Each classifier against the reference, on every data set and pooled."""

from collections.abc import Iterator

import pandas as pd

from harness import Block, Figure, StudyComparison, Table
from harness_reports import plotting
from harness_reports.colors import INK_COLOR, POOLED_COLOR
from harness_reports.formatting import format_difference, format_p_value
from harness_reports.tables import build_table

ESTIMATE_COLUMNS = ["difference", "ci_low", "ci_high"]
POOLED_LABEL = "Mean over data sets"


def build_blocks(comparison: StudyComparison) -> Iterator[Block]:
    """Yield the pooled differences from the reference, and the forest plot."""
    if comparison.pooled_differences.empty:
        return
    yield _build_pooled_table(comparison)
    yield _plot_forest(comparison)


def _describe_difference(comparison: StudyComparison) -> str:
    sign = "positive" if comparison.metric.greater_is_better else "negative"
    return (
        f"{comparison.metric.title} of each classifier minus that of "
        f"{comparison.titles[comparison.reference]}, with 95% intervals. A {sign} difference "
        "favours the classifier."
    )


def _build_pooled_table(comparison: StudyComparison) -> Table:
    rows = []
    for test in comparison.pooled_differences.itertuples():
        p_values = [format_p_value(test.p), format_p_value(test.p_holm)]
        title = comparison.titles[test.classifier]
        rows.append([title, format_difference(test), *p_values, test.problem_count])
    header = ["Classifier", "Mean difference", "p", "Holm p", "Data sets"]
    return build_table("against-reference", _describe_difference(comparison), header, rows)


def _plot_forest(comparison: StudyComparison) -> Figure:
    pooled = comparison.pooled_differences
    data_sets = list(comparison.table.index)
    figure, panels = plotting.create_row_panels(
        titles=[comparison.titles[name] for name in pooled["classifier"]],
        row_labels=[*data_sets, POOLED_LABEL],
        x_label="Minus the reference",
    )
    # One scale for all panels, so that their differences can be compared by eye.
    estimates = pd.concat([comparison.differences, pooled])[ESTIMATE_COLUMNS]
    low = min(0.0, estimates.min(axis=None))
    high = max(0.0, estimates.max(axis=None))
    padding = 0.04 * (high - low) or 0.01

    for panel, test in zip(panels, pooled.itertuples()):
        differences = comparison.differences
        differences = differences[differences["classifier"] == test.classifier]
        positions = [data_sets.index(name) for name in differences["data_set"]]
        colors = [INK_COLOR] * len(positions)
        plotting.draw_vertical_guide(panel, 0)
        plotting.draw_intervals(panel, positions, differences[ESTIMATE_COLUMNS], colors)
        pooled_estimate = [(test.difference, test.ci_low, test.ci_high)]
        plotting.draw_intervals(panel, [len(data_sets)], pooled_estimate, [POOLED_COLOR], "D")
        panel.set_xlim(low - padding, high + padding)
    return Figure("forest", _describe_difference(comparison), figure)
