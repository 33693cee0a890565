"""The schema of manifest.json: what a results directory was asked to hold."""

import hashlib
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from harness.evaluation.records import MAIN_VARIANT, UnitKey, Variant
from harness.plugin_api.preprocessing import FeatureSetKind

FORMAT_VERSION = 2


class ManifestRecord(BaseModel):
    """An immutable part of the manifest. Its field names are part of the stored format."""

    model_config = ConfigDict(frozen=True)


class TaskEntry(ManifestRecord):
    """A task.

    Attributes
    ----------
    title : str
    classes : list of str
    labels : str
        A digest of each row's label.
    splits : list of str
        The names of the outer splits.
    test_share : float
        Held-out subjects divided by training subjects.
    definition : str
        How its outcome is defined, unless that is the diagnosis.
    """

    title: str
    classes: list[str]
    labels: str
    splits: list[str]
    test_share: float
    definition: str = ""


class ClassifierEntry(ManifestRecord):
    """A classifier. `code` is a digest of its code, and `package` is where it came from."""

    title: str
    code: str
    package: str = ""
    citation: str = ""
    unlabeled: bool = False


class StepEntry(ManifestRecord):
    """A preprocessing step. `description` is its clause in the methods text."""

    name: str
    description: str
    code: str = ""


class FeatureSetEntry(ManifestRecord):
    """A feature set, and the steps that prepared it, in order."""

    kind: FeatureSetKind
    steps: list[StepEntry]


class SkippedSeries(ManifestRecord):
    """A classifier that cannot run on a task and feature set, and why."""

    task: str
    features: str
    classifier: str
    reason: str


class SeriesEntry(ManifestRecord):
    """The planned units of one classifier on one task, feature set and variant."""

    task: str
    features: str
    classifier: str
    variant: Variant = MAIN_VARIANT
    splits: list[str]

    def list_unit_keys(self) -> list[UnitKey]:
        """Return the key of each planned unit."""
        return [
            UnitKey(self.task, self.features, self.classifier, split, self.variant)
            for split in self.splits
        ]


class Manifest(ManifestRecord):
    """A study.

    Attributes
    ----------
    format : int
        The format version of the directory.
    name : str
        The name of its MLflow experiment.
    study_id : str
        A random identifier that ties the units to this manifest.
    data : str
        The fingerprint of the cohort.
    settings : dict
    packages : list of str
        The packages whose versions each unit records.
    tasks, classifiers, feature_sets : dict
    skipped_tasks : dict
        Why each task that is absent could not run.
    skipped_series, series : list
    """

    format: int = FORMAT_VERSION
    name: str
    study_id: str
    data: str
    settings: dict[str, Any]
    packages: list[str]
    tasks: dict[str, TaskEntry]
    classifiers: dict[str, ClassifierEntry]
    feature_sets: dict[str, FeatureSetEntry]
    skipped_tasks: dict[str, str]
    skipped_series: list[SkippedSeries]
    series: list[SeriesEntry]

    def iterate_unit_keys(self) -> Iterator[UnitKey]:
        """Yield the key of every planned unit."""
        for entry in self.series:
            yield from entry.list_unit_keys()

    def compute_unit_fingerprint(self, key: UnitKey) -> str:
        """Return the digest that a stored unit must carry to belong to this study."""
        parts = [self.study_id, self.data, self.tasks[key.task].labels]
        parts.append(self.classifiers[key.classifier].code)
        parts += [step.code for step in self.feature_sets[key.features].steps]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
