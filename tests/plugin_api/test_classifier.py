import pytest
from optuna.trial import FixedTrial
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from harness import Classifier, Path, Shape, get_classifier
from harness.plugin_api.estimator_utils import build_estimator

SHAPE = Shape(rows=100, columns=20, classes=3, modalities={"MRI": 20})


def test_replace_keeps_fast_path_with_new_space():
    svm = get_classifier("svm")
    assert svm.replace(space=lambda trial: {}).fast_path is svm.fast_path


def test_replace_drops_fast_path_with_new_build():
    assert get_classifier("svm").replace(build=SVC).fast_path is None


def test_suggest_expands_trial_along_path():
    classifier = Classifier("svc", SVC, lambda trial: {"degree": 2}, path=Path("C", [1, 10]))
    expected = [{"degree": 2, "C": 1}, {"degree": 2, "C": 10}]
    assert classifier.suggest(FixedTrial({}), SHAPE) == expected


def test_suggest_lets_space_override_path():
    classifier = Classifier(
        "svc", SVC, lambda trial, shape: {"C": shape.classes}, path=Path("C", [1, 10])
    )
    assert classifier.suggest(FixedTrial({}), SHAPE) == [{"C": 3}]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"requires": "no_such_library"}, "it needs the package no_such_library"),
        ({"max_rows": 99}, "at most 99 rows, and the problem has 100"),
        ({"max_columns": 19}, "at most 19 columns"),
        ({"max_classes": 2}, "at most 2 classes"),
    ],
)
def test_get_skip_reason_names_limit(fields, reason):
    assert reason in Classifier("svc", SVC, **fields).get_skip_reason(SHAPE)


def test_get_skip_reason_is_none_at_limits():
    classifier = Classifier("svc", SVC, requires="sklearn", max_rows=100, max_columns=20)
    assert classifier.get_skip_reason(SHAPE) is None


def test_classifier_rejects_unknown_input():
    with pytest.raises(ValueError, match="got 'labels'"):
        Classifier("svc", SVC, inputs=["labels"])


def test_build_estimator_seeds_nested_estimators():
    classifier = Classifier("pipeline", lambda: make_pipeline(DecisionTreeClassifier()))
    assert build_estimator(classifier, {}, seed=7)[0].random_state == 7
