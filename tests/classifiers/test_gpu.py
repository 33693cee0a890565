"""Agreement between a CUDA device and the CPU. `make gpu` runs these tests and the benchmark."""

import operator

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import harness
from harness_plugins import DWSClassifier, DWSLoss, NetworkClassifier, loss_classifier
from harness_plugins.networks import batching, trainer
from tests.classifiers.network_requests import SCHEDULES, make_requests, score_singly
from tests.classifiers.synthetic_folds import make_fold, score_fast_path

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")

NETWORK_NAMES = ["dws-mlp", "mlp", "mlp-bce", "mlp-bcelogit", "mlp-hinge", "mlp-focal"]


def compute_dws_value_and_gradient(device):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(24, 3, generator=generator, requires_grad=True)
    X = torch.randn(24, 9, generator=generator)
    y = torch.arange(24) % 3
    loss = DWSLoss(n_iter=10)
    value = loss(logits.to(device), y.to(device), X.to(device))
    value.backward()
    return value.detach().cpu(), logits.grad


def compute_branching_loss(logits, y):
    loss = torch.nn.functional.cross_entropy(logits, y)
    if loss > 1:
        return loss
    return 2 * loss


def fit_and_score(estimator, device):
    fold = make_fold(n_classes=3)
    estimator = clone(estimator).set_params(device=device, random_state=0)
    estimator.fit(fold.X, fold.y)
    return estimator.decision_function(fold.X_test)


def make_cohort_table():
    fold = make_fold(n_train=60, separation=1.5)
    table = pd.DataFrame(fold.X).add_prefix("x")
    table["subject"] = [f"P{index:04d}" for index in fold.groups]
    table["diagnosis"] = np.where(fold.y == 1, "AD", "CN")
    return table


def run_gpu_study(output_directory, n_workers):
    return harness.run(
        make_cohort_table(),
        out=output_directory,
        classifiers="dws-mlp,lr",
        device="cuda",
        jobs=n_workers,
        folds=3,
        repeats=1,
        trials=2,
        explain=False,
        quiet=True,
    )


@pytest.fixture(scope="module")
def gpu_results(tmp_path_factory):
    return run_gpu_study(tmp_path_factory.mktemp("gpu-study"), n_workers=2)


def test_dws_loss_matches_cpu():
    actual = compute_dws_value_and_gradient("cuda")
    expected = compute_dws_value_and_gradient("cpu")
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_fast_path_matches_cpu(name):
    classifier = harness.get_classifier(name)
    folds = [make_fold(n_classes=3, seed=seed) for seed in range(3)]
    # Rounding differences grow during training, so only the first epochs are comparable.
    candidates = [
        {"epochs": 2, "dropout": 0.0},
        {"epochs": 2, "dropout": 0.3},
    ]

    actual = score_fast_path(classifier, candidates, folds, device="cuda")

    expected = score_fast_path(classifier, candidates, folds, device="cpu")
    np.testing.assert_allclose(actual, expected, atol=5e-3)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_batch_path_matches_single_cpu_fits(schedule):
    classifier = harness.get_classifier("dws-mlp")

    actual = classifier.batch_path(make_requests(classifier, device="cuda", **SCHEDULES[schedule]))

    expected = score_singly(make_requests(classifier, **SCHEDULES[schedule]))
    for actual_scores, expected_scores in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_scores, expected_scores, atol=5e-3)


def test_batch_path_vectorizes_custom_loss():
    classifier = loss_classifier("module", torch.nn.CrossEntropyLoss())

    actual = classifier.batch_path(make_requests(classifier, device="cuda"))

    expected = score_singly(make_requests(classifier))
    for actual_scores, expected_scores in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_scores, expected_scores, atol=5e-3)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_batch_path_isolates_diverged_network(name):
    classifier = harness.get_classifier(name)
    requests = make_requests(classifier, device="cuda", validation_fraction=0)
    requests[0][1][0].X[:] = np.nan

    scores = classifier.batch_path(requests)

    assert np.isnan(scores[0]).all()
    assert all(np.isfinite(request_scores).all() for request_scores in scores[1:])


def test_stack_memory_stays_within_limit(monkeypatch):
    memory_limit = 200_000_000
    monkeypatch.setattr(batching, "_get_memory_limit", lambda device: memory_limit)
    fold = make_fold(n_classes=3, n_train=256)
    estimators = [
        DWSClassifier(batch_size=128, epochs=1, device="cuda", random_state=seed)
        for seed in range(200)
    ]
    batching.score_requests([(estimators[:1], [fold])])  # Allocates the library workspaces.
    torch.cuda.reset_peak_memory_stats()
    initial_bytes = torch.cuda.memory_allocated()

    batching.score_requests([(estimators, [fold])])

    assert torch.cuda.max_memory_allocated() - initial_bytes < 1.5 * memory_limit


@pytest.mark.parametrize(
    "estimator",
    [
        DWSClassifier(epochs=5),
        DWSClassifier(epochs=5, cost="learned", dropout=0.3, validation_fraction=0),
        DWSClassifier(epochs=5, batch_norm=True, one_cycle=True, decoupled_decay=True),
        # This one reaches a plateau, which reduces the learning rate.
        DWSClassifier(epochs=30, learning_rate=0.05),
    ],
)
def test_cuda_graph_matches_eager_training(estimator, monkeypatch):
    actual = fit_and_score(estimator, "cuda")

    monkeypatch.setattr(trainer, "CudaGraphRunner", lambda: operator.call)
    expected = fit_and_score(estimator, "cuda")

    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [
        DWSClassifier(epochs=2, solver="geomloss"),
        DWSClassifier(epochs=2, n_iter=None, blur=0.5),
        NetworkClassifier(epochs=2, loss=compute_branching_loss),
    ],
)
def test_uncapturable_loss_matches_cpu(estimator):
    actual = fit_and_score(estimator, "cuda")
    expected = fit_and_score(estimator, "cpu")
    np.testing.assert_allclose(actual, expected, atol=5e-3)


def test_fit_releases_gpu_memory():
    fold = make_fold(n_classes=3)
    reserved_bytes = []
    for _ in range(6):
        DWSClassifier(device="cuda", epochs=1).fit(fold.X, fold.y)
        reserved_bytes.append(torch.cuda.memory_reserved())
    # The first fits allocate library workspaces.
    assert reserved_bytes[-1] <= reserved_bytes[2], reserved_bytes


@pytest.mark.parametrize(("name", "expected_device"), [("dws-mlp", "cuda"), ("lr", "cpu")])
def test_run_uses_gpu_only_for_networks(gpu_results, name, expected_device):
    units = gpu_results.units["ad-hc", "all", name]
    assert {unit.device for unit in units} == {expected_device}


def test_gpu_trained_model_predicts_diagnosis(gpu_results):
    table = make_cohort_table()
    model = gpu_results.model("ad-hc", "dws-mlp")
    is_correct = model.predict(table) == table["diagnosis"]
    assert is_correct.mean() > 0.7


def test_run_batches_units_without_warnings(gpu_results):
    units = gpu_results.units["ad-hc", "all", "dws-mlp"]
    assert [unit.warnings for unit in units] == [[]] * len(units)


def test_run_depends_on_worker_count_only_by_rounding(gpu_results, tmp_path):
    single_worker_results = run_gpu_study(tmp_path, n_workers=1)
    pd.testing.assert_frame_equal(
        single_worker_results.predictions, gpu_results.predictions, atol=0.02
    )
