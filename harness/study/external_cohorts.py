"""Read external cohorts by the rules of a study, and check them before any training."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from harness.data.alignment import load_prediction_cohort
from harness.data.cohort import Cohort
from harness.data.table_loading import OUTSIDE_CLASSES_REASON
from harness.exceptions import InputError
from harness.plugin_api.registry import Registry
from harness.results.validation.cohorts import WARNING_PREFIX
from harness.results.validation.distribution_shift import format_shift_warnings
from harness.results.validation.training_subjects import find_training_subjects
from harness.settings import Settings
from harness.storage.results_store import ResultsStore, is_results_directory
from harness.storage.validation_store import (
    ExternalCohort,
)
from harness.study.plan import Plan
from harness.study.task_plans import compute_labels, list_known_classes
from harness.utils.formatting import format_item_list

# These choose rows or sheets of the study's own table.
UNINHERITED_SETTINGS: dict[str, object] = {"where": [], "split_column": None, "sheet": []}


def read_external_cohort(
    name: str,
    tables: Sequence[str | pd.DataFrame],
    trained: Cohort,
    settings: Settings,
    registry: Registry,
    stated_settings: Collection[str] = (),
) -> ExternalCohort:
    """Read and join `tables` by the rules of the `trained` cohort, and compare the two.

    The parameters are those of `load_prediction_cohort`.
    """
    classes = [*list_known_classes(settings, registry), *trained.people.diagnosis.dropna()]
    layouts = list(registry.layouts.values())
    cohort = load_prediction_cohort(
        tables, settings, layouts, list(dict.fromkeys(classes)), trained, stated_settings
    )
    is_training_subject, overlap_notes = find_training_subjects(cohort, trained)
    notes = [*format_shift_warnings(cohort, trained), *overlap_notes]
    notes += _warn_of_absent_features(cohort, trained)
    return ExternalCohort(name, cohort, is_training_subject, notes)


def _warn_of_absent_features(cohort: Cohort, trained: Cohort) -> list[str]:
    """Only a study with panels accepts a table with part of a modality."""
    expected_features = [
        name for modality in cohort.modalities for name in trained.modalities[modality]
    ]
    absent_features = [name for name in expected_features if name not in cohort.features.columns]
    if not absent_features:
        return []
    return [
        f"{WARNING_PREFIX}The table lacks {format_item_list(absent_features, 5)}. Only the models "
        "that need none of these, such as panels, are scored."
    ]


def read_validation_tables(
    tables: Mapping[str, str | pd.DataFrame], plan: Plan
) -> list[ExternalCohort]:
    """Return the cohort of each named table. Raise an InputError if one cannot validate `plan`."""
    if not tables:
        return []
    features = _list_feature_sets(plan)
    settings = plan.settings.model_copy(update={**UNINHERITED_SETTINGS, "features": features})
    cohorts = []
    for name, table in tables.items():
        try:
            external = read_external_cohort(name, [table], plan.cohort, settings, plan.registry)
            _check_new_labels(external, plan)
        except InputError as error:
            raise InputError(f"--validate {name}: {error}") from error
        cohorts.append(external)
    return cohorts


def _list_feature_sets(plan: Plan) -> list[str]:
    """Return the requested feature sets, with those of the study that this run adds to."""
    directory = Path(plan.settings.out)
    if not is_results_directory(directory):
        return plan.settings.features
    store = ResultsStore(directory)
    if store.manifest.data != plan.cohort.compute_fingerprint():
        return plan.settings.features
    return list(dict.fromkeys([*store.settings.features, *plan.settings.features]))


def _check_new_labels(external: ExternalCohort, plan: Plan) -> None:
    if external.cohort.people.diagnosis.isna().all():
        label = plan.cohort.roles.get("label", "diagnosis")
        raise InputError(
            f"the table has no labels. Add the column {label!r}, or score people without a "
            "diagnosis with `harness predict`."
        )
    excluded = external.cohort.excluded
    other_labels = excluded.diagnosis[excluded.reason == OUTSIDE_CLASSES_REASON]
    other_labels = other_labels[~other_labels.isin(plan.cohort.excluded.diagnosis)].tolist()
    absent_classes = set(plan.settings.classes) - set(external.cohort.people.diagnosis)
    if other_labels and absent_classes:
        raise InputError(
            f"nobody is {format_item_list(sorted(absent_classes))}, but the table has the labels "
            f"{format_item_list(other_labels)}. Name each with --map VALUE=CLASS, or VALUE=exclude."
        )
    label_masks = [compute_labels(item.task, external.cohort) >= 0 for item in plan.tasks.values()]
    if not any(mask.any() for mask in label_masks):
        raise InputError(f"nobody has a class of the tasks {', '.join(plan.tasks)}.")
    if not any((mask & ~external.is_training_subject).any() for mask in label_masks):
        raise InputError(
            "nobody is new: every labelled person has the identifier or the values of someone in "
            "the study's table. If they are other people whose identifiers start again, give "
            "those a prefix."
        )


def describe_external_cohort(external: ExternalCohort) -> list[str]:
    """Return a line with the new subjects of each diagnosis, then the notes, indented."""
    people = external.cohort.people[~external.is_training_subject]
    counts = people.groupby("diagnosis").group.nunique()
    count_list = format_item_list(f"{count} {name}" for name, count in counts.items())
    heading = (
        f"External cohort {external.name}: {people.group.nunique():,} new people: {count_list}"
    )
    return [heading, *(f"  {note}" for note in external.notes)]
