import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from harness_plugins import DWSClassifier, NetworkClassifier
from tests.classifiers.synthetic_folds import get_test_labels, make_fold


def fit_with_batch_norm(fold):
    model = DWSClassifier(
        batch_size=32,
        batch_norm=True,
        epochs=3,
        validation_fraction=0,
        random_state=0,
    )
    return model.fit(fold.X, fold.y)


@pytest.mark.parametrize(
    "n_train",
    [
        pytest.param(33, id="one-remaining-row"),
        pytest.param(20, id="fewer-rows-than-batch-size"),
    ],
)
def test_fit_accepts_incomplete_last_batch(n_train):
    fold = make_fold(n_train=n_train)
    model = fit_with_batch_norm(fold)
    assert np.isfinite(model.predict_proba(fold.X_test)).all()


def test_predict_proba_is_independent_of_other_rows():
    fold = make_fold(n_train=33)
    model = fit_with_batch_norm(fold)
    expected = model.predict_proba(fold.X_test)[:1]

    actual = model.predict_proba(fold.X_test[:1])

    np.testing.assert_allclose(actual, expected)


def test_fit_stops_early_on_uninformative_labels():
    fold = make_fold()
    uninformative_y = np.arange(len(fold.X)) // 7 % 2
    model = NetworkClassifier(epochs=100, random_state=0)
    model.fit(fold.X, uninformative_y)
    assert model.n_iter_ < 40


def test_fit_trains_with_gradients_disabled():
    fold = make_fold()
    with torch.no_grad():
        model = NetworkClassifier(epochs=3, random_state=0).fit(fold.X, fold.y)
    assert model.score(fold.X_test, get_test_labels()) > 0.9


def make_wide_data():
    """Return 200 rows of 400 features, of which the first four separate the classes."""
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 400))
    X[:, :4] += 3 * y[:, None] - 1.5
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def test_relevance_power_improves_auc_on_sparse_signal():
    X, y = make_wide_data()
    aucs = []
    for power in (0.0, 2.0):
        model = NetworkClassifier(
            hidden=(16,), learning_rate=0.01, epochs=8, relevance_power=power, random_state=0
        )
        model.fit(X[:60], y[:60])
        aucs.append(roc_auc_score(y[60:], model.decision_function(X[60:])))
    assert aucs[1] > aucs[0] + 0.05


def test_row_space_limits_first_layer_to_row_count():
    X, y = make_wide_data()
    model = DWSClassifier(hidden=(16,), epochs=1, validation_fraction=0, row_space=True)
    model.fit(X[:40], y[:40])
    assert model.network_.linear_layers[0].weight.shape == (1, 40, 16)


def test_custom_loss_receives_untransformed_features():
    X, y = make_wide_data()
    batches = []

    def record_batch(logits, y, X):
        batches.append(X.numpy())
        return logits.sum()

    model = NetworkClassifier(
        record_batch, epochs=1, validation_fraction=0, relevance_power=2.0, row_space=True
    )
    model.fit(X[:24], y[:24])

    np.testing.assert_allclose(np.sort(batches[0], axis=0), np.sort(X[:24], axis=0), atol=1e-6)


def test_fit_learns_with_geomloss_solver():
    fold = make_fold()
    model = DWSClassifier(solver="geomloss", epochs=3, random_state=0)
    model.fit(fold.X, fold.y)
    assert model.score(fold.X_test, get_test_labels()) > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", 0),
        ("batch_size", 0),
        ("dropout", 1),
        ("dropout", -0.1),
        ("validation_fraction", 1),
        ("validation_fraction", -0.1),
        ("relevance_power", -1),
        ("cost", "cosine"),
    ],
)
def test_fit_rejects_invalid_parameter(name, value):
    fold = make_fold()
    model = DWSClassifier(**{name: value})
    with pytest.raises(ValueError, match=f"{name} must be .*, got {value!r}"):
        model.fit(fold.X, fold.y)
