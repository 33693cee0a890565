import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.svm import SVC

from harness_plugins import S3VMClassifier
from harness_plugins.s3vm.solver import S3VMObjective
from tests.classifiers.synthetic_folds import make_fold

WEIGHTS = {"first": 0.3, "second": 0.7}


def compute_reference_kernel(kernel, A, B, modalities):
    K = np.zeros((len(A), len(B)))
    for name, columns in modalities.items():
        if kernel == "rbf":
            term = rbf_kernel(A[:, columns], B[:, columns], gamma=0.5 / len(columns))
        else:
            term = linear_kernel(A[:, columns], B[:, columns]) / len(columns)
        K += WEIGHTS[name] * term
    return K


def score_squared_hinge_svm(K, K_test, is_positive, row_costs):
    """Solve with libsvm: a squared hinge is a hard margin on the kernel `K + diag(1 / (2 C))`."""
    model = SVC(kernel="precomputed", C=1e6, tol=1e-8)
    model.fit(K + np.diag(1 / (2 * row_costs)), is_positive)
    return model.decision_function(K_test)


def compute_two_moons_accuracy(unlabeled_weight):
    """Return the mean test accuracy of five fits with three labelled rows per class."""
    X_test, y_test = make_moons(500, noise=0.06, random_state=9)
    model = S3VMClassifier(0.01, unlabeled_weight, kernel="rbf", gamma=10)
    accuracies = []
    for seed in range(5):
        X, y_true = make_moons(150, noise=0.06, random_state=seed)
        y = np.full(len(X), -1)
        for label in (0, 1):
            y[np.flatnonzero(y_true == label)[:3]] = label
        accuracies.append(model.fit(X, y).score(X_test, y_test))
    return np.mean(accuracies)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_zero_unlabeled_weight_matches_libsvm(kernel, n_classes):
    fold = make_fold(n_classes, n_train=70, separation=1.0)
    # Unequal classes, with unlabeled rows between the labelled ones.
    y = np.where((fold.y == 0) & (np.arange(70) < 40), -1, fold.y)
    X_labeled, y_labeled = fold.X[y >= 0], y[y >= 0]
    K = compute_reference_kernel(kernel, X_labeled, X_labeled, fold.modalities)
    K_test = compute_reference_kernel(kernel, fold.X_test, X_labeled, fold.modalities)
    class_weights = len(y_labeled) / (n_classes * np.bincount(y_labeled))
    row_costs = class_weights[y_labeled] / (2 * 0.4)
    labels = [1] if n_classes == 2 else range(n_classes)
    expected = [score_squared_hinge_svm(K, K_test, y_labeled == k, row_costs) for k in labels]

    model = S3VMClassifier(0.4, 0, kernel, modalities=fold.modalities, weights=WEIGHTS, tol=1e-14)
    model.fit(fold.X, y)

    actual = model.decision_function(fold.X_test)
    np.testing.assert_allclose(actual, np.column_stack(expected).squeeze(), atol=1e-4)


@pytest.mark.parametrize("unlabeled_weight", [0.0, 0.7])
def test_objective_gradient_matches_finite_differences(unlabeled_weight):
    rng = np.random.default_rng(0)
    objective = S3VMObjective(
        features=rng.normal(size=(20, 4)),
        signs=rng.choice([-1.0, 1.0], size=(12, 3)),
        sample_weight=rng.uniform(0.5, 1.5, size=(12, 1)),
        ridge=0.3,
    )
    coef = rng.normal(0, 0.4, size=(5, 3))
    expected = approx_fprime(
        coef.ravel(), lambda flat: objective.evaluate(flat.reshape(5, 3), unlabeled_weight)[0]
    )

    _, gradient = objective.evaluate(coef, unlabeled_weight)

    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-4)


def test_unlabeled_rows_improve_two_moons_accuracy():
    supervised_accuracy = compute_two_moons_accuracy(unlabeled_weight=0)
    semi_supervised_accuracy = compute_two_moons_accuracy(unlabeled_weight=1)
    assert semi_supervised_accuracy > supervised_accuracy + 0.05


def test_fit_keeps_mean_score_of_unlabeled_rows():
    fold = make_fold(n_classes=3, n_unlabeled=40, separation=1.0)
    supervised_scores, scores = (
        S3VMClassifier(unlabeled_weight=weight, kernel="rbf")
        .fit(fold.X, fold.y)
        .decision_function(fold.X[-40:])
        for weight in (0, 1)
    )
    np.testing.assert_allclose(scores.mean(axis=0), supervised_scores.mean(axis=0), atol=1e-8)
    assert np.abs(scores).mean() > np.abs(supervised_scores).mean()


@pytest.mark.parametrize(("kernel", "tolerance"), [("linear", 1e-4), ("rbf", 0.1)])
def test_max_centers_approximates_full_expansion(kernel, tolerance):
    fold = make_fold(n_train=200, n_unlabeled=80)
    exact_model = S3VMClassifier(kernel=kernel, tol=1e-12).fit(fold.X, fold.y)

    model = S3VMClassifier(kernel=kernel, tol=1e-12, max_centers=70).fit(fold.X, fold.y)

    expected = exact_model.decision_function(fold.X_test)
    assert len(model.X_) == 70
    np.testing.assert_allclose(model.decision_function(fold.X_test), expected, atol=tolerance)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_decision_function_is_finite_for_constant_features(kernel, value):
    model = S3VMClassifier(kernel=kernel, modalities={"MRI": [], "CSF": [0, 1]})
    model.fit(np.full((9, 2), value), [0, 1, -1] * 3)
    assert np.isfinite(model.decision_function(np.eye(2))).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "poly"}, "kernel must be .*, got 'poly'"),
        ({"ridge": 0}, "ridge must be > 0, got 0"),
        ({"unlabeled_weight": -1}, "unlabeled_weight must be >= 0, got -1"),
        ({"max_centers": 0}, "max_centers must be >= 1, got 0"),
    ],
)
def test_fit_rejects_invalid_parameter(params, message):
    fold = make_fold()
    with pytest.raises(ValueError, match=message):
        S3VMClassifier(**params).fit(fold.X, fold.y)
