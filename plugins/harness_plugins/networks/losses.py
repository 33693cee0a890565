"""The built-in loss functions. Importing this module does not import PyTorch.

Each ``compute_*_loss`` function takes `logits` of shape (n_networks, batch_size, n_classes) and
class indices `y` of shape (n_networks, batch_size), and returns the batch mean, of shape
(n_networks,). The first axis is optional, except for the DWS loss.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import Params

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor


@dataclass(frozen=True)
class Loss:
    """A loss function, and the ways in which the training loop may call it.

    Attributes
    ----------
    function : callable
        ``function(logits, y, **params)``. If it has a parameter named ``X``, it also receives
        the features of the batch.
    is_batched : bool, default=False
        Whether one call evaluates a whole stack. If so, the tensors, the float parameters and the
        result have a first axis of length n_networks.
    prepare : callable, optional
        ``prepare(X, y, **params)`` is called once, with the training rows. It returns scales of
        shape (n_features,) for the ``X`` that `function` receives, and the ``params`` to pass.
    is_capturable : bool or callable, default=False
        Whether a CUDA graph can capture `function`, which requires that it has no state and no
        data-dependent control flow. A callable decides from the prepared ``params``.
    is_distance_based : bool, default=False
        Whether `function` uses ``X`` only through the Euclidean distances between its rows. If
        so, ``X`` may be rotated or padded with zero columns.
    """

    function: Callable[..., Tensor]
    is_batched: bool = False
    prepare: Callable[..., tuple[np.ndarray, Params]] | None = None
    is_capturable: bool | Callable[[Params], bool] = False
    is_distance_based: bool = False

    @cached_property
    def needs_features(self) -> bool:
        """Whether `function` has a parameter named ``X``."""
        # The signature of a torch.nn.Module is that of its forward method.
        function = getattr(self.function, "forward", self.function)
        return "X" in inspect.signature(function).parameters

    def __call__(self, *args: Any, **params: Any) -> Tensor:
        return self.function(*args, **params)

    def supports_cuda_graph(self, params: Params) -> bool:
        """Return whether a CUDA graph can capture a call with `params`."""
        if callable(self.is_capturable):
            return self.is_capturable(params)
        return self.is_capturable


def wrap_loss(loss: Callable[..., Any]) -> Loss:
    """Return `loss` as a `Loss`. A plain callable is neither batched nor capturable."""
    if isinstance(loss, Loss):
        return loss
    return Loss(loss)


def _gather_true_class(values: Tensor, y: Tensor) -> Tensor:
    """Select each row's entry for its class in `y`, removing the last axis."""
    return values.gather(-1, y.unsqueeze(-1)).squeeze(-1)


def _encode_one_hot(logits: Tensor, y: Tensor) -> Tensor:
    """Return one-hot targets with the shape, dtype and device of `logits`."""
    one_hot = logits.new_zeros(logits.shape)
    return one_hot.scatter_(-1, y.unsqueeze(-1), 1)


def compute_cross_entropy_loss(logits: Tensor, y: Tensor) -> Tensor:
    """Compute the softmax cross-entropy."""
    log_probabilities = logits.log_softmax(dim=-1)
    log_likelihoods = _gather_true_class(log_probabilities, y)
    return -log_likelihoods.mean(dim=-1)


def compute_bce_loss(logits: Tensor, y: Tensor) -> Tensor:
    """Compute the binary cross-entropy of each class's softmax probability."""
    from torch.nn.functional import binary_cross_entropy

    # The NaN of a diverged network would fail a range check, which aborts its whole stack.
    probabilities = logits.softmax(dim=-1).nan_to_num()
    targets = _encode_one_hot(logits, y)
    elementwise_losses = binary_cross_entropy(probabilities, targets, reduction="none")
    return elementwise_losses.mean(dim=(-2, -1))


def compute_bce_logits_loss(logits: Tensor, y: Tensor) -> Tensor:
    """Compute the binary cross-entropy of each class's sigmoid."""
    from torch.nn.functional import binary_cross_entropy_with_logits

    targets = _encode_one_hot(logits, y)
    elementwise_losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return elementwise_losses.mean(dim=(-2, -1))


def compute_hinge_loss(logits: Tensor, y: Tensor) -> Tensor:
    """Compute the multiclass hinge loss with margin 1."""
    margin_logits = 1 + logits
    true_logits = _gather_true_class(logits, y).unsqueeze(-1)
    violations = (margin_logits - true_logits).relu()
    other_class_mask = 1 - _encode_one_hot(logits, y)
    return (violations * other_class_mask).mean(dim=(-2, -1))


def compute_focal_loss(logits: Tensor, y: Tensor, gamma: float | Tensor = 2.0) -> Tensor:
    """Compute the focal loss. `gamma` is a number or a tensor of shape (n_networks,)."""
    if not isinstance(gamma, float | int):
        gamma = gamma.unsqueeze(-1)
    log_probabilities = logits.log_softmax(dim=-1)
    log_likelihoods = _gather_true_class(log_probabilities, y)
    error_probabilities = 1 - log_likelihoods.exp()
    # The clamp keeps the gradient finite at probability 1 when gamma < 1.
    focal_weights = error_probabilities.clamp_min(1e-7) ** gamma
    return -(focal_weights * log_likelihoods).mean(dim=-1)


def compute_dws_loss(logits: Tensor, y: Tensor, X: Tensor, **params: Any) -> Tensor:
    """Compute the DWS loss. See `sinkhorn.compute_sinkhorn_loss`, which this imports lazily."""
    from harness_plugins.networks.sinkhorn import compute_sinkhorn_loss

    return compute_sinkhorn_loss(logits, y, X, **params)


def prepare_dws_loss(
    X: np.ndarray,
    y: np.ndarray,
    cost: str = "squared",
    blur: float = 0.05,
    solver: str = "shared",
    n_iter: int = 10,
) -> tuple[np.ndarray, Params]:
    """Convert the parameters of `DWSClassifier` to those of `compute_dws_loss`.

    Parameters
    ----------
    X : ndarray of shape (n_train, n_features)
        Training features.
    y : ndarray of shape (n_train,)
        Class indices.
    cost, blur, solver, n_iter
        See `DWSClassifier`.

    Returns
    -------
    feature_scales : ndarray of shape (n_features,)
        With ``cost="learned"``, the standard deviation of each feature's class means divided by
        its variance. Otherwise ones.
    params : dict
        Keyword arguments of `compute_dws_loss`.
    """
    import numpy as np

    from harness_plugins.networks.input_transform import compute_class_separation

    if cost not in ("plain", "squared", "learned"):
        raise ValueError(f"cost must be 'plain', 'squared' or 'learned', got {cost!r}.")

    if cost == "learned":
        variances = np.maximum(X.var(axis=0), 1e-12)
        feature_scales = compute_class_separation(X, y) / variances
    else:
        feature_scales = np.ones(X.shape[1])

    # Only float parameters can differ within a stack.
    params = {
        "power": 1.0 if cost == "plain" else 2.0,
        "blur": float(blur),
        "solver": solver,
        "n_iter": n_iter,
    }
    return feature_scales, params


def _has_fixed_iteration_count(params: Params) -> bool:
    return params["solver"] == "shared" and params["n_iter"] is not None


CROSS_ENTROPY = Loss(compute_cross_entropy_loss, is_batched=True, is_capturable=True)
BCE = Loss(compute_bce_loss, is_batched=True, is_capturable=True)
BCE_LOGITS = Loss(compute_bce_logits_loss, is_batched=True, is_capturable=True)
HINGE = Loss(compute_hinge_loss, is_batched=True, is_capturable=True)
FOCAL = Loss(compute_focal_loss, is_batched=True, is_capturable=True)
DWS = Loss(
    compute_dws_loss,
    is_batched=True,
    prepare=prepare_dws_loss,
    is_capturable=_has_fixed_iteration_count,
    is_distance_based=True,
)
