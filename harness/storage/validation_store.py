"""Store the external cohorts of a study, and what its final models predicted for them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from harness.data.cohort import Cohort
from harness.evaluation.records import Predictions, SeriesKey, UnitResult
from harness.storage.atomic_io import Bundle, read_bundle
from harness.storage.cohort_serializer import deserialize_cohort, serialize_cohort
from harness.storage.manifest import FORMAT_VERSION
from harness.storage.results_store import ResultsStore, hash_file_name
from harness.storage.unit_serializer import PREDICTION_FIELDS

VALIDATIONS_DIRECTORY = "validations"
NOT_SCORED_REASON = "not scored yet; run the study again"


@dataclass(frozen=True)
class ExternalCohort:
    """New subjects, read by the rules of a study's cohort.

    Attributes
    ----------
    name : str
    cohort : Cohort
    is_training_subject : boolean ndarray of shape (n_rows,)
    notes : list of str
        What the comparison with the training cohort found.
    """

    name: str
    cohort: Cohort
    is_training_subject: np.ndarray
    notes: list[str]


@dataclass(frozen=True)
class CohortPredictions:
    """What the final models of single classifiers predicted for an external cohort.

    Attributes
    ----------
    predictions : dict
        By `SeriesKey`, for every row that the model applies to.
    failures : dict
        By `SeriesKey`, why a model that applies has no predictions.
    notes : list of str
        The rows and the feature sets that were not predicted.
    """

    predictions: dict[SeriesKey, Predictions] = field(default_factory=dict)
    failures: dict[SeriesKey, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def write_external_cohort(store: ResultsStore, external: ExternalCohort) -> None:
    """Store `external`, in place of any cohort of the same name."""
    bundle = serialize_cohort(external.cohort)
    metadata = {
        "name": external.name,
        "study": _get_study_identity(store),
        "cohort": bundle.metadata,
        "notes": external.notes,
    }
    arrays = {**bundle.arrays, "is_training_subject": external.is_training_subject}
    store.output.write(_get_file_name("cohort", external.name), Bundle(metadata, arrays).to_bytes())


def read_external_cohorts(store: ResultsStore) -> list[ExternalCohort]:
    """Return the external cohorts that were stored for this study and data, sorted by name."""
    cohorts = []
    for path in (store.directory / VALIDATIONS_DIRECTORY).glob("cohort-*.npz"):
        bundle = read_bundle(path)
        if bundle is None or bundle.metadata["study"] != _get_study_identity(store):
            continue
        metadata = bundle.metadata
        cohort = deserialize_cohort(Bundle(metadata["cohort"], bundle.arrays), FORMAT_VERSION)
        is_training_subject = bundle.arrays["is_training_subject"]
        cohorts.append(
            ExternalCohort(metadata["name"], cohort, is_training_subject, metadata["notes"])
        )
    return sorted(cohorts, key=lambda external: external.name)


def write_cohort_predictions(
    store: ResultsStore,
    external: ExternalCohort,
    final_units: Mapping[SeriesKey, UnitResult],
    scored: CohortPredictions,
) -> None:
    """Store `scored`, tied to the values of `external` and to each of `final_units`."""
    models = {}
    arrays: dict[str, np.ndarray] = {}
    for key, fingerprint in _compute_model_fingerprints(store, external, final_units).items():
        models[fingerprint] = {"key": key, "failure": scored.failures.get(key)}
        if key in scored.predictions:
            arrays |= serialize_predictions(scored.predictions[key], fingerprint)
    bundle = Bundle({"models": models, "notes": scored.notes}, arrays)
    store.output.write(_get_file_name("predictions", external.name), bundle.to_bytes())


def read_cohort_predictions(
    store: ResultsStore, external: ExternalCohort, final_units: Mapping[SeriesKey, UnitResult]
) -> CohortPredictions:
    """Return the stored predictions. Those of another table or another model count as failures."""
    bundle = read_bundle(store.directory / _get_file_name("predictions", external.name))
    if bundle is None:
        bundle = Bundle({"models": {}, "notes": []}, {})
    models = bundle.metadata["models"]
    predictions = {}
    failures = {}
    fingerprints = _compute_model_fingerprints(store, external, final_units)
    for key, fingerprint in fingerprints.items():
        if fingerprint not in models:
            failures[key] = NOT_SCORED_REASON
        elif models[fingerprint]["failure"] is not None:
            failures[key] = models[fingerprint]["failure"]
        elif f"{fingerprint}_rows" in bundle.arrays:
            predictions[key] = deserialize_predictions(bundle.arrays, fingerprint)
    is_current = any(fingerprint in models for fingerprint in fingerprints.values())
    return CohortPredictions(predictions, failures, bundle.metadata["notes"] if is_current else [])


def serialize_predictions(predictions: Predictions, prefix: str) -> dict[str, np.ndarray]:
    """Return the arrays of `predictions`, under stored keys that begin with `prefix`."""
    return {
        f"{prefix}_{key}": getattr(predictions, name) for key, name in PREDICTION_FIELDS.items()
    }


def deserialize_predictions(arrays: Mapping[str, np.ndarray], prefix: str) -> Predictions:
    """Return the predictions that `serialize_predictions` stored under `prefix`."""
    return Predictions(
        **{name: arrays[f"{prefix}_{key}"] for key, name in PREDICTION_FIELDS.items()}
    )


def _get_file_name(kind: str, cohort_name: str) -> str:
    return f"{VALIDATIONS_DIRECTORY}/{kind}-{hash_file_name(cohort_name)}.npz"


def _get_study_identity(store: ResultsStore) -> list[str]:
    return [store.manifest.study_id, store.manifest.data]


def _compute_model_fingerprints(
    store: ResultsStore, external: ExternalCohort, final_units: Mapping[SeriesKey, UnitResult]
) -> dict[SeriesKey, str]:
    """Return a digest of the cohort and of the final model of each single classifier."""
    cohort_fingerprint = external.cohort.compute_fingerprint()
    fingerprints = {}
    for key, unit in final_units.items():
        if unit.member_weights:
            continue
        identity = [cohort_fingerprint, store.manifest.compute_unit_fingerprint(unit.key), *key]
        # A unit that is computed again, on another device, may be another model.
        content = repr(identity).encode() + unit.predictions.y_prob.tobytes()
        fingerprints[key] = hashlib.sha256(content).hexdigest()[:16]
    return fingerprints
