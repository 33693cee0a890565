"""Support vector machine with an RBF kernel: search space and registration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from harness import Classifier, Fold, Params, Shape, hookimpl
from harness_plugins.search_spaces import get_block_params

if TYPE_CHECKING:
    import numpy as np
    from optuna import Trial

    from harness_plugins.svm.estimator import BlockSVC, MarginSVC

SMALL_COHORT_ROWS = 500


def build_svm(centered: bool = False, **params: Any) -> MarginSVC | BlockSVC:
    """Return an unfitted `MarginSVC` or `CenteredSVC`, or with `n_blocks` a `BlockSVC`."""
    from harness_plugins.svm.estimator import BlockSVC, CenteredSVC, MarginSVC

    params = {"class_weight": "balanced"} | params
    if "n_blocks" in params:
        return BlockSVC(centered=centered, **params)
    return CenteredSVC(**params) if centered else MarginSVC(**params)


def suggest_svm_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `C`, and `gamma` relative to ``1 / shape.columns``."""
    # Small inner folds give noisy losses, so extreme values would often win by chance.
    if shape.rows < SMALL_COHORT_ROWS:
        min_gamma, max_gamma, max_C = 0.05, 1.0, 10.0
    else:
        min_gamma, max_gamma, max_C = 0.01, 2.0, 100.0
    # A small gamma is nearly linear. With few features, the data can support a larger gamma.
    lower_bound = max(min_gamma, 0.16 / shape.columns)
    upper_bound = max(max_gamma, 40 / shape.columns)
    relative_gamma = trial.suggest_float("relative_gamma", lower_bound, upper_bound, log=True)
    params = {
        "C": trial.suggest_float("C", 0.1, max_C, log=True),
        "gamma": relative_gamma / shape.columns,
        "centered": True,
    }
    return params | get_block_params(shape)


def score_svm_candidates(estimators: list[Any], folds: list[Fold]) -> list[list[np.ndarray]]:
    """Score candidates, computing the pairwise distances once per fold.

    Parameters
    ----------
    estimators : list of MarginSVC or BlockSVC
        Unfitted candidates.
    folds : list of Fold
        Training and test rows.

    Returns
    -------
    scores : list of list of ndarray of shape (n_test,) or (n_test, n_classes)
        Decision values, indexed by estimator and then by fold.
    """
    scores = []
    for estimator in estimators:
        fold_scores = [estimator.score_fold(fold) for fold in folds]
        scores.append(fold_scores)
    return scores


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``svm``."""
    svm = Classifier(
        name="svm",
        title="Support vector machine",
        build=build_svm,
        space=suggest_svm_params,
        fast_path=score_svm_candidates,
    )
    return [svm]
