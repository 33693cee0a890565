"""Mean ranks and wins across data sets, the rank tests, and the critical-difference diagram."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from harness import Block, Figure, StudyComparison, Table
from harness_reports import plotting
from harness_reports.colors import INK_COLOR, SeriesRole
from harness_reports.formatting import format_metric_direction, format_p_value
from harness_reports.tables import build_table, mark_bold

# The heights in the diagram, in label rows below its axis.
SCALE_BAR_HEIGHT = -1.7
GROUP_BAR_SPACING = 0.45


def build_blocks(comparison: StudyComparison) -> Iterator[Block]:
    """Yield the diagram and the tests where there are enough data sets, and the ranks."""
    has_tests = math.isfinite(comparison.friedman.critical_difference)
    if has_tests:
        yield _plot_critical_difference(comparison)
    yield _build_rank_table(comparison)
    if has_tests:
        yield _build_friedman_table(comparison)
    if len(comparison.pairwise_tests):
        yield _build_pairwise_table(comparison)


def _build_rank_table(comparison: StudyComparison) -> Table:
    best_rank = comparison.ranks["mean_rank"].min()
    rows = []
    for entry in comparison.ranks.itertuples():
        title = mark_bold(comparison.titles[entry.classifier], entry.mean_rank == best_rank)
        if math.isnan(entry.mean_rank):
            rows.append([title, "not ranked", "", entry.problem_count])
        else:
            rows.append([title, f"{entry.mean_rank:.2f}", f"{entry.wins:.3g}", entry.problem_count])
    metric = comparison.metric
    caption = (
        f"Ranks on each data set ({metric.title}, {format_metric_direction(metric)} is better), "
        "from 1 for the best. A tied first rank shares its win."
    )
    return build_table("ranks", caption, ["Classifier", "Mean rank", "Wins", "Data sets"], rows)


def _build_friedman_table(comparison: StudyComparison) -> Table:
    test = comparison.friedman
    row = [test.problem_count, test.classifier_count, f"{test.statistic:.2f}"]
    row += [format_p_value(test.p), f"{test.critical_difference:.2f}"]
    header = ["Data sets", "Classifiers", "Statistic", "p", "Critical difference"]
    caption = "Friedman's test that all classifiers rank alike, and Nemenyi's critical difference."
    return build_table("friedman-test", caption, header, [row])


def _build_pairwise_table(comparison: StudyComparison) -> Table:
    rows = []
    for test in comparison.pairwise_tests.itertuples():
        titles = [comparison.titles[test.a], comparison.titles[test.b]]
        p_values = map(format_p_value, [test.p_nemenyi, test.p_wilcoxon, test.p_holm])
        rows.append([*titles, f"{test.rank_difference:.2f}", *p_values])
    header = ["A", "B", "Lead of A in mean rank", "Nemenyi p", "Wilcoxon p", "Wilcoxon, Holm p"]
    caption = "Rank tests of every pair of classifiers."
    return build_table("pairwise-tests", caption, header, rows, folded=True, key_column_count=2)


def find_rank_groups(
    mean_ranks: Sequence[float], critical_difference: float
) -> list[tuple[int, int]]:
    """Return the maximal runs of two or more ranks that span less than `critical_difference`.

    Parameters
    ----------
    mean_ranks : sequence of float
        In increasing order.
    critical_difference : float

    Returns
    -------
    groups : list of (int, int)
        The first and last index of each run.
    """
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(mean_ranks):
        last = int(np.searchsorted(mean_ranks, rank + critical_difference)) - 1
        is_contained = bool(groups) and last <= groups[-1][1]
        if last > first and not is_contained:
            groups.append((first, last))
    return groups


def _plot_critical_difference(comparison: StudyComparison) -> Figure:
    ranks = comparison.ranks.dropna(subset="mean_rank")
    mean_ranks = ranks["mean_rank"].tolist()
    labels = [
        f"{plotting.shorten_label(comparison.titles[name], 32)} ({rank:.2f})"
        for name, rank in zip(ranks["classifier"], mean_ranks)
    ]
    critical_difference = comparison.friedman.critical_difference
    groups = find_rank_groups(mean_ranks, critical_difference)
    first_label_height = GROUP_BAR_SPACING * len(groups) + 1
    bottom = first_label_height + math.ceil(len(labels) / 2)
    top = SCALE_BAR_HEIGHT - 1.2
    figure, panel = plotting.create_blank_panel(
        height=plotting.ROW_HEIGHT * (bottom - top), side_margin=plotting.measure_labels(labels)
    )
    # With few data sets the critical difference can exceed the range of the ranks.
    max_rank = max(len(labels), 1 + critical_difference)
    panel.set(xlim=(1, max_rank), ylim=(bottom, top))

    _draw_rank_axis(panel, len(labels), critical_difference)
    _draw_classifier_labels(panel, mean_ranks, labels, first_label_height)
    for index, (first, last) in enumerate(groups, start=1):
        span = [mean_ranks[first], mean_ranks[last]]
        height = GROUP_BAR_SPACING * index
        panel.plot(span, [height, height], color=INK_COLOR, linewidth=3.5, clip_on=False)
    caption = (
        f"Mean ranks over {comparison.friedman.problem_count} data sets; 1 is the best. A bar "
        "joins classifiers whose mean ranks differ by less than the critical difference (Nemenyi's "
        "test at 0.05), which is no proof of being equal."
    )
    return Figure("critical-difference", caption, figure)


def _draw_rank_axis(panel: Axes, classifier_count: int, critical_difference: float) -> None:
    ranks = range(1, classifier_count + 1)
    panel.plot(ranks, np.zeros(classifier_count), "|-", color=INK_COLOR, lw=1, clip_on=False)
    for rank in ranks:
        panel.text(rank, -0.3, str(rank), ha="center", va="bottom")
    span = [1, 1 + critical_difference]
    panel.plot(span, [SCALE_BAR_HEIGHT] * 2, "|-", color=INK_COLOR, clip_on=False)
    label = f"Critical difference: {critical_difference:.2f}"
    panel.text(1, SCALE_BAR_HEIGHT - 0.3, label, va="bottom")


def _draw_classifier_labels(
    panel: Axes, mean_ranks: list[float], labels: list[str], first_height: float
) -> None:
    """Label the better half on the left and the rest on the right, so that no lines cross."""
    left_count = math.ceil(len(labels) / 2)
    for index, (rank, label) in enumerate(zip(mean_ranks, labels)):
        if index < left_count:
            end, row, alignment = 1, index, "right"
        else:
            end, row, alignment = len(labels), len(labels) - 1 - index, "left"
        height = first_height + row
        color = SeriesRole.WINNER.color if rank == mean_ranks[0] else INK_COLOR
        panel.plot([rank, rank, end], [0, height, height], color=color, lw=0.7, clip_on=False)
        plotting.draw_side_label(panel, end, height, label, alignment, panel.transData)
