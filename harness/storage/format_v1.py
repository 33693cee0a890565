"""Read a results directory in format 1 as if it were in the current format. Nothing is written."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from harness.evaluation.decision_rules import apply_decision_rule
from harness.evaluation.records import MAIN_VARIANT, UnitKey, UnitResult, Variant, VariantKind
from harness.plugin_api.preprocessing import FeatureSetKind, FeatureSpec
from harness.preprocessing.format_v1_steps import get_format_1_steps
from harness.settings import Settings
from harness.storage.atomic_io import Bundle
from harness.storage.manifest import FeatureSetEntry, Manifest, SeriesEntry, StepEntry
from harness.storage.unit_serializer import deserialize_unit

FORMAT_VERSION = 1
# What format 1 did where a later setting has another default.
IMPLIED_SETTINGS = {"scaling": "standard"}
FILE_INDEX = ".written"
FIXED_OUTPUTS = (
    "summary.csv",
    "predictions.csv",
    "comparisons.csv",
    "importance.csv",
    "scores.csv",
    "permutations.csv",
    "subgroups.csv",
    "report.html",
    "study.toml",
    "mlflow.db",
    "mlflow-artifacts",
    "mlflow-ui.log",
)
RENAMED_UNIT_KEYS = {"n_train": "train_subject_count", "edges": "params_at_bounds"}
OBJECT_REPR = re.compile(r"<.*>|[\w.]+\(.*\)", re.DOTALL)


def list_owned_files(directory: Path) -> list[str]:
    """Return the derived files that a format-1 study wrote in `directory`."""
    index_path = directory / FILE_INDEX
    indexed_files = index_path.read_text("utf-8").split() if index_path.exists() else []
    return [*FIXED_OUTPUTS, *indexed_files]


def serialize_key(key: UnitKey) -> list[str]:
    """Return the JSON value whose hash names the unit's file."""
    variant = ""
    if key.variant.kind is VariantKind.PERMUTATION:
        variant = f"permutation {key.variant.draw}"
    elif key.variant.kind is VariantKind.UNLABELED:
        variant = f"unlabeled {key.variant.subject_count} {key.variant.draw}"
    return [key.task, key.features, key.classifier, key.split, variant]


def _parse_variant(text: str) -> Variant:
    match text.split():
        case ["permutation", draw]:
            return Variant(VariantKind.PERMUTATION, int(draw))
        case ["unlabeled", subject_count, draw]:
            return Variant(VariantKind.UNLABELED, int(draw), int(subject_count))
    return MAIN_VARIANT


def migrate_manifest(stored: dict[str, Any]) -> Manifest:
    """Return the content of a format-1 manifest.json in the current schema."""
    settings = stored["settings"] | IMPLIED_SETTINGS
    series = [
        SeriesEntry(**entry | {"variant": _parse_variant(entry["variant"])})
        for entry in stored["series"]
    ]
    feature_sets = {
        name: _describe_feature_set(name, Settings.from_mapping(settings))
        for name in dict.fromkeys(entry.features for entry in series)
    }
    return Manifest(
        format=FORMAT_VERSION,
        name=stored["name"],
        study_id="",
        data=stored["data"],
        settings=settings,
        packages=list(stored["versions"]),
        tasks=stored["tasks"],
        classifiers=stored["classifiers"],
        feature_sets=feature_sets,
        skipped_tasks=stored["skipped"],
        skipped_series=[],
        series=series,
    )


def _describe_feature_set(name: str, settings: Settings) -> FeatureSetEntry:
    """Describe the steps from the settings, since format 1 did not store them."""
    spec = FeatureSpec(FeatureSetKind.DEMOGRAPHICS, {}, scaling=settings.scaling)
    if name != FeatureSetKind.DEMOGRAPHICS:
        spec = FeatureSpec(
            FeatureSetKind.BIOMARKERS,
            {},
            logged=settings.log,
            confounds=settings.confounds,
            harmonized=[settings.site or "site"] if settings.harmonize else [],
            scaling=settings.scaling,
            max_missing=settings.max_missing,
            select=settings.select,
            select_spares=settings.select_spares,
        )
    steps = [
        StepEntry(name=step.name, description=step.get_description(spec))
        for step in get_format_1_steps(spec)
    ]
    return FeatureSetEntry(kind=spec.kind, steps=steps)


def migrate_unit(key: UnitKey, bundle: Bundle, stored_manifest: dict[str, Any]) -> UnitResult:
    """Return the unit that format 1 stored as `bundle`."""
    metadata = {RENAMED_UNIT_KEYS.get(name, name): value for name, value in bundle.metadata.items()}
    metadata["explain_requested"] = metadata["recipe"]["explain"]
    metadata["refit"] = _migrate_recipe(metadata["recipe"], metadata["params"])
    metadata["versions"] = stored_manifest["versions"]
    arrays: dict[str, np.ndarray] = dict(bundle.arrays)
    arrays["inner_predicted"] = apply_decision_rule(
        arrays["inner_probabilities"],
        metadata["calibration"]["priors"],
        stored_manifest["settings"]["decision"],
    )
    return deserialize_unit(key, Bundle(metadata, arrays))


def _migrate_recipe(recipe: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    trial = None
    if recipe["draws"] is not None:
        trial = {
            "draws": recipe["draws"],
            "path_index": recipe["position"],
            "shape": recipe["shape"],
        }
    opaque_params = [name for name, value in params.items() if _is_lossy(value)]
    literal_params = {
        name: repr(value) for name, value in params.items() if name not in opaque_params
    }
    return {
        "seed": recipe["seed"],
        "literal_params": literal_params,
        "opaque_params": opaque_params,
        "trial": trial,
    }


def _is_lossy(value: Any) -> bool:
    """Return whether JSON may have changed a value: an object, an integer key or an infinity."""
    if isinstance(value, dict):
        return any(name.isdigit() or _is_lossy(item) for name, item in value.items())
    if isinstance(value, list):
        return any(_is_lossy(item) for item in value)
    if isinstance(value, float):
        return not np.isfinite(value)
    return isinstance(value, str) and OBJECT_REPR.fullmatch(value) is not None
