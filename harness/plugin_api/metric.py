"""A metric plugin: one number from a set of held-out predictions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Metric:
    """A metric. It appears in every table, test and MLflow run.

    Attributes
    ----------
    name : str
        Its name in the CSV files and in MLflow.
    title : str
        Its name in the report.
    function : callable
        `function(y_true, y_pred, y_prob, sample_weight)` returns a number, or NaN where the
        metric is undefined. `y_true` and `y_pred` hold class indices of shape (n_samples,), and of
        two classes 1 is positive. `y_prob` has shape (n_samples, n_classes). The weights of one
        subject's rows add up to one. A parameter named `class_priors` gets each class's share of
        the training subjects.
    greater_is_better : bool
    bounds : (float, float)
        The lowest and highest possible values. Intervals are clipped to them.
    vectorized : bool
        `sample_weight` may have shape (n_resamples, n_samples), and the result then has shape
        (n_resamples,). This makes bootstrap intervals faster.
    """

    name: str
    title: str
    function: Callable[..., Any]
    greater_is_better: bool = True
    bounds: tuple[float, float] = (-math.inf, math.inf)
    vectorized: bool = False
