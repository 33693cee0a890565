"""Gradient boosting with scikit-learn, LightGBM and XGBoost: search spaces and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Fold, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates
from harness_plugins.networks import CITATION as DWS_CITATION
from harness_plugins.search_spaces import suggest_colsample_bytree, suggest_max_features

if TYPE_CHECKING:
    import numpy as np
    from lightgbm import LGBMClassifier
    from optuna import Trial
    from sklearn.ensemble import GradientBoostingClassifier
    from xgboost import XGBClassifier

    from harness_plugins.boosting.dws import DWSBoostingClassifier
    from harness_plugins.boosting.estimator import BoostedTreesClassifier

SKLEARN_MAX_DEPTHS = (1, 2, 4)
SKLEARN_ROUND_COUNTS = (5, 10, 15, 23, 33, 50)
LIGHTGBM_ROUND_COUNTS = (6, 12, 20, 30, 45, 60)
# A round costs more with the DWS loss, so its search takes half as many at twice the rate.
DWS_ROUND_COUNTS = (3, 6, 10, 15, 22, 30)
DWS_LEARNING_RATE = 0.4
XGBOOST_ROUND_COUNTS = (15, 30, 50, 75, 110, 150)
# The search takes few, large steps. The last fit covers the same distance in smaller ones.
REFIT_SUBSTEP_COUNT = 4
# With LightGBM's own defaults, a small cohort allows no split and predictions are constant.
LIGHTGBM_DEFAULTS: Params = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "num_leaves": 6,
    "min_child_samples": 3,
    "min_data_in_bin": 1,
    "max_bin": 31,
    "verbose": -1,
    "deterministic": True,
    "force_col_wise": True,
}


def divide_steps(params: Params, substeps: int) -> Params:
    """Return `params` with `substeps` times the rounds, at the learning rate divided by it."""
    return params | {
        "n_estimators": params["n_estimators"] * substeps,
        "learning_rate": params["learning_rate"] / substeps,
    }


def build_sklearn_boosting(
    low_overhead: bool = False, substeps: int = 1, **params: Any
) -> GradientBoostingClassifier | BoostedTreesClassifier:
    """Return an unfitted gradient boosting classifier.

    Parameters
    ----------
    low_overhead : bool, default=False
        Whether to return a `BoostedTreesClassifier`, which is faster than scikit-learn's
        `GradientBoostingClassifier` and has fewer parameters.
    substeps : int, default=1
        Multiplies `n_estimators` and divides `learning_rate`.
    **params
        Overrides of the defaults.
    """
    from sklearn.ensemble import GradientBoostingClassifier

    from harness_plugins.boosting.estimator import BoostedTreesClassifier

    defaults: Params = {
        "n_estimators": 100,
        "learning_rate": 0.1,
        "max_features": "sqrt",
        "min_samples_leaf": 5,
    }
    estimator_class = BoostedTreesClassifier if low_overhead else GradientBoostingClassifier
    return estimator_class(**divide_steps(defaults | params, substeps))


def suggest_sklearn_boosting_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `max_depth` and `max_features`. The leaf size follows from the row count."""
    depth_index = trial.suggest_int("interactions", 0, len(SKLEARN_MAX_DEPTHS) - 1)
    leaf_size = min(10, shape.rows // 12)
    return {
        "max_depth": SKLEARN_MAX_DEPTHS[depth_index],
        "max_features": suggest_max_features(trial, shape),
        "min_samples_leaf": max(1, leaf_size),
        "subsample": 0.6,
        "learning_rate": 0.2,
        "low_overhead": True,
    }


def _score_sklearn_path(estimator: Any, fold: Fold, round_counts: list[int]) -> list[np.ndarray]:
    from harness_plugins.base import squeeze_binary_scores

    estimator.set_params(n_estimators=max(round_counts))
    estimator.fit(fold.X, fold.y)
    stages = list(estimator.staged_decision_function(fold.X_test))
    scores = []
    for round_count in round_counts:
        # Early stopping can leave fewer stages than were requested.
        stage_index = min(round_count, len(stages)) - 1
        scores.append(squeeze_binary_scores(stages[stage_index]))
    return scores


def build_lightgbm(substeps: int = 1, **params: Any) -> LGBMClassifier:
    """Return an unfitted `LGBMClassifier`.

    Parameters
    ----------
    substeps : int, default=1
        Multiplies `n_estimators` and divides `learning_rate`.
    **params
        Overrides of the defaults.
    """
    from lightgbm import LGBMClassifier

    return LGBMClassifier(**divide_steps(LIGHTGBM_DEFAULTS | params, substeps))


def suggest_lightgbm_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `num_leaves`, `min_child_samples`, `colsample_bytree` and `extra_trees`."""
    max_leaf_size = min(40, shape.rows // 6)
    max_leaf_size = max(3, max_leaf_size)
    return {
        "learning_rate": 0.2,
        "num_leaves": trial.suggest_int("num_leaves", 2, 12, log=True),
        "min_child_samples": trial.suggest_int("min_child_samples", 2, max_leaf_size, log=True),
        "colsample_bytree": suggest_colsample_bytree(trial, shape),
        "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
        "reg_lambda": 1.0,
        # The binned data then do not depend on min_child_samples, so all trials share them.
        "feature_pre_filter": False,
    }


def _score_lightgbm_path(
    estimator: LGBMClassifier, fold: Fold, round_counts: list[int]
) -> list[Any]:
    from harness_plugins.boosting.lightgbm_training import predict_raw_scores, train_booster

    estimator.set_params(n_estimators=max(round_counts))
    booster = train_booster(estimator, fold)
    return predict_raw_scores(booster, fold.X_test, round_counts)


def build_dws_boosting(substeps: int = 1, **params: Any) -> DWSBoostingClassifier:
    """Return an unfitted `DWSBoostingClassifier`. See `build_lightgbm` for `substeps`."""
    from harness_plugins.boosting.dws import DWSBoostingClassifier

    defaults: Params = {"n_estimators": 100, "learning_rate": 0.1}
    return DWSBoostingClassifier(**divide_steps(defaults | params, substeps))


def suggest_dws_boosting_params(trial: Trial, shape: Shape) -> Params:
    """Suggest the parameters of ``lgb``, then the `cost` and the `blur` of the DWS loss."""
    params = suggest_lightgbm_params(trial, shape)
    del params["feature_pre_filter"]  # The estimator always disables it.
    params["learning_rate"] = DWS_LEARNING_RATE
    params["cost"] = trial.suggest_categorical("cost", ["plain", "squared"])
    params["blur"] = trial.suggest_float("blur", 0.03, 0.3, log=True)
    return params


def build_xgboost(**params: Any) -> XGBClassifier:
    """Return an unfitted `XGBClassifier`. `params` override the defaults."""
    from xgboost import XGBClassifier

    defaults: Params = {
        "n_estimators": 100,
        "max_depth": 3,
        "learning_rate": 0.1,
        "max_bin": 32,
    }
    return XGBClassifier(**(defaults | params))


def suggest_xgboost_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `max_depth`, `min_child_weight`, `colsample_bytree` and `subsample`."""
    return {
        "max_depth": trial.suggest_int("max_depth", 1, 4),
        "min_child_weight": trial.suggest_float("min_child_weight", 0.2, 5, log=True),
        "colsample_bytree": suggest_colsample_bytree(trial, shape),
        "subsample": trial.suggest_float("subsample", 0.5, 1),
    }


def _score_xgboost_path(
    estimator: XGBClassifier, fold: Fold, round_counts: list[int]
) -> list[np.ndarray]:
    from harness import log_probabilities

    estimator.set_params(n_estimators=max(round_counts))
    estimator.fit(fold.X, fold.y)
    scores = []
    for round_count in round_counts:
        probabilities = estimator.predict_proba(fold.X_test, iteration_range=(0, round_count))
        scores.append(log_probabilities(probabilities))
    return scores


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``gb``, ``lgb``, ``xgb`` and ``dws-lgb``."""
    sklearn_boosting = Classifier(
        name="gb",
        title="Gradient boosting",
        build=build_sklearn_boosting,
        space=suggest_sklearn_boosting_params,
        path=Path("n_estimators", SKLEARN_ROUND_COUNTS),
        fast_path=partial(score_path_candidates, "n_estimators", score_path=_score_sklearn_path),
        refit={"substeps": REFIT_SUBSTEP_COUNT},
        cost=3,
    )
    lightgbm = Classifier(
        name="lgb",
        title="LightGBM",
        build=build_lightgbm,
        space=suggest_lightgbm_params,
        path=Path("n_estimators", LIGHTGBM_ROUND_COUNTS),
        fast_path=partial(score_path_candidates, "n_estimators", score_path=_score_lightgbm_path),
        refit={"substeps": REFIT_SUBSTEP_COUNT},
        cost=3,
    )
    xgboost = Classifier(
        name="xgb",
        title="XGBoost",
        build=build_xgboost,
        space=suggest_xgboost_params,
        path=Path("n_estimators", XGBOOST_ROUND_COUNTS),
        fast_path=partial(score_path_candidates, "n_estimators", score_path=_score_xgboost_path),
        default=False,
        cost=12,
    )
    dws_boosting = Classifier(
        name="dws-lgb",
        title="LightGBM, DWS loss",
        build=build_dws_boosting,
        space=suggest_dws_boosting_params,
        path=Path("n_estimators", DWS_ROUND_COUNTS),
        fast_path=partial(score_path_candidates, "n_estimators"),
        refit={"substeps": REFIT_SUBSTEP_COUNT},
        default=False,
        cost=4,
        citation=DWS_CITATION,
    )
    return [sklearn_boosting, lightgbm, xgboost, dws_boosting]
