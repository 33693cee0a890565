"""Logistic regression and the elastic net: search spaces and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates

if TYPE_CHECKING:
    from optuna import Trial
    from sklearn.linear_model import LogisticRegression

    from harness_plugins.linear.estimator import ElasticNetClassifier

PENALTY_VALUES = (0.7, 0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.05, 0.03, 0.02, 0.01)
L1_RATIOS = (0.01, 0.05, 0.25, 0.8)
MIN_WIDE_PENALTY = 0.05


def build_logistic_regression(**params: Any) -> LogisticRegression:
    """Return an unfitted `LogisticRegression`. `params` override the defaults."""
    from sklearn.linear_model import LogisticRegression

    defaults: Params = {
        # Diagnoses are imbalanced, and an unweighted fit favours the majority class.
        "class_weight": "balanced",
        "max_iter": 1000,
    }
    return LogisticRegression(**(defaults | params))


def suggest_logistic_regression_params(trial: Trial) -> Params:
    """Suggest the inverse regularization strength `C`."""
    return {"C": trial.suggest_float("C", 1e-4, 1e2, log=True)}


def build_elastic_net(**params: Any) -> ElasticNetClassifier:
    """Return an unfitted `ElasticNetClassifier` with `params`."""
    from harness_plugins.linear.estimator import ElasticNetClassifier

    return ElasticNetClassifier(**params)


def suggest_elastic_net_params(trial: Trial) -> Params:
    """Suggest `l1_ratio`, from nearly a ridge to nearly a lasso."""
    return {"l1_ratio": trial.suggest_categorical("l1_ratio", L1_RATIOS)}


def get_penalty_values(shape: Shape) -> list[float]:
    """Return the path of `penalty` values."""
    if shape.rows > shape.columns:
        return list(PENALTY_VALUES)
    # On a wide table, a weaker penalty nearly interpolates, and coordinate descent is slow.
    return [value for value in PENALTY_VALUES if value >= MIN_WIDE_PENALTY]


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``lr`` and ``enet``."""
    logistic_regression = Classifier(
        name="lr",
        title="Logistic regression",
        build=build_logistic_regression,
        space=suggest_logistic_regression_params,
    )
    elastic_net = Classifier(
        name="enet",
        title="Elastic net",
        build=build_elastic_net,
        space=suggest_elastic_net_params,
        path=Path("penalty", get_penalty_values),
        fast_path=partial(score_path_candidates, "penalty"),
    )
    return [logistic_regression, elastic_net]
