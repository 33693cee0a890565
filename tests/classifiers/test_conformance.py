"""Behaviour that every built-in classifier must have."""

from importlib.metadata import entry_points

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import harness_plugins
from harness import check_classifier, get_classifier
from harness_plugins import (
    DWSBoostingClassifier,
    DWSClassifier,
    ElasticNetClassifier,
    ForestClassifier,
    KernelRidgeClassifier,
    MLapRLSClassifier,
    S3VMClassifier,
    SelectiveMLapRLSClassifier,
)
from tests.classifiers.synthetic_folds import (
    get_test_labels,
    make_fold,
    score_fast_path,
    score_plain_path,
    suggest_candidates,
)

DEFAULT_NAMES = [
    "mlaprls",
    "mrls",
    "dws-mlp",
    "lr",
    "svm",
    "rf",
    "gb",
    "lgb",
    "knn",
    "mlp",
    "krr",
    "enet",
]
OPTIONAL_NAMES = [
    "dt",
    "xgb",
    "mlp-bce",
    "mlp-bcelogit",
    "mlp-hinge",
    "mlp-focal",
    "et",
    "s3vm",
    "mlaprls-select",
    "dws-lgb",
    "fusion",
]
ALL_NAMES = DEFAULT_NAMES + OPTIONAL_NAMES
EXTRA_NAMES = ["catboost", "realmlp", "tabicl", "tabpfn"]  # See test_extras.py.


def load_builtin_classifiers():
    classifiers = []
    for entry_point in entry_points(group="harness"):
        if not entry_point.module.startswith("harness_plugins."):
            continue
        module = entry_point.load()
        if hasattr(module, "harness_classifiers"):
            classifiers.extend(module.harness_classifiers())
    return classifiers


def compute_binary_auc(scores):
    if scores.ndim == 2:
        scores = scores[:, 1] - scores[:, 0]
    return roc_auc_score(get_test_labels(), scores)


def select_best_candidate(classifier, fold):
    candidates = suggest_candidates(classifier, fold, n_trials=3)
    if classifier.fast_path is None:
        scores = score_plain_path(classifier, candidates, [fold])
    else:
        scores = score_fast_path(classifier, candidates, [fold])
    aucs = [compute_binary_auc(candidate_scores) for candidate_scores in scores[:, 0]]
    return candidates[np.argmax(aucs)]


def get_expected_failed_checks(estimator):
    if isinstance(estimator, MLapRLSClassifier | S3VMClassifier):
        return {"check_classifiers_classes": "-1 marks an unlabeled row"}
    return {}


def test_package_exports_public_names():
    assert harness_plugins.__all__ == [
        "DWSBoostingClassifier",
        "DWSClassifier",
        "DWSLoss",
        "ElasticNetClassifier",
        "ForestClassifier",
        "FusionClassifier",
        "KernelRidgeClassifier",
        "MLapRLSClassifier",
        "NetworkClassifier",
        "S3VMClassifier",
        "SelectiveMLapRLSClassifier",
        "loss_classifier",
    ]


def test_entry_points_register_builtin_classifiers():
    names = [classifier.name for classifier in load_builtin_classifiers()]
    assert sorted(names) == sorted(ALL_NAMES + EXTRA_NAMES)


def test_default_flag_excludes_optional_classifiers():
    default_names = [name for name in ALL_NAMES + EXTRA_NAMES if get_classifier(name).default]
    assert default_names == DEFAULT_NAMES


@pytest.mark.parametrize("name", ALL_NAMES)
def test_check_classifier_accepts_builtin(name):
    check_classifier(get_classifier(name))


@pytest.mark.parametrize("name", ALL_NAMES)
def test_tuned_classifier_learns_from_fifteen_rows(name):
    classifier = get_classifier(name)
    inner_fold = make_fold(seed=0, n_train=12)
    outer_fold = make_fold(seed=1, n_train=15)
    params = dict(classifier.refit) | select_best_candidate(classifier, inner_fold)

    scores = score_plain_path(classifier, [params], [outer_fold])

    assert compute_binary_auc(scores[0, 0]) > 0.8


@pytest.mark.parametrize(
    "name",
    [
        "mlaprls",
        "mrls",
        "knn",
        "svm",
        "gb",
        "lgb",
        "xgb",
        "krr",
        "enet",
        "s3vm",
        "mlaprls-select",
        "dws-lgb",
    ],
)
def test_fast_path_matches_plain_path(name):
    classifier = get_classifier(name)
    n_unlabeled = 15 if classifier.unlabeled else 0
    fold = make_fold(n_classes=3, n_train=55, n_unlabeled=n_unlabeled, separation=1.0)
    candidates = suggest_candidates(classifier, fold, n_trials=4)
    if name == "svm":
        # At libsvm's default tolerance of 1e-3, kernel rounding changes where the solver stops.
        candidates = [params | {"tol": 1e-9} for params in candidates]

    actual = score_fast_path(classifier, candidates, [fold])

    expected = score_plain_path(classifier, candidates, [fold])
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@parametrize_with_checks(
    [
        MLapRLSClassifier(),
        MLapRLSClassifier(kernel="rbf"),
        SelectiveMLapRLSClassifier(),
        S3VMClassifier(kernel="rbf"),
        DWSClassifier(epochs=15),
        DWSBoostingClassifier(n_estimators=15),
        ElasticNetClassifier(),
        ForestClassifier(n_estimators=5),
        KernelRidgeClassifier(),
    ],
    expected_failed_checks=get_expected_failed_checks,
)
def test_estimator_passes_sklearn_check(estimator, check):
    check(estimator)
