"""`BatchedMLP` and `BatchedAdam`, against PyTorch's own layers and optimizers."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from harness_plugins.networks.batched_mlp import initialize_stack
from harness_plugins.networks.losses import compute_cross_entropy_loss
from harness_plugins.networks.optimizer import BatchedAdam

N_STEPS = 5
LEARNING_RATES = [1e-2, 1e-3]
WEIGHT_DECAYS = [0.1, 0.3]


def build_stack():
    return initialize_stack([(3, 5, 3)] * 2, seeds=[0, 0], batch_norm=True, device="cpu")


def build_reference_network():
    """Return a `torch.nn` network with the initial weights of `build_stack`."""
    hidden_layer = nn.Linear(3, 5)
    output_layer = nn.Linear(5, 3)
    for layer, source in zip([hidden_layer, output_layer], build_stack().linear_layers):
        state = {
            "weight": source.weight[0].T,
            "bias": source.bias[0, 0],
        }
        layer.load_state_dict(state)
    return nn.Sequential(hidden_layer, nn.ReLU(), nn.BatchNorm1d(5), output_layer)


def compute_reference_logits(X, y, optimizer_class):
    logits = []
    for learning_rate, weight_decay in zip(LEARNING_RATES, WEIGHT_DECAYS):
        network = build_reference_network()
        optimizer = optimizer_class(network.parameters(), learning_rate, weight_decay=weight_decay)
        for _ in range(N_STEPS):
            optimizer.zero_grad()
            functional.cross_entropy(network(X), y).backward()
            optimizer.step()
        network.eval()
        logits.append(network(X))
    return torch.stack(logits)


def compute_stack_logits(X, y, decoupled_decay):
    stack = build_stack()
    parameters = [parameter.requires_grad_() for parameter in stack.get_parameters()]
    learning_rates = torch.tensor(LEARNING_RATES).view(-1, 1, 1)
    weight_decays = torch.tensor(WEIGHT_DECAYS).view(-1, 1, 1)
    optimizer = BatchedAdam(parameters, weight_decays, decoupled_decay)

    stacked_X = torch.stack([X, X])
    stacked_y = torch.stack([y, y])
    for _ in range(N_STEPS):
        logits = stack.compute_logits(stacked_X, training=True)
        losses = compute_cross_entropy_loss(logits, stacked_y)
        gradients = torch.autograd.grad(losses.sum(), parameters)
        optimizer.apply_gradients(gradients, learning_rates)
    return stack.compute_logits(stacked_X)


@pytest.mark.parametrize(
    ("optimizer_class", "decoupled_decay"),
    [
        (torch.optim.Adam, False),
        (torch.optim.AdamW, True),
    ],
)
def test_batched_training_matches_torch_modules(optimizer_class, decoupled_decay):
    generator = torch.Generator().manual_seed(0)
    X = torch.randn(12, 3, generator=generator)
    y = torch.arange(12) % 3

    actual = compute_stack_logits(X, y, decoupled_decay)

    expected = compute_reference_logits(X, y, optimizer_class)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
