import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from harness.evaluation.records import Predictions, SeriesKey
from harness.tracking.run_page import (
    FALSE_POSITIVE_RATES,
    compute_confusion_matrix,
    compute_roc_curve,
    find_top_features,
    render_run_page,
)


def test_compute_roc_curve_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    is_positive = rng.random(80) < 0.4
    scores = (rng.normal(size=80) + is_positive).round(1)
    weights = rng.random(80)
    false_rates, true_rates, _ = roc_curve(is_positive, scores, sample_weight=weights)
    expected = np.interp(FALSE_POSITIVE_RATES, false_rates, true_rates)
    np.testing.assert_allclose(compute_roc_curve(is_positive, scores, weights), expected)


def test_compute_confusion_matrix_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.integers(3, size=(2, 50))
    weights = rng.random(50)
    predictions = Predictions(np.arange(50), y_true, y_pred, np.zeros((50, 3)))
    expected = confusion_matrix(y_true, y_pred, sample_weight=weights, normalize="true")
    np.testing.assert_allclose(compute_confusion_matrix(predictions, weights), expected)


def test_render_run_page_escapes_user_text(run_small_study, disable_export):
    key = SeriesKey("ad-hc", "all", "lr")
    page = render_run_page(run_small_study(), key, {"<script>": 1.0}, [["<script>"], ["<script>"]])
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 3


def test_find_top_features_ranks_by_mean_over_classes(demo_results):
    rows = demo_results.importance.query(
        "task == 'three-class' and features == 'all' and classifier == 'lr'"
    )
    expected = rows.groupby("feature").mean_abs_shap.mean().nlargest(15)
    actual = find_top_features(demo_results)[SeriesKey("three-class", "all", "lr")]
    assert list(actual) == list(expected.index)
