"""Feature-weighted kernel ridge: search space and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates
from harness_plugins.search_spaces import get_block_params

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.kernel_ridge.estimator import KernelRidgeClassifier

RIDGE_VALUES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
POWERS = (0.0, 0.5, 1.0, 2.0)
GAMMAS = (0.1, 0.4)
# Only a few features can support a narrow kernel.
LOW_DIMENSIONAL_GAMMAS = (0.1, 0.4, 1.6)
MAX_LOW_DIMENSIONAL_COLUMNS = 10


def build_kernel_ridge(**params: Any) -> KernelRidgeClassifier:
    """Return an unfitted `KernelRidgeClassifier` with `params`."""
    from harness_plugins.kernel_ridge.estimator import KernelRidgeClassifier

    return KernelRidgeClassifier(**params)


def suggest_kernel_ridge_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `power` and `gamma`."""
    is_low_dimensional = shape.columns <= MAX_LOW_DIMENSIONAL_COLUMNS
    gammas = LOW_DIMENSIONAL_GAMMAS if is_low_dimensional else GAMMAS
    params = {
        "power": trial.suggest_categorical("power", POWERS),
        "gamma": trial.suggest_categorical("gamma", gammas),
    }
    return params | get_block_params(shape)


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``krr``."""
    kernel_ridge = Classifier(
        name="krr",
        title="Weighted kernel ridge",
        build=build_kernel_ridge,
        space=suggest_kernel_ridge_params,
        path=Path("ridge", RIDGE_VALUES),
        fast_path=partial(score_path_candidates, "ridge"),
    )
    return [kernel_ridge]
