import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from harness import Metric, check_metric
from harness.plugin_api.registry import get_default_registry


def compute_error_rate(y_true, y_pred, y_prob, sample_weight):
    return ((y_true != y_pred) * sample_weight).sum() / sample_weight.sum()


def compute_kappa(y_true, y_pred, y_prob, sample_weight):
    return cohen_kappa_score(y_true, y_pred, sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"greater_is_better": True}, "set greater_is_better=False"),
        ({"bounds": (0, 0.5)}, "widen bounds"),
        ({"bounds": (1, 0)}, r"give bounds as \(lowest, highest\)"),
        ({"vectorized": True}, "remove vectorized=True"),
        ({"function": lambda y_true, y_pred, *_: np.mean(y_true != y_pred)}, "weight each row"),
        ({"function": lambda y_true, y_pred, *_: y_true != y_pred}, "a single number"),
        ({"function": lambda *_: np.nan}, "NaN only where it is undefined"),
    ],
)
def test_check_metric_says_what_to_fix(fields, fix):
    defaults = {"function": compute_error_rate, "greater_is_better": False}
    with pytest.raises(ValueError, match=f"(?s)'faulty'.*{fix}"):
        check_metric(Metric("faulty", "Faulty", **defaults | fields))


def test_check_metric_accepts_wrapped_scikit_learn_metric():
    check_metric(Metric("kappa", "Kappa", compute_kappa, bounds=(-1, 1)))


def test_check_metric_accepts_built_in_metrics():
    metrics = get_default_registry().metrics
    assert "auc" in metrics
    for metric in metrics.values():
        check_metric(metric)
