import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from harness import get_classifier
from harness_plugins import loss_classifier
from tests.classifiers.synthetic_folds import (
    get_test_labels,
    make_fold,
    score_fast_path,
    score_plain_path,
    suggest_candidates,
)


def compute_smoothed_loss(logits, y, amount=0.1):
    return functional.cross_entropy(logits, y, label_smoothing=amount)


def suggest_smoothing(trial):
    return {"amount": trial.suggest_float("amount", 0, 0.2)}


SMOOTHED = loss_classifier("smoothed", compute_smoothed_loss, suggest_smoothing)


def test_loss_classifier_tunes_loss_and_network():
    params = suggest_candidates(SMOOTHED, make_fold(), n_trials=1)[0]
    assert {"amount", "learning_rate", "epochs"} <= params.keys()


def test_loss_classifier_learns_with_custom_loss():
    fold = make_fold(n_train=30, separation=1.5)
    longest_candidate = suggest_candidates(SMOOTHED, fold, n_trials=1)[-1]
    scores = score_plain_path(SMOOTHED, [longest_candidate], [fold])
    assert roc_auc_score(get_test_labels(), scores[0, 0]) > 0.8


def test_stacked_networks_use_own_loss_params():
    folds = [make_fold()]
    candidates = [
        {"epochs": 2, "amount": 0.0},
        {"epochs": 2, "amount": 0.5},
    ]

    actual = score_fast_path(SMOOTHED, candidates, folds)

    expected = score_plain_path(SMOOTHED, candidates, folds)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert not np.allclose(actual[0], actual[1], atol=1e-2)


def test_loss_classifier_drops_batch_functions_with_custom_fast_path():
    classifier = loss_classifier("custom", compute_smoothed_loss, fast_path=score_plain_path)
    assert classifier.batch_path is None
    assert classifier.batch_fit is None


def test_torch_loss_module_matches_builtin_mlp():
    folds = [make_fold()]
    candidates = [{"epochs": 2}]
    classifier = loss_classifier("module", torch.nn.CrossEntropyLoss())

    actual = score_fast_path(classifier, candidates, folds)

    expected = score_fast_path(get_classifier("mlp"), candidates, folds)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
