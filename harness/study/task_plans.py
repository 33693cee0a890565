"""Each task's labels and outer splits, and the checks that they can be trained on."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.cohort import Cohort
from harness.exceptions import InputError
from harness.model_selection.splits import (
    INNER_FOLD_COUNT,
    UNLABELED,
    UNUSED,
    Split,
    count_training_clusters,
    make_column_splits,
    make_repeated_splits,
)
from harness.plugin_api.registry import Registry
from harness.plugin_api.task import Task
from harness.settings import Settings
from harness.utils.formatting import format_item_list
from harness.utils.random import derive_seed

CUSTOM_TASK = "custom"
MAX_SPLITS = 5000
NO_FOLLOW_UP = "no follow-up visits"


@dataclass(frozen=True)
class TaskPlan:
    """A task, the class index `y` of each cohort row, and the outer `splits`."""

    task: Task
    y: np.ndarray
    splits: list[Split]

    def compute_label_digest(self) -> str:
        """Return a digest of the classes and of each row's label."""
        content = repr(self.task.classes).encode() + self.y.tobytes()
        return hashlib.sha256(content).hexdigest()[:16]


def select_tasks(settings: Settings, registry: Registry) -> list[Task]:
    """Return the tasks that `settings` ask for."""
    if not settings.classes:
        tasks = [registry.get_record("tasks", name) for name in settings.tasks or registry.tasks]
        return [task.bind_horizon(settings.horizon) for task in tasks]
    if len(settings.classes) < 2 or set(settings.tasks) - {CUSTOM_TASK}:
        raise InputError("--classes needs at least two label values, and replaces --tasks.")
    return [Task(CUSTOM_TASK, "/".join(settings.classes), tuple(settings.classes))]


def list_known_classes(settings: Settings, registry: Registry) -> list[str]:
    """Return the class names that a label may have."""
    if settings.classes:
        return settings.classes
    classes: list[str] = []
    for task in registry.tasks.values():
        if task.outcome is None:
            classes += [*task.classes, *task.unlabeled]
    return list(dict.fromkeys(classes))


def compute_labels(task: Task, cohort: Cohort) -> np.ndarray:
    """Return each cohort row's class index in `task`, or UNLABELED, or UNUSED."""
    names = cohort.people.diagnosis
    if task.outcome is not None:
        names = task.outcome(cohort.people.copy(), cohort.history.copy())
    code_by_name = dict.fromkeys(task.unlabeled, UNLABELED)
    code_by_name |= {name: index for index, name in enumerate(task.classes)}
    codes = [UNLABELED if pd.isna(name) else code_by_name.get(name, UNUSED) for name in names]
    return np.array(codes)


def get_class_names(task: Task, y: np.ndarray) -> pd.Series:
    """Return the class name of each label in `y`, missing for the rows outside the task."""
    return pd.Series(y).map(dict(enumerate(task.classes))).astype("str")


def make_outer_splits(task: str, y: np.ndarray, cohort: Cohort, settings: Settings) -> list[Split]:
    """Return the outer splits of the labels `y`."""
    clusters = cohort.people.cluster.to_numpy()
    split_count = settings.folds * settings.repeats
    if settings.split_column:
        split_count = cohort.people.split.nunique()
    if split_count > MAX_SPLITS:
        raise InputError(
            f"{split_count:,} splits are past the limit of {MAX_SPLITS:,}. Ask for fewer."
        )
    if settings.split_column:
        return make_column_splits(y, clusters, cohort.people.split.fillna("").to_numpy(object))
    seed = derive_seed(settings.seed, task)
    return make_repeated_splits(y, clusters, settings.folds, settings.repeats, seed)


def plan_tasks(
    tasks: list[Task], cohort: Cohort, settings: Settings, are_required: bool
) -> tuple[dict[str, TaskPlan], dict[str, str]]:
    """Return the plan of each task that can run, and the reason for each that is skipped.

    Unless the tasks `are_required`, one is skipped if the table lacks one of its classes, or too
    few subjects have its outcome. Any other obstacle raises an InputError.
    """
    if cohort.people.split.nunique() > cohort.people.group.nunique() / 2:
        raise InputError("--split-column cannot be the subject or another identifier. Use --folds.")
    plans = {}
    skip_reasons: dict[str, str] = {}
    for task in tasks:
        y = compute_labels(task, cohort)
        reason = _describe_absent_classes(task, y, cohort)
        if reason is not None and are_required:
            counts = _format_label_counts(cohort)
            raise InputError(f"Task {task.name} cannot run: {reason}. The labels are: {counts}.")
        if reason is None:
            plan = TaskPlan(task, y, make_outer_splits(task.name, y, cohort, settings))
            reason = _describe_split_problem(plan, cohort, settings)
            if reason is None:
                plans[task.name] = plan
                continue
            if are_required or task.outcome is None:
                raise InputError(f"Task {task.name} cannot run: {reason}")
        # This reason describes the table, so it is stated for the first prognostic task alone.
        if reason != NO_FOLLOW_UP or NO_FOLLOW_UP not in skip_reasons.values():
            skip_reasons[task.name] = reason
    if not plans:
        raise InputError(
            f"No task can run on these labels: {_format_label_counts(cohort)}. Name their classes "
            "with --map VALUE=CLASS, or compare them with --classes A,B."
        )
    return plans, skip_reasons


def _describe_absent_classes(task: Task, y: np.ndarray, cohort: Cohort) -> str | None:
    absent_classes = [name for index, name in enumerate(task.classes) if index not in y]
    if not absent_classes:
        return None
    if task.outcome is not None and not cohort.history.subject.duplicated().any():
        return NO_FOLLOW_UP
    return f"nobody is {' or '.join(absent_classes)}"


def _describe_split_problem(plan: TaskPlan, cohort: Cohort, settings: Settings) -> str | None:
    if len(plan.splits) < 2:
        return f"column {settings.split_column!r} has one value, and nothing to train on."
    clusters = cohort.people.cluster.to_numpy()
    is_clustered = (cohort.people.cluster != cohort.people.group).any()
    noun = "independent groups of people" if is_clustered else "people"
    for class_index, class_name in enumerate(plan.task.classes):
        is_member = plan.y == class_index
        train_counts = {
            split.name: count_training_clusters(split, plan.y, clusters, class_index)
            for split in plan.splits
        }
        split_name = min(train_counts, key=train_counts.__getitem__)
        can_tune = train_counts[split_name] >= INNER_FOLD_COUNT
        if settings.split_column and not can_tune:
            return (
                f"with {split_name!r} held out, class {class_name} has {train_counts[split_name]} "
                f"{noun} to train on, and tuning needs {INNER_FOLD_COUNT}. Drop --split-column, "
                "or choose other --tasks."
            )
        total_count = len(np.unique(clusters[is_member]))
        if not settings.split_column and (total_count < settings.folds or not can_tune):
            advice = "Choose"
            if INNER_FOLD_COUNT < total_count < settings.folds:
                advice = f"Use --folds {total_count}, choose"
            return (
                f"class {class_name} has only {total_count} {noun}, too few for {settings.folds} "
                f"folds with tuning inside each. {advice} --tasks that do not need {class_name}, "
                "or add people."
            )
    return None


def _format_label_counts(cohort: Cohort) -> str:
    kept_counts = cohort.people.diagnosis.value_counts()
    lost_counts = cohort.excluded.groupby(["diagnosis", "reason"]).people.sum()
    items = [f"{name} ({count})" for name, count in kept_counts.items()]
    for (name, reason), count in lost_counts[lost_counts > 0].items():
        items.append(f"{name} ({count} left out: {reason})")
    return format_item_list(items) or "all blank"
