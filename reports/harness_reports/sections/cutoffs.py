"""The threshold in use, and cut-offs for a target sensitivity and specificity."""

import math
from collections.abc import Iterator
from typing import Any

from harness import Block, Results, SeriesKey, Text
from harness_reports import queries
from harness_reports.cutoff_blocks import (
    INTERNAL_COHORT,
    build_cutoff_blocks,
    format_threshold,
    select_rows,
)
from harness_reports.formatting import format_percentage, join_with_and


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the held-out performance of the winners and the panels of each two-class task."""
    cutoffs = select_rows(results.cutoffs, INTERNAL_COHORT, _list_keys(results))
    if not cutoffs:
        return
    decision_by_task: dict[str, Any] = {}
    for key, rows in cutoffs.items():
        decision_by_task.setdefault(key.task, next(row for row in rows if row.rule == "decision"))
    yield _explain_decision(results, decision_by_task)
    yield from _warn_of_small_classes(results, decision_by_task)
    yield from build_cutoff_blocks(results, INTERNAL_COHORT, list(cutoffs))
    yield Text(
        "Sensitivity and specificity are measured against this table's labels. Guidelines for "
        "biomarker tests set their thresholds against pathology, so agreement with a clinical "
        "diagnosis cannot be compared with them.",
        kind="note",
    )


def _list_keys(results: Results) -> list[SeriesKey]:
    """Return each task's leading winner, then its other winners and its panels."""
    keys = []
    for leading in queries.find_leading_conclusions(results):
        conclusions = [leading, *results.conclusions[leading.task]]
        keys += [queries.get_winner_key(conclusion) for conclusion in conclusions]
        task_keys = [key for key in results.units if key.task == leading.task]
        keys += [key for key in task_keys if results.is_panel(key.features)]
    return list(dict.fromkeys(keys))


def _explain_decision(results: Results, decision_by_task: dict[str, Any]) -> Text:
    tasks = [results.tasks[name] for name in decision_by_task]
    positives = join_with_and([f"{task.classes[1]} in {task.title}" for task in tasks])
    if results.settings.decision == "native":
        text = (
            "With --decision native each classifier names the class by its own rule, which need "
            "not match any threshold on the probability. The other cut-offs apply to the "
            f"probability of the positive class: {positives}."
        )
    elif results.settings.decision == "likeliest":
        text = (
            "With --decision likeliest a person is called positive if the probability of the "
            f"positive class exceeds 0.5, which favours the larger class. It is {positives}."
        )
    else:
        rules = [
            f"{task.classes[1]} above {format_threshold(row.threshold_low)} in {task.title}"
            for task, row in zip(tasks, decision_by_task.values())
        ]
        text = (
            "A person is called positive if the probability of the positive class exceeds that "
            f"class's share of the training people: {join_with_and(rules)}. This gives "
            "sensitivity and specificity equal weight. Unless the classes are of one size, a "
            "person can therefore be assigned to the less probable class; --decision likeliest "
            "uses 0.5 instead."
        )
    return Text(text, title="The threshold in use")


def _warn_of_small_classes(results: Results, decision_by_task: dict[str, Any]) -> Iterator[Text]:
    """Warn where even a class's most extreme subject gives less than the target, n / (n + 1)."""
    shortfalls = []
    for name, row in decision_by_task.items():
        task = results.tasks[name]
        shares = (1 - row.prevalence, row.prevalence)
        for class_name, share, rule in zip(task.classes, shares, ("specificity", "sensitivity")):
            target = getattr(results.settings, rule)
            subject_count = round(share * row.people)
            min_count = math.ceil(round(target / (1 - target), 6))
            if subject_count < min_count:
                shortfalls.append(
                    f"{format_percentage(target)} {rule} needs {min_count} {class_name} people, "
                    f"and {task.title} has {subject_count}"
                )
    if shortfalls:
        yield Text(
            f"Too few people to place a cut-off: {'; '.join(shortfalls)}. Such a cut-off lies "
            "beyond the most extreme person of the class, and is an extrapolation.",
            kind="warning",
        )
