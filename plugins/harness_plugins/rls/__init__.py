"""mLapRLS (Zhang and Shen 2011) and its variants: search spaces and registration.

mRLS is the same estimator without the graph penalty, and ``mlaprls-select`` uses a subset of the
unlabeled rows.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, Shape, hookimpl
from harness_plugins.fast_paths import score_path_candidates
from harness_plugins.search_spaces import suggest_modality_kernel

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.rls.estimator import MLapRLSClassifier
    from harness_plugins.rls.selection import SelectiveMLapRLSClassifier

CITATION = (
    "Zhang D, Shen D (2011). Semi-supervised multimodal classification of Alzheimer's disease. "
    "IEEE International Symposium on Biomedical Imaging, 1628-1631."
)
# Three log-spaced values per decade, rounded to two significant digits.
RIDGE_VALUES = (
    0.001, 0.0022, 0.0046,
    0.01, 0.022, 0.046,
    0.1, 0.22, 0.46,
    1.0, 2.2, 4.6,
    10.0, 22.0, 46.0,
    100.0,
)  # fmt: skip
MAX_RBF_ROWS = 3000  # The time of an RBF solve is cubic in the row count.
UNLABELED_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def build_mlaprls(**params: Any) -> MLapRLSClassifier:
    """Return an unfitted `MLapRLSClassifier` with `params`."""
    from harness_plugins.rls.estimator import MLapRLSClassifier

    return MLapRLSClassifier(**params)


def build_mrls(**params: Any) -> MLapRLSClassifier:
    """Return an unfitted `MLapRLSClassifier` with `params` and ``graph=0``."""
    return build_mlaprls(**params, graph=0.0)


def build_selective_mlaprls(**params: Any) -> SelectiveMLapRLSClassifier:
    """Return an unfitted `SelectiveMLapRLSClassifier` with `params`."""
    from harness_plugins.rls.selection import SelectiveMLapRLSClassifier

    return SelectiveMLapRLSClassifier(**params)


def suggest_mrls_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `kernel`, `gamma` if the kernel is RBF, and `weights` for several modalities."""
    kernels = ["linear"]
    if shape.rows + shape.unlabeled <= MAX_RBF_ROWS:
        kernels.append("rbf")
    return suggest_modality_kernel(trial, shape, kernels)


def suggest_mlaprls_params(trial: Trial, shape: Shape) -> Params:
    """Suggest the parameters of mRLS, then `graph` and `n_neighbors`."""
    params = suggest_mrls_params(trial, shape)
    params["graph"] = trial.suggest_float("graph", 1e-3, 1, log=True)
    params["n_neighbors"] = trial.suggest_int("n_neighbors", 3, 20, log=True)
    return params


def suggest_selective_mlaprls_params(trial: Trial, shape: Shape) -> Params:
    """Suggest the parameters of mLapRLS, then `share` and `criterion` if any row is unlabeled."""
    params = suggest_mlaprls_params(trial, shape)
    if shape.unlabeled > 0:
        params["share"] = trial.suggest_categorical("share", UNLABELED_SHARES)
        params["criterion"] = trial.suggest_categorical("criterion", ["confidence", "proximity"])
    return params


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``mlaprls``, ``mrls`` and ``mlaprls-select``."""
    ridge_path = Path("ridge", RIDGE_VALUES)
    fast_path = partial(score_path_candidates, "ridge")
    mlaprls = Classifier(
        name="mlaprls",
        title="mLapRLS",
        build=build_mlaprls,
        space=suggest_mlaprls_params,
        path=ridge_path,
        fast_path=fast_path,
        unlabeled=True,
        cost=3,
        citation=CITATION,
    )
    mrls = Classifier(
        name="mrls",
        title="mRLS",
        build=build_mrls,
        space=suggest_mrls_params,
        path=ridge_path,
        fast_path=fast_path,
        citation=CITATION,
    )
    selective_mlaprls = Classifier(
        name="mlaprls-select",
        title="mLapRLS with selection",
        build=build_selective_mlaprls,
        space=suggest_selective_mlaprls_params,
        path=ridge_path,
        fast_path=fast_path,
        unlabeled=True,
        default=False,
        cost=3,
        citation=CITATION,
    )
    return [mlaprls, mrls, selective_mlaprls]
