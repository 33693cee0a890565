import numpy as np
import pytest

from harness_plugins import ElasticNetClassifier


def make_dataset(n_features, class_sizes):
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    X = np.random.default_rng(0).normal(loc=2, size=(len(y), n_features))
    X[:, 0] += y
    return X, y


@pytest.mark.parametrize("n_features", [5, 120])
@pytest.mark.parametrize("class_sizes", [(35, 15), (25, 15, 10)])
def test_fit_satisfies_optimality_conditions(n_features, class_sizes):
    X, y = make_dataset(n_features, class_sizes)
    one_hot = np.eye(len(class_sizes))[y]
    Y = one_hot / one_hot.mean(axis=0) - 1
    if len(class_sizes) == 2:
        Y = (Y[:, 1:] - Y[:, :1]) / 2
    centered_X = X - X.mean(axis=0)
    l1_penalty = 0.3 * np.linalg.norm(centered_X.T @ Y / len(y), axis=1).max()
    l2_penalty = l1_penalty * (1 - 0.8) / 0.8

    coef = ElasticNetClassifier(penalty=0.3, l1_ratio=0.8, tol=1e-12).fit(X, y).coef_.T

    descent = centered_X.T @ (Y - centered_X @ coef) / len(y) - l2_penalty * coef
    norms = np.linalg.norm(coef, axis=1)
    is_selected = norms > 0
    directions = coef[is_selected] / norms[is_selected, None]
    assert 0 < is_selected.sum() < n_features
    np.testing.assert_allclose(descent[is_selected], l1_penalty * directions, atol=1e-6)
    assert np.linalg.norm(descent[~is_selected], axis=1).max() <= l1_penalty


def test_decision_boundary_is_midway_between_classes():
    X, y = make_dataset(5, (45, 5))
    scores = ElasticNetClassifier().fit(X, y).decision_function(X)
    assert scores[y == 1].mean() == pytest.approx(-scores[y == 0].mean())


def test_decision_function_is_zero_for_constant_features():
    model = ElasticNetClassifier().fit(np.ones((8, 2)), [0, 1] * 4)
    assert not model.decision_function(np.eye(2)).any()


@pytest.mark.parametrize(("name", "value"), [("penalty", 0), ("l1_ratio", 0), ("l1_ratio", 2)])
def test_fit_rejects_invalid_parameter(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*, got {value}"):
        ElasticNetClassifier(**{name: value}).fit(np.eye(4), [0, 1] * 2)
