"""Combination of the arrays of many networks into one tensor."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def find_unique(items: Sequence[T], keys: Sequence[Hashable]) -> tuple[list[T], list[int]]:
    """Return one item per distinct key, and for each of `items` its index in that list."""
    unique_items: list[T] = []
    index_by_key: dict[Hashable, int] = {}
    for item, key in zip(items, keys, strict=True):
        if key not in index_by_key:
            index_by_key[key] = len(unique_items)
            unique_items.append(item)
    return unique_items, [index_by_key[key] for key in keys]


def stack_with_padding(arrays: Sequence[np.ndarray], device: str) -> Tensor:
    """Stack arrays along a new first axis, after padding each axis with trailing zeros."""
    padded_shape = np.max([array.shape for array in arrays], axis=0)
    stacked = np.zeros((len(arrays), *padded_shape), dtype=arrays[0].dtype)
    for index, array in enumerate(arrays):
        region = tuple(slice(size) for size in array.shape)
        stacked[index][region] = array
    return torch.from_numpy(stacked).to(device)


class StackedTable:
    """One array per network on a device. An array that networks share is stored once.

    Parameters
    ----------
    arrays : list of ndarray of shape (n_samples, ...)
        Their shapes may differ.
    device : str
        PyTorch device.
    """

    def __init__(self, arrays: list[np.ndarray], device: str) -> None:
        unique_arrays, array_indices = find_unique(arrays, [id(array) for array in arrays])
        self._arrays = stack_with_padding(unique_arrays, device)
        self._array_indices = torch.tensor(array_indices, device=device)
        self._row_offsets = self._array_indices[:, None] * self._arrays.shape[1]
        self._rows = self._arrays.flatten(0, 1)

    def select_rows(self, row_indices: Tensor) -> Tensor:
        """Return each network's rows at `row_indices` of shape (n_networks, batch_size)."""
        flat_indices = (row_indices + self._row_offsets).flatten()
        return self._rows.index_select(0, flat_indices).unflatten(0, row_indices.shape)

    def select_all(self) -> Tensor:
        """Return every network's padded array, of shape (n_networks, max_n_samples, ...)."""
        return self._arrays[self._array_indices]
