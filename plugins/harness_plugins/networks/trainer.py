"""The training loop. It trains a stack of networks; a single network is a stack of size 1."""

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness_plugins.networks.batched_loss import BatchedLoss
from harness_plugins.networks.batched_mlp import BatchedMLP, initialize_stack
from harness_plugins.networks.cuda_graph import CudaGraphRunner
from harness_plugins.networks.optimizer import BatchedAdam
from harness_plugins.networks.padding import StackedTable
from harness_plugins.networks.sampling import iter_stack_batches, split_into_batches
from harness_plugins.networks.specs import NetworkSpec

AVERAGING_INTERVAL = 4  # Steps between updates of the weight average.
PLATEAU_EPOCHS = 3  # Epochs without a lower validation loss before the learning rate is reduced.
PLATEAU_DIVISOR = 10


class Trainer:
    """Train a stack of networks. Up to rounding, each gets the weights that it would get alone.

    Parameters
    ----------
    specs : list of NetworkSpec
        The networks, which have equal `config`.

    Attributes
    ----------
    inference_model : BatchedMLP
        The weights to predict with. With validation rows they are each network's best so far.
        Otherwise they are a running average that favours recent weights. Averaging reduces Adam's
        noise as a decaying learning rate would, but the result is valid after any epoch.
    epoch_counts : ndarray of shape (n_networks,)
        Number of epochs that each network has completed.
    """

    def __init__(self, specs: list[NetworkSpec]) -> None:
        self._specs = specs
        self._config = specs[0].config
        device = self._config.device
        n_networks = len(specs)

        self._X = StackedTable([spec.inputs.X for spec in specs], device)
        self._loss = BatchedLoss(specs)
        self._dropout_rates = self._stack_scalars([spec.dropout for spec in specs])

        self._model = initialize_stack(
            layer_sizes=[spec.layer_sizes for spec in specs],
            seeds=[spec.seed for spec in specs],
            batch_norm=self._config.batch_norm,
            device=device,
        )
        self.inference_model: BatchedMLP = copy.deepcopy(self._model)
        self._parameters = self._model.get_parameters()
        for parameter in self._parameters:
            parameter.requires_grad_()
        weight_decays = self._stack_scalars([spec.weight_decay for spec in specs])
        self._optimizer = BatchedAdam(self._parameters, weight_decays, self._config.decoupled_decay)

        # The schedule is kept on the host, with one entry per network.
        self.epoch_counts = np.zeros(n_networks, dtype=int)
        self._max_epochs = np.array([spec.epochs for spec in specs])
        self._batch_counts = np.array([spec.n_train_batches for spec in specs])
        self._learning_rates = np.array([spec.learning_rate for spec in specs], dtype=np.float32)
        self._is_active = np.ones(n_networks, dtype=bool)
        self._average_counts = np.zeros(n_networks, dtype=int)
        self._best_losses = np.full(n_networks, np.inf)
        self._epochs_since_best = np.zeros(n_networks, dtype=int)

    def train(self) -> None:
        """Train until every network has finished."""
        for _ in self.iter_epochs():
            pass

    def iter_epochs(self) -> Iterator[np.ndarray]:
        """Train, and yield after each step that completes an epoch of some network.

        A network that has finished stays in the stack with a learning rate of zero, and its part
        of `inference_model` is final.

        Yields
        ------
        is_epoch_end : ndarray of shape (n_networks,), dtype bool
            The networks that have just completed an epoch.
        """
        run_step = self._make_step_runner()
        for step, batch in enumerate(iter_stack_batches(self._specs)):
            batch_indices = step % self._batch_counts
            run_step(self._train_step, self._get_learning_rates(batch_indices), *batch)

            # Counting backwards includes the last step of every epoch in the average.
            remaining_steps = self._batch_counts - 1 - batch_indices
            if not self._config.early_stopping:
                is_averaged = self._is_active & (remaining_steps % AVERAGING_INTERVAL == 0)
                self._update_weight_average(is_averaged)

            is_epoch_end = self._is_active & (remaining_steps == 0)
            if not is_epoch_end.any():
                continue
            self.epoch_counts += is_epoch_end
            self._is_active &= self.epoch_counts < self._max_epochs
            if self._config.early_stopping:
                self._update_early_stopping(is_epoch_end)
            yield is_epoch_end
            if not self._is_active.any():
                return

    def _get_learning_rates(self, batch_indices: np.ndarray) -> Tensor:
        learning_rates = self._learning_rates * self._is_active
        if self._config.one_cycle:
            progress = (self.epoch_counts + batch_indices / self._batch_counts) / self._max_epochs
            learning_rates *= _compute_one_cycle_factors(progress).astype(np.float32)
        return self._stack_scalars(learning_rates)

    @torch.enable_grad()  # The caller may have disabled gradients.
    def _train_step(self, learning_rates: Tensor, row_indices: Tensor, *noise: Tensor) -> None:
        """Update the weights. A CUDA graph may replay this, so it must not read tensor values."""
        dropout_masks = []
        for layer_noise in noise:
            is_kept = layer_noise >= self._dropout_rates
            dropout_masks.append(is_kept / (1 - self._dropout_rates))

        X = self._X.select_rows(row_indices)
        logits = self._model.compute_logits(X, training=True, dropout_masks=dropout_masks)
        losses = self._loss(logits, row_indices)
        # The networks share no weights, so the sum gives each its own gradient, even if the loss
        # of another is not finite.
        gradients = torch.autograd.grad(losses.sum(), self._parameters)
        self._optimizer.apply_gradients(gradients, learning_rates)

    @torch.no_grad()
    def _update_weight_average(self, is_updated: np.ndarray) -> None:
        if not is_updated.any():
            return
        # Polynomial-decay averaging: the first update has weight 1, and later ones decrease.
        self._average_counts += is_updated
        update_weights = self._stack_scalars(is_updated * 4 / (self._average_counts + 3))
        for average, current in zip(self.inference_model.get_state(), self._model.get_state()):
            average.lerp_(current, update_weights)

    def _update_early_stopping(self, is_epoch_end: np.ndarray) -> None:
        losses = self._compute_validation_losses()
        is_improved = is_epoch_end & (losses < self._best_losses)
        self._best_losses[is_improved] = losses[is_improved]
        self._epochs_since_best += is_epoch_end
        self._epochs_since_best[is_improved] = 0
        self._save_best_weights(is_improved)

        self._is_active &= self._epochs_since_best < self._config.patience
        if not self._config.one_cycle:
            is_on_plateau = is_epoch_end & (self._epochs_since_best == PLATEAU_EPOCHS)
            self._learning_rates[is_on_plateau] /= PLATEAU_DIVISOR

    @torch.no_grad()
    def _compute_validation_losses(self) -> np.ndarray:
        batch_counts = np.array([spec.n_validation_batches for spec in self._specs])
        batch_size = self._config.batch_size
        network_batches = [
            split_into_batches(spec.validation_indices, batch_counts.max(), batch_size)
            for spec in self._specs
        ]
        batches = torch.as_tensor(np.stack(network_batches, axis=1), device=self._config.device)

        batch_losses = []
        for row_indices in batches:
            logits = self._model.compute_logits(self._X.select_rows(row_indices))
            batch_losses.append(self._loss(logits, row_indices))
        losses = torch.stack(batch_losses).cpu().numpy()
        is_own_batch = np.arange(len(batches))[:, None] < batch_counts
        return losses.mean(axis=0, where=is_own_batch)

    @torch.no_grad()
    def _save_best_weights(self, is_improved: np.ndarray) -> None:
        mask = self._stack_scalars(is_improved, torch.bool)
        for best, current in zip(self.inference_model.get_state(), self._model.get_state()):
            best.copy_(torch.where(mask, current, best))

    def _make_step_runner(self) -> Callable[..., None]:
        loss_params = self._specs[0].loss_params
        if self._parameters[0].is_cuda and self._config.loss.supports_cuda_graph(loss_params):
            return CudaGraphRunner()
        return operator.call

    def _stack_scalars(self, values: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return one value per network as a tensor of shape (n_networks, 1, 1)."""
        column = np.reshape(values, (-1, 1, 1))
        return torch.tensor(column, dtype=dtype, device=self._config.device)


def _compute_one_cycle_factors(progress: np.ndarray) -> np.ndarray:
    """Return learning rate factors: a cosine from 0.04 to 1 at ``progress=0.3``, then to 0."""
    rising_factors = 1 - 0.96 * (1 + np.cos(np.pi * progress / 0.3)) / 2
    falling_factors = (1 + np.cos(np.pi * (progress - 0.3) / 0.7)) / 2
    return np.where(progress < 0.3, rising_factors, falling_factors)
