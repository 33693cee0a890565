"""Add a run to the study that a results directory already holds, if their results agree."""

from collections.abc import Iterator
from typing import Any

from harness.evaluation.records import UnitKey
from harness.exceptions import InputError
from harness.preprocessing.feature_sets import list_requested_biomarker_sets
from harness.settings import (
    CUTOFF_SETTINGS,
    ExecutionSettings,
    FeatureSettings,
    InputSettings,
    Settings,
)
from harness.storage.manifest import FORMAT_VERSION, Manifest, SeriesEntry
from harness.storage.results_store import ResultsStore
from harness.utils.formatting import format_flag

ACCUMULATED_LISTS = ("tasks", "classifiers", "features", "plugin", "panel")
ACCUMULATED_MAXIMA = ("repeats", "permutations", "unlabeled_draws", "learning_curve", "explain")
# These add units, or change how results are shown. The settings that choose rows and columns are
# covered by the data's fingerprint.
RESUME_SAFE_SETTINGS = {
    *ACCUMULATED_LISTS,
    *ACCUMULATED_MAXIMA,
    *("quick", "reference", "suite", "modality", "drop", "keep", "allow_site_confounding"),
    *CUTOFF_SETTINGS,
    *("validate", "horizon"),
    *ExecutionSettings.model_fields,
    *InputSettings.model_fields,
}
DATA_SETTINGS = {*InputSettings.model_fields, *FeatureSettings.model_fields} - {"features"}


def merge_manifest(store: ResultsStore, new: Manifest) -> Manifest:
    """Return the manifest of the study in `store` with the run `new` added.

    Raises
    ------
    InputError
        If the run would not reproduce the stored units.
    """
    old = store.manifest
    if old.format != FORMAT_VERSION:
        raise InputError(
            f"{store.directory} was written by an earlier ad-harness, whose results this version "
            "would not reproduce. Nothing was changed. It can still be opened, reported and "
            "predicted with; to train, use another --out."
        )
    stored_keys = [key for key in old.iterate_unit_keys() if store.get_unit_file(key).path.exists()]
    if not stored_keys:
        return new.model_copy(update={"name": old.name})
    changes = list(_iterate_changes(old, new, stored_keys))
    if changes:
        raise InputError(
            f"{store.directory} holds results that this run would not reproduce: "
            f"{'; '.join(changes)}. Nothing was changed. Use another --out, or undo the change to "
            "resume."
        )

    tasks = old.tasks | new.tasks
    for name, entry in old.tasks.items():
        if len(entry.splits) > len(tasks[name].splits):
            tasks[name] = entry
    series = _merge_series([*old.series, *new.series])
    planned = {(entry.task, entry.features, entry.classifier) for entry in series}
    skipped_by_key = {
        (entry.task, entry.features, entry.classifier): entry
        for entry in [*old.skipped_series, *new.skipped_series]
    }
    merged_fields = {
        "name": old.name,
        "study_id": old.study_id,
        "settings": _merge_settings(old.settings, new.settings),
        "tasks": tasks,
        "classifiers": old.classifiers | new.classifiers,
        "feature_sets": old.feature_sets | new.feature_sets,
        "series": series,
        "skipped_series": [entry for key, entry in skipped_by_key.items() if key not in planned],
    }
    return new.model_copy(update=merged_fields)


def _iterate_changes(old: Manifest, new: Manifest, stored_keys: list[UnitKey]) -> Iterator[str]:
    # A setting that the stored study lacks is compared by its default.
    old_settings = Settings.from_mapping(old.settings).model_dump()
    new_settings = Settings.from_mapping(new.settings).model_dump()
    is_data_changed = old.data != new.data
    for name, old_value in old_settings.items():
        is_relevant = name not in RESUME_SAFE_SETTINGS or (
            is_data_changed and name in DATA_SETTINGS
        )
        if is_relevant and old_value != new_settings[name]:
            label = "the table" if name == "tables" else format_flag(name)
            yield f"{label} was {old_value!r} and is now {new_settings[name]!r}"
    has_prognostic_task = any(entry.definition for entry in old.tasks.values())
    if has_prognostic_task and old_settings["horizon"] != new_settings["horizon"]:
        yield f"--horizon was {old_settings['horizon']} and is now {new_settings['horizon']}"
    old_source = list_requested_biomarker_sets(Settings.from_mapping(old.settings))[:1]
    new_source = list_requested_biomarker_sets(Settings.from_mapping(new.settings))[:1]
    if new_settings["panel"] and old_source and old_source != new_source:
        yield f"--panel needs {old_source[0]!r} to stay the first of --features"
    if is_data_changed:
        yield "the data changed"
        return
    for name in sorted({key.task for key in stored_keys} & new.tasks.keys()):
        if old.tasks[name].labels != new.tasks[name].labels:
            yield f"the labels of task {name!r} changed"
    for name in sorted({key.features for key in stored_keys} & new.feature_sets.keys()):
        old_steps = [(step.name, step.code) for step in old.feature_sets[name].steps]
        if old_steps != [(step.name, step.code) for step in new.feature_sets[name].steps]:
            yield f"the preprocessing steps of feature set {name!r} changed"
    for name in sorted({key.classifier for key in stored_keys} & new.classifiers.keys()):
        if old.classifiers[name].code != new.classifiers[name].code:
            yield f"the code of classifier {name!r} changed (or give it a new name)"


def _merge_series(entries: list[SeriesEntry]) -> list[SeriesEntry]:
    merged: dict[tuple[Any, ...], SeriesEntry] = {}
    for entry in entries:
        key = (entry.task, entry.features, entry.classifier, entry.variant)
        earlier_splits = merged[key].splits if key in merged else []
        splits = list(dict.fromkeys([*earlier_splits, *entry.splits]))
        merged[key] = entry.model_copy(update={"splits": splits})
    return list(merged.values())


def _merge_settings(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    old = Settings.from_mapping(old).model_dump()
    merged = dict(new)
    for name in ACCUMULATED_LISTS:
        merged[name] = list(dict.fromkeys([*old[name], *new[name]]))
    for name in ACCUMULATED_MAXIMA:
        merged[name] = max(old[name], new[name])
    merged["reference"] = new["reference"] or old["reference"]
    merged["quick"] = (old["quick"] or new["quick"]) and merged["repeats"] == 1
    return merged
