"""Records that describe a training: `StackConfig` for a stack, `NetworkSpec` for each network."""

import math
from dataclasses import dataclass

import numpy as np

from harness import Params
from harness_plugins.networks.input_transform import InputTransform
from harness_plugins.networks.losses import Loss


@dataclass(frozen=True)
class StackConfig:
    """The settings that must be equal for networks to be trained in one stack.

    Seeds, row counts, layer sizes and epoch counts may differ. The shapes that the loss receives
    may not, because padding them would change the value of an arbitrary loss.

    Attributes
    ----------
    loss : Loss
        Loss function.
    loss_params_key : str
        Identifies the loss parameters that cannot differ within a stack.
    n_loss_features : int or None
        Number of features that the loss receives, or None if zero columns do not affect it.
    n_hidden_layers, n_classes : int
    batch_size : int
        Number of rows in every batch.
    early_stopping : bool
        Whether the networks have validation rows.
    batch_norm, patience, one_cycle, decoupled_decay, device
        See `NetworkClassifier`.
    """

    loss: Loss
    loss_params_key: str
    n_loss_features: int | None
    n_hidden_layers: int
    n_classes: int
    batch_size: int
    early_stopping: bool
    batch_norm: bool
    patience: int
    one_cycle: bool
    decoupled_decay: bool
    device: str


@dataclass(frozen=True)
class NetworkInputs:
    """A fold's rows after an `InputTransform`.

    Attributes
    ----------
    transform : InputTransform
    X : ndarray of shape (n_samples, n_inputs), dtype float32
    X_test : ndarray of shape (n_test_samples, n_inputs), dtype float32
    """

    transform: InputTransform
    X: np.ndarray
    X_test: np.ndarray

    @property
    def nbytes(self) -> int:
        """The size of the arrays, which `Fold.cached` counts against its limit."""
        basis = self.transform.basis
        basis_bytes = 0 if basis is None else basis.nbytes
        return basis_bytes + self.X.nbytes + self.X_test.nbytes


@dataclass(frozen=True)
class NetworkSpec:
    """The data and the hyperparameters of one network in a stack.

    Attributes
    ----------
    config : StackConfig
        Settings shared with the other networks of the stack.
    inputs : NetworkInputs
        Inputs of the first layer.
    y : ndarray of shape (n_samples,)
        Class indices.
    train_indices : ndarray of shape (n_train,)
        Rows to train on.
    validation_indices : ndarray of shape (n_validation,)
        Rows for early stopping.
    loss_features : ndarray of shape (n_samples, n_loss_features), dtype float32
        The ``X`` of the loss function. It has no columns if the loss does not take ``X``.
    loss_params : dict
        Keyword arguments of the loss function.
    seed : int
        Seed of the initial weights, the row order and the dropout masks.
    hidden, epochs, learning_rate, weight_decay, dropout
        See `NetworkClassifier`.
    """

    config: StackConfig
    inputs: NetworkInputs
    y: np.ndarray
    train_indices: np.ndarray
    validation_indices: np.ndarray
    loss_features: np.ndarray
    loss_params: Params
    seed: int
    hidden: tuple[int, ...]
    epochs: int
    learning_rate: float
    weight_decay: float
    dropout: float

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        """``(n_inputs, *hidden, n_classes)``."""
        return (self.inputs.X.shape[1], *self.hidden, self.config.n_classes)

    @property
    def n_train_batches(self) -> int:
        """The number of training steps per epoch."""
        return math.ceil(len(self.train_indices) / self.config.batch_size)

    @property
    def n_validation_batches(self) -> int:
        """The number of batches that cover the validation rows."""
        return math.ceil(len(self.validation_indices) / self.config.batch_size)
