"""The parts of search spaces that several classifiers share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from harness import Params, Shape

if TYPE_CHECKING:
    from optuna import Trial

MIN_BLOCK_ROWS = 750


def get_block_params(shape: Shape) -> Params:
    """Return `n_blocks` for a kernel model, or no parameter if an exact fit is fast enough."""
    n_blocks = shape.rows // MIN_BLOCK_ROWS
    if n_blocks <= 1:
        return {}
    return {"n_blocks": n_blocks}


def suggest_modality_kernel(trial: Trial, shape: Shape, kernels: list[str]) -> Params:
    """Suggest a weighted sum of modality kernels.

    Parameters
    ----------
    trial : optuna.Trial
        Trial to sample from.
    shape : Shape
        Dimensions of the training data.
    kernels : list of {"linear", "rbf"}
        Choices of `kernel`.

    Returns
    -------
    params : dict
        `kernel`, `gamma` if the kernel is RBF, and `weights` if there are several modalities.
    """
    kernel = trial.suggest_categorical("kernel", kernels)
    params: Params = {"kernel": kernel}
    if kernel == "rbf":
        max_gamma = max(2, 40 / shape.columns)
        params["gamma"] = trial.suggest_float("gamma", 0.05, max_gamma, log=True)
    if len(shape.modalities) > 1:
        params["weights"] = _suggest_modality_weights(trial, shape)
    return params


def _suggest_modality_weights(trial: Trial, shape: Shape) -> dict[str, float]:
    weights = {}
    for modality in shape.modalities:
        weights[modality] = trial.suggest_float(f"share of {modality}", 0.02, 1, log=True)
    total_weight = sum(weights.values())
    return {modality: weight / total_weight for modality, weight in weights.items()}


def suggest_max_features(trial: Trial, shape: Shape) -> int:
    """Suggest the number of features per split, as the Optuna parameter ``breadth``.

    Parameters
    ----------
    trial : optuna.Trial
        Trial to sample from.
    shape : Shape
        Dimensions of the training data.

    Returns
    -------
    max_features : int
        0.5, 1 or 2 times ``sqrt(shape.columns)``, clipped to ``[1, shape.columns]``. Larger
        values suit data with few informative features.
    """
    exponent = trial.suggest_int("breadth", -1, 1)
    max_features = round(shape.columns**0.5 * 2**exponent)
    max_features = min(shape.columns, max_features)
    return max(1, max_features)


def suggest_colsample_bytree(trial: Trial, shape: Shape) -> float:
    """Suggest the fraction of features per tree, as the Optuna parameter ``colsample_bytree``.

    Parameters
    ----------
    trial : optuna.Trial
        Trial to sample from.
    shape : Shape
        Dimensions of the training data.

    Returns
    -------
    fraction : float
        In ``(0, 1]``. It selects about 1 to 5 times ``sqrt(shape.columns)`` features.
    """
    min_fraction = min(0.5, 1 / shape.columns**0.5)
    max_fraction = min(1, 5 * min_fraction)
    return trial.suggest_float("colsample_bytree", min_fraction, max_fraction, log=True)
