import numpy as np
import pytest

from harness import get_classifier
from harness_plugins.boosting import build_lightgbm, build_sklearn_boosting
from harness_plugins.boosting.lightgbm_training import train_booster
from tests.classifiers.synthetic_folds import make_fold


@pytest.mark.parametrize("n_classes", [2, 3])
def test_low_overhead_boosting_matches_sklearn(n_classes):
    fold = make_fold(n_classes=n_classes, n_train=301, separation=0.7)
    # Large leaves rule out ties between splits.
    params = {"n_estimators": 15, "min_samples_leaf": 30, "max_depth": 2, "random_state": 0}
    reference = build_sklearn_boosting(**params).fit(fold.X, fold.y)

    model = build_sklearn_boosting(low_overhead=True, **params).fit(fold.X, fold.y)

    expected = reference.decision_function(fold.X_test)
    np.testing.assert_allclose(model.decision_function(fold.X_test), expected, atol=1e-9)


def test_low_overhead_boosting_fits_each_tree_on_subsample():
    fold = make_fold(n_train=100)
    model = build_sklearn_boosting(low_overhead=True, n_estimators=3, subsample=0.6)

    model.fit(fold.X, fold.y)

    assert [tree.n_node_samples[0] for ((tree, _),) in model.stages_] == [60, 60, 60]


@pytest.mark.parametrize("name", ["gb", "lgb"])
def test_build_divides_rounds_into_substeps(name):
    estimator = get_classifier(name).build(n_estimators=10, learning_rate=0.2, substeps=4)
    assert (estimator.n_estimators, estimator.learning_rate) == (40, 0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_train_booster_matches_fit_on_shared_fold(n_classes):
    fold = make_fold(n_classes=n_classes, n_train=91, separation=1.0)
    variants = [
        {"min_child_samples": 30},
        {"min_child_samples": 2, "extra_trees": True, "colsample_bytree": 0.5},
        {"max_bin": 4},
        {"subsample": 0.5, "subsample_freq": 1},
        {"class_weight": {0: 3.0}},
        {"feature_pre_filter": True},
    ]
    for variant in variants:
        params = {"n_estimators": 8, "feature_pre_filter": False, "n_jobs": 1, "random_state": 0}
        reference = build_lightgbm(**params | variant).fit(fold.X, fold.y)

        booster = train_booster(build_lightgbm(**params | variant), fold)

        expected = reference.booster_.predict(fold.X_test)
        np.testing.assert_array_equal(booster.predict(fold.X_test), expected, err_msg=str(variant))
