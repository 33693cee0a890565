"""The random batches and dropout noise of a stack. Each network's depend only on its own spec."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from harness_plugins.networks.padding import find_unique, stack_with_padding
from harness_plugins.networks.specs import NetworkSpec


def iter_stack_batches(specs: list[NetworkSpec]) -> Iterator[list[Tensor]]:
    """Yield the random inputs of each training step, indefinitely.

    A network starts its next epoch as soon as it has finished one, so networks with different row
    counts need no padding steps.

    Parameters
    ----------
    specs : list of NetworkSpec
        The networks of one stack.

    Yields
    ------
    tensors : list of Tensor
        Row indices of shape (n_networks, batch_size). If any network uses dropout, they are
        followed by uniform noise of shape (n_networks, batch_size, width) for each hidden layer.
    """
    device = specs[0].config.device
    has_dropout = any(spec.dropout for spec in specs)
    # The candidates of one fold have the same batches and noise, which are sampled once.
    keys = [(spec.seed, spec.hidden, spec.train_indices.tobytes()) for spec in specs]
    unique_specs, stream_indices = find_unique(specs, keys)
    streams = [_iter_network_batches(spec, has_dropout) for spec in unique_specs]
    network_streams = torch.tensor(stream_indices, device=device)

    for stream_batches in zip(*streams):
        tensors = []
        for arrays in zip(*stream_batches):
            stream_tensor = stack_with_padding(arrays, device)
            tensors.append(stream_tensor.index_select(0, network_streams))
        yield tensors


def split_into_batches(indices: np.ndarray, n_batches: int, batch_size: int) -> np.ndarray:
    """Reshape `indices` to (n_batches, batch_size), repeating the first ones to fill the end."""
    return np.resize(indices, (n_batches, batch_size))


def _iter_network_batches(spec: NetworkSpec, has_dropout: bool) -> Iterator[tuple[np.ndarray, ...]]:
    n_batches = spec.n_train_batches
    batch_size = spec.config.batch_size
    # The generator is on the CPU, so that every device gets the same noise.
    generator = torch.Generator().manual_seed(spec.seed + 1)
    for epoch in itertools.count():
        rng = np.random.default_rng([spec.seed, epoch])
        shuffled_indices = rng.permutation(spec.train_indices)
        epoch_arrays = [split_into_batches(shuffled_indices, n_batches, batch_size)]
        if has_dropout:
            for width in spec.hidden:
                noise = torch.rand((n_batches, batch_size, width), generator=generator)
                epoch_arrays.append(noise.numpy())
        yield from zip(*epoch_arrays)
