import threading

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import FunctionTransformer

from harness import PreprocessingStep, check_preprocessor
from harness.conformance.runner import run_checks
from harness.preprocessing.steps import harness_preprocessors

shared_transformer = PCA(2)


class HoldsLock(FunctionTransformer):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return self


def wrap_function(function):
    return lambda: FunctionTransformer(function)


@pytest.mark.parametrize(
    ("build", "fix"),
    [
        (lambda: shared_transformer, "fresh transformer"),
        (lambda: object(), r"fit\(X, y\) and transform\(X\)"),
        (wrap_function(lambda X: X[:, : len(X) // 10]), r"choose the columns in fit\(\)"),
        (wrap_function(lambda X: np.where(X > 2, np.nan, X)), "non-finite"),
        (wrap_function(lambda X: X + np.random.default_rng().random()), "random_state"),
        (wrap_function(lambda X: X - X.mean(axis=0)), "row independence"),
        (HoldsLock, "fitted transformer pickles"),
    ],
)
def test_check_preprocessor_says_what_to_fix(build, fix):
    with pytest.raises(ValueError, match=f"(?s)'faulty'.*{fix}"):
        check_preprocessor(PreprocessingStep("faulty", build))


@pytest.mark.parametrize("order", [1, 100])
@pytest.mark.parametrize("build", [SelectKBest, lambda: PCA(20), wrap_function(np.abs)])
def test_check_preprocessor_accepts_scikit_learn_transformer(build, order):
    check_preprocessor(PreprocessingStep("mine", build, order, default=False))


@pytest.mark.parametrize("step", harness_preprocessors(), ids=lambda step: step.name)
def test_run_checks_passes_built_in_step(step):
    assert {result.status for result in run_checks(step)} == {"passed"}


def test_run_checks_does_not_pass_step_that_never_applies():
    results = run_checks(PreprocessingStep("never", PCA, applies=lambda spec: False))
    assert [result.title for result in results if result.status == "passed"] == ["reaches workers"]
