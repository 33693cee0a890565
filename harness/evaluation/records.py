"""The identity and the result of a unit: one task, feature set, classifier and outer split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from harness.model_selection.calibration import Calibration
from harness.model_selection.splits import FINAL_SPLIT
from harness.model_selection.trials import TrialRecord


class VariantKind(StrEnum):
    """How a unit's data differs from the study's."""

    MAIN = "main"
    PERMUTATION = "permutation"
    UNLABELED = "unlabeled"
    SUBSAMPLE = "subsample"


@dataclass(frozen=True)
class Variant:
    """A version of the data.

    Attributes
    ----------
    kind : VariantKind
    draw : int
        The number of the label permutation or of the draw of unlabeled subjects, or the quarters of
        the training subjects in a subsample, from 1.
    subject_count : int
        The number of unlabeled subjects drawn, or the nominal size of a training subsample.
    """

    kind: VariantKind = VariantKind.MAIN
    draw: int = 0
    subject_count: int = 0


MAIN_VARIANT = Variant()


class SeriesKey(NamedTuple):
    """One classifier on one task and feature set."""

    task: str
    features: str
    classifier: str


@dataclass(frozen=True)
class UnitKey:
    """The identity of a unit."""

    task: str
    features: str
    classifier: str
    split: str
    variant: Variant = MAIN_VARIANT

    @property
    def series(self) -> SeriesKey:
        """The series that the unit belongs to."""
        return SeriesKey(self.task, self.features, self.classifier)

    @property
    def is_final(self) -> bool:
        """Whether the unit trains on every subject."""
        return self.split == FINAL_SPLIT


@dataclass(frozen=True)
class Predictions:
    """Predictions for some rows of a cohort.

    Attributes
    ----------
    rows : ndarray of shape (n_samples,)
        Row indices in the cohort.
    y_true, y_pred : ndarray of shape (n_samples,)
        Class indices. `y_true` is negative where it is unknown.
    y_prob : ndarray of shape (n_samples, n_classes)
    """

    rows: np.ndarray
    y_true: np.ndarray
    y_pred: np.ndarray
    y_prob: np.ndarray

    def select(self, selection: np.ndarray) -> Self:
        """Return the predictions at these indices, or under this boolean mask."""
        return type(self)(
            rows=self.rows[selection],
            y_true=self.y_true[selection],
            y_pred=self.y_pred[selection],
            y_prob=self.y_prob[selection],
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the predictions of all `parts`, in order."""
        return cls(
            rows=np.concatenate([part.rows for part in parts]),
            y_true=np.concatenate([part.y_true for part in parts]),
            y_pred=np.concatenate([part.y_pred for part in parts]),
            y_prob=np.concatenate([part.y_prob for part in parts]),
        )


@dataclass(frozen=True)
class ShapValues:
    """SHAP values of some held-out rows. With `base_values` they add up to the probabilities.

    Attributes
    ----------
    rows : ndarray of shape (n_samples,)
        Row indices in the cohort.
    values : ndarray of shape (n_samples, n_features, n_classes)
        Features are in the order of `FeatureSpec.features`.
    base_values : ndarray of shape (n_classes,)
    """

    rows: np.ndarray
    values: np.ndarray
    base_values: np.ndarray


@dataclass(frozen=True)
class RefitSpec:
    """What is needed to fit a unit's model again.

    Attributes
    ----------
    seed : int
    literal_params : dict
        The parameters of `build` that are plain data, as Python literals.
    opaque_params : tuple of str
        The other parameters, such as functions. They are recovered by replaying `trial`.
    trial : TrialRecord, optional
        None if there was no search.
    """

    seed: int
    literal_params: Mapping[str, str] = field(default_factory=dict)
    opaque_params: Sequence[str] = ()
    trial: TrialRecord | None = None


@dataclass(frozen=True)
class UnitResult:
    """The result of a unit.

    Attributes
    ----------
    key : UnitKey
    predictions : Predictions
        For the held-out rows; in a final unit, for the training rows.
    inner_predictions : Predictions
        Out-of-fold predictions for the training rows.
    calibration : Calibration
    inner_loss : float
        The class-balanced log loss of `inner_predictions`.
    train_subject_count : int
    params : dict
        The selected parameters as JSON values, for reading.
    params_at_bounds : dict
        "low" or "high" for each parameter that was selected at an end of its range.
    refit_spec : RefitSpec, optional
        None for `auto` and `ensemble`.
    member_weights : dict
        For `auto` and `ensemble`, the weight of each classifier that they use.
    selected_features : ndarray, optional
        With `--select` or in a panel, the indices in `FeatureSpec.features` that were kept.
    shap : ShapValues, optional
    explain_requested : bool
        SHAP values were asked for, although a table may be too wide to get them.
    trials, candidates : int
        Optuna trials, and distinct parameter sets scored.
    seconds, explain_seconds : float
        CPU time of tuning and refitting, and of SHAP.
    device : str
    warnings : list of str
        The Python warnings raised while it was computed.
    versions : dict
        The versions of the libraries that computed it.
    """

    key: UnitKey
    predictions: Predictions
    inner_predictions: Predictions
    calibration: Calibration
    inner_loss: float
    train_subject_count: int
    params: Mapping[str, Any] = field(default_factory=dict)
    params_at_bounds: Mapping[str, str] = field(default_factory=dict)
    refit_spec: RefitSpec | None = None
    member_weights: Mapping[str, float] = field(default_factory=dict)
    selected_features: np.ndarray | None = None
    shap: ShapValues | None = None
    explain_requested: bool = False
    trials: int = 0
    candidates: int = 0
    seconds: float = 0.0
    explain_seconds: float = 0.0
    device: str = "cpu"
    warnings: Sequence[str] = ()
    versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class UnitFailure:
    """Why a planned unit has no result. `details` holds a traceback, if there is one."""

    key: UnitKey
    reason: str
    details: str = ""
