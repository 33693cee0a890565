import numpy as np
import pytest
from sklearn.base import clone

from harness import get_classifier
from harness_plugins.networks import batching
from harness_plugins.networks.trainer import Trainer
from tests.classifiers.network_requests import SCHEDULES, make_requests, score_singly
from tests.classifiers.synthetic_folds import make_fold, score_fast_path, score_plain_path

NETWORK_PARAMS = [
    {"cost": "plain", "dropout": 0.3, "learning_rate": 3e-3},
    {"cost": "learned", "blur": 0.4},
]
# Rounding differences grow during training, so only the first epochs are comparable.
EPOCH_COUNTS = [1, 4]


@pytest.mark.parametrize(
    "schedule_params",
    [
        pytest.param({"validation_fraction": 0}, id="weight-averaging"),
        pytest.param({"patience": 1}, id="early-stopping"),
        pytest.param({"one_cycle": True}, id="one-cycle"),
    ],
)
def test_stacked_networks_match_single_networks(schedule_params):
    classifier = get_classifier("dws-mlp")
    folds = [make_fold(n_classes=3, seed=seed) for seed in range(2)]
    candidates = []
    for params in NETWORK_PARAMS:
        for epochs in EPOCH_COUNTS:
            candidates.append(params | schedule_params | {"epochs": epochs})

    actual = score_fast_path(classifier, candidates, folds)

    expected = score_plain_path(classifier, candidates, folds)
    np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.fixture
def stack_sizes(monkeypatch):
    """Stack units on the CPU as on a GPU, and record the size of each stack."""
    sizes = []

    def make_trainer(specs):
        sizes.append(len(specs))
        return Trainer(specs)

    monkeypatch.setattr(batching, "_make_stack_key", lambda spec, unit_index: spec.config)
    monkeypatch.setattr(batching, "Trainer", make_trainer)
    return sizes


def assert_scores_close(actual, expected, tolerance=2e-3):
    for actual_scores, expected_scores in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_scores, expected_scores, atol=tolerance, rtol=0)


@pytest.mark.usefixtures("stack_sizes")
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_batch_path_matches_single_fits(schedule):
    classifier = get_classifier("dws-mlp")

    actual = classifier.batch_path(make_requests(classifier, **SCHEDULES[schedule]))

    assert_scores_close(actual, score_singly(make_requests(classifier, **SCHEDULES[schedule])))


def test_batch_path_trains_one_stack_per_class_count(stack_sizes):
    classifier = get_classifier("dws-mlp")
    classifier.batch_path(make_requests(classifier))
    assert stack_sizes == [3, 1]


def test_batch_path_splits_stack_at_memory_limit(stack_sizes, monkeypatch):
    monkeypatch.setattr(batching, "MAX_CPU_STACK_BYTES", 1)
    classifier = get_classifier("mlp")
    classifier.batch_path(make_requests(classifier))
    assert stack_sizes == [1, 1, 1, 1]


def test_batch_path_on_cpu_equals_fast_path_exactly():
    classifier = get_classifier("dws-mlp")

    actual = classifier.batch_path(make_requests(classifier))

    expected = [classifier.fast_path(*request) for request in make_requests(classifier)]
    assert_scores_close(actual, expected, tolerance=0)


@pytest.mark.usefixtures("stack_sizes")
@pytest.mark.parametrize("name", ["dws-mlp", "mlp-bce"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_batch_path_isolates_diverged_network(name, schedule):
    classifier = get_classifier(name)
    requests = make_requests(classifier, **SCHEDULES[schedule])
    requests[0][1][0].X[:] = np.nan

    actual = classifier.batch_path(requests)

    expected = score_singly(make_requests(classifier, **SCHEDULES[schedule])[1:])
    assert_scores_close(actual[1:], expected)


@pytest.mark.usefixtures("stack_sizes")
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_batch_fit_matches_single_fits(schedule):
    classifier = get_classifier("dws-mlp")
    requests = make_requests(classifier, **SCHEDULES[schedule])
    estimators = [candidates[-1] for candidates, _ in requests]
    folds = [fold for _, (fold,) in requests]

    classifier.batch_fit(estimators, folds)

    for estimator, fold in zip(estimators, folds):
        expected = clone(estimator).fit(fold.X, fold.y)
        assert estimator.n_iter_ == expected.n_iter_
        np.testing.assert_allclose(
            estimator.predict_proba(fold.X_test), expected.predict_proba(fold.X_test), atol=1e-3
        )
