import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from harness_plugins import ForestClassifier
from harness_plugins.trees import build_random_forest


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("splitter", "reference_class"),
    [("best", RandomForestClassifier), ("random", ExtraTreesClassifier)],
)
def test_predict_proba_matches_sklearn_forest(splitter, reference_class, n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes + 1, size=400) % n_classes
    X, X_test = rng.normal(size=(2, len(y), 9))
    X[:, 0] += 0.5 * y
    # Large leaves rule out ties between splits.
    params = {"n_estimators": 5, "min_samples_leaf": 30, "max_depth": 3, "random_state": 0}
    reference = reference_class(class_weight="balanced", **params).fit(X, y)

    model = ForestClassifier(splitter=splitter, **params).fit(X, y)

    np.testing.assert_allclose(model.predict_proba(X_test), reference.predict_proba(X_test))


def test_build_random_forest_defaults_to_sklearn():
    assert type(build_random_forest(criterion="entropy")) is RandomForestClassifier


@pytest.mark.parametrize("name", ["n_estimators", "min_samples_leaf", "splitter"])
def test_fit_rejects_invalid_parameter(name):
    with pytest.raises(ValueError, match=name):
        ForestClassifier(**{name: 0}).fit(np.eye(4), [0, 1] * 2)
