"""The DWS loss as a custom objective of LightGBM."""

import math
from typing import Any

import numpy as np
import torch

from harness_plugins.fast_paths import Cache
from harness_plugins.kernel_blocks import split_stratified_blocks
from harness_plugins.networks.sinkhorn import DWSPotentials, check_dws_params, compute_batch_costs

INITIAL_ITERATION_COUNT = 10
MIN_GRADIENT_NORM = 1e-12
MIN_LOG_ODDS = -100.0  # Keeps every probability positive.


class DWSObjective:
    """The sum of `DWSLoss` over fixed batches that cover the training rows.

    A call takes LightGBM's scores: one logit per class, of shape (n_samples, n_classes), or for
    two classes the log odds, of shape (n_samples,).

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Standardized features, which define the ground cost.
    y : ndarray of shape (n_samples,)
        Class indices. Every class must occur.
    cost, blur, n_iter, batch_size
        See `DWSBoostingClassifier`.
    cache : callable
        Cache of the ground cost. It must be specific to `X` and `y`.

    Attributes
    ----------
    batches : ndarray of shape (n_batches, n_batch_rows)
        Row indices. A batch that is one row short repeats its first row.
    scale : float
        Factor of the gradient that LightGBM receives.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        cost: str,
        blur: float,
        n_iter: int | None,
        batch_size: int,
        cache: Cache,
    ) -> None:
        check_dws_params(cost, blur)
        if n_iter is not None and n_iter < 1:
            raise ValueError(f"n_iter must be None or >= 1, got {n_iter}.")
        if batch_size < 2:
            raise ValueError(f"batch_size must be >= 2, got {batch_size}.")
        self._blur = blur
        self._n_iter = n_iter
        self._n_classes = n_classes = y.max() + 1

        blocks = split_stratified_blocks(y, math.ceil(len(y) / batch_size))
        self.batches = np.array([np.resize(rows, len(blocks[0])) for rows in blocks])
        costs = cache(
            ("DWS costs", cost, batch_size),
            lambda: compute_batch_costs(torch.from_numpy(X[self.batches]), cost),
        )
        # Arrays over the batches have the shape (n_batches, n_classes, n_batch_rows).
        classes = np.arange(n_classes)[:, None]
        self._flat_indices = n_classes * self.batches[:, None] + classes
        class_mask = y[self.batches][:, None] == classes
        a = class_mask / class_mask.sum(axis=2, keepdims=True)
        self._potentials = DWSPotentials(costs, torch.from_numpy(a), blur)

        # The magnitude of the loss depends on the blur, the cost and the row count. Its initial
        # gradient is scaled to that of the log loss, so the trees' parameters keep their meaning.
        initial_logits = np.zeros((len(y), n_classes))
        initial_gradient, _ = self._compute_derivatives(initial_logits, INITIAL_ITERATION_COUNT)
        initial_norm = max(float(np.linalg.norm(initial_gradient)), MIN_GRADIENT_NORM)
        self.scale = math.sqrt(len(y) * (1 - 1 / n_classes)) / initial_norm

    def __call__(self, scores: np.ndarray, dataset: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the scaled gradient and the surrogate Hessian, in the shape of `scores`."""
        if scores.ndim == 1:
            logits = scores[:, None] * [0.0, 1.0]
            gradient, hessian = self._compute_derivatives(logits, self._n_iter)
            return self.scale * gradient[:, 1], hessian[:, 1]
        gradient, hessian = self._compute_derivatives(scores, self._n_iter)
        # LightGBM's own multiclass objective has this factor, since one logit is redundant.
        redundancy = self._n_classes / (self._n_classes - 1)
        return self.scale * gradient, redundancy * hessian

    def _compute_derivatives(
        self, logits: np.ndarray, n_iter: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the DWS loss, and the diagonal Hessian of the log loss."""
        log_odds = logits.take(self._flat_indices)
        log_odds -= log_odds.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(log_odds, MIN_LOG_ODDS))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        b = probabilities / probabilities.sum(axis=2, keepdims=True)
        potentials = self._potentials.update(torch.from_numpy(np.log(b)), n_iter).numpy()

        # The chain rule, through the normalization over rows and then the softmax over classes.
        gradient = b * potentials
        gradient -= b * gradient.sum(axis=2, keepdims=True)
        gradient -= probabilities * gradient.sum(axis=1, keepdims=True)
        gradient *= self._blur / self._n_classes
        hessian = probabilities * (1 - probabilities)
        return self._sum_over_batches(gradient), self._sum_over_batches(hessian)

    def _sum_over_batches(self, values: np.ndarray) -> np.ndarray:
        """Return the total of each row and class, of shape (n_samples, n_classes)."""
        totals = np.bincount(self._flat_indices.ravel(), values.ravel())
        return totals.reshape(-1, self._n_classes)
