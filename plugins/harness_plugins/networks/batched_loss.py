"""Evaluation of a batched or unbatched loss function on a stack of networks."""

from typing import Any

import torch
from torch import Tensor

from harness import Params
from harness_plugins.networks.losses import Loss
from harness_plugins.networks.padding import StackedTable
from harness_plugins.networks.specs import NetworkSpec


def make_loss_params_key(loss: Loss, params: Params) -> str:
    """Return a key that is equal for `params` that `BatchedLoss` can combine in one stack.

    Parameters
    ----------
    loss : Loss
        Loss function.
    params : dict
        Its keyword arguments for one network.

    Returns
    -------
    key : str
        It omits the values that may differ: floats for a batched loss, and all values otherwise.
    """
    if not loss.is_batched:
        return repr(list(params))
    shared_params = dict(params)
    for name, value in params.items():
        if isinstance(value, float):
            shared_params[name] = float
    return repr(shared_params)


class BatchedLoss:
    """The loss of every network in a stack, each with its own loss parameters.

    An unbatched loss is vectorized with `torch.vmap`. If it does not support that, for example
    because it branches on a tensor, it is called once per network.

    Parameters
    ----------
    specs : list of NetworkSpec
        The networks, which have equal `config`.
    """

    def __init__(self, specs: list[NetworkSpec]) -> None:
        self._loss = specs[0].config.loss
        device = specs[0].config.device
        self._y = StackedTable([spec.y for spec in specs], device)
        self._features = None
        if self._loss.needs_features:
            self._features = StackedTable([spec.loss_features for spec in specs], device)

        self._params_by_network = [spec.loss_params for spec in specs]
        self._shared_params: Params = {}
        self._stacked_params: dict[str, Tensor] = {}
        self._is_vectorizable = len(specs) > 1
        for name, first_value in specs[0].loss_params.items():
            values = [params[name] for params in self._params_by_network]
            are_floats = all(isinstance(value, float) for value in values)
            # A batched loss expects a tensor for every float, and its other values are equal.
            is_shared = not are_floats if self._loss.is_batched else _are_equal(values)
            if is_shared:
                self._shared_params[name] = first_value
            elif are_floats:
                self._stacked_params[name] = torch.tensor(
                    values, dtype=torch.float32, device=device
                )
            else:
                self._is_vectorizable = False

    def __call__(self, logits: Tensor, row_indices: Tensor) -> Tensor:
        """Compute the loss of one batch per network.

        Parameters
        ----------
        logits : Tensor of shape (n_networks, batch_size, n_classes)
            Network outputs.
        row_indices : Tensor of shape (n_networks, batch_size)
            The rows of each network's data that `logits` belong to.

        Returns
        -------
        losses : Tensor of shape (n_networks,)
        """
        y = self._y.select_rows(row_indices)
        feature_kwargs = {}
        if self._features is not None:
            feature_kwargs["X"] = self._features.select_rows(row_indices)
        stacked_kwargs = feature_kwargs | self._stacked_params

        if self._loss.is_batched:
            return self._call_loss(logits, y, stacked_kwargs)
        if self._is_vectorizable:
            try:
                return torch.vmap(self._call_loss)(logits, y, stacked_kwargs).flatten()
            except Exception:
                # The loop raises the error again if its cause is not vmap.
                self._is_vectorizable = False
        return self._call_per_network(logits, y, feature_kwargs)

    def _call_loss(self, logits: Tensor, y: Tensor, kwargs: dict[str, Tensor]) -> Tensor:
        return self._loss(logits, y, **kwargs, **self._shared_params)

    def _call_per_network(
        self, logits: Tensor, y: Tensor, feature_kwargs: dict[str, Tensor]
    ) -> Tensor:
        losses = []
        for index, network_logits in enumerate(logits.unbind()):
            kwargs = {name: tensor[index] for name, tensor in feature_kwargs.items()}
            params = self._params_by_network[index]
            losses.append(self._loss(network_logits, y[index], **kwargs, **params))
        return torch.stack(losses).flatten()


def _are_equal(values: list[Any]) -> bool:
    """Compare scalars by value, and other objects by identity."""
    first_value = values[0]
    if all(isinstance(value, int | float | str) for value in values):
        return all(value == first_value for value in values)
    return all(value is first_value for value in values)
