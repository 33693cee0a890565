import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import log_loss

from harness.model_selection import calibration
from harness.model_selection.calibration import fit_calibrations

ROW_COUNT = 200
WEIGHTS = np.ones(ROW_COUNT)


def make_scores(class_count):
    generator = np.random.default_rng(0)
    class_sizes = np.arange(1, class_count + 1)
    y = generator.choice(class_count, ROW_COUNT, p=class_sizes / class_sizes.sum())
    return generator.normal(size=(ROW_COUNT, class_count)) + 1.5 * np.eye(class_count)[y], y


@pytest.mark.parametrize("class_count", [2, 3])
def test_fit_calibrations_matches_maximum_likelihood(class_count, monkeypatch):
    monkeypatch.setattr(calibration, "L2_PENALTY", 1e-6)
    scores, y = make_scores(class_count)

    def predict(coefficients):
        return softmax(coefficients[0] * scores + coefficients[1:], axis=1)

    optimum = minimize(lambda x: log_loss(y, predict(x)), np.zeros(class_count + 1), tol=1e-9)
    (fitted,), _ = fit_calibrations(scores[None], y, WEIGHTS)
    np.testing.assert_allclose(fitted.compute_probabilities(scores), predict(optimum.x), atol=1e-4)


@pytest.mark.parametrize("class_count", [2, 3])
def test_fit_calibrations_returns_class_balanced_log_loss(class_count):
    scores, y = make_scores(class_count)
    (fitted,), (loss,) = fit_calibrations(scores[None], y, WEIGHTS)
    priors = np.bincount(y) / ROW_COUNT
    balanced = softmax(np.log(fitted.compute_probabilities(scores) / priors), axis=1)
    assert loss == pytest.approx(log_loss(y, balanced, sample_weight=1 / priors[y]))


@given(st.floats(1e-4, 1e4), st.floats(-100, 100))
def test_fit_calibrations_ignores_scale_and_offset(scale, offset):
    scores, y = make_scores(3)
    shifted_scores = scores * scale + [offset, 0, 0]
    (original, shifted), _ = fit_calibrations(np.array([scores, shifted_scores]), y, WEIGHTS)
    np.testing.assert_allclose(
        shifted.compute_probabilities(shifted_scores),
        original.compute_probabilities(scores),
        atol=1e-6,
    )


def test_fit_calibrations_handles_constant_inverted_and_separable_scores():
    scores, y = make_scores(2)
    candidates = np.array([0 * scores, -scores, 1e6 * np.eye(2)[y]])
    calibrations, losses = fit_calibrations(candidates, y, WEIGHTS)
    assert all(fitted.slope > 0 for fitted in calibrations)
    np.testing.assert_allclose(losses, [np.log(2), np.log(2), 0], atol=0.02)


def test_constant_scores_do_not_amplify_later_scores():
    _, y = make_scores(2)
    (fitted,), _ = fit_calibrations(np.zeros((1, ROW_COUNT, 2)), y, WEIGHTS)
    probabilities = fitted.compute_probabilities(np.array([[0.0, 3.0]]))
    assert probabilities[0] == pytest.approx(np.bincount(y) / ROW_COUNT, abs=0.01)
