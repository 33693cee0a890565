import pytest
import torch
from torch.nn import functional

from harness_plugins.networks import losses


def compute_reference_bce(logits, y):
    targets = functional.one_hot(y).double()
    return functional.binary_cross_entropy(logits.softmax(dim=1), targets)


def compute_reference_bce_logits(logits, y):
    targets = functional.one_hot(y).double()
    return functional.binary_cross_entropy(logits.sigmoid(), targets)


def compute_reference_focal(logits, y):
    probabilities = logits.softmax(dim=1)
    likelihoods = probabilities[range(len(y)), y]
    focal_weights = (1 - likelihoods) ** 2
    return -(focal_weights * likelihoods.log()).mean()


@pytest.mark.parametrize(
    ("loss", "reference_loss"),
    [
        (losses.compute_cross_entropy_loss, functional.cross_entropy),
        (losses.compute_bce_loss, compute_reference_bce),
        (losses.compute_bce_logits_loss, compute_reference_bce_logits),
        (losses.compute_hinge_loss, functional.multi_margin_loss),
        (losses.compute_focal_loss, compute_reference_focal),
    ],
)
def test_loss_matches_torch_reference(loss, reference_loss):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(12, 3, generator=generator, dtype=torch.float64)
    y = torch.arange(12) % 3
    torch.testing.assert_close(loss(logits, y), reference_loss(logits, y))
