"""Requests for `batch_path` whose units differ in everything that a stack pads."""

from dataclasses import replace

import numpy as np

from tests.classifiers.synthetic_folds import make_fold

SCHEDULES = {
    "weight-averaging": {"validation_fraction": 0},
    "early-stopping": {"patience": 1, "learning_rate": 0.02},
    "one-cycle": {"one_cycle": True, "batch_norm": True, "learning_rate": 1e-4},
}
# The row count, column count, class count and estimator parameters of each unit.
UNITS = [
    (60, 6, 3, {"hidden": (16, 8), "dropout": 0.3}),
    (150, 4, 3, {"hidden": (12, 10), "relevance_power": 1.0}),
    (40, 5, 3, {"hidden": (16, 8), "row_space": True}),
    (90, 6, 2, {"hidden": (16, 8)}),
]


def make_requests(classifier, **params):
    """Return one `(estimators, folds)` pair per unit, each with its own seed and epoch counts."""
    requests = []
    for seed, (row_count, column_count, class_count, unit_params) in enumerate(UNITS):
        fold = make_fold(n_classes=class_count, seed=seed, n_train=row_count)
        fold = replace(
            fold, X=fold.X[:, :column_count].copy(), X_test=fold.X_test[seed:, :column_count]
        )
        # Rounding differences grow during training, so only the first epochs are comparable.
        estimators = [
            classifier.build(epochs=epochs, random_state=seed, **unit_params, **params)
            for epochs in (1, 2 + seed)
        ]
        requests.append((estimators, [fold]))
    return requests


def score_singly(requests):
    """Return what `batch_path` should, from one plain fit for each estimator."""
    scores = []
    for estimators, (fold,) in requests:
        models = [estimator.fit(fold.X, fold.y) for estimator in estimators]
        scores.append(np.array([[model.decision_function(fold.X_test)] for model in models]))
    return scores
