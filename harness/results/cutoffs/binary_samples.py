"""The predictions of each two-class series in each cohort, for the clinical tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.evaluation.records import Predictions, SeriesKey
from harness.metrics.bootstrap import TRAINING_VARIANCE_FACTOR
from harness.model_selection.splits import compute_subject_weights
from harness.results.tables import SERIES_COLUMNS

if TYPE_CHECKING:
    from harness.results.results import Results

INTERNAL_COHORT = "internal"
SAMPLE_COLUMNS = {**SERIES_COLUMNS, "cohort": str}


@dataclass(frozen=True)
class BinarySample:
    """What one series predicted in one cohort. The second class of the task is positive.

    Attributes
    ----------
    key : SeriesKey
    cohort : str
        "internal", or the name of a validation.
    is_held_out : bool
        The rows are those of the series' held-out units, in order, and not of its final model.
    predictions : Predictions
    weights : ndarray of shape (n_samples,)
        They add up to one for each subject, over its visits and the repeats.
    clusters : ndarray of shape (n_samples,)
        Cluster indices, from zero.
    """

    key: SeriesKey
    cohort: str
    is_held_out: bool
    predictions: Predictions
    weights: np.ndarray
    clusters: np.ndarray

    @property
    def is_positive(self) -> np.ndarray:
        """Whether each row is of the positive class."""
        return self.predictions.y_true == 1

    @property
    def probabilities(self) -> np.ndarray:
        """Each row's probability of the positive class."""
        return self.predictions.y_prob[:, 1]

    @property
    def subject_count(self) -> int:
        """The number of subjects."""
        return round(self.weights.sum())

    @property
    def prevalence(self) -> float:
        """The share of the subjects that is positive."""
        return float(self.weights[self.is_positive].sum() / self.weights.sum())

    @property
    def variance_factor(self) -> float:
        """The allowance for held-out subjects having trained the models of the other splits."""
        return TRAINING_VARIANCE_FACTOR if self.is_held_out else 1.0


def iterate_binary_samples(results: "Results") -> Iterator[BinarySample]:
    """Yield the pooled held-out predictions of each two-class series, then each validation's."""
    for key, units in results.units.items():
        if units and len(results.tasks[key.task].classes) == 2:
            predictions = Predictions.concatenate([unit.predictions for unit in units])
            yield _make_sample(key, INTERNAL_COHORT, True, predictions, results.cohort.people)
    for name, validation in results.validations.items():
        for key, predictions in validation.predictions.items():
            if len(predictions.rows) and len(results.tasks[key.task].classes) == 2:
                yield _make_sample(key, name, False, predictions, validation.cohort.people)


def list_interval_columns(names: Sequence[str]) -> list[str]:
    """Return `<name>_ci_low` and `<name>_ci_high` for each of `names`."""
    return [f"{name}_{limit}" for name in names for limit in ("ci_low", "ci_high")]


def _make_sample(
    key: SeriesKey, cohort: str, is_held_out: bool, predictions: Predictions, people: pd.DataFrame
) -> BinarySample:
    clusters, _ = pd.factorize(people.cluster.to_numpy()[predictions.rows])
    weights = compute_subject_weights(people.group.to_numpy()[predictions.rows])
    return BinarySample(key, cohort, is_held_out, predictions, weights, clusters)
