from functools import partial

import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import euclidean_distances, linear_kernel, rbf_kernel
from sklearn.neighbors import kneighbors_graph

from harness_plugins import MLapRLSClassifier
from harness_plugins.rls import kernels

N_SAMPLES = 50
N_LABELED = 30
WEIGHTS = {"MRI": 0.3, "CSF": 0.7}
REFERENCE_KERNELS = {
    "linear": linear_kernel,
    "rbf": partial(rbf_kernel, gamma=0.5),
}

parametrize_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf"])
# The linear kernel is solved in the primal with 8 features, and in the dual with 80.
parametrize_feature_count = pytest.mark.parametrize("n_features", [8, 80])


def make_dataset(n_features, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_SAMPLES, n_features))
    y = np.arange(N_SAMPLES) % n_classes
    y[N_LABELED:] = -1
    columns = np.arange(n_features)
    modalities = {"MRI": columns[:-3], "CSF": columns[-3:]}
    return X, y, modalities


def sum_over_modalities(pairwise_function, A, B, modalities):
    total = np.zeros((len(A), len(B)))
    for name, columns in modalities.items():
        scale = np.sqrt(len(columns))
        scaled_A = A[:, columns] / scale
        scaled_B = B[:, columns] / scale
        total += WEIGHTS[name] * pairwise_function(scaled_A, scaled_B)
    return total


def compute_reference_laplacian(X, modalities):
    distances = sum_over_modalities(euclidean_distances, X, X, modalities)
    graph = kneighbors_graph(distances, n_neighbors=6, mode="distance", metric="precomputed")
    squared_distances = graph.data**2
    graph.data = np.exp(-squared_distances / squared_distances.mean())
    symmetric_graph = graph.maximum(graph.T)
    return laplacian(symmetric_graph.toarray())


def compute_objective_gradient(alpha, K, L, y, ridge, graph):
    """Return the gradient of Eq. 3 of Zhang and Shen (2011) with respect to `alpha`."""
    is_labeled = y != -1
    J = np.diag(is_labeled.astype(float))
    Y = np.where(is_labeled, 2.0 * y - 1, 0)
    gamma_a = ridge / N_LABELED
    gamma_b = graph * N_SAMPLES**2 / N_LABELED

    residuals = Y - J @ K @ alpha
    loss_gradient = -2 / N_LABELED * K @ J @ residuals
    ridge_gradient = 2 * gamma_a * K @ alpha
    graph_gradient = 2 * gamma_b / N_SAMPLES**2 * K @ L @ K @ alpha
    return loss_gradient + ridge_gradient + graph_gradient


def compute_two_moons_accuracy(graph):
    """Return the mean test accuracy of five fits with two labelled rows per class."""
    X_test, y_test = make_moons(500, noise=0.06, random_state=9)
    model = MLapRLSClassifier(ridge=1e-3, graph=graph, kernel="rbf", gamma=10, n_neighbors=8)
    accuracies = []
    for seed in range(5):
        X, y_true = make_moons(300, noise=0.06, random_state=seed)
        y = np.full(len(X), -1)
        for label in (0, 1):
            labeled_indices = np.flatnonzero(y_true == label)[:2]
            y[labeled_indices] = label
        model.fit(X, y)
        accuracies.append(model.score(X_test, y_test))
    return np.mean(accuracies)


@parametrize_feature_count
@parametrize_kernel
def test_fit_minimizes_published_objective(kernel, n_features, monkeypatch):
    monkeypatch.setattr(kernels, "GRAPH_BLOCK_SIZE", 16)
    X, y, modalities = make_dataset(n_features)
    K = sum_over_modalities(REFERENCE_KERNELS[kernel], X, X, modalities)
    L = compute_reference_laplacian(X, modalities)

    model = MLapRLSClassifier(kernel=kernel, modalities=modalities, weights=WEIGHTS)
    model.fit(X, y)

    alpha = model.dual_coef_[:, 0]
    gradient = compute_objective_gradient(alpha, K, L, y, ridge=0.05, graph=0.05)
    np.testing.assert_allclose(gradient, 0, atol=1e-8)


@parametrize_feature_count
@parametrize_kernel
def test_decision_function_matches_dual_expansion(kernel, n_features):
    X, y, modalities = make_dataset(n_features)
    K = sum_over_modalities(REFERENCE_KERNELS[kernel], X, X, modalities)

    model = MLapRLSClassifier(kernel=kernel, modalities=modalities, weights=WEIGHTS)
    model.fit(X, y)

    expected = K @ model.dual_coef_[:, 0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-8)


@parametrize_feature_count
@parametrize_kernel
def test_mrls_matches_kernel_ridge(kernel, n_features):
    X, y, modalities = make_dataset(n_features, n_classes=3)
    K = sum_over_modalities(REFERENCE_KERNELS[kernel], X, X[:N_LABELED], modalities)
    one_hot = np.eye(3)[y[:N_LABELED]]
    reference = KernelRidge(alpha=0.3, kernel="precomputed")
    reference.fit(K[:N_LABELED], 2 * one_hot - 1)

    model = MLapRLSClassifier(
        ridge=0.3,
        graph=0,
        kernel=kernel,
        modalities=modalities,
        weights=WEIGHTS,
        balanced=False,
    )
    model.fit(X, y)

    np.testing.assert_allclose(model.decision_function(X), reference.predict(K), atol=1e-9)


def test_unlabeled_rows_improve_two_moons_accuracy():
    supervised_accuracy = compute_two_moons_accuracy(graph=0)
    semi_supervised_accuracy = compute_two_moons_accuracy(graph=1)
    assert semi_supervised_accuracy > 0.97
    assert semi_supervised_accuracy > supervised_accuracy + 0.1


def test_predict_equalizes_recall_of_imbalanced_classes():
    y = np.repeat([1, 0], [400, 3600])
    rng = np.random.default_rng(0)
    X = rng.normal(loc=1.5 * y[:, None], size=(len(y), 2))
    X -= X.mean(axis=0)

    model = MLapRLSClassifier(graph=0).fit(X, y)

    majority_recall, minority_recall = recall_score(y, model.predict(X), average=None)
    assert minority_recall == pytest.approx(majority_recall, abs=0.08)


@pytest.mark.parametrize("weights", [{"MRI": 1, "CSF": 0}, WEIGHTS])
@parametrize_kernel
def test_decision_function_is_finite_for_degenerate_data(kernel, weights):
    modalities = {"MRI": [], "CSF": [0, 1]}
    identical_rows = np.ones((9, 2))
    y = [0, 1, -1] * 3

    model = MLapRLSClassifier(kernel=kernel, modalities=modalities, weights=weights)
    model.fit(identical_rows, y)

    scores = model.decision_function(np.eye(2))
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "poly"}, "kernel must be .*, got 'poly'"),
        ({"ridge": 0}, "ridge must be > 0, got 0"),
        ({"graph": -1}, "graph must be >= 0, got -1"),
        ({"weights": {"MRI": 1}}, r"weights must have the keys .*, got \['MRI'\]"),
        ({"weights": {"MRI": 1, "CSF": -1}}, r"weights\['CSF'\] must be >= 0, got -1"),
    ],
)
def test_fit_rejects_invalid_parameter(params, message):
    X, y, modalities = make_dataset(n_features=8)
    model = MLapRLSClassifier(modalities=modalities, **params)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_fit_rejects_single_labeled_class():
    with pytest.raises(ValueError, match=r"more than one class, got \[1\]"):
        MLapRLSClassifier().fit(np.eye(4), [1, 1, -1, -1])
