"""Scores by the modalities that people have, and each modality's contribution."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness import Block, Conclusion, Results, Table, Text
from harness_reports import queries
from harness_reports.formatting import (
    format_interval,
    format_series_label,
    format_task_label,
    join_with_and,
)
from harness_reports.tables import build_table

MIN_QUOTED_CLASS_SIZE = 5
MAX_PATTERN_COLUMNS = 8
EXPLANATION = (
    "People are grouped by the modalities that they have. Within a group, who was scanned cannot "
    "raise a score. The groups are different people, so they may differ in more than their "
    "modalities."
)


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the winners' scores by pattern, the contributions, and the other classifiers' AUC."""
    if results.availability.empty:
        return
    conclusions = [
        conclusion
        for task_conclusions in results.conclusions.values()
        for conclusion in task_conclusions
        if len(_select_winner_rows(results.availability, conclusion))
    ]
    if not conclusions:
        return
    for conclusion in conclusions:
        text = " ".join(_describe_winner(results, conclusion))
        yield Text(text, title=format_task_label(results, conclusion))
    yield Text(EXPLANATION, kind="note")
    yield _build_pattern_table(results, conclusions)
    yield from _build_gain_table(results, conclusions)
    yield from _build_difference_table(results, conclusions)
    yield _build_classifier_table(results)


def _select_winner_rows(table: pd.DataFrame, conclusion: Conclusion) -> pd.DataFrame:
    key = list(queries.get_winner_key(conclusion))
    return table[(table[["task", "features", "classifier"]] == key).all(axis=1)]


def _select_contributions(results: Results, conclusion: Conclusion, measure: str) -> pd.DataFrame:
    rows = _select_winner_rows(results.modality_contributions, conclusion)
    return rows[rows["measure"] == measure]


def _format_score(pattern: Any, metric: str) -> str:
    score, ci_low, ci_high = (getattr(pattern, metric + end) for end in ("", "_ci_low", "_ci_high"))
    return "" if math.isnan(score) else format_interval(score, ci_low, ci_high)


def _format_contribution(row: Any) -> str:
    return "" if math.isnan(row.value) else format_interval(row.value, row.ci_low, row.ci_high, "+")


def _describe_pattern(pattern: Any) -> str:
    modalities = pattern.pattern if "+" in pattern.pattern else f"{pattern.pattern} alone"
    return f"{_format_score(pattern, 'auc')} in the {pattern.people:,} people with {modalities}"


def _describe_winner(results: Results, conclusion: Conclusion) -> Iterator[str]:
    title = results.get_classifier_title(conclusion.winner)
    rows = _select_winner_rows(results.availability, conclusion)
    # The ends are chosen by completeness. The highest and lowest scores would be selected noise.
    is_quotable = (rows["smallest_class"] >= MIN_QUOTED_CLASS_SIZE) & (rows["pattern"] != "none")
    patterns = list(rows[is_quotable].itertuples())
    if patterns:
        descriptions = dict.fromkeys(map(_describe_pattern, [patterns[0], patterns[-1]]))
        yield f"{title} has an AUC of {', and '.join(descriptions)}."
    else:
        yield (
            f"No combination of modalities has {MIN_QUOTED_CLASS_SIZE} people of every class, so "
            "the scores within them say little."
        )
    gains = _select_contributions(results, conclusion, "probability_gain")
    modalities = gains["modality"][gains["ci_low"] > 0].tolist()
    if modalities:
        names = join_with_and(modalities)
        yield f"Its probability of the true class gains measurably from {names}."


def _build_pattern_table(results: Results, conclusions: list[Conclusion]) -> Table:
    rows = []
    for conclusion in conclusions:
        names = [format_task_label(results, conclusion)]
        names.append(results.get_classifier_title(conclusion.winner))
        for pattern in _select_winner_rows(results.availability, conclusion).itertuples():
            scores = [_format_score(pattern, metric) for metric in ("balanced_accuracy", "auc")]
            rows.append([*names, pattern.pattern, pattern.people, pattern.smallest_class, *scores])
    header = ["Task", "Classifier", "Modalities", "People", "In the smallest class"]
    header += ["Balanced accuracy", "AUC"]
    caption = (
        "The winner's held-out predictions by available modalities, with 95% intervals. A blank is "
        "undefined, because a class is absent there."
    )
    return build_table("by-availability", caption, header, rows, key_column_count=3)


def _build_gain_table(results: Results, conclusions: list[Conclusion]) -> Iterator[Block]:
    rows = []
    for conclusion in conclusions:
        label = format_task_label(results, conclusion)
        for gain in _select_contributions(results, conclusion, "probability_gain").itertuples():
            rows.append([label, gain.modality, gain.people, _format_contribution(gain)])
    if not rows:
        yield Text("Contributions to the probabilities need SHAP values, which are absent.", "note")
        return
    caption = (
        "How much each modality raises the winner's probability of the true class (95% interval): "
        "its SHAP value in a sample of the held-out people who have it, with equal class weights. "
        "This describes the fitted model; one trained without the modality may make up for it."
    )
    header = ["Task", "Modality", "People", "Gain in probability"]
    yield build_table("modality-contributions", caption, header, rows, key_column_count=2)


def _build_difference_table(results: Results, conclusions: list[Conclusion]) -> Iterator[Table]:
    rows = []
    for conclusion in conclusions:
        label = format_task_label(results, conclusion)
        differences = _select_contributions(results, conclusion, "auc_difference")
        for row in differences.sort_values("modality", kind="stable").itertuples():
            rows.append([label, row.modality, row.added_to, row.people, _format_contribution(row)])
    if rows:
        caption = (
            "The winner's AUC in people with a modality, minus that in people without it whose "
            "other modalities are the same (95% interval). It is the modality's effect only if "
            "scanning is unrelated to how hard a person is to classify."
        )
        header = ["Task", "Modality", "Added to", "People", "Difference in AUC"]
        yield build_table("modality-auc", caption, header, rows, folded=True, key_column_count=3)


def _build_classifier_table(results: Results) -> Table:
    table = results.availability
    pattern_sizes = table.groupby("pattern", sort=False)["people"].max()
    largest_sizes = pattern_sizes.nlargest(MAX_PATTERN_COLUMNS)
    patterns = [name for name in pattern_sizes.index if name in largest_sizes]
    cells = {
        (row.task, row.features, row.classifier, row.pattern): _format_score(row, "auc")
        for row in table.itertuples()
    }
    rows = []
    for task, entry in results.tasks.items():
        for key in queries.list_series(results, task):
            scores = [cells.get((*key, pattern), "") for pattern in patterns]
            if any(scores):
                label = format_series_label(results, key.features, key.classifier)
                rows.append([entry.title, label, *scores])
    caption = (
        "Every classifier's AUC (95% interval) in the commonest combinations of modalities; "
        "availability.csv has them all."
    )
    header = ["Task", "Classifier", *(f"With {pattern}" for pattern in patterns)]
    return build_table(
        "auc-by-availability", caption, header, rows, folded=True, key_column_count=2
    )
