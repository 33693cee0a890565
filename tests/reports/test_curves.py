import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from harness import SeriesKey
from harness_reports import curves

KEY = SeriesKey("three-class", "all", "lr")


def test_compute_roc_curve_encloses_the_auc():
    generator = np.random.default_rng(0)
    is_positive = np.arange(80) % 3 == 0
    scores = generator.normal(is_positive).round(1)
    weights = generator.uniform(0.2, 1, 80)
    grid = np.linspace(0, 1, 20001)
    curve = curves.compute_roc_curve(is_positive, scores, weights, grid)
    expected = roc_auc_score(is_positive, scores, sample_weight=weights)
    assert np.trapezoid(curve, grid) == pytest.approx(expected, abs=1e-3)


def test_compute_split_roc_curves_enclose_the_reported_auc(demo_results):
    mean_curve = curves.compute_split_roc_curves(demo_results, KEY).mean(axis=0)
    expected = demo_results.estimate_score(KEY, "auc").mean
    assert np.trapezoid(mean_curve, curves.ROC_GRID) == pytest.approx(expected, abs=0.01)


def test_compute_confusion_shares_matches_scikit_learn(demo_results):
    predictions = demo_results.pool_predictions(KEY)
    expected = confusion_matrix(predictions.y_true, predictions.y_pred, normalize="true")
    np.testing.assert_allclose(curves.compute_confusion_shares(demo_results, KEY), expected)


def test_compute_calibration_curve_averages_to_the_class_share(demo_results):
    curve = curves.compute_calibration_curve(demo_results, KEY)
    np.testing.assert_allclose(curve.mean(axis=0), [1 / 3, 1 / 3], atol=1e-3)
