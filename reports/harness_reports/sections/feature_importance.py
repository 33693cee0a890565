"""The features that the classifiers use, the direction of their effects, and the agreement."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from harness import Block, Figure, Results, Table, Text
from harness_reports import plotting
from harness_reports.colors import INK_COLOR, get_class_color
from harness_reports.formatting import format_task_label
from harness_reports.importance import (
    EffectDirection,
    TaskImportance,
    collect_importance,
    compute_rank_agreement,
    compute_shares,
    find_effect_direction,
    rank_features_by_split,
)
from harness_reports.queries import list_biomarker_sets
from harness_reports.tables import build_table

TOP_FEATURE_COUNT = 10
MARKER_COUNT = 3
MAX_MARKER_CANDIDATE_COUNT = 100
MIN_MARKER_VALUE_COUNT = 6
MIN_MARKER_MEASURED_SHARE = 0.5
MAX_POINTS_PER_CLASS = 1000
# For each task, the direction of each of its top features, in the order of their mean ranks.
Directions = dict[str, dict[str, EffectDirection | None]]


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the combined ranking of the features, and a plot of the leading markers."""
    importances = collect_importance(results)
    if importances:
        yield Text(
            "Each classifier ranks the features by their mean absolute SHAP value, the change in "
            "calibrated probability for a sample of the first repeat's held-out people. The ranks "
            "are then averaged, so every classifier counts equally. They show what the classifiers "
            "use, not what causes the disease, and correlated features share credit."
        )
        directions = _find_top_directions(results, importances)
        split_ranks = [rank_features_by_split(results, importance) for importance in importances]
        yield _plot_top_features(results, importances, directions)
        yield _build_agreement_table(results, importances, split_ranks)
        yield _build_top_feature_table(results, importances, directions, split_ranks)
        yield _build_classifier_rank_table(results, importances)
        yield from _build_modality_table(results, importances)
    elif results.settings.explain and any(results.conclusions.values()):
        yield Text(
            "No SHAP values: they are computed for up to 2,000 columns (try --select), and not "
            "after a preprocessing step that mixes the columns."
        )
    yield from _plot_markers(results, importances)


def _find_top_directions(results: Results, importances: list[TaskImportance]) -> Directions:
    directions = {}
    for importance in importances:
        top_features = importance.ranks.index[:TOP_FEATURE_COUNT]
        directions[importance.conclusion.task] = {
            feature: find_effect_direction(results, importance, feature) for feature in top_features
        }
    return directions


def _plot_top_features(
    results: Results, importances: list[TaskImportance], directions: Directions
) -> Figure:
    features = [feature for task_directions in directions.values() for feature in task_directions]
    row_count = max(3, *map(len, directions.values()))
    layout = plotting.PanelLayout(
        height=plotting.ROW_HEIGHT * row_count,
        max_column_count=2,
        label_width=plotting.measure_labels(features),
        shares_y_axis=False,
    )
    titles = [format_task_label(results, importance.conclusion) for importance in importances]
    figure, panels = plotting.create_panels(titles, layout)
    handle_by_label = {}
    for panel, importance in zip(panels, importances):
        task_directions = directions[importance.conclusion.task]
        ranks = importance.ranks.head(TOP_FEATURE_COUNT).to_numpy()
        plotting.draw_rows(panel, list(task_directions))
        positions = np.repeat(np.arange(len(ranks)), ranks.shape[1])
        panel.plot(np.log10(ranks).ravel(), positions, "|", color="grey", markersize=6)
        for position, direction in enumerate(task_directions.values()):
            color, marker = INK_COLOR, "o"
            if direction is not None:
                color = get_class_color(results, direction.class_name)
                marker = "^" if direction.is_increasing else "v"
            exponent = math.log10(ranks[position].mean())
            (line,) = panel.plot(exponent, position, marker, color=color, markersize=7)
            handle_by_label[_format_direction(direction)] = line
        plotting.set_log_ticks(panel, 0, math.log10(ranks.max()))
        panel.set_xlabel(f"Rank among {len(importance.ranks):,} features")
    plotting.add_legend(figure, dict(sorted(handle_by_label.items())))
    caption = (
        "The leading features. A large mark is the mean rank, and shows the direction of the "
        "effect in most classifiers. Each grey tick is one classifier's rank."
    )
    return Figure("top-features", caption, figure)


def _format_direction(direction: EffectDirection | None) -> str:
    if direction is None:
        return "No consistent direction"
    values = "Higher" if direction.is_increasing else "Lower"
    return f"{values} favours {direction.class_name}"


def _build_agreement_table(
    results: Results, importances: list[TaskImportance], split_ranks: list[pd.DataFrame]
) -> Table:
    rows = []
    for importance, ranks_by_split in zip(importances, split_ranks):
        row: list[object] = [format_task_label(results, importance.conclusion)]
        for ranks in (importance.ranks, ranks_by_split):
            row += [ranks.shape[1], compute_rank_agreement(ranks)]
        rows.append(row)
    header = ["Task", "Classifiers", "Agreement between classifiers"]
    header += ["Splits", "Agreement between splits"]
    caption = (
        "How far the rankings of all features agree: the mean Spearman correlation, from 0 for "
        "unrelated rankings to 1. Splits share training people, so a new cohort would agree less."
    )
    return build_table("importance-stability", caption, header, rows)


def _format_top_count(ranks: pd.Series) -> str:
    return f"{(ranks <= TOP_FEATURE_COUNT).sum()} of {len(ranks)}"


def _build_top_feature_table(
    results: Results,
    importances: list[TaskImportance],
    directions: Directions,
    split_ranks: list[pd.DataFrame],
) -> Table:
    rows = []
    for importance, ranks_by_split in zip(importances, split_ranks):
        for feature, direction in directions[importance.conclusion.task].items():
            ranks = importance.ranks.loc[feature]
            direction_text = _format_direction(direction)
            if direction is not None:
                direction_text += f" ({direction.classifier_count} of {len(ranks)})"
            rows.append(
                [
                    format_task_label(results, importance.conclusion),
                    feature,
                    f"{ranks.mean():.1f}",
                    _format_top_count(ranks),
                    _format_top_count(ranks_by_split.loc[feature]),
                    direction_text,
                    float(importance.magnitudes.loc[feature].median()),
                ]
            )
    header = ["Task", "Feature", "Mean rank", "Classifiers", "Splits"]
    header += ["Direction", "Mean |SHAP|"]
    caption = (
        f"The leading features: how many classifiers and splits have each in their top "
        f"{TOP_FEATURE_COUNT}, how many classifiers agree on its direction, and the median "
        "classifier's mean absolute SHAP value."
    )
    return build_table("top-features", caption, header, rows, folded=True, key_column_count=2)


def _build_classifier_rank_table(results: Results, importances: list[TaskImportance]) -> Table:
    classifiers = list(dict.fromkeys(name for entry in importances for name in entry.units))
    rows = []
    for importance in importances:
        task_label = format_task_label(results, importance.conclusion)
        top_ranks = importance.ranks.head(TOP_FEATURE_COUNT).reindex(columns=classifiers)
        for feature, *ranks in top_ranks.itertuples():
            cells = ["" if math.isnan(rank) else f"{rank:g}" for rank in ranks]
            rows.append([task_label, feature, *cells])
    header = ["Task", "Feature", *map(results.get_classifier_title, classifiers)]
    caption = (
        "Each classifier's rank of the leading features. Unused features share the last ranks."
    )
    name = "features-by-classifier"
    return build_table(name, caption, header, rows, folded=True, key_column_count=2)


def _build_modality_table(results: Results, importances: list[TaskImportance]) -> Iterator[Table]:
    modalities = results.cohort.modalities
    if len(modalities) < 2:
        return
    rows: list[list[object]] = [[name, len(columns)] for name, columns in modalities.items()]
    for importance in importances:
        shares = compute_shares(importance.magnitudes)
        for row, columns in zip(rows, modalities.values()):
            share = shares.reindex(columns).sum(min_count=1)
            row.append("" if math.isnan(share) else f"{share:.0%}")
    header = ["Modality", "Features"]
    header += [format_task_label(results, importance.conclusion) for importance in importances]
    caption = (
        "Each modality's share of the absolute SHAP values, averaged over the classifiers. More "
        "features also collect more noise."
    )
    yield build_table("importance-by-modality", caption, header, rows, folded=True)


def _select_markers(results: Results, task: str, importance: TaskImportance | None) -> list[str]:
    """Return the leading continuous candidates of `task`."""
    labels = results.labels[task]
    candidates = _find_marker_candidates(results, task)
    if importance is not None:
        ranking = importance.ranks.index.intersection(candidates.columns, sort=False)
    else:
        separation = candidates.groupby(labels[labels >= 0]).mean().std() / candidates.std()
        ranking = separation.sort_values(ascending=False).index
    markers = []
    for feature in ranking[:MAX_MARKER_CANDIDATE_COUNT]:
        if candidates[feature].nunique() >= MIN_MARKER_VALUE_COUNT:
            markers.append(feature)
    return markers[:MARKER_COUNT]


def _find_marker_candidates(results: Results, task: str) -> pd.DataFrame:
    """Return the task's rows of the numeric biomarkers that most of each class were tested for."""
    cohort = results.cohort
    specs = [results.feature_specs[name] for name in list_biomarker_sets(results)]
    columns = {feature for spec in specs for feature in spec.features}
    columns -= {cohort.roles.get(trait) for trait in cohort.demographics}
    labels = results.labels[task]
    numeric = cohort.features.select_dtypes(float)
    numeric = numeric.loc[labels >= 0, numeric.columns.isin(columns)]
    measured_shares = numeric.notna().groupby(labels[labels >= 0]).mean()
    return numeric.loc[:, measured_shares.min() > MIN_MARKER_MEASURED_SHARE]


def _plot_markers(results: Results, importances: list[TaskImportance]) -> Iterator[Figure]:
    """Plot the leading markers against each other, like the CSF figure of Zhang and Shen."""
    task = max(results.tasks, key=lambda name: len(results.tasks[name].classes))
    importance = {entry.conclusion.task: entry for entry in importances}.get(task)
    marker_pairs = list(combinations(_select_markers(results, task, importance), 2))
    if not marker_pairs:
        return
    layout = plotting.PanelLayout(2.5, label_width=0.8, shares_y_axis=False, is_square=True)
    figure, panels = plotting.create_panels([""] * len(marker_pairs), layout)
    labels = results.labels[task]
    handle_by_class = {}
    for panel, pair in zip(panels, marker_pairs):
        values = results.cohort.features[list(pair)].to_numpy(float)
        for class_index, class_name in enumerate(results.tasks[task].classes):
            points = values[labels == class_index][:MAX_POINTS_PER_CLASS]
            color = get_class_color(results, class_name)
            shape = plotting.MARKERS[class_index % len(plotting.MARKERS)]
            panel.plot(*points.T, shape, color=color, markersize=3.5, alpha=0.7, mew=0)
            handle_by_class[class_name] = plotting.make_marker_handle(color, shape)
        x_label, y_label = (plotting.shorten_label(feature, 32) for feature in pair)
        panel.set(xlabel=x_label, ylabel=y_label)
    plotting.add_legend(figure, handle_by_class)
    criterion = "most different class means" if importance is None else "best mean ranks"
    caption = f"The markers with the {criterion}, among those measured in most of each class."
    if np.bincount(labels[labels >= 0]).max() > MAX_POINTS_PER_CLASS:
        caption += f" Up to {MAX_POINTS_PER_CLASS:,} rows of a class are shown."
    yield Figure("markers", caption, figure, folded=importance is not None)
