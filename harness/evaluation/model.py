"""A fitted pipeline: a table's columns in, calibrated probabilities and classes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.decision_rules import apply_decision_rule
from harness.model_selection.calibration import Calibration
from harness.plugin_api.estimator_utils import (
    call_scoring_method,
    raw_scores,
    validate_class_scores,
)
from harness.preprocessing.encoding import EncodedRows
from harness.preprocessing.pipeline import Preprocessor


@dataclass(frozen=True)
class CalibratedEstimator:
    """A fitted `estimator` with its `calibration` and `decision` rule, for preprocessed rows."""

    estimator: Any
    calibration: Calibration
    decision: str

    def compute_probabilities(self, X: np.ndarray, inputs: Mapping[str, Any]) -> np.ndarray:
        """Return an array of shape (n_samples, n_classes). `inputs` are `Fold.test_inputs`."""
        scores = raw_scores(self.estimator, X.copy(), **inputs)
        scores = validate_class_scores(scores, len(X), len(self.calibration.priors))
        return self.calibration.compute_probabilities(scores)

    def classify(self, X: np.ndarray, inputs: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Return the class index of each row, and the probabilities."""
        y_prob = self.compute_probabilities(X, inputs)
        if self.decision == "native":
            y_pred = call_scoring_method(self.estimator.predict, X.copy(), inputs).astype(int)
        else:
            y_pred = apply_decision_rule(y_prob, self.calibration.priors, self.decision)
        return y_pred, y_prob


@dataclass(frozen=True)
class Model(CalibratedEstimator):
    """A final model, as `Results.model` returns it.

    Attributes
    ----------
    estimator : fitted scikit-learn estimator
    calibration : Calibration
    decision : str
        The study's decision rule.
    preprocessor : Preprocessor
    classes : tuple of str
    input_names : sequence of str
        The classifier's `inputs`.
    encode_table : callable
        Reads a DataFrame by the rules of the study's table.
    """

    preprocessor: Preprocessor
    classes: tuple[str, ...]
    input_names: Sequence[str]
    encode_table: Callable[[pd.DataFrame], EncodedRows]

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the probabilities of each row of `table`, with a column for each class."""
        _, y_prob = self.classify_rows(self.encode_table(table))
        return pd.DataFrame(y_prob, index=table.index, columns=self.classes)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """Return the class of each row of `table`, by the study's decision rule."""
        y_pred, _ = self.classify_rows(self.encode_table(table))
        return pd.Series(np.array(self.classes)[y_pred], index=table.index)

    def classify_rows(self, rows: EncodedRows) -> tuple[np.ndarray, np.ndarray]:
        """Return the class indices and the probabilities of `rows`."""
        inputs = self.preprocessor.get_inputs(rows, self.input_names)
        return self.classify(self.preprocessor.transform(rows), inputs)
