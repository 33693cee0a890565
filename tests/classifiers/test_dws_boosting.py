import numpy as np
import pytest
import torch

from harness_plugins import DWSBoostingClassifier, DWSLoss
from harness_plugins.boosting.dws_objective import DWSObjective
from harness_plugins.fast_paths import compute_uncached
from tests.classifiers.synthetic_folds import make_fold

N_SAMPLES = 41


def make_objective(fold, cost="squared", blur=0.2, n_iter=None, batch_size=128):
    return DWSObjective(fold.X, fold.y, cost, blur, n_iter, batch_size, compute_uncached)


def make_scores(n_classes):
    shape = (N_SAMPLES,) if n_classes == 2 else (N_SAMPLES, n_classes)
    return np.random.default_rng(0).normal(size=shape)


def compute_reference_loss(scores, fold, batches, **params):
    """Return the sum of `DWSLoss` over `batches`, for a tensor of LightGBM's scores."""
    logits = scores
    if scores.ndim == 1:
        logits = torch.stack([torch.zeros_like(scores), scores], dim=1)
    X, y = torch.from_numpy(fold.X), torch.from_numpy(fold.y)
    return sum(DWSLoss(**params)(logits[rows], y[rows], X[rows]) for rows in batches)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("batch_size", [128, 15])
@pytest.mark.parametrize("cost", ["plain", "squared"])
def test_objective_gradient_matches_dws_loss(cost, batch_size, n_classes):
    fold = make_fold(n_classes, n_train=N_SAMPLES, separation=1.0)
    objective = make_objective(fold, cost, batch_size=batch_size)
    scores = torch.tensor(make_scores(n_classes), requires_grad=True)
    compute_reference_loss(scores, fold, objective.batches, cost=cost, blur=0.2).backward()

    gradient, _ = objective(make_scores(n_classes))

    np.testing.assert_allclose(gradient / objective.scale, scores.grad, atol=1e-7)


def test_single_iterations_converge_over_rounds():
    fold = make_fold(n_classes=3, n_train=N_SAMPLES, separation=1.0)
    expected, _ = make_objective(fold)(make_scores(3))
    objective = make_objective(fold, n_iter=1)

    for _ in range(100):
        gradient, _ = objective(make_scores(3))

    np.testing.assert_allclose(gradient, expected, atol=1e-4)


def test_batches_cover_rows_and_contain_every_class():
    fold = make_fold(n_classes=3, n_train=N_SAMPLES)

    batches = make_objective(fold, batch_size=15).batches

    assert batches.shape == (3, 14)
    assert set(batches.ravel()) == set(range(N_SAMPLES))
    assert all(set(fold.y[rows]) == {0, 1, 2} for rows in batches)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_rounds_decrease_dws_loss(n_classes):
    fold = make_fold(n_classes, n_train=N_SAMPLES, separation=1.0)
    losses = []
    for round_count in (1, 10, 40):
        model = DWSBoostingClassifier(blur=0.2, n_estimators=round_count).fit(fold.X, fold.y)
        scores = torch.from_numpy(model.decision_function(fold.X))
        losses.append(float(compute_reference_loss(scores, fold, [slice(None)], blur=0.2)))
    assert losses[0] > losses[1] > losses[2]
    assert losses[2] < losses[0] / 5


def test_decision_function_is_finite_with_outlier_and_small_blur():
    fold = make_fold(n_train=N_SAMPLES)
    fold.X[0] *= 1000
    model = DWSBoostingClassifier(blur=0.01).fit(fold.X, fold.y)
    assert np.isfinite(model.decision_function(fold.X_test)).all()


def test_decision_function_is_constant_for_constant_features():
    model = DWSBoostingClassifier(n_estimators=3).fit(np.ones((10, 2)), [0, 1] * 5)
    np.testing.assert_array_equal(model.decision_function(np.eye(2)), 0)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cost": "cosine"}, "cost must be .*, got 'cosine'"),
        ({"blur": 0}, "blur must be > 0, got 0"),
        ({"n_iter": 0}, "n_iter must be None or >= 1, got 0"),
        ({"batch_size": 1}, "batch_size must be >= 2, got 1"),
    ],
)
def test_fit_rejects_invalid_parameter(params, message):
    fold = make_fold()
    with pytest.raises(ValueError, match=message):
        DWSBoostingClassifier(**params).fit(fold.X, fold.y)
