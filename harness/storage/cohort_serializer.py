"""Convert a `Cohort` to and from its stored form. The stored keys are fixed here."""

from typing import Any

import numpy as np
import pandas as pd

from harness.data.cohort import Cohort
from harness.storage.atomic_io import Bundle

# Each maps a stored key to a field of `Cohort`.
FRAME_FIELDS = {
    "people": "people",
    "features": "features",
    "covariates": "covariates",
    "history": "history",
    "excluded": "excluded",
}
FORMAT_1_FIELDS = {
    "modalities": "modalities",
    "roles": "roles",
    "left_out": "left_out",
    "logged": "logged",
    "divided": "divided",
    "confounds": "confounds",
    "uniform": "uniform",
    "notes": "notes",
    "warnings": "warnings",
}
METADATA_FIELDS = FORMAT_1_FIELDS | {
    "evidence": "evidence",
    "suspected": "suspected",
    "informative_missing": "informative_missing",
    "harmonized": "harmonized",
    "baseline": "baseline",
    "missing_codes": "missing_codes",
    "censored": "censored",
}
FORMAT_1_ROLES = {"months": "time", "row": "subject"}


def serialize_cohort(cohort: Cohort) -> Bundle:
    """Return the stored form of `cohort`: floats as arrays, and everything else as JSON."""
    metadata = {key: getattr(cohort, field) for key, field in METADATA_FIELDS.items()}
    arrays = {}
    for key, field in FRAME_FIELDS.items():
        frame = getattr(cohort, field)
        numbers = frame.select_dtypes(float)
        others = frame.drop(columns=numbers.columns).astype(object)
        arrays[key] = numbers.to_numpy(float)
        metadata[key] = [list(frame.columns), others.where(others.notna(), None).to_dict("list")]
    return Bundle(metadata, arrays)


def deserialize_cohort(bundle: Bundle, format_version: int) -> Cohort:
    """Return the cohort that `bundle` holds in the format `format_version`."""
    fields: dict[str, Any] = {}
    for key, field in FRAME_FIELDS.items():
        columns, others = bundle.metadata[key]
        fields[field] = _build_frame(columns, bundle.arrays[key], others)
    stored_fields = FORMAT_1_FIELDS if format_version == 1 else METADATA_FIELDS
    fields |= {field: bundle.metadata[key] for key, field in stored_fields.items()}
    if format_version == 1:
        fields |= _derive_format_1_fields(fields, bundle.metadata["missing_codes"])
    return Cohort(**fields)


def _build_frame(columns: list[str], floats: np.ndarray, others: dict[str, list]) -> pd.DataFrame:
    numbers = pd.DataFrame(floats, columns=[column for column in columns if column not in others])
    rest = pd.DataFrame(others)
    text_columns = rest.select_dtypes(exclude="number").columns if len(rest) else rest.columns
    rest = rest.astype(dict.fromkeys(text_columns, "str"))
    return pd.concat([numbers, rest], axis=1)[columns]


def _derive_format_1_fields(fields: dict[str, Any], codes: list[float]) -> dict[str, Any]:
    """Return the fields that format 1 lacks or stores differently."""
    people = fields["people"]
    site_column = fields["roles"].get("site")
    missing_codes: dict[str, list[float]] = {}
    for frame in (fields["features"], fields["covariates"]) if codes else ():
        numbers = frame.select_dtypes(float)
        missing_codes |= dict.fromkeys(numbers.columns[~(numbers < 0).any()], codes)
    no_batch = pd.Series(index=people.index, dtype="str")
    return {
        "people": people.assign(batch=no_batch, cluster=people["group"]),
        "roles": {FORMAT_1_ROLES.get(role, role): name for role, name in fields["roles"].items()},
        "harmonized": [site_column] if site_column in fields["covariates"].columns else [],
        "missing_codes": missing_codes,
    }
