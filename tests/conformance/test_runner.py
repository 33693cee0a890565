import pytest
from sklearn.linear_model import RidgeClassifier

from harness import Classifier
from harness.conformance.runner import run_checks
from harness.conformance.status import CheckStatus


def test_run_checks_passes_required_checks_and_skips_undeclared_abilities():
    results = run_checks(Classifier("ridge", RidgeClassifier))
    assert [(result.title, result.status) for result in results] == [
        ("fresh estimators", "passed"),
        ("reaches workers", "passed"),
        ("two and three classes", "passed"),
        ("same seed same result", "passed"),
        ("row independence", "passed"),
        ("refit parameters", "not applicable"),
        ("unlabeled rows", "not applicable"),
        ("device parameter", "not applicable"),
        ("fast path equals plain path", "not applicable"),
        ("batch path equals plain path", "not applicable"),
        ("batch fit equals plain fit", "not applicable"),
        ("declared inputs", "not applicable"),
        ("size limits", "not applicable"),
        ("required modules", "not applicable"),
    ]


def test_run_checks_passes_nothing_without_a_required_module():
    results = list(run_checks(Classifier("absent", RidgeClassifier, requires="no_such_module")))
    assert {result.status for result in results} == {CheckStatus.NOT_APPLICABLE}
    assert "needs the package no_such_module" in results[0].message


def test_run_checks_states_the_rule_after_an_exception():
    result = next(run_checks(Classifier("broken", lambda: 1 / 0)))
    assert result.status is CheckStatus.FAILED
    assert result.message.startswith("ZeroDivisionError: division by zero. The rule: build()")


def test_run_checks_rejects_other_objects():
    with pytest.raises(TypeError, match="got 'lr'"):
        next(run_checks("lr"))
