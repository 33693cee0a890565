"""Apply a study's final models to external cohorts: choose the rows, refit, and collect."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.data.cohort import Cohort
from harness.data.row_selection import find_measured_rows
from harness.evaluation.records import SeriesKey, UnitResult
from harness.exceptions import StorageError
from harness.execution.jobs import Backend, FailureKind, Job
from harness.plugin_api.registry import Registry
from harness.plugin_api.task import Task
from harness.preprocessing.encoding import RowEncoder
from harness.preprocessing.feature_sets import (
    find_absent_features,
    list_required_modalities,
    list_used_features,
)
from harness.results.results import Results
from harness.settings import Settings
from harness.storage.atomic_io import read_bundle
from harness.storage.validation_store import CohortPredictions, deserialize_predictions
from harness.study.refit_task import RefitTask, TargetRows
from harness.study.task_plans import compute_labels
from harness.utils.formatting import format_item_list

MIN_REFIT_SECONDS = 0.01
Targets = dict[SeriesKey, TargetRows]


def select_targets(
    results: Results, registry: Registry, cohort: Cohort, settings: Settings
) -> tuple[Targets, list[str]]:
    """Return the rows for each single classifier's final model, and notes on those left out."""
    targets = {}
    notes = []
    keys = [key for key, unit in results.final_units.items() if not unit.member_weights]
    is_measured_by_model = {}
    # The classifiers of one task and feature set read the same columns.
    for key in {key[:2]: key for key in keys}.values():
        is_measured_by_model[key[:2]], model_notes = _find_scorable_rows(
            results, key, cohort, settings
        )
        notes += model_notes
    for name in dict.fromkeys(key.task for key in keys):
        default_task = Task(name, name, tuple(results.tasks[name].classes))
        task = registry.tasks.get(name, default_task).bind_horizon(settings.horizon)
        is_outside = _find_rows_outside_task(task, results, cohort)
        if is_outside.any():
            counts = cohort.people[is_outside].groupby("diagnosis").group.nunique()
            count_list = format_item_list(f"{count} {label}" for label, count in counts.items())
            notes.append(f"Task {name} does not apply to {count_list}: they are not predicted.")
        y_true = compute_labels(task, cohort)
        for key in keys:
            rows = np.flatnonzero(is_measured_by_model[key[:2]] & ~is_outside)
            if key.task == name and len(rows) > 0:
                targets[key] = TargetRows(cohort, rows, y_true[rows])
    return targets, list(dict.fromkeys(notes))


def _find_scorable_rows(
    results: Results, key: SeriesKey, cohort: Cohort, settings: Settings
) -> tuple[np.ndarray, list[str]]:
    """Return which rows have the columns of a final model, and a note if some do not."""
    features = key.features
    spec = results.feature_specs[features]
    columns = list_used_features(spec, results.final_units[key].selected_features)
    modalities = list_required_modalities(results.cohort, spec, columns)
    no_rows = np.zeros(len(cohort.people), dtype=bool)
    if not set(modalities) <= set(cohort.modalities):
        return no_rows, [f"The table lacks a modality of feature set {features}, which is skipped."]
    absent_columns = find_absent_features(cohort, spec, columns)
    if absent_columns:
        column_list = format_item_list(absent_columns)
        return no_rows, [f"The table lacks {column_list}, so feature set {features} is skipped."]
    is_measured = find_measured_rows(cohort, modalities, settings)
    if is_measured.all():
        return is_measured, []
    return is_measured, [
        f"{cohort.people.group[~is_measured].nunique()} people lack a modality of feature set "
        f"{features}, so its models do not predict them."
    ]


def _find_rows_outside_task(task: Task, results: Results, cohort: Cohort) -> np.ndarray:
    """Return which rows have a diagnosis that the task neither classifies nor learns from."""
    trained_diagnoses = results.cohort.people.diagnosis[results.labels[task.name] >= 0]
    population = {*trained_diagnoses.dropna(), *task.classes}
    # A prognostic task may learn from diagnoses for which its outcome has no meaning.
    if task.outcome is None:
        population |= set(task.unlabeled)
    diagnoses = cohort.people.diagnosis
    return (diagnoses.notna() & ~diagnoses.isin(population)).to_numpy()


def predict_targets(
    results: Results,
    registry: Registry,
    cohort_targets: Sequence[Targets],
    backend: Backend,
    settings: Settings,
    temporary_root: Path | None = None,
) -> list[CohortPredictions]:
    """Refit each model once, and predict its rows in every cohort. A failure raises nothing.

    Parameters
    ----------
    results : Results
    registry : Registry
    cohort_targets : sequence of dict
        For each cohort, some of the targets from `select_targets`.
    backend : callable
        Runs the jobs, as the execution settings in `settings` say.
    settings : Settings
    temporary_root : Path, optional
        A directory that the workers can write to. By default, the system's.
    """
    outcomes = [CohortPredictions() for _ in cohort_targets]
    with TemporaryDirectory(dir=temporary_root) as directory:
        tasks = _build_refit_tasks(results, registry, cohort_targets, Path(directory))
        jobs = [
            Job(index, task.run, cost=estimate_refit_seconds(task.unit), warm_up=task.warm_up)
            for index, task in enumerate(tasks)
        ]
        task_by_key = {job.key: task for job, task in zip(jobs, tasks)}
        with closing(backend(jobs, settings)) as job_results:
            for result in job_results:
                if result.failure is FailureKind.STORAGE:
                    raise StorageError(result.message)
                _collect_predictions(task_by_key[result.key], result.message, outcomes)
    return outcomes


def _build_refit_tasks(
    results: Results, registry: Registry, cohort_targets: Sequence[Targets], directory: Path
) -> list[RefitTask]:
    tasks: list[RefitTask] = []
    for key, unit in results.final_units.items():
        targets = {index: items[key] for index, items in enumerate(cohort_targets) if key in items}
        if not targets:
            continue
        # A worker imports the code of every record that it receives.
        own_registry = Registry(
            classifiers={
                name: item for name, item in registry.classifiers.items() if name == key.classifier
            },
            preprocessors=registry.preprocessors,
            protocols=registry.protocols if results.settings.protocol else {},
        )
        spec = results.feature_specs[key.features]
        encoder = RowEncoder.from_cohort(results.cohort, spec, unit.selected_features)
        path = directory / f"{len(tasks)}.npz"
        tasks.append(RefitTask(results.directory, own_registry, unit, encoder, targets, path))
    return tasks


def estimate_refit_seconds(unit: UnitResult) -> float:
    """Return the rough CPU time of one fit. A trial's inner folds add up to about two fits."""
    return max(unit.seconds / (1 + 2 * max(unit.trials, 1)), MIN_REFIT_SECONDS)


def _collect_predictions(task: RefitTask, message: str, outcomes: list[CohortPredictions]) -> None:
    key = task.unit.key.series
    bundle = read_bundle(task.output_path)
    for index in task.targets:
        if bundle is None:
            outcomes[index].failures[key] = " ".join(message.removeprefix("InputError:").split())
        else:
            outcomes[index].predictions[key] = deserialize_predictions(bundle.arrays, str(index))
