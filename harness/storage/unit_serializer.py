"""The stored form of a unit. Stored keys are spelled out here, apart from the field names."""

from typing import Any

from harness.evaluation.records import Predictions, RefitSpec, ShapValues, UnitKey, UnitResult
from harness.model_selection.calibration import Calibration
from harness.model_selection.trials import TrialRecord
from harness.plugin_api.classifier import Shape
from harness.storage.atomic_io import Bundle

# Stored key: field name.
UNIT_FIELDS = {
    "inner_loss": "inner_loss",
    "train_subject_count": "train_subject_count",
    "params": "params",
    "params_at_bounds": "params_at_bounds",
    "explain_requested": "explain_requested",
    "trials": "trials",
    "candidates": "candidates",
    "seconds": "seconds",
    "explain_seconds": "explain_seconds",
    "device": "device",
    "warnings": "warnings",
    "versions": "versions",
}
CALIBRATION_FIELDS = {"slope": "slope", "bias": "bias", "priors": "priors"}
PREDICTION_FIELDS = {
    "rows": "rows",
    "true": "y_true",
    "predicted": "y_pred",
    "probabilities": "y_prob",
}
INNER_PREDICTION_FIELDS = {f"inner_{key}": name for key, name in PREDICTION_FIELDS.items()}
SHAP_FIELDS = {"shap_rows": "rows", "shap_values": "values", "shap_base": "base_values"}
SHAPE_FIELDS = {
    "rows": "rows",
    "columns": "columns",
    "classes": "classes",
    "modalities": "modalities",
    "unlabeled": "unlabeled",
}


def serialize_key(key: UnitKey) -> list[Any]:
    """Return the JSON value whose hash names the unit's file."""
    variant = [key.variant.kind.value, key.variant.draw, key.variant.subject_count]
    return [key.task, key.features, key.classifier, key.split, variant]


def serialize_unit(unit: UnitResult, fingerprint: str) -> Bundle:
    """Return the stored form of `unit`, tied to a study by `fingerprint`."""
    assert unit.refit_spec is not None, "auto and ensemble are derived, and never stored"
    metadata = _write_fields(unit, UNIT_FIELDS)
    metadata["key"] = serialize_key(unit.key)
    metadata["fingerprint"] = fingerprint
    metadata["calibration"] = _write_fields(unit.calibration, CALIBRATION_FIELDS)
    metadata["refit"] = _serialize_refit_spec(unit.refit_spec)
    arrays = _write_fields(unit.predictions, PREDICTION_FIELDS)
    arrays |= _write_fields(unit.inner_predictions, INNER_PREDICTION_FIELDS)
    if unit.selected_features is not None:
        arrays["selected_features"] = unit.selected_features
    if unit.shap is not None:
        arrays |= _write_fields(unit.shap, SHAP_FIELDS)
    return Bundle(metadata, arrays)


def deserialize_unit(key: UnitKey, bundle: Bundle) -> UnitResult:
    """Return the unit that `serialize_unit` stored as `bundle`."""
    shap_values = None
    if "shap_values" in bundle.arrays:
        shap_values = ShapValues(**_read_fields(bundle.arrays, SHAP_FIELDS))
    return UnitResult(
        key=key,
        predictions=Predictions(**_read_fields(bundle.arrays, PREDICTION_FIELDS)),
        inner_predictions=Predictions(**_read_fields(bundle.arrays, INNER_PREDICTION_FIELDS)),
        calibration=Calibration(**_read_fields(bundle.metadata["calibration"], CALIBRATION_FIELDS)),
        refit_spec=_deserialize_refit_spec(bundle.metadata["refit"]),
        selected_features=bundle.arrays.get("selected_features"),
        shap=shap_values,
        **_read_fields(bundle.metadata, UNIT_FIELDS),
    )


def _serialize_refit_spec(refit_spec: RefitSpec) -> dict[str, Any]:
    trial = None
    if refit_spec.trial is not None:
        trial = {
            "draws": refit_spec.trial.draws,
            "path_index": refit_spec.trial.path_index,
            "shape": _write_fields(refit_spec.trial.shape, SHAPE_FIELDS),
        }
    return {
        "seed": refit_spec.seed,
        "literal_params": refit_spec.literal_params,
        "opaque_params": refit_spec.opaque_params,
        "trial": trial,
    }


def _deserialize_refit_spec(stored: dict[str, Any]) -> RefitSpec:
    trial = None
    if stored["trial"] is not None:
        shape = Shape(**_read_fields(stored["trial"]["shape"], SHAPE_FIELDS))
        trial = TrialRecord(stored["trial"]["draws"], stored["trial"]["path_index"], shape)
    return RefitSpec(
        stored["seed"], stored["literal_params"], tuple(stored["opaque_params"]), trial
    )


def _write_fields(record: Any, field_by_key: dict[str, str]) -> dict[str, Any]:
    return {key: getattr(record, name) for key, name in field_by_key.items()}


def _read_fields(stored: Any, field_by_key: dict[str, str]) -> dict[str, Any]:
    return {name: stored[key] for key, name in field_by_key.items()}
