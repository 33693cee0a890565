"""Classifiers by tasks, their ranking, and the tests of a reference and of feature sets."""

import math
from collections.abc import Iterator

import numpy as np

from harness import Block, Conclusion, Figure, Results, SeriesKey, Table
from harness_reports import plotting, queries
from harness_reports.colors import SeriesRole, get_role_colors, get_series_role
from harness_reports.formatting import (
    format_difference,
    format_number,
    format_p_value,
    format_score_interval,
    format_series_label,
)
from harness_reports.reference_table import build_reference_tables
from harness_reports.sections.protocols import is_paper_protocol
from harness_reports.tables import build_table, mark_bold

MARK_BY_ROLE = {
    SeriesRole.WINNER: " *",
    SeriesRole.BEST_SET: " ≈",
    SeriesRole.RULED_OUT: "",
    SeriesRole.NOT_RANKED: " †",
    SeriesRole.PANEL: " †",
    SeriesRole.CONTROL: " †",
}
CHANCE_AUC = 0.5
SPLIT_JITTER = 0.22


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the overview of the scores, then the evidence for the ranking."""
    yield _build_overview_table(results, results.primary_metric, folded=False)
    if not any(results.units.values()):
        return
    if not is_paper_protocol(results):
        yield from build_reference_tables(results)
    if (results.ranking["rank"] > 1).any():
        yield _plot_ranking(results)
        yield _build_ranking_table(results)
    yield from _build_feature_set_table(results)
    if results.settings.split_column:
        yield _build_held_out_table(results)
    yield _plot_split_scores(results)
    yield _build_overview_table(results, queries.AUC_METRIC, folded=True)


def _build_overview_table(results: Results, metric: str, folded: bool) -> Table:
    summary = queries.index_summary(results)
    rows = []
    for features, classifier in results.series_order:
        row = [format_series_label(results, features, classifier)]
        for task in results.tasks:
            key = SeriesKey(task, features, classifier)
            role = get_series_role(results, key)
            text = format_score_interval(summary.get((key, metric)))
            if results.units.get(key):
                text += MARK_BY_ROLE[role]
            row.append(mark_bold(text, role is SeriesRole.WINNER))
        rows.append(row)

    chance_scores = [queries.get_chance_score(results, task) for task in results.tasks]
    if metric == queries.AUC_METRIC:
        chance_scores = [CHANCE_AUC] * len(results.tasks)
    rows.append(["Chance", *map(format_number, chance_scores)])
    header = ["Classifier", *(task.title for task in results.tasks.values())]
    caption = (
        f"{results.metrics[metric].title}: mean over splits, with its 95% interval. The marks come "
        "from the ranking on class-balanced log loss within each feature set. * The winner. ≈ May "
        "be the best, which is no proof of being equal. † Not ranked. No mark: ruled out."
    )
    return build_table(f"comparison-{metric}", caption, header, rows, folded=folded)


def _plot_ranking(results: Results) -> Figure:
    ranking = queries.index_ranking(results)
    mean_ranks = results.ranking.groupby(["features", "classifier"])["rank"].mean()
    feature_sets = list(results.feature_sets)
    series = sorted(mean_ranks.sort_values().index, key=lambda pair: feature_sets.index(pair[0]))
    tasks = list(dict.fromkeys(key.task for key in ranking))
    figure, panels = plotting.create_row_panels(
        titles=[results.tasks[task].title for task in tasks],
        row_labels=[format_series_label(results, *pair) for pair in series],
        x_label="Loss minus the winner's",
    )
    for panel, task in zip(panels, tasks):
        keys = [key for key in ranking if key.task == task]
        positions = [series.index((key.features, key.classifier)) for key in keys]
        rows = [ranking[key] for key in keys]
        estimates = [(row.difference, row.ci_low, row.ci_high) for row in rows]
        colors = [get_series_role(results, key).color for key in keys]
        plotting.draw_vertical_guide(panel, 0)
        plotting.draw_intervals(panel, positions, estimates, colors)
        plotting.clip_outliers(panel, positions, estimates, colors)
    plotting.add_color_legend(figure, get_role_colors(results, ranking))
    caption = (
        "How far each classifier is behind the winner in class-balanced log loss, with the 95% "
        "interval. A classifier is ruled out if any other beats it after adjustment for their "
        "number. An arrowhead marks a value beyond the axis."
    )
    return Figure("ranking", caption, figure)


def _build_ranking_table(results: Results) -> Table:
    rows = []
    for key, entry in queries.index_ranking(results).items():
        role = get_series_role(results, key)
        is_winner = role is SeriesRole.WINNER
        label = format_series_label(results, key.features, key.classifier)
        rows.append(
            [
                results.tasks[key.task].title,
                mark_bold(label, is_winner),
                entry.rank,
                format_number(entry.mean),
                "" if is_winner else format_difference(entry),
                "" if is_winner else format_p_value(entry.p_adjusted),
                role.label,
            ]
        )
    loss_title = results.metrics[results.ranking_metric].title
    header = ["Task", "Classifier", "Rank", loss_title, "Minus the winner", "Adjusted p", "Verdict"]
    caption = (
        "The ranking on shared splits, and the set of classifiers that may be the best. "
        "comparisons.csv tests every pair on every metric."
    )
    is_folded = len(rows) > len(results.classifiers)
    return build_table("ranking", caption, header, rows, folded=is_folded, key_column_count=2)


def _build_feature_set_table(results: Results) -> Iterator[Table]:
    rows = []
    for test in results.feature_set_comparisons.itertuples():
        if test.is_control:
            continue
        verdict = ""
        if test.metric == results.ranking_metric:
            verdict = test.better_features or "not shown"
        rows.append(
            [
                results.tasks[test.task].title,
                results.metrics[test.metric].title,
                test.a_features,
                test.b_features,
                format_difference(test),
                format_p_value(test.p_adjusted),
                verdict,
            ]
        )
    if rows:
        header = ["Task", "Metric", "A", "B", "A minus B", "Adjusted p", "Better"]
        caption = (
            "Feature sets against each other, on the same people and splits, with 95% intervals. "
            "Each set is represented by the classifier that its inner folds chose. As for the "
            "classifiers, the class-balanced log loss decides which is better."
        )
        yield build_table("tests-between-features", caption, header, rows, key_column_count=4)


def _build_held_out_table(results: Results) -> Table:
    metrics = [results.primary_metric, "sensitivity", "specificity", queries.AUC_METRIC]
    rows: list[list[object]] = []
    for conclusion in queries.find_leading_conclusions(results):
        rows += _build_held_out_rows(results, conclusion, metrics)
    header = ["Task", "Classifier", "Held out", "People"]
    header += [*(results.metrics[metric].title for metric in metrics), "Threshold shifted"]
    caption = (
        f"Each held-out value of {results.settings.split_column}, for the winner; scores.csv has "
        "the others. The threshold has shifted where AUC holds up but balanced accuracy does not. "
        "A blank score is undefined, because a class is absent there."
    )
    return build_table("held-out-values", caption, header, rows, key_column_count=3)


def _build_held_out_rows(
    results: Results, conclusion: Conclusion, metrics: list[str]
) -> Iterator[list[object]]:
    key = queries.get_winner_key(conclusion)
    task = results.tasks[key.task]
    label = format_series_label(results, key.features, key.classifier)
    subjects = results.cohort.people["group"].to_numpy()
    parts = []
    for unit in results.units[key]:
        is_shifted = unit.key.split in conclusion.shifted_splits
        parts.append((unit.key.split, unit.predictions, is_shifted))
    pooled_predictions = results.pool_predictions(key)
    assert pooled_predictions is not None
    parts.append(("all, pooled", pooled_predictions, False))

    for value, predictions, is_shifted in parts:
        class_counts = []
        for class_index, class_name in enumerate(task.classes):
            class_rows = predictions.rows[predictions.y_true == class_index]
            class_counts.append(f"{len(set(subjects[class_rows]))} {class_name}")
        scores = results.compute_metrics(key.task, predictions)
        shown_scores = [float(scores[metric]) for metric in metrics]
        threshold = "yes" if is_shifted else ""
        yield [task.title, label, value, ", ".join(class_counts), *shown_scores, threshold]


def _plot_split_scores(results: Results) -> Figure:
    metric = results.primary_metric
    summary = queries.index_summary(results)
    scores = results.scores[results.scores["metric"] == metric]
    values_by_key = dict(list(scores.groupby(["task", "features", "classifier"])["value"]))
    figure, panels = plotting.create_row_panels(
        titles=[task.title for task in results.tasks.values()],
        row_labels=[format_series_label(results, *pair) for pair in results.series_order],
        x_label=results.metrics[metric].title,
    )
    generator = np.random.default_rng(0)
    for panel, task in zip(panels, results.tasks):
        plotting.draw_vertical_guide(panel, queries.get_chance_score(results, task))
        keys = queries.list_series(results, task)
        keys = [key for key in keys if not math.isnan(summary[key, metric].mean)]
        if not keys:
            continue
        positions = [results.series_order.index((key.features, key.classifier)) for key in keys]
        rows = [summary[key, metric] for key in keys]
        estimates = [(row.mean, row.ci_low, row.ci_high) for row in rows]
        colors = [get_series_role(results, key).color for key in keys]
        plotting.draw_intervals(panel, positions, estimates, colors)

        split_counts = [len(values_by_key[key]) for key in keys]
        values = np.concatenate([values_by_key[key] for key in keys])
        heights = np.repeat(positions, split_counts)
        heights = heights + generator.uniform(-SPLIT_JITTER, SPLIT_JITTER, len(values))
        point_colors = np.repeat(colors, split_counts).tolist()
        panel.scatter(values, heights, 7, point_colors, alpha=0.5, linewidths=0)
    plotting.add_color_legend(figure, get_role_colors(results, results.units))
    caption = "Each split's score, with the mean and its 95% interval. Dotted: chance."
    return Figure("splits", caption, figure, folded=True)
