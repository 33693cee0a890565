"""Account for every subject and row, from the table that was read to each task."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from harness.data.cohort import Cohort
from harness.model_selection.splits import UNLABELED, UNUSED
from harness.results.cutoffs.binary_samples import INTERNAL_COHORT
from harness.results.tables import build_table
from harness.results.validation.cohorts import Validation

if TYPE_CHECKING:
    from harness.results.results import Results

FLOW_COLUMNS = {"cohort": str, "task": str, "stage": str, "detail": str, "people": int, "rows": int}
SEVERAL_CLASSES = "more than one class"
IN_TRAINING_COHORT = "in the training cohort"
USED_AS_UNLABELED = "used as unlabeled"


class FlowStage(StrEnum):
    """What became of a subject. The stages from `ANALYSED` on belong to a task."""

    READ = "read"
    EXCLUDED = "excluded"
    INCLUDED = "included"
    ANALYSED = "analysed"
    NO_OUTCOME = "no outcome"
    UNLABELED = "unlabeled"
    OUTSIDE = "outside"
    NOT_SCORED = "not scored"


class FlowCount(NamedTuple):
    """A row of the flow table, without its cohort and task."""

    stage: str
    detail: str
    subject_count: int
    row_count: int


# The rows of a cohort that belong to each stage and detail.
StageMasks = Mapping[tuple[FlowStage, str], np.ndarray]


def build_flow_table(results: "Results") -> pd.DataFrame:
    """Return `Results.participant_flow`.

    In both `people` and `rows`, "read" is the sum of "excluded" and "included", and "included" is
    the sum of each task's stages.
    """
    rows = [[INTERNAL_COHORT, "", *count] for count in _count_exclusions(results.cohort)]
    for task in results.tasks:
        counts = _count_stages(results.cohort, _find_task_stages(results, task))
        rows += [[INTERNAL_COHORT, task, *count] for count in counts]
    for name, validation in results.validations.items():
        rows += [[name, "", *count] for count in _count_exclusions(validation.cohort)]
        for task, entry in results.tasks.items():
            masks = _find_validation_stages(validation, task, entry.classes)
            rows += [[name, task, *count] for count in _count_stages(validation.cohort, masks)]
    return build_table(rows, FLOW_COLUMNS)


def _count_exclusions(cohort: Cohort) -> list[FlowCount]:
    subject_count = cohort.people.group.nunique()
    included = FlowCount(FlowStage.INCLUDED, "", subject_count, len(cohort.people))
    exclusions = []
    if not cohort.excluded.empty:
        totals = cohort.excluded.groupby("reason", sort=False)[["people", "rows"]].sum()
        exclusions = [FlowCount(FlowStage.EXCLUDED, *total) for total in totals.itertuples()]
    counts = [*exclusions, included]
    read_subject_count = sum(count.subject_count for count in counts)
    read_row_count = sum(count.row_count for count in counts)
    return [FlowCount(FlowStage.READ, "", read_subject_count, read_row_count), *counts]


def _find_task_stages(results: "Results", task: str) -> StageMasks:
    people = results.cohort.people
    y = results.labels[task]
    # The other unlabeled rows have a diagnosis that is not at risk of the outcome.
    lacks_outcome = (y == UNLABELED) & people.diagnosis.isin(people.diagnosis[y >= 0]).to_numpy()
    is_used = (y == UNLABELED) & _uses_unlabeled_rows(results, task)
    return {
        **_find_class_stages(results.cohort, y, results.tasks[task].classes),
        (FlowStage.NO_OUTCOME, USED_AS_UNLABELED): lacks_outcome & is_used,
        (FlowStage.NO_OUTCOME, ""): lacks_outcome & ~is_used,
        (FlowStage.UNLABELED, ""): is_used & ~lacks_outcome,
        (FlowStage.OUTSIDE, ""): (y < 0) & ~is_used & ~lacks_outcome,
    }


def _uses_unlabeled_rows(results: "Results", task: str) -> bool:
    names = [name for name, entry in results.classifiers.items() if entry.unlabeled]
    finished_keys = [key for key, units in results.units.items() if units]
    return any(key.task == task and key.classifier in names for key in finished_keys)


def _find_validation_stages(
    validation: Validation, task: str, classes: Sequence[str]
) -> StageMasks:
    y = np.full(len(validation.cohort.people), UNUSED)
    for key, predictions in validation.predictions.items():
        if key.task == task:
            y[predictions.rows] = predictions.y_true
    is_training_subject = validation.is_training_subject
    if is_training_subject is None:
        is_training_subject = np.zeros(len(y), dtype=bool)
    return {
        **_find_class_stages(validation.cohort, y, classes),
        (FlowStage.NOT_SCORED, IN_TRAINING_COHORT): (y < 0) & is_training_subject,
        (FlowStage.NOT_SCORED, ""): (y < 0) & ~is_training_subject,
    }


def _find_class_stages(cohort: Cohort, y: np.ndarray, classes: Sequence[str]) -> StageMasks:
    """Subjects whose class differs between visits are counted apart, and so only once."""
    labels = pd.Series(y).where(y >= 0)
    class_counts = labels.groupby(cohort.people.group.to_numpy()).transform("nunique")
    has_several_classes = class_counts.to_numpy() > 1
    masks = {
        (FlowStage.ANALYSED, name): (y == class_index) & ~has_several_classes
        for class_index, name in enumerate(classes)
    }
    return {**masks, (FlowStage.ANALYSED, SEVERAL_CLASSES): (y >= 0) & has_several_classes}


def _count_stages(cohort: Cohort, masks: StageMasks) -> Iterator[FlowCount]:
    """Count each subject in the first of `masks` that has one of their rows."""
    subjects = cohort.people.group.to_numpy()
    is_counted = np.zeros(len(subjects), dtype=bool)
    for (stage, detail), mask in masks.items():
        if mask.any():
            new_subjects = np.unique(subjects[mask & ~is_counted])
            is_counted |= np.isin(subjects, new_subjects)
            yield FlowCount(stage, detail, len(new_subjects), int(mask.sum()))
