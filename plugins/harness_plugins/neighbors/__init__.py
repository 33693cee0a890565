"""k nearest neighbours: search space and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.neighbors.estimator import ScreenedKNN

NEIGHBOR_COUNTS = (1, 3, 5, 7, 11, 15, 21, 31, 45, 65)


def build_knn(**params: Any) -> ScreenedKNN:
    """Return an unfitted `ScreenedKNN` with `params`."""
    from harness_plugins.neighbors.estimator import ScreenedKNN

    return ScreenedKNN(**params)


def suggest_knn_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `n_columns`, the number of features to select."""
    min_columns = min(2, shape.columns)
    n_columns = trial.suggest_int("n_columns", min_columns, shape.columns, log=True)
    return {"n_columns": n_columns}


def get_neighbor_counts(shape: Shape) -> list[int]:
    """Return the path of `n_neighbors` values, up to half of the training rows."""
    max_count = max(1, shape.rows / 2)
    return [count for count in NEIGHBOR_COUNTS if count <= max_count]


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``knn``."""
    knn = Classifier(
        name="knn",
        title="Nearest neighbours",
        build=build_knn,
        space=suggest_knn_params,
        path=Path("n_neighbors", get_neighbor_counts),
        fast_path=partial(score_path_candidates, "n_neighbors"),
    )
    return [knn]
