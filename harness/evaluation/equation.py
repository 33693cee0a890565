"""Write a panel's final model as an equation in the markers' own units."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from harness.evaluation.model import Model
from harness.preprocessing import steps
from harness.preprocessing.pipeline import Preprocessor

# Steps that drop columns, or whose effect the terms of an equation state.
EXPRESSIBLE_STEPS = {
    step.name
    for step in (
        steps.DROP_SPARSE,
        steps.LOG_SKEWED,
        steps.MARK_MISSING,
        steps.DROP_CONSTANT,
        steps.ONE_HOT,
        steps.IMPUTE_MEAN,
        steps.SELECT_PANEL,
        steps.STANDARDIZE,
    )
}
# In SDs: small enough that no probability rounds to zero.
PROBE_STEP = 1e-3


class TermKind(StrEnum):
    """What a coefficient multiplies."""

    INTERCEPT = "intercept"
    VALUE = "value"
    LOG = "log"
    LEVEL = "level"
    MISSING = "missing"


@dataclass(frozen=True)
class Term:
    """One term of the log odds.

    Attributes
    ----------
    kind : TermKind
        The term is 1, the feature's value, its natural logarithm, whether it equals `level`, or
        whether it is missing.
    coefficients : ndarray of shape (n_classes,)
        For the log odds of each class against the first.
    feature, level, divisor : str
        The feature is first divided by the column `divisor`, if there is one.
    imputed_value : float
        Stands for a missing feature, or for the indicator of `level`.
    floor : float
        Stands for a value that has no logarithm.
    """

    kind: TermKind
    coefficients: np.ndarray
    feature: str = ""
    level: str = ""
    divisor: str = ""
    imputed_value: float = np.nan
    floor: float = np.nan


def compute_standardized_coefficients(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the calibrated log odds against the first class, as a linear function of the columns.

    Returns
    -------
    intercepts : ndarray of shape (n_classes,)
    slopes : ndarray of shape (n_columns, n_classes)
        Per SD of each preprocessed column.
    """
    column_count = len(model.preprocessor.feature_names_)
    probes = np.vstack([np.zeros(column_count), PROBE_STEP * np.eye(column_count)])
    log_probabilities = np.log(model.compute_probabilities(probes, {}))
    log_odds = log_probabilities - log_probabilities[:, :1]
    return log_odds[0], (log_odds[1:] - log_odds[0]) / PROBE_STEP


def derive_equation(model: Model) -> list[Term]:
    """Return the terms of a panel's `model`, or none if one of its steps has no closed form."""
    preprocessor = model.preprocessor
    fitted_steps = preprocessor.get_fitted_steps()
    if not EXPRESSIBLE_STEPS.issuperset(fitted_steps):
        return []
    intercepts, slopes = compute_standardized_coefficients(model)
    scaler = fitted_steps[steps.STANDARDIZE.name].transformer
    coefficients = slopes / scaler.scale_[:, None]
    terms = [Term(TermKind.INTERCEPT, intercepts - scaler.mean_ @ coefficients)]
    for index, mean in enumerate(scaler.mean_):
        # Imputing the mean leaves the mean unchanged, so the scaler's is the imputed value.
        terms.append(_build_term(preprocessor, index, coefficients[index], mean))
    return terms


def _build_term(
    preprocessor: Preprocessor, index: int, coefficients: np.ndarray, mean: float
) -> Term:
    spec = preprocessor.spec
    assert preprocessor.source_indices_ is not None
    feature = spec.features[preprocessor.source_indices_[index]]
    divisor = spec.divisors.get(feature, "")
    suffix = preprocessor.feature_names_[index].removeprefix(feature)
    if suffix.startswith("="):
        return Term(TermKind.LEVEL, coefficients, feature, level=suffix[1:], imputed_value=mean)
    if suffix:
        return Term(TermKind.MISSING, coefficients, feature, divisor=divisor)

    log_step = preprocessor.get_fitted_steps()[steps.LOG_SKEWED.name]
    logged_features = np.array(log_step.columns.spec.features)[log_step.transformer.is_logged]
    floor_by_feature = dict(zip(logged_features, log_step.transformer.floor_))
    if feature not in floor_by_feature:
        return Term(TermKind.VALUE, coefficients, feature, divisor=divisor, imputed_value=mean)
    return Term(
        TermKind.LOG,
        coefficients,
        feature,
        divisor=divisor,
        imputed_value=np.exp(mean),
        floor=floor_by_feature[feature],
    )
