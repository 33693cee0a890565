"""Adam for a stack of networks."""

from collections.abc import Sequence

import torch
from torch import Tensor


class BatchedAdam:
    """Fused Adam or AdamW, with a separate learning rate and weight decay for each network.

    Parameters
    ----------
    parameters : list of Tensor of shape (n_networks, ., .)
        Tensors to update in place.
    weight_decays : Tensor of shape (n_networks, 1, 1)
        Weight decay of each network.
    decoupled_decay : bool
        If True, decay the weights as in AdamW. If False, add an L2 term to the gradient.
    """

    def __init__(
        self, parameters: list[Tensor], weight_decays: Tensor, decoupled_decay: bool
    ) -> None:
        self._parameters = parameters
        self._weight_decays = weight_decays
        self._decoupled_decay = decoupled_decay
        self._unit_updates = _allocate_buffers(parameters)
        self._first_moments = _allocate_buffers(parameters)
        self._second_moments = _allocate_buffers(parameters)
        self._step_count = torch.zeros((), device=weight_decays.device)

    @torch.no_grad()
    def apply_gradients(self, gradients: Sequence[Tensor], learning_rates: Tensor) -> None:
        """Perform one optimization step.

        Parameters
        ----------
        gradients : sequence of Tensor
            One per parameter, with the same shape. They may be overwritten.
        learning_rates : Tensor of shape (n_networks, 1, 1)
            Learning rate of each network.
        """
        gradients = [gradient.contiguous() for gradient in gradients]
        if self._decoupled_decay:
            decay_factors = 1 - learning_rates * self._weight_decays
            for parameter in self._parameters:
                parameter.mul_(decay_factors)
        else:
            for parameter, gradient in zip(self._parameters, gradients):
                gradient.addcmul_(parameter, self._weight_decays)

        # The fused kernel takes one scalar learning rate. With lr=1 and a decoupled decay of 1,
        # it overwrites its first argument with the update for lr=1, which is scaled below.
        # torch.optim would call the same kernel, after importing the compiler for two seconds.
        self._step_count += 1
        torch._fused_adamw_(
            self._unit_updates,
            gradients,
            exp_avgs=self._first_moments,
            exp_avg_sqs=self._second_moments,
            max_exp_avg_sqs=[],
            state_steps=[self._step_count] * len(gradients),
            lr=1.0,
            weight_decay=1.0,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for parameter, unit_update in zip(self._parameters, self._unit_updates):
            parameter.addcmul_(unit_update, learning_rates)


def _allocate_buffers(parameters: list[Tensor]) -> list[Tensor]:
    return [torch.zeros_like(parameter) for parameter in parameters]
