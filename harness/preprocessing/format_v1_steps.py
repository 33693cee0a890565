"""The steps that the models of a format-1 results directory were fitted with."""

from dataclasses import replace
from typing import Self

import numpy as np

from harness.plugin_api.preprocessing import FeatureSpec, PreprocessingStep
from harness.preprocessing import steps
from harness.preprocessing.columns import mask_features
from harness.preprocessing.combat import Harmonizer
from harness.preprocessing.confounds import ConfoundRegressor
from harness.preprocessing.ties import compute_tie_probabilities

MAX_TIE_PROBABILITY = 0.025
MIN_CONTINUOUS_VALUES = 5


class ContinuousColumnAdjuster:
    """Remove sites, then confounds, from the numeric columns with few ties, and from no others.

    Parameters
    ----------
    is_categorical : ndarray of shape (n_features,)
    """

    def __init__(self, is_categorical: np.ndarray) -> None:
        self.is_categorical = is_categorical

    def fit(
        self, X: np.ndarray, y: np.ndarray | None, confounds: np.ndarray, batches: np.ndarray
    ) -> Self:
        """Fit on `X` of shape (n_samples, n_features). `y` is not read."""
        has_enough_values = np.count_nonzero(~np.isnan(X), axis=0) >= MIN_CONTINUOUS_VALUES
        has_few_ties = compute_tie_probabilities(X) < MAX_TIE_PROBABILITY
        self.is_continuous_ = has_enough_values & has_few_ties & ~self.is_categorical
        values = X[:, self.is_continuous_]
        self.harmonizer_ = Harmonizer(harmonize_new=False).fit(values, None, batches)
        values = self.harmonizer_.transform(values, batches)
        self.regressor_ = ConfoundRegressor().fit(values, None, confounds)
        return self

    def transform(self, X: np.ndarray, confounds: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        values = self.harmonizer_.transform(X[:, self.is_continuous_], batches)
        adjusted = X.copy(order="K")
        adjusted[:, self.is_continuous_] = self.regressor_.transform(values, confounds)
        return adjusted


def _build_adjuster(spec: FeatureSpec) -> ContinuousColumnAdjuster:
    return ContinuousColumnAdjuster(mask_features(spec, spec.levels))


def _describe_adjustment(spec: FeatureSpec) -> str:
    clauses = []
    if spec.harmonized:
        clauses.append("site effects were removed with ComBat (a held-out site was left as it was)")
    if spec.confounds:
        clauses.append(steps.CONFOUNDS.get_description(spec))
    return "in continuous features, " + " and ".join(clauses)


ADJUST_CONTINUOUS = PreprocessingStep(
    "adjust-continuous",
    _build_adjuster,
    order=steps.HARMONIZE.order,
    description=_describe_adjustment,
    applies=lambda spec: spec.is_adjusted,
    inputs=("confounds", "batches"),
)
FORMAT_1_STEPS = (
    steps.LOG,
    ADJUST_CONTINUOUS,
    replace(steps.DROP_SPARSE, order=steps.CONFOUNDS.order),
    steps.DROP_CONSTANT,
    replace(steps.ONE_HOT, applies=lambda spec: bool(spec.levels)),
    steps.IMPUTE_MEDIAN,
    steps.STANDARDIZE,
    steps.SELECT,
)


def get_format_1_steps(spec: FeatureSpec) -> list[PreprocessingStep]:
    """Return the steps that reproduce the transform of format 1 for `spec`, in order."""
    return [step for step in FORMAT_1_STEPS if step.applies(spec)]
