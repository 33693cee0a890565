import threading

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import SVC

from harness import Classifier, check_classifier, get_classifier, raw_scores

shared_estimator = SVC()
lock = threading.Lock()


class FirstColumn(BaseEstimator):
    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return -X[:, 0]

    def predict(self, X):
        return (X[:, 0] < 0).astype(int)


class Unseeded(FirstColumn):
    def decision_function(self, X):
        return X[:, 0] + np.random.default_rng().random(len(X))


class Centering(FirstColumn):
    def decision_function(self, X):
        return X[:, 0] - X[:, 0].mean()


class SiteOffsets(FirstColumn):
    def fit(self, X, y, site):
        self.offsets_ = dict.fromkeys(site, 0.0)
        return self

    def decision_function(self, X, site):
        return -X[:, 0] + [self.offsets_[level] for level in site]


class AllInputs(FirstColumn):
    def fit(self, X, y, missing, feature_names, site, covariates):
        assert missing.shape == (len(site), len(feature_names)) == X.shape
        return self

    def decision_function(self, X, missing, covariates):
        return -X[:, 0] * ~missing[:, 0] + 0.1 * covariates["age"].to_numpy()


class SizeLimited(FirstColumn):
    def fit(self, X, y):
        assert len(X) <= 40 and X.shape[1] <= 3 and y.max() < 2
        return self


def score_first_column(estimators, folds):
    return [[fold.X_test[:, 0] for fold in folds] for _ in estimators]


def score_requests(requests):
    results = []
    for estimators, folds in requests:
        results.append(
            [
                [raw_scores(estimator.fit(fold.X, fold.y), fold.X_test) for fold in folds]
                for estimator in estimators
            ]
        )
    return results


def fit_each(estimators, folds):
    for estimator, fold in zip(estimators, folds):
        estimator.fit(fold.X, fold.y)


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"build": lambda: shared_estimator}, "fresh estimator"),
        ({"build": FirstColumn}, "two and three classes"),
        ({"build": Unseeded}, "random_state"),
        ({"build": Centering}, "row independence"),
        ({"build": lambda: lock and SVC()}, "reaches workers"),
        ({"unlabeled": True}, "treat y = -1 as unlabeled"),
        ({"gpu": True}, "device parameter"),
        ({"refit": {"trees": 3}}, "refit parameters"),
        ({"fast_path": score_first_column}, "make the fast path return what raw_scores gives"),
        ({"fast_path": lambda estimators, folds: []}, "one array for each estimator and fold"),
        ({"batch_path": lambda requests: score_requests(requests[:1])}, "for each request"),
        ({"batch_path": lambda requests: score_requests(requests[::-1])}, "make batch_path"),
        ({"batch_fit": lambda estimators, folds: fit_each(estimators, folds[::-1])}, "batch_fit"),
        ({"inputs": "missing"}, r"give fit\(\) a missing parameter"),
        ({"build": SiteOffsets, "inputs": "site", "max_classes": 2}, "new or unknown site"),
        ({"max_classes": 1}, "set max_classes to None or an integer >= 2, not 1"),
        ({"max_rows": 0}, "set max_rows"),
        ({"requires": "scikit-learn"}, "name the module to import"),
        ({"requires": "sklearn.no_such_module"}, "required modules: ModuleNotFoundError"),
    ],
)
def test_check_classifier_says_what_to_fix(fields, fix):
    with pytest.raises(ValueError, match=f"(?s)'faulty'.*{fix}"):
        check_classifier(Classifier("faulty", **{"build": SVC} | fields))


@pytest.mark.parametrize(
    "fields",
    [
        {"build": RidgeClassifier},
        {"build": SVC, "batch_path": score_requests, "batch_fit": fit_each, "requires": "sklearn"},
        {"build": SizeLimited, "max_rows": 40, "max_columns": 3, "max_classes": 2},
        {
            "build": AllInputs,
            "inputs": ("missing", "feature_names", "site", "covariates"),
            "max_classes": 2,
        },
    ],
)
def test_check_classifier_accepts_conforming_plugin(fields):
    check_classifier(Classifier("mine", **fields))


def test_check_classifier_accepts_derived_variant():
    def suggest_params(trial):
        return {"kernel": "poly", "degree": trial.suggest_int("degree", 1, 3)}

    check_classifier(get_classifier("svm").replace(name="poly", space=suggest_params))
