"""Search spaces of the network and of its losses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness import Classifier, Params, Shape

if TYPE_CHECKING:
    from optuna import Trial

BASE_EPOCH_COUNTS = (1, 2, 3, 5, 8, 12, 16)
# With this many features or more, the network overfits within a few epochs. With fewer, it
# underfits, so it gets a second hidden layer, more epochs and less weight decay.
REFERENCE_FEATURE_COUNT = 16
MAX_EPOCH_MULTIPLIER = 3
REFERENCE_ROW_COUNT = 300  # With more rows, the weight decay decreases in proportion.
LARGE_ROW_COUNT = 1000  # From this many rows, the data supports a larger network.
# Few distinct batch sizes let the tasks of a study share a stack.
BATCH_SIZES = (32, 64, 128)
MAX_BATCHES_PER_EPOCH = 5
DWS_ITERATION_COUNT = 3


def _get_feature_ratio(shape: Shape) -> float:
    """Return the feature count relative to `REFERENCE_FEATURE_COUNT`, at most 1."""
    n_features = max(shape.columns, 2)
    return min(1, n_features / REFERENCE_FEATURE_COUNT)


def _get_hidden_sizes(shape: Shape) -> tuple[int, ...]:
    if shape.rows >= LARGE_ROW_COUNT:
        return (128, 64)
    if shape.columns < REFERENCE_FEATURE_COUNT:
        return (64, 32)
    return (128,)


def _get_batch_size(shape: Shape) -> int:
    for batch_size in BATCH_SIZES:
        if shape.rows <= MAX_BATCHES_PER_EPOCH * batch_size:
            return batch_size
    return BATCH_SIZES[-1]


def get_epoch_counts(shape: Shape) -> list[int]:
    """Return the path of `epochs` values, which are larger for data with few features."""
    multiplier = min(MAX_EPOCH_MULTIPLIER, 1 / _get_feature_ratio(shape))
    return [round(count * multiplier) for count in BASE_EPOCH_COUNTS]


def suggest_network_params(trial: Trial, shape: Shape) -> Params:
    """Suggest `learning_rate`, `weight_decay` and `relevance_power`, which every loss tunes."""
    # Narrow ranges leave less room to overfit the inner folds, which are small and noisy.
    row_ratio = min(1, REFERENCE_ROW_COUNT / shape.rows)
    min_decay = row_ratio * _get_feature_ratio(shape) ** 2
    return {
        "learning_rate": trial.suggest_float("learning_rate", 4e-3, 2e-2, log=True),
        "weight_decay": trial.suggest_float("weight_decay", min_decay, 10 * min_decay, log=True),
        "relevance_power": trial.suggest_categorical("relevance_power", [0.0, 0.5, 1.0]),
        # Unlike an L2 penalty, decoupled decay does not depend on the scale of the loss.
        "decoupled_decay": True,
        "hidden": _get_hidden_sizes(shape),
        "batch_size": _get_batch_size(shape),
        "row_space": shape.columns > 2 * shape.rows,
        # The inner folds select the number of epochs, so early stopping is not needed.
        "validation_fraction": 0.0,
    }


def suggest_dws_blur(trial: Trial) -> Params:
    """Suggest the `blur` of the DWS loss."""
    return {"blur": trial.suggest_float("blur", 0.03, 1, log=True)}


def suggest_dws_params(trial: Trial) -> Params:
    """Suggest the `cost` and the `blur` of the DWS loss."""
    return {
        "cost": trial.suggest_categorical("cost", ["plain", "squared", "learned"]),
        # Below this range, squared costs often need the solver's slower log domain.
        "blur": trial.suggest_float("blur", 0.05, 0.5, log=True),
        "n_iter": DWS_ITERATION_COUNT,
    }


def suggest_focal_params(trial: Trial) -> Params:
    """Suggest the exponent `gamma` of the focal loss."""
    return {"gamma": trial.suggest_float("gamma", 0.5, 4, log=True)}


@dataclass(frozen=True)
class NetworkSpace:
    """A search space that combines the parameters of the network with those of its loss.

    Attributes
    ----------
    loss_space : callable or None
        ``loss_space(trial)`` or ``loss_space(trial, shape)`` suggests the parameters of the loss.
        They take precedence over those of the network.
    network_space : callable
        ``network_space(trial, shape)`` suggests the parameters of the network.
    """

    loss_space: Callable[..., Params] | None
    network_space: Callable[[Trial, Shape], Params] = suggest_network_params

    def __call__(self, trial: Trial, shape: Shape) -> Params:
        network_params = self.network_space(trial, shape)
        # Classifier.suggest handles both signatures of a space, and None.
        adapter = Classifier(name="loss", build=object, space=self.loss_space)
        loss_params = adapter.suggest(trial, shape)[0]
        return network_params | loss_params
