"""Random forest, extra trees and decision tree: search spaces and registration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Shape, hookimpl
from harness_plugins.search_spaces import suggest_max_features

if TYPE_CHECKING:
    from optuna import Trial
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    from harness_plugins.trees.estimator import ForestClassifier

TUNING_TREE_COUNT = 40
REFIT_TREE_COUNT = 300
FOREST_LEAF_SIZES = (1, 4, 10)


def build_random_forest(
    low_overhead: bool = False, **params: Any
) -> RandomForestClassifier | ForestClassifier:
    """Return an unfitted random forest.

    Parameters
    ----------
    low_overhead : bool, default=False
        Whether to return a `ForestClassifier`, which is faster than scikit-learn's
        `RandomForestClassifier` and has fewer parameters.
    **params
        Overrides of the defaults.
    """
    from sklearn.ensemble import RandomForestClassifier

    from harness_plugins.trees.estimator import ForestClassifier

    defaults: Params = {"n_estimators": TUNING_TREE_COUNT, "min_samples_leaf": 3}
    if low_overhead:
        return ForestClassifier(**(defaults | params))
    defaults["class_weight"] = "balanced"
    return RandomForestClassifier(**(defaults | params))


def build_extra_trees(**params: Any) -> ForestClassifier:
    """Return an unfitted `ForestClassifier` with random thresholds and `params`."""
    return build_random_forest(low_overhead=True, splitter="random", **params)


def suggest_forest_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `max_features` and `min_samples_leaf`."""
    # Forests are insensitive to both, so a coarse grid suffices. Duplicates are not refitted.
    max_features = suggest_max_features(trial, shape)
    leaf_size_index = trial.suggest_int("smoothing", 0, len(FOREST_LEAF_SIZES) - 1)
    return {
        "max_features": max_features,
        "min_samples_leaf": FOREST_LEAF_SIZES[leaf_size_index],
    }


def suggest_random_forest_params(trial: Trial, shape: Shape) -> Params:
    """Suggest the parameters of `suggest_forest_params`, for the low-overhead estimator."""
    return suggest_forest_params(trial, shape) | {"low_overhead": True}


def build_decision_tree(**params: Any) -> DecisionTreeClassifier:
    """Return an unfitted `DecisionTreeClassifier`. `params` override the defaults."""
    from sklearn.tree import DecisionTreeClassifier

    defaults: Params = {
        "class_weight": "balanced",
        "min_samples_leaf": 5,
    }
    return DecisionTreeClassifier(**(defaults | params))


def suggest_decision_tree_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `max_depth`, `min_samples_leaf` and `criterion`."""
    max_leaf_size = max(3, shape.rows // 6)
    return {
        "max_depth": trial.suggest_int("max_depth", 1, 12, log=True),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 2, max_leaf_size, log=True),
        "criterion": trial.suggest_categorical("criterion", ["gini", "entropy"]),
    }


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``rf``, ``et`` and ``dt``."""
    random_forest = Classifier(
        name="rf",
        title="Random forest",
        build=build_random_forest,
        space=suggest_random_forest_params,
        refit={"n_estimators": REFIT_TREE_COUNT},
        cost=3,
    )
    extra_trees = Classifier(
        name="et",
        title="Extra trees",
        build=build_extra_trees,
        space=suggest_forest_params,
        refit={"n_estimators": REFIT_TREE_COUNT},
        default=False,
        cost=2,
    )
    decision_tree = Classifier(
        name="dt",
        title="Decision tree",
        build=build_decision_tree,
        space=suggest_decision_tree_params,
        default=False,
    )
    return [random_forest, extra_trees, decision_tree]
