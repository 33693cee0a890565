"""A semi-supervised SVM on the modality kernels: search space and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates
from harness_plugins.search_spaces import suggest_modality_kernel

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.s3vm.estimator import S3VMClassifier

CITATION = (
    "Chapelle O, Zien A (2005). Semi-supervised classification by low density separation. "
    "International Workshop on Artificial Intelligence and Statistics, 57-64."
)
# The positive values are stages of the solver, so one fit gives them all.
UNLABELED_WEIGHTS = (0.0, 0.1, 0.3, 1.0)


def build_s3vm(**params: Any) -> S3VMClassifier:
    """Return an unfitted `S3VMClassifier` with `params`."""
    from harness_plugins.s3vm.estimator import S3VMClassifier

    return S3VMClassifier(**params)


def suggest_s3vm_params(trial: Trial, shape: Shape) -> Params:
    """Suggest the kernel and `ridge`."""
    params = suggest_modality_kernel(trial, shape, ["linear", "rbf"])
    params["ridge"] = trial.suggest_float("ridge", 0.1, 10, log=True)
    return params


def get_unlabeled_weights(shape: Shape) -> tuple[float, ...]:
    """Return the path of `unlabeled_weight`, which is 0 alone if no row is unlabeled."""
    if shape.unlabeled == 0:
        return (0.0,)
    return UNLABELED_WEIGHTS


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``s3vm``."""
    s3vm = Classifier(
        name="s3vm",
        title="Semi-supervised SVM",
        build=build_s3vm,
        space=suggest_s3vm_params,
        path=Path("unlabeled_weight", get_unlabeled_weights),
        fast_path=partial(score_path_candidates, "unlabeled_weight"),
        unlabeled=True,
        default=False,
        cost=4,
        citation=CITATION,
    )
    return [s3vm]
