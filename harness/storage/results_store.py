"""Read and write the files of a results directory from which all its outputs are derived."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.cohort import Cohort
from harness.evaluation.records import UnitFailure, UnitKey, UnitResult
from harness.exceptions import InputError
from harness.settings import Settings
from harness.storage import format_v1
from harness.storage.atomic_io import Bundle, read_bundle, write_atomically
from harness.storage.cohort_serializer import deserialize_cohort, serialize_cohort
from harness.storage.manifest import FORMAT_VERSION, Manifest
from harness.storage.output_directory import OutputDirectory
from harness.storage.unit_serializer import deserialize_unit, serialize_key, serialize_unit

MANIFEST_FILE = "manifest.json"
SETTINGS_FILE = "study.toml"
COHORT_FILE = "data/cohort.npz"
UNITS_DIRECTORY = "units"
NOT_RUN_REASON = "not run yet"


def is_results_directory(path: Path) -> bool:
    """Return whether `path` has a manifest."""
    return (path / MANIFEST_FILE).exists()


def hash_file_name(identity: Any) -> str:
    """Return a file name for `identity`. Users' text never becomes a file name."""
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:20]


def _get_labels_file(task: str) -> str:
    return f"data/labels-{hash_file_name(task)}.npz"


def _get_unit_path(directory: Path, serialized_key: Any) -> Path:
    return directory / UNITS_DIRECTORY / f"{hash_file_name(serialized_key)}.npz"


@dataclass(frozen=True)
class UnitFile:
    """The file of one unit. A worker needs nothing else to store its result.

    Attributes
    ----------
    directory : Path
        The results directory.
    key : UnitKey
    fingerprint : str
        Ties the unit to its study, data and code. A file with another fingerprint is ignored.
    """

    directory: Path
    key: UnitKey
    fingerprint: str

    @property
    def path(self) -> Path:
        """The path of the result."""
        return _get_unit_path(self.directory, serialize_key(self.key))

    def read(self) -> UnitResult | None:
        """Return the stored result, or None if there is none."""
        bundle = read_bundle(self.path)
        if bundle is None or bundle.metadata.get("fingerprint") != self.fingerprint:
            return None
        return deserialize_unit(self.key, bundle)

    def is_complete(self, needs_shap: bool = False) -> bool:
        """Return whether the result is stored, with SHAP values if `needs_shap`."""
        unit = self.read()
        return unit is not None and (unit.explain_requested or not needs_shap)

    def write(self, unit: UnitResult) -> None:
        """Store the result, and remove the record of an earlier failure."""
        self._write_file(self.path, serialize_unit(unit, self.fingerprint).to_bytes())
        self.path.with_suffix(".failed").unlink(missing_ok=True)

    def write_failure(self, failure: UnitFailure) -> None:
        """Record why the unit has no result. The first line is the reason."""
        reason = " ".join(failure.reason.split())
        text = f"{reason}\n{serialize_key(self.key)}\n{failure.details}"
        self._write_file(self.path.with_suffix(".failed"), text)

    def _write_file(self, path: Path, content: bytes | str) -> None:
        write_atomically(path, content, OutputDirectory(self.directory).temporary_directory)


class ResultsStore:
    """A results directory in any released format. Opening it executes nothing in it.

    Parameters
    ----------
    directory : Path

    Attributes
    ----------
    manifest : Manifest
        In the current schema, whatever the stored format.
    settings : Settings
    output : OutputDirectory
        For writing the files that are derived from the store.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._stored_manifest = _read_manifest_json(directory)
        self._is_format_1 = self._stored_manifest["format"] == format_v1.FORMAT_VERSION
        try:
            if self._is_format_1:
                self.manifest = format_v1.migrate_manifest(self._stored_manifest)
            else:
                self.manifest = Manifest(**self._stored_manifest)
        except (KeyError, TypeError, ValueError) as error:
            raise _make_manifest_error(directory) from error
        self.settings = Settings.from_mapping(self.manifest.settings)
        owned_files = format_v1.list_owned_files(directory) if self._is_format_1 else []
        self.output = OutputDirectory(directory, owned_files)

    @cached_property
    def cohort(self) -> Cohort:
        """The cohort that the study was run on."""
        return deserialize_cohort(self._read_data_file(COHORT_FILE), self.manifest.format)

    def read_labels(self, task: str) -> np.ndarray:
        """Return each cohort row's class index in `task`: -1 if unlabeled, and -2 if unused."""
        return self._read_data_file(_get_labels_file(task)).arrays["y"]

    def update_settings(self, values: Mapping[str, Any]) -> None:
        """Store settings on which no unit depends. A format 1 directory stays as it is."""
        if self._is_format_1:
            return
        self.manifest = self.manifest.model_copy(
            update={"settings": {**self.manifest.settings, **values}}
        )
        self.settings = Settings.from_mapping(self.manifest.settings)
        self.output.write(MANIFEST_FILE, self.manifest.model_dump_json())
        self.output.write(SETTINGS_FILE, self.settings.to_toml())

    def get_unit_file(self, key: UnitKey) -> UnitFile:
        """Return the file of a unit, in the current format."""
        return UnitFile(self.directory, key, self.manifest.compute_unit_fingerprint(key))

    def read_unit(self, key: UnitKey) -> UnitResult | None:
        """Return the result of a planned unit, or None if it has none."""
        if not self._is_format_1:
            return self.get_unit_file(key).read()
        bundle = read_bundle(self._get_unit_path(key))
        if bundle is None:
            return None
        return format_v1.migrate_unit(key, bundle, self._stored_manifest)

    def read_failure(self, key: UnitKey) -> UnitFailure:
        """Return why a planned unit has no result."""
        path = self._get_unit_path(key).with_suffix(".failed")
        if not path.exists():
            return UnitFailure(key, NOT_RUN_REASON)
        reason, _, details = path.read_text("utf-8").partition("\n")
        return UnitFailure(key, reason, details)

    def _get_unit_path(self, key: UnitKey) -> Path:
        serialize = format_v1.serialize_key if self._is_format_1 else serialize_key
        return _get_unit_path(self.directory, serialize(key))

    def _read_data_file(self, name: str) -> Bundle:
        bundle = read_bundle(self.directory / name)
        if bundle is None:
            raise InputError(f"{self.directory} lacks {name}. Run its study again to restore it.")
        return bundle


def write_study(
    output: OutputDirectory, manifest: Manifest, cohort: Cohort, labels: Mapping[str, np.ndarray]
) -> ResultsStore:
    """Store a study's plan and data, and return the opened store.

    Parameters
    ----------
    output : OutputDirectory
    manifest : Manifest
    cohort : Cohort
    labels : dict
        For each task, the class index of each cohort row.
    """
    output.write(MANIFEST_FILE, manifest.model_dump_json())
    output.write(COHORT_FILE, serialize_cohort(cohort).to_bytes())
    output.write(SETTINGS_FILE, Settings.from_mapping(manifest.settings).to_toml())
    for task, y in labels.items():
        output.write(_get_labels_file(task), Bundle(task, {"y": y}).to_bytes())
    return ResultsStore(output.path)


def _read_manifest_json(directory: Path) -> dict[str, Any]:
    try:
        stored_manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
        is_newer = stored_manifest["format"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _make_manifest_error(directory) from error
    if is_newer:
        raise InputError(f"{directory} was written by a newer ad-harness. Upgrade to open it.")
    return stored_manifest


def _make_manifest_error(directory: Path) -> InputError:
    return InputError(
        f"{directory} is not a results directory: it has no readable {MANIFEST_FILE}. Give the "
        "directory that was the --out of a run."
    )
