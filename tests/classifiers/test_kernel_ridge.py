import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

from harness_plugins import KernelRidgeClassifier
from harness_plugins.kernel_blocks import split_stratified_blocks
from tests.classifiers.synthetic_folds import make_fold


def compute_reference_scores(X, y, X_test, power):
    one_hot = np.eye(3)[y]
    Y = one_hot / one_hot.mean(axis=0) - 1
    correlations = np.corrcoef(X, Y, rowvar=False)[: X.shape[1], X.shape[1] :]
    weights = np.sqrt(np.mean(correlations**2, axis=1)) ** power
    weights /= np.sqrt(np.sum(weights**2))

    centerer = KernelCenterer()
    K = centerer.fit_transform(rbf_kernel(X * weights, gamma=0.4))
    K_test = centerer.transform(rbf_kernel(X_test * weights, X * weights, gamma=0.4))
    model = KernelRidge(alpha=2 * K.diagonal().mean(), kernel="precomputed").fit(K, Y)
    class_mean_scores = [model.predict(K[y == label]).mean(axis=0) for label in range(3)]
    return model.predict(K_test) - np.mean(class_mean_scores, axis=0)


@pytest.mark.parametrize("power", [0, 0.5, 2])
@pytest.mark.parametrize("n_features", [4, 80])
def test_decision_function_matches_sklearn_kernel_ridge(n_features, power):
    y = np.repeat([0, 1, 2], [25, 10, 5])
    X, X_test = np.random.default_rng(0).normal(size=(2, len(y), n_features))
    expected = compute_reference_scores(X, y, X_test, power)

    model = KernelRidgeClassifier(ridge=2, gamma=0.4, power=power).fit(X, y)

    np.testing.assert_allclose(model.decision_function(X_test), expected, atol=1e-9)


def test_decision_function_averages_blocks():
    fold = make_fold(n_classes=3)
    block_scores = []
    for rows in split_stratified_blocks(fold.y, 4):
        block_model = KernelRidgeClassifier(power=0).fit(fold.X[rows], fold.y[rows])
        block_scores.append(block_model.decision_function(fold.X_test))

    model = KernelRidgeClassifier(power=0, n_blocks=4).fit(fold.X, fold.y)

    expected = np.mean(block_scores, axis=0)
    np.testing.assert_allclose(model.decision_function(fold.X_test), expected, atol=1e-9)


def test_decision_function_is_finite_for_constant_features():
    model = KernelRidgeClassifier(power=2).fit(np.ones((8, 2)), [0, 1] * 4)
    assert np.isfinite(model.decision_function(np.eye(2))).all()


@pytest.mark.parametrize(
    ("name", "value"), [("ridge", 0), ("gamma", 0), ("power", -1), ("n_blocks", 0)]
)
def test_fit_rejects_invalid_parameter(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*, got {value}"):
        KernelRidgeClassifier(**{name: value}).fit(np.eye(4), [0, 1] * 2)
