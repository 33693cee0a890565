from functools import cache, partial

import numpy as np
import pytest
import torch
from geomloss import SamplesLoss
from torch.nn import functional

from harness_plugins import DWSLoss
from harness_plugins.networks import sinkhorn

parametrize_solver = pytest.mark.parametrize("solver", ["shared", "geomloss"])


def make_batch(batch_size=12, n_features=3):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(batch_size, 3, generator=generator, dtype=torch.float64)
    X = torch.randn(batch_size, n_features, generator=generator, dtype=torch.float64)
    y = torch.arange(batch_size) % 3
    return logits, y, X


def compute_value_and_gradient(loss, logits, y, X):
    logits = logits.clone().requires_grad_()
    value = loss(logits, y, X)
    value.backward()
    return value.detach(), logits.grad


def assert_finite_loss(solver, logits, y, X, blur=0.05):
    loss = DWSLoss(blur=blur, solver=solver, n_iter=10)
    value, gradient = compute_value_and_gradient(loss, logits, y, X)
    assert value.isfinite()
    assert gradient.isfinite().all()


def force_domain(monkeypatch, domain):
    max_exponent = {"kernel": np.inf, "log": 0}[domain]
    monkeypatch.setattr(sinkhorn, "MAX_KERNEL_EXPONENT", max_exponent)


def compute_reference_loss(logits, y, X, power, blur):
    """Compute the paper's definition, with geomloss's own costs and one call per class."""
    mean_cost = (torch.cdist(X, X) ** power / power).mean()
    epsilon = float(blur * mean_cost)
    samples_loss = SamplesLoss(
        p=power,
        blur=epsilon ** (1 / power),
        scaling=0.998,
        diameter=10,
        backend="tensorized",
    )
    probabilities = logits.softmax(dim=1)
    divergences = []
    for label in y.unique():
        class_rows = X[y == label]
        class_weights = X.new_ones(len(class_rows)) / len(class_rows)
        class_probabilities = probabilities[:, label]
        predicted_weights = class_probabilities / class_probabilities.sum()
        divergences.append(samples_loss(class_weights, class_rows, predicted_weights, X))
    return torch.stack(divergences).mean() / mean_cost


@cache  # The reference is slow, and every solver is compared with the same result.
def make_reference_case(cost, blur, max_label):
    logits, y, X = make_batch()
    batch = (logits, y.clamp(max=max_label), X)
    power = {"plain": 1, "squared": 2}[cost]
    reference_loss = partial(compute_reference_loss, power=power, blur=blur)
    return batch, compute_value_and_gradient(reference_loss, *batch)


@pytest.mark.parametrize(
    ("solver", "domain", "tolerance"),
    [
        ("shared", "kernel", 3e-4),
        ("shared", "log", 3e-4),
        ("geomloss", None, 5e-3),
    ],
)
@pytest.mark.parametrize(
    ("cost", "blur", "max_label"),
    [
        pytest.param("plain", 0.2, 1, id="plain-absent-class"),
        pytest.param("squared", 0.1, 2, id="squared"),
    ],
)
def test_dws_loss_matches_geomloss_reference(
    cost, blur, max_label, solver, domain, tolerance, monkeypatch
):
    batch, expected = make_reference_case(cost, blur, max_label)
    if domain is not None:
        force_domain(monkeypatch, domain)

    actual = compute_value_and_gradient(DWSLoss(cost, blur, solver), *batch)

    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("n_iter", [10, None])
@pytest.mark.parametrize("outlier_offset", [0, 1e3])
def test_log_domain_matches_kernel_domain(outlier_offset, n_iter, monkeypatch):
    logits, y, X = make_batch()
    logits *= 20
    X[0] += outlier_offset
    loss = DWSLoss(blur=0.1, n_iter=n_iter)
    force_domain(monkeypatch, "kernel")
    expected = compute_value_and_gradient(loss, logits, y, X)

    force_domain(monkeypatch, "log")
    actual = compute_value_and_gradient(loss, logits, y, X)

    torch.testing.assert_close(actual, expected, atol=1e-6, rtol=1e-6)


def test_ten_iterations_approximate_converged_gradient():
    batch = make_batch(batch_size=24, n_features=116)
    _, expected = compute_value_and_gradient(DWSLoss(n_iter=None), *batch)

    _, actual = compute_value_and_gradient(DWSLoss(n_iter=10), *batch)

    similarity = functional.cosine_similarity(actual.flatten(), expected.flatten(), dim=0)
    assert similarity > 0.95


def test_dws_loss_is_zero_for_perfect_predictions():
    _, y, X = make_batch()
    logits = 50.0 * functional.one_hot(y)
    loss = DWSLoss()
    assert abs(loss(logits, y, X)) < 1e-5


@parametrize_solver
def test_dws_loss_is_finite_for_identical_rows(solver):
    logits, y, X = make_batch()
    assert_finite_loss(solver, logits, y, torch.ones_like(X))


@parametrize_solver
def test_dws_loss_is_finite_for_single_class(solver):
    logits, y, X = make_batch()
    assert_finite_loss(solver, logits, torch.zeros_like(y), X)


@parametrize_solver
def test_dws_loss_is_finite_for_saturated_logits(solver):
    _, y, X = make_batch()
    logits = torch.tensor([1e4, -1e4, -1e4]).repeat(len(y), 1)
    assert_finite_loss(solver, logits, y, X)


@parametrize_solver
def test_dws_loss_is_finite_for_outlier(solver):
    logits, y, X = make_batch()
    X[0] += 1e6
    assert_finite_loss(solver, logits, y, X)


@parametrize_solver
def test_dws_loss_is_finite_for_small_blur(solver):
    logits, y, X = make_batch()
    assert_finite_loss(solver, logits, y, X, blur=1e-6)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cost": "learned"}, "cost must be .*, got 'learned'"),
        ({"blur": 0}, "blur must be > 0, got 0"),
        ({"solver": "exact"}, "solver must be .*, got 'exact'"),
    ],
)
def test_dws_loss_rejects_invalid_parameter(params, message):
    with pytest.raises(ValueError, match=message):
        DWSLoss(**params)(*make_batch())
