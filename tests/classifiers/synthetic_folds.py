"""Synthetic folds, and helpers that fit classifiers on them through the public API."""

import numpy as np
import optuna

from harness import Fold, Shape, raw_scores

N_FEATURES = 6
N_TEST_ROWS = 30


def make_fold(n_classes=2, seed=0, n_train=90, n_unlabeled=0, separation=3.0):
    """Return a standardized fold with two modalities, in which row i has class i % n_classes.

    Each class is shifted by `separation` in two features. The last `n_unlabeled` training rows
    have the label -1.
    """
    y_train = np.arange(n_train) % n_classes
    y = np.concatenate([y_train, get_test_labels(n_classes)])
    class_means = separation * np.eye(3).repeat(2, axis=1)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(len(y), N_FEATURES)) + class_means[y]
    X -= X.mean(axis=0)
    X /= X.std(axis=0)

    y_train[n_train - n_unlabeled :] = -1
    return Fold(
        X=X[:n_train],
        y=y_train,
        groups=np.arange(n_train),
        X_test=X[n_train:],
        modalities={
            "first": np.arange(4),
            "second": np.arange(4, N_FEATURES),
        },
    )


def get_test_labels(n_classes=2):
    """Return the labels of `X_test` in a fold from `make_fold`."""
    return np.arange(N_TEST_ROWS) % n_classes


def get_fold_shape(fold):
    """Return the `Shape` of the training rows of `fold`."""
    labels = fold.y[fold.y != -1]
    column_counts = {name: len(columns) for name, columns in fold.modalities.items()}
    return Shape(
        rows=len(labels),
        columns=fold.X.shape[1],
        classes=len(np.unique(labels)),
        modalities=column_counts,
        unlabeled=len(fold.y) - len(labels),
    )


def suggest_candidates(classifier, fold, n_trials):
    """Return the parameters at every path value of `n_trials` seeded random trials."""
    sampler = optuna.samplers.RandomSampler(seed=0)
    study = optuna.create_study(sampler=sampler)
    shape = get_fold_shape(fold)
    candidates = []
    for _ in range(n_trials):
        candidates.extend(classifier.suggest(study.ask(), shape))
    return candidates


def build_estimator(classifier, params, **overrides):
    """Return a seeded, single-threaded estimator, with those `overrides` that it accepts."""
    estimator = classifier.build(**params)
    overrides["random_state"] = 0
    # scikit-learn uses one thread by default, and some of its estimators deprecate n_jobs.
    if not type(estimator).__module__.startswith("sklearn."):
        overrides["n_jobs"] = 1
    for name in overrides.keys() & estimator.get_params().keys():
        estimator.set_params(**{name: overrides[name]})
    return estimator


def score_plain_path(classifier, candidates, folds):
    """Return raw scores indexed by candidate and fold, from one fit for each."""
    scores = []
    for params in candidates:
        fold_scores = []
        for fold in folds:
            estimator = build_estimator(classifier, params, modalities=fold.modalities)
            estimator.fit(fold.X, fold.y)
            fold_scores.append(raw_scores(estimator, fold.X_test))
        scores.append(fold_scores)
    return np.array(scores)


def score_fast_path(classifier, candidates, folds, device="cpu"):
    """Return raw scores indexed by candidate and fold, from `classifier.fast_path`."""
    estimators = [build_estimator(classifier, params, device=device) for params in candidates]
    return np.array(classifier.fast_path(estimators, folds))
