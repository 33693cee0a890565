import numpy as np
import pytest
from scipy import stats

from harness.metrics.paired_tests import compute_paired_test


def simulate_models(class_sizes=(30, 50), seed=0):
    """Return labels, and the output of two correlated models with tied probabilities."""
    generator = np.random.default_rng(seed)
    y = np.repeat([0, 1], class_sizes)
    shared_noise = generator.normal(size=len(y))
    outputs = []
    for signal in (2.0, 1.0):
        scores = (signal * (y - 0.5) + shared_noise + generator.normal(size=len(y))).round(1)
        positive = stats.logistic.cdf(scores)
        outputs.append(((scores > 0).astype(int), np.column_stack([1 - positive, positive])))
    return y, *outputs


def run_test(metric, y, a, b):
    return compute_paired_test(metric, y, a, b, np.ones(len(y)), np.arange(len(y)))


def test_auc_test_equals_delong_on_all_pairs():
    y, a, b = simulate_models()
    kernels = np.array(
        [(np.sign(prob[y == 1, 1, None] - prob[y == 0, 1]) + 1) / 2 for _, prob in (a, b)]
    )
    covariance = np.cov(kernels.mean(axis=2)) / 50 + np.cov(kernels.mean(axis=1)) / 30
    aucs = kernels.mean(axis=(1, 2))
    expected = stats.norm(aucs[0] - aucs[1], np.sqrt([1, -1] @ covariance @ [1, -1]))

    values, difference = run_test("auc", y, a, b)

    assert values == pytest.approx(aucs)
    assert (difference.ci_low, difference.ci_high) == pytest.approx(expected.interval(0.95))
    assert difference.p == pytest.approx(2 * expected.cdf(0))


def test_balanced_accuracy_error_combines_paired_errors_of_the_classes():
    y, a, b = simulate_models()
    gains = (a[0] == y).astype(int) - (b[0] == y)
    _, difference = run_test("balanced_accuracy", y, a, b)
    assert difference.mean == pytest.approx((gains[y == 0].mean() + gains[y == 1].mean()) / 2)
    expected = np.hypot(stats.sem(gains[y == 0]), stats.sem(gains[y == 1])) / 2
    assert difference.standard_error == pytest.approx(expected)


def test_repeated_visits_add_no_evidence():
    y, a, b = simulate_models()
    rows = np.repeat(np.arange(len(y)), 3)
    visits = [(y_pred[rows], y_prob[rows]) for y_pred, y_prob in (a, b)]
    _, difference = compute_paired_test("auc", y[rows], *visits, np.full(len(rows), 1 / 3), rows)
    assert difference.p == pytest.approx(run_test("auc", y, a, b)[1].p)


@pytest.mark.parametrize("class_sizes", [(0, 20), (1, 20)])
def test_too_small_class_gives_no_p_value(class_sizes):
    _, difference = run_test("auc", *simulate_models(class_sizes))
    assert np.isnan(difference.p)
