"""A stack of multilayer perceptrons of equal depth, evaluated by batched matrix products."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harness_plugins.networks.padding import StackedTable


@dataclass
class BatchedLinear:
    """One linear layer of every network in a stack.

    Attributes
    ----------
    weight : Tensor of shape (n_networks, n_inputs, n_outputs)
    bias : Tensor of shape (n_networks, 1, n_outputs)
    """

    weight: Tensor
    bias: Tensor

    def __call__(self, X: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, X, self.weight)


@dataclass
class BatchedBatchNorm:
    """One batch normalization layer of every network in a stack.

    Attributes
    ----------
    weight, bias, running_mean, running_var : Tensor of shape (n_networks, 1, width)
        As in `torch.nn.BatchNorm1d`.
    """

    weight: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor

    def __call__(self, X: Tensor, training: bool) -> Tensor:
        # Each unit of each network is a separate channel: (batch_size, n_networks * width).
        n_networks = len(X)
        channels = X.transpose(0, 1).flatten(1)
        normalized = functional.batch_norm(
            channels,
            running_mean=self.running_mean.view(-1),
            running_var=self.running_var.view(-1),
            weight=self.weight.view(-1),
            bias=self.bias.view(-1),
            training=training,
        )
        return normalized.unflatten(1, (n_networks, -1)).transpose(0, 1)


@dataclass
class BatchedMLP:
    """A stack of networks. The first axis of every tensor indexes the networks.

    Each hidden layer applies a linear map, ReLU, optional batch normalization and dropout.

    Attributes
    ----------
    linear_layers : list of BatchedLinear
        The hidden layers, then the output layer.
    norm_layers : list of BatchedBatchNorm
        One per hidden layer, or empty without batch normalization.
    """

    linear_layers: list[BatchedLinear]
    norm_layers: list[BatchedBatchNorm]

    def get_parameters(self) -> list[Tensor]:
        """Return the trainable tensors."""
        layers: list[BatchedLinear | BatchedBatchNorm] = [*self.linear_layers, *self.norm_layers]
        parameters = []
        for layer in layers:
            parameters.append(layer.weight)
            parameters.append(layer.bias)
        return parameters

    def get_state(self) -> list[Tensor]:
        """Return the trainable tensors and the running statistics."""
        state = self.get_parameters()
        for layer in self.norm_layers:
            state.append(layer.running_mean)
            state.append(layer.running_var)
        return state

    def extract_network(self, index: int, layer_sizes: Sequence[int]) -> "BatchedMLP":
        """Copy one network to the CPU, without its padding.

        Parameters
        ----------
        index : int
            Index of the network in this stack.
        layer_sizes : sequence of int
            The network's own ``(n_inputs, *hidden_sizes, n_classes)``.

        Returns
        -------
        network : BatchedMLP
            A stack of size 1, in float64 so that a row's score is independent of other rows.
        """

        def extract(tensor: Tensor, n_rows: int, n_columns: int) -> Tensor:
            return tensor[index : index + 1, :n_rows, :n_columns].detach().cpu().double()

        linear_layers = []
        for layer, (n_inputs, n_outputs) in zip(self.linear_layers, pairwise(layer_sizes)):
            weight = extract(layer.weight, n_inputs, n_outputs)
            bias = extract(layer.bias, 1, n_outputs)
            linear_layers.append(BatchedLinear(weight, bias))
        norm_layers = []
        for norm_layer, width in zip(self.norm_layers, layer_sizes[1:]):
            tensors = [extract(tensor, 1, width) for tensor in vars(norm_layer).values()]
            norm_layers.append(BatchedBatchNorm(*tensors))
        return BatchedMLP(linear_layers, norm_layers)

    def compute_logits(
        self, X: Tensor, training: bool = False, dropout_masks: Sequence[Tensor] = ()
    ) -> Tensor:
        """Run the forward pass.

        Parameters
        ----------
        X : Tensor of shape (n_networks, batch_size, n_features)
            One batch per network.
        training : bool, default=False
            Whether batch normalization uses batch statistics and updates its running statistics.
        dropout_masks : sequence of Tensor of shape (n_networks, batch_size, width)
            One multiplier per hidden layer. By default there is no dropout.

        Returns
        -------
        logits : Tensor of shape (n_networks, batch_size, n_classes)
        """
        *hidden_layers, output_layer = self.linear_layers
        for layer_index, hidden_layer in enumerate(hidden_layers):
            X = hidden_layer(X).relu_()
            if self.norm_layers:
                X = self.norm_layers[layer_index](X, training)
            if dropout_masks:
                X = X * dropout_masks[layer_index]
        return output_layer(X)

    @torch.no_grad()
    def compute_decision_values(self, X: Tensor) -> np.ndarray:
        """Score a separate feature matrix with each network.

        Parameters
        ----------
        X : Tensor of shape (n_networks, n_samples, n_features)
            On the device and in the dtype of the weights.

        Returns
        -------
        scores : ndarray of shape (n_networks, n_samples) or (n_networks, n_samples, n_classes)
            The logits, or with two classes the second logit minus the first.
        """
        logits = self.compute_logits(X).cpu().double().numpy()
        if logits.shape[-1] == 2:
            return logits[..., 1] - logits[..., 0]
        return logits


def initialize_stack(
    layer_sizes: list[tuple[int, ...]], seeds: list[int], batch_norm: bool, device: str
) -> BatchedMLP:
    """Create a stack in which each network has the initial weights that it would have alone.

    Smaller layers are padded with zero weights. A padding unit outputs zero and has no outgoing
    weight, so all of its gradients are zero and training leaves it unchanged.

    Parameters
    ----------
    layer_sizes : list of tuple of int
        ``(n_inputs, *hidden_sizes, n_classes)`` of each network. The lengths must be equal.
    seeds : list of int
        Seed of each network. The weights are the same on every device.
    batch_norm : bool
        Whether the hidden layers use batch normalization.
    device : str
        PyTorch device of the tensors.

    Returns
    -------
    model : BatchedMLP
    """
    keys = list(zip(layer_sizes, seeds, strict=True))
    arrays_by_key = {key: _sample_initial_weights(*key) for key in set(keys)}
    tensors = []
    for arrays in zip(*[arrays_by_key[key] for key in keys]):
        tensors.append(StackedTable(list(arrays), device).select_all())
    linear_layers = list(map(BatchedLinear, tensors[::2], tensors[1::2]))

    norm_layers = []
    if batch_norm:
        for layer in linear_layers[:-1]:
            norm_layer = BatchedBatchNorm(
                weight=torch.ones_like(layer.bias),
                bias=torch.zeros_like(layer.bias),
                running_mean=torch.zeros_like(layer.bias),
                running_var=torch.ones_like(layer.bias),
            )
            norm_layers.append(norm_layer)
    return BatchedMLP(linear_layers, norm_layers)


def _sample_initial_weights(layer_sizes: tuple[int, ...], seed: int) -> list[np.ndarray]:
    """Return each layer's weight and bias, uniform within ``1 / sqrt(n_inputs)`` of zero."""
    generator = torch.Generator().manual_seed(seed)
    arrays = []
    for n_inputs, n_outputs in pairwise(layer_sizes):
        for shape in [(n_inputs, n_outputs), (1, n_outputs)]:
            unit_samples = torch.rand(shape, generator=generator)
            weights = (2 * unit_samples - 1) / n_inputs**0.5
            arrays.append(weights.numpy())
    return arrays
