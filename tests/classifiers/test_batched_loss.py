import pytest
import torch
from torch.nn import functional

from harness_plugins import NetworkClassifier
from harness_plugins.networks.batched_loss import BatchedLoss
from tests.classifiers.synthetic_folds import make_fold

FOLD = make_fold(n_classes=3)
ROW_INDICES = torch.arange(24).reshape(3, 8)
LOGITS = torch.randn(3, 8, 3, generator=torch.Generator().manual_seed(0))


def compute_weighted_loss(logits, y, X, scale):
    row_losses = functional.cross_entropy(logits, y, reduction="none")
    return (scale * X[:, 0] * row_losses).mean()


def compute_branching_loss(logits, y, X, scale):
    if logits.sum() > 0:
        return compute_weighted_loss(logits, y, X, scale)
    return logits.mean()


def compute_stack_losses(loss, scales):
    estimators = [NetworkClassifier(loss, {"scale": scale}) for scale in scales]
    specs = [estimator.make_spec(FOLD, epochs=1) for estimator in estimators]
    return BatchedLoss(specs)(LOGITS, ROW_INDICES)


@pytest.mark.parametrize("loss", [compute_weighted_loss, compute_branching_loss])
@pytest.mark.parametrize("scales", [[0.5, 1.0, 2.0], [1, 2, 3], [2.0, 2.0, 2.0]])
def test_batched_loss_matches_loop(loss, scales):
    X = torch.tensor(FOLD.X, dtype=torch.float32)[ROW_INDICES]
    y = torch.tensor(FOLD.y)[ROW_INDICES]
    expected = torch.stack(list(map(loss, LOGITS, y, X, scales)))

    torch.testing.assert_close(compute_stack_losses(loss, scales), expected)


def test_batched_loss_calls_vectorizable_loss_once():
    calls = []

    def record_call(logits, y, scale):
        calls.append(scale)
        return scale * functional.cross_entropy(logits, y)

    compute_stack_losses(record_call, [0.5, 1.0, 2.0])

    assert len(calls) == 1


def test_batched_loss_raises_error_of_loss():
    def raise_error(logits, y, scale):
        raise KeyError("missing")

    with pytest.raises(KeyError, match="missing"):
        compute_stack_losses(raise_error, [0.5, 1.0, 2.0])
