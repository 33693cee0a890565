"""Describe a plan in its results directory, or add it to the study that is already there."""

import os
import uuid
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.evaluation.unit_spec import UnitSpec
from harness.exceptions import InputError
from harness.plugin_api.code_hash import hash_classifier, hash_code
from harness.storage.compatibility import merge_manifest
from harness.storage.manifest import (
    ClassifierEntry,
    FeatureSetEntry,
    Manifest,
    SeriesEntry,
    SkippedSeries,
    StepEntry,
    TaskEntry,
)
from harness.storage.output_directory import OutputDirectory
from harness.storage.results_store import (
    SETTINGS_FILE,
    ResultsStore,
    is_results_directory,
    write_study,
)
from harness.storage.validation_store import (
    VALIDATIONS_DIRECTORY,
    ExternalCohort,
    read_external_cohorts,
    write_external_cohort,
)
from harness.study.config import get_cohort_name
from harness.study.export import REPORT_OUTPUTS, TABLE_FILES
from harness.study.plan import FeatureSetPlan, Plan
from harness.study.task_plans import TaskPlan
from harness.tracking.local_store import MLFLOW_OUTPUTS
from harness.tracking.mlflow_store import remove_password

STUDY_DIRECTORIES = ("data", "units", "slurm", VALIDATIONS_DIRECTORY)
STUDY_OUTPUTS = (
    *TABLE_FILES.values(),
    *REPORT_OUTPUTS,
    *MLFLOW_OUTPUTS,
    SETTINGS_FILE,
    *STUDY_DIRECTORIES,
)
CORE_PACKAGES = ("ad-harness", "numpy", "scipy", "pandas", "scikit-learn", "optuna")
MAX_NAME_LENGTH = 100


def check_study_directory(directory: Path) -> None:
    """Raise an InputError if a new study in `directory` would overwrite or adopt its files."""
    if is_results_directory(directory):
        # Raises if manifest.json is somebody else's.
        ResultsStore(directory)
        return
    for name in STUDY_OUTPUTS:
        if os.path.lexists(directory / name):
            raise InputError(
                f"{directory} is not a results directory, but holds {name}, which a run would "
                "overwrite. Use another --out."
            )


def record_study(
    plan: Plan,
    specs: list[UnitSpec],
    external_cohorts: list[ExternalCohort],
    output: OutputDirectory,
) -> ResultsStore:
    """Store the plan, merged with any earlier one, and its external cohorts. Return the store."""
    manifest = _build_manifest(plan, specs, output.path.name)
    if is_results_directory(output.path):
        earlier = ResultsStore(output.path)
        manifest = merge_manifest(earlier, manifest)
        if manifest.study_id == earlier.manifest.study_id:
            manifest = _keep_validation_paths(manifest, earlier, external_cohorts)
    labels = {name: task_plan.y for name, task_plan in plan.tasks.items()}
    store = write_study(output, manifest, plan.cohort, labels)
    for external in external_cohorts:
        write_external_cohort(store, external)
    return store


def _keep_validation_paths(
    manifest: Manifest, earlier: ResultsStore, external_cohorts: list[ExternalCohort]
) -> Manifest:
    """Return `manifest` with the tables of the stored cohorts that this run does not replace."""
    kept_names = {external.name for external in read_external_cohorts(earlier)}
    kept_names -= {external.name for external in external_cohorts}
    kept_paths = [path for path in earlier.settings.validate if get_cohort_name(path) in kept_names]
    paths = [*kept_paths, *manifest.settings["validate"]]
    return manifest.model_copy(update={"settings": manifest.settings | {"validate": paths}})


def _build_manifest(plan: Plan, specs: list[UnitSpec], directory_name: str) -> Manifest:
    settings = plan.settings.model_dump(exclude={"out"})
    if plan.settings.tracking_uri:
        settings["tracking_uri"] = remove_password(plan.settings.tracking_uri)
    study_id = uuid.uuid4().hex
    simulated = " (simulated)" if plan.settings.demo else ""
    classifiers = _build_classifier_entries(plan)
    plugin_packages = [entry.package for entry in classifiers.values()]
    subjects = plan.cohort.people.group.to_numpy()
    return Manifest(
        name=f"{directory_name[:MAX_NAME_LENGTH]}{simulated} {study_id[:6]}",
        study_id=study_id,
        data=plan.cohort.compute_fingerprint(),
        settings=settings,
        packages=list(dict.fromkeys([*CORE_PACKAGES, *plugin_packages])),
        tasks={name: _build_task_entry(item, subjects) for name, item in plan.tasks.items()},
        classifiers=classifiers,
        feature_sets={
            name: _build_feature_set_entry(item) for name, item in plan.feature_sets.items()
        },
        skipped_tasks=plan.skipped_tasks,
        skipped_series=[
            SkippedSeries(**key._asdict(), reason=reason)
            for key, reason in plan.skipped_series.items()
        ],
        series=_build_series_entries(specs),
    )


def _build_task_entry(task_plan: TaskPlan, subjects: np.ndarray) -> TaskEntry:
    test_count = sum(len(np.unique(subjects[split.test])) for split in task_plan.splits)
    train_count = sum(len(np.unique(subjects[split.train])) for split in task_plan.splits)
    return TaskEntry(
        title=task_plan.task.title,
        classes=list(task_plan.task.classes),
        definition=task_plan.task.definition,
        labels=task_plan.compute_label_digest(),
        splits=[split.name for split in task_plan.splits],
        test_share=test_count / train_count,
    )


def _build_classifier_entries(plan: Plan) -> dict[str, ClassifierEntry]:
    classifiers = {
        classifier.name: classifier
        for feature_set in plan.feature_sets.values()
        for classifier in feature_set.classifiers
    }
    entries = {}
    for name, classifier in classifiers.items():
        entries[name] = ClassifierEntry(
            title=classifier.title or name,
            code=hash_classifier(classifier),
            # A plugin file's directory may hold a user name.
            package=Path(plan.registry.origins["classifiers", name]).name,
            citation=classifier.citation,
            unlabeled=classifier.unlabeled,
        )
    return entries


def _build_feature_set_entry(feature_set: FeatureSetPlan) -> FeatureSetEntry:
    steps = [
        StepEntry(
            name=step.name,
            description=step.get_description(feature_set.spec),
            code=hash_code([step.build, step.inputs]),
        )
        for step in feature_set.steps
    ]
    return FeatureSetEntry(kind=feature_set.spec.kind, steps=steps)


def _build_series_entries(specs: list[UnitSpec]) -> list[SeriesEntry]:
    splits_by_series = defaultdict(list)
    for spec in specs:
        splits_by_series[replace(spec.key, split="")].append(spec.key.split)
    return [
        SeriesEntry(**key.series._asdict(), variant=key.variant, splits=splits)
        for key, splits in splits_by_series.items()
    ]
