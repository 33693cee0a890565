"""What a worker does to score new cohorts with one final model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.data.cohort import Cohort
from harness.evaluation.records import Predictions, UnitResult
from harness.plugin_api.registry import Registry
from harness.preprocessing.encoding import RowEncoder
from harness.results.final_models import load_final_model
from harness.storage.atomic_io import Bundle, write_atomically
from harness.storage.results_store import ResultsStore
from harness.storage.validation_store import serialize_predictions


@dataclass(frozen=True)
class TargetRows:
    """The `rows` of a new `cohort` that a model applies to, and their class indices `y_true`."""

    cohort: Cohort
    rows: np.ndarray
    y_true: np.ndarray


@dataclass(frozen=True)
class RefitTask:
    """Refit one final model, and predict some rows of each cohort.

    Attributes
    ----------
    directory : Path
        The results directory, which is only read.
    registry : Registry
        Holds no classifier but the model's own.
    unit : UnitResult
        The final unit.
    encoder : RowEncoder
    targets : dict
        `TargetRows` by the index of their cohort.
    output_path : Path
        Gets the predictions, with the index of each cohort as their prefix.
    """

    directory: Path
    registry: Registry
    unit: UnitResult
    encoder: RowEncoder
    targets: Mapping[int, TargetRows]
    output_path: Path

    def warm_up(self, device: str) -> None:
        """Load the classifier's libraries, so that the time limit does not include that."""
        for classifier in self.registry.classifiers.values():
            if classifier.get_skip_reason() is None:
                classifier.build()

    def run(self, device: str) -> None:
        """Compute and write the predictions. A refit uses the CPU, whatever the `device`."""
        key = self.unit.key.series
        model = load_final_model(ResultsStore(self.directory), self.registry, {key: self.unit}, key)
        arrays: dict[str, np.ndarray] = {}
        for index, target in self.targets.items():
            encoded_rows = self.encoder.encode_cohort(target.cohort).select(target.rows)
            y_pred, y_prob = model.classify_rows(encoded_rows)
            predictions = Predictions(target.rows, target.y_true, y_pred, y_prob)
            arrays |= serialize_predictions(predictions, str(index))
        write_atomically(self.output_path, Bundle({}, arrays).to_bytes(), self.output_path.parent)
