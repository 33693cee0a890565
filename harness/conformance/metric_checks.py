"""The rules for a metric. Each failure says how to fix it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness.conformance.check import Check, is_close, require
from harness.plugin_api.metric import Metric
from harness.utils.signatures import has_parameter

ROW_COUNT = 120
CLASS_COUNTS = (2, 3)
GOOD_SIGNAL = 3.0
POOR_SIGNAL = -3.0
BOUND_TOLERANCE = 1e-9


@dataclass(frozen=True)
class _Sample:
    y_true: np.ndarray
    y_prob: np.ndarray
    weights: np.ndarray

    def evaluate(self, metric: Metric) -> np.ndarray:
        class_count = self.y_prob.shape[1]
        keywords = {}
        if has_parameter(metric.function, "class_priors"):
            keywords["class_priors"] = np.full(class_count, 1 / class_count)
        y_pred = self.y_prob.argmax(axis=1)
        value = metric.function(self.y_true, y_pred, self.y_prob, self.weights, **keywords)
        return np.asarray(value, dtype=float)


def _make_sample(class_count: int, signal: float) -> _Sample:
    """Return predictions whose logit of the true class is raised by `signal`."""
    y_true = np.arange(ROW_COUNT) % class_count
    noise = np.random.default_rng(0).normal(size=(ROW_COUNT, class_count))
    odds = np.exp(noise + signal * np.eye(class_count)[y_true])
    return _Sample(y_true, odds / odds.sum(axis=1, keepdims=True), np.ones(ROW_COUNT))


def _iterate_samples() -> Iterator[_Sample]:
    for class_count in CLASS_COUNTS:
        for signal in (POOR_SIGNAL, 0.0, 1.0, GOOD_SIGNAL):
            yield _make_sample(class_count, signal)


def check_scalar(metric: Metric) -> None:
    """The function returns one number, or NaN, for two and for three classes."""
    values = [sample.evaluate(metric) for sample in _iterate_samples()]
    require(all(value.ndim == 0 for value in values), "make the function return a single number")
    require(not np.isnan(values).all(), "make the function return NaN only where it is undefined")


def check_direction(metric: Metric) -> None:
    """Mostly correct predictions do not score worse than mostly wrong ones."""
    sign = 1 if metric.greater_is_better else -1
    for class_count in CLASS_COUNTS:
        good_value = _make_sample(class_count, GOOD_SIGNAL).evaluate(metric)
        poor_value = _make_sample(class_count, POOR_SIGNAL).evaluate(metric)
        require(
            not sign * good_value < sign * poor_value,
            f"set greater_is_better={not metric.greater_is_better}, since good predictions "
            f"score {good_value:.3g} and poor ones {poor_value:.3g}",
        )


def check_bounds(metric: Metric) -> None:
    """`bounds` is (lowest, highest), and holds every value."""
    lowest, highest = metric.bounds
    require(lowest < highest, f"give bounds as (lowest, highest), not {metric.bounds}")
    for sample in _iterate_samples():
        value = sample.evaluate(metric)
        is_outside = value < lowest - BOUND_TOLERANCE or value > highest + BOUND_TOLERANCE
        require(not is_outside, f"widen bounds={metric.bounds} to include {value:.3g}")


def check_weights(metric: Metric) -> None:
    """Two copies of a row with half its weight each count as that row."""
    copy_counts = np.random.default_rng(1).integers(1, 4, size=ROW_COUNT)
    rows = np.repeat(np.arange(ROW_COUNT), copy_counts)
    for sample in _iterate_samples():
        repeated = _Sample(sample.y_true[rows], sample.y_prob[rows], 1 / copy_counts[rows])
        require(
            is_close(repeated.evaluate(metric), sample.evaluate(metric), 1e-6),
            "weight each row by sample_weight, or subjects with several visits count several times",
        )


def check_vectorized(metric: Metric) -> None:
    """With `vectorized`, each row of a weight matrix gives the value that it gives alone."""
    weight_matrix = np.random.default_rng(1).poisson(1.0, size=(4, ROW_COUNT)).astype(float)
    for sample in _iterate_samples():
        actual = replace(sample, weights=weight_matrix).evaluate(metric)
        expected = [replace(sample, weights=weights).evaluate(metric) for weights in weight_matrix]
        require(
            is_close(actual, expected, 1e-6),
            "return one value for each row of sample_weight, or remove vectorized=True",
        )


METRIC_CHECKS = (
    Check("two and three classes", check_scalar),
    Check("direction", check_direction),
    Check("bounds", check_bounds),
    Check("sample weights", check_weights),
    Check("vectorized equals plain", check_vectorized, ("vectorized",)),
)
