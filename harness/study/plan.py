"""Decide what a study will compute, and refuse what it cannot, before any training."""

from dataclasses import dataclass
from pathlib import Path

from harness.data.cohort import Cohort
from harness.data.leakage import screen_label_leakage
from harness.data.loader import load_cohort
from harness.data.site_confounding import check_site_confounding
from harness.evaluation.ensemble import COMBINED_TITLES
from harness.evaluation.records import SeriesKey
from harness.exceptions import InputError
from harness.model_selection.splits import UNLABELED
from harness.plugin_api.classifier import Classifier, Shape
from harness.plugin_api.registry import Registry
from harness.plugin_api.task import Task
from harness.settings import CUTOFF_SETTINGS, Settings
from harness.storage.results_store import ResultsStore, is_results_directory
from harness.study.config import StudyConfig, check_atlas
from harness.study.feature_set_plans import (
    FeatureSetPlan,
    normalize_feature_set,
    note_unadjustable_features,
    plan_feature_sets,
)
from harness.study.task_plans import (
    TaskPlan,
    compute_labels,
    get_class_names,
    list_known_classes,
    plan_tasks,
    select_tasks,
)

ALL_CLASSIFIERS = "all"


@dataclass(frozen=True)
class Plan:
    """A validated study.

    Attributes
    ----------
    settings : Settings
        With the tasks, feature sets and classifiers spelled out.
    registry : Registry
    cohort : Cohort
    tasks, feature_sets : dict
    skipped_tasks, skipped_series : dict
        Why each of these cannot run.
    """

    settings: Settings
    registry: Registry
    cohort: Cohort
    tasks: dict[str, TaskPlan]
    feature_sets: dict[str, FeatureSetPlan]
    skipped_tasks: dict[str, str]
    skipped_series: dict[SeriesKey, str]

    def describe_skipped(self) -> list[str]:
        """Return a line for each task and classifier that is skipped."""
        lines = [f"Task {name} is skipped: {reason}" for name, reason in self.skipped_tasks.items()]
        for key, reason in self.skipped_series.items():
            lines.append(f"Classifier {key.classifier} is skipped: {reason}")
        return list(dict.fromkeys(lines))


def make_plan(config: StudyConfig) -> Plan:
    """Read the data and validate the study. Raise an InputError if it cannot run."""
    settings, registry = _inherit_cutoff_settings(config), config.registry
    classifiers, reference = _select_classifiers(config)
    tasks = select_tasks(settings, registry)
    step_names = [
        registry.get_record("preprocessors", name).name for name in settings.preprocessors
    ]
    check_atlas(settings.atlas)

    classes = list_known_classes(settings, registry)
    cohort = load_cohort(config.tables, settings, list(registry.layouts.values()), classes)
    are_tasks_required = "tasks" in config.stated_settings or bool(settings.classes)
    task_plans, skipped_tasks = plan_tasks(tasks, cohort, settings, are_tasks_required)
    cohort = _screen_cohort(cohort, task_plans, settings, registry)

    requested_sets = [normalize_feature_set(name, cohort) for name in settings.features]
    settings = settings.model_copy(
        update={
            "tasks": [] if settings.classes else list(task_plans),
            "features": list(dict.fromkeys(requested_sets)),
            "classifiers": [classifier.name for classifier in classifiers],
            "preprocessors": step_names,
            "reference": reference,
            # Every panel is compared with the best single marker.
            "panel": sorted({1, *settings.panel}) if settings.panel else [],
        }
    )
    feature_sets = plan_feature_sets(cohort, classifiers, settings, registry)
    cohort = note_unadjustable_features(cohort, feature_sets)
    skipped_series = _find_skipped_series(task_plans, feature_sets, settings)
    return Plan(settings, registry, cohort, task_plans, feature_sets, skipped_tasks, skipped_series)


def _inherit_cutoff_settings(config: StudyConfig) -> Settings:
    """A resumed study keeps the targets that this run does not state."""
    directory = Path(config.settings.out)
    if not is_results_directory(directory):
        return config.settings
    names = set(CUTOFF_SETTINGS).difference(config.stated_settings)
    stored_values = ResultsStore(directory).settings.model_dump(include=names)
    return config.settings.model_copy(update=stored_values)


def _select_classifiers(config: StudyConfig) -> tuple[list[Classifier], str | None]:
    """Return the classifiers to run, and the name of the reference."""
    settings, registry = config.settings, config.registry
    names = []
    for name in settings.classifiers:
        if name == ALL_CLASSIFIERS:
            names += [item.name for item in registry.classifiers.values() if not item.by_name_only]
        else:
            names.append(registry.get_record("classifiers", name).name)
    if not names:
        for item in registry.classifiers.values():
            if item.default or (item.handles_incomplete and settings.keep_incomplete):
                names.append(item.name)

    reference = settings.reference
    if reference in COMBINED_TITLES:
        if len(set(names)) < 2:
            raise InputError(f"--reference {reference} needs at least two --classifiers.")
    elif reference is not None:
        reference = registry.get_record("classifiers", reference).name
        if "reference" in config.stated_settings:
            names.append(reference)
        elif reference not in names:
            # The protocol's own method was left out with --classifiers.
            reference = None
    return [registry.classifiers[name] for name in dict.fromkeys(names)], reference


def _screen_cohort(
    cohort: Cohort, task_plans: dict[str, TaskPlan], settings: Settings, registry: Registry
) -> Cohort:
    """Return the cohort without copies of a label. Raise if the site predicts a task's labels."""
    planned_labels = {name: get_class_names(plan.task, plan.y) for name, plan in task_plans.items()}
    # Every diagnosis is screened for, so that adding a task later does not change the features.
    diagnosis_tasks: list[Task] = []
    if not settings.classes:
        diagnosis_tasks = [task for task in registry.tasks.values() if task.outcome is None]
    screened_labels = {
        task.name: get_class_names(task, compute_labels(task, cohort)) for task in diagnosis_tasks
    }
    cohort = screen_label_leakage(cohort, screened_labels | planned_labels, settings)
    check_site_confounding(cohort, planned_labels, settings)
    return cohort


def _find_skipped_series(
    task_plans: dict[str, TaskPlan], feature_sets: dict[str, FeatureSetPlan], settings: Settings
) -> dict[SeriesKey, str]:
    skip_reasons = {}
    requested_keys = []
    for features, feature_set in feature_sets.items():
        # After selection the number of columns is unknown, and each unit checks its own.
        is_reduced = settings.select is not None or bool(settings.preprocessors)
        column_count = 1 if is_reduced else len(feature_set.spec.features)
        for task, plan in task_plans.items():
            for classifier in feature_set.classifiers:
                shape = Shape(
                    rows=int((plan.y >= 0).sum()),
                    columns=column_count,
                    classes=len(plan.task.classes),
                    modalities={},
                    unlabeled=int((plan.y == UNLABELED).sum()) if classifier.unlabeled else 0,
                )
                key = SeriesKey(task, features, classifier.name)
                reason = classifier.get_skip_reason(shape)
                if reason is not None:
                    skip_reasons[key] = reason
                if features in settings.features:
                    requested_keys.append(key)
    if all(key in skip_reasons for key in requested_keys):
        reasons = dict.fromkeys(f"{key.classifier}: {text}" for key, text in skip_reasons.items())
        raise InputError(
            f"No classifier can run. {'; '.join(reasons)}. Choose other --classifiers."
        )
    return skip_reasons
