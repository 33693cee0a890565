"""Train the LightGBM candidates of a fold on one binned dataset."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from lightgbm import Booster, Dataset, LGBMClassifier

from harness import Fold, Params
from harness_plugins.fast_paths import Cache

# These affect the trees only. Candidates that differ in any other parameter are binned separately.
TREE_PARAMETERS = frozenset(
    {
        "colsample_bytree",
        "extra_trees",
        "learning_rate",
        "max_depth",
        "min_child_samples",
        "num_leaves",
        "reg_lambda",
    }
)


def train_booster(estimator: LGBMClassifier, fold: Fold) -> Booster:
    """Return the booster that ``estimator.fit(fold.X, fold.y)`` gives.

    Parameters
    ----------
    estimator : LGBMClassifier
        An unfitted candidate. It uses the fold's cached dataset if it sets
        ``feature_pre_filter=False``, and has no class weights and no objective of its own.
    fold : Fold
        Training rows.
    """
    params = estimator.get_params()
    class_weight = params.pop("class_weight")
    objective = params.pop("objective")
    if params.get("feature_pre_filter", True) or class_weight or objective:
        return estimator.fit(fold.X, fold.y).booster_

    round_count = params.pop("n_estimators")
    del params["importance_type"]
    classes, labels = np.unique(fold.y, return_inverse=True)
    if len(classes) == 2:
        params["objective"] = "binary"
    else:
        params |= {"objective": "multiclass", "num_class": len(classes)}

    booster = make_booster(fold.X, labels, params, fold.cached)
    for _ in range(round_count):
        booster.update()
    return booster


def make_booster(X: np.ndarray, labels: np.ndarray, params: Params, cache: Cache) -> Booster:
    """Return a booster that has no trees yet.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    labels : ndarray of shape (n_samples,)
        Class indices.
    params : dict
        LightGBM's parameters, with ``feature_pre_filter=False``.
    cache : callable
        Cache of the binned dataset. It must be specific to `X` and `labels`.
    """
    binning_params = {name: params[name] for name in params if name not in TREE_PARAMETERS}
    construct = partial(_construct_dataset, X, labels, binning_params)
    dataset = cache(("LightGBM dataset", repr(binning_params)), construct)
    # Booster adds the dataset's parameters to its own, so the dataset gets none of the trees'.
    return Booster(params, dataset)


def predict_raw_scores(
    booster: Booster, X: np.ndarray, round_counts: Sequence[int]
) -> list[np.ndarray]:
    """Return the logits of the rows `X` after each of `round_counts` boosting rounds."""
    return [
        np.asarray(booster.predict(X, num_iteration=round_count, raw_score=True, num_threads=1))
        for round_count in round_counts
    ]


def _construct_dataset(X: np.ndarray, labels: np.ndarray, params: Params) -> Dataset:
    return Dataset(X, labels, params=params).construct()
