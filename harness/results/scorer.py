"""Apply metric plugins to predictions. A metric that raises an exception loses only its value."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.records import Predictions, UnitFailure
from harness.metrics.bootstrap import Resamples
from harness.metrics.classification import make_recall_metrics
from harness.model_selection.splits import compute_subject_weights
from harness.plugin_api.metric import Metric
from harness.results.unit_collection import Outcome
from harness.storage.manifest import TaskEntry
from harness.utils.signatures import has_parameter


@dataclass(frozen=True)
class Score:
    """A metric's value, or NaN and the reason. `is_error` says that the metric raised."""

    value: float
    reason: str = ""
    is_error: bool = False


class Scorer:
    """Scores predictions for the rows of one cohort. Each subject counts once.

    Attributes
    ----------
    metrics : dict
        The registered metrics by name.
    task_metrics : dict
        For each task, those and its `recall_<class>` metrics.
    tasks : dict
    people : DataFrame
    """

    def __init__(
        self, metrics: Mapping[str, Metric], tasks: Mapping[str, TaskEntry], people: pd.DataFrame
    ) -> None:
        self.metrics = metrics
        self.tasks = tasks
        self.people = people
        self.task_metrics: dict[str, dict[str, Metric]] = {}
        for name, task in tasks.items():
            recall_metrics = {metric.name: metric for metric in make_recall_metrics(task.classes)}
            self.task_metrics[name] = {**metrics, **recall_metrics}
        self._subjects = people.group.to_numpy()
        self._takes_priors: dict[str, bool] = {}

    def list_metric_names(self) -> list[str]:
        """Return the name of every metric of any task."""
        names = [name for metrics in self.task_metrics.values() for name in metrics]
        return list(dict.fromkeys(names))

    def compute_row_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return weights for these cohort `rows` that add up to one for each subject."""
        return compute_subject_weights(self._subjects[rows])

    def compute_class_priors(self, task: str, y: np.ndarray) -> list[float]:
        """Return each class's share of the subjects, from the class index `y` of each row."""
        rows = np.flatnonzero(y >= 0)
        class_count = len(self.tasks[task].classes)
        totals = np.bincount(y[rows], self.compute_row_weights(rows), class_count)
        return (totals / totals.sum()).tolist()

    def score_outcome(self, outcome: Outcome, names: Sequence[str] = ()) -> dict[str, Score]:
        """Return a unit's score on the metrics in `names`, or by default on all."""
        task = outcome.key.task
        if isinstance(outcome, UnitFailure):
            return dict.fromkeys(names or self.task_metrics[task], Score(np.nan, outcome.reason))
        return self.score_predictions(task, outcome.predictions, outcome.calibration.priors, names)

    def score_predictions(
        self,
        task: str,
        predictions: Predictions,
        class_priors: Sequence[float],
        names: Sequence[str] = (),
    ) -> dict[str, Score]:
        """Return the score of `predictions` on the metrics in `names`, or by default on all."""
        metrics = self.task_metrics[task]
        weights = self.compute_row_weights(predictions.rows)
        scores = {}
        for name in names or metrics:
            try:
                value = float(self._call_metric(metrics[name], predictions, weights, class_priors))
            except (Exception, SystemExit) as error:
                reason = " ".join(f"{type(error).__name__}: {error}".split())
                scores[name] = Score(np.nan, reason, is_error=True)
                continue
            if math.isfinite(value):
                scores[name] = Score(value)
            else:
                scores[name] = Score(np.nan, self._explain_undefined(task, predictions))
        return scores

    def score_resamples(
        self,
        metric: Metric,
        predictions: Predictions,
        class_priors: Sequence[float],
        resamples: Resamples,
    ) -> np.ndarray:
        """Return `metric` in each bootstrap sample of `predictions`, with NaN where it has none."""
        weights = self.compute_row_weights(predictions.rows) * resamples.scales
        values = np.full(len(resamples.counts), np.nan)
        if metric.vectorized:
            with suppress(Exception, SystemExit):
                sample_weight = resamples.counts * weights
                values[:] = self._call_metric(metric, predictions, sample_weight, class_priors)
        else:
            for index, counts in enumerate(resamples.counts):
                # Repeating the rows also resamples a metric that ignores sample_weight.
                rows = np.repeat(np.arange(len(counts)), counts)
                sample = predictions.select(rows)
                with suppress(Exception, SystemExit):
                    values[index] = self._call_metric(metric, sample, weights[rows], class_priors)
        return np.where(np.isfinite(values), values, np.nan)

    def _call_metric(
        self,
        metric: Metric,
        predictions: Predictions,
        sample_weight: np.ndarray,
        class_priors: Sequence[float],
    ) -> Any:
        if metric.name not in self._takes_priors:
            self._takes_priors[metric.name] = has_parameter(metric.function, "class_priors")
        # Copies keep a metric that works in place from changing the other metrics.
        arrays = (predictions.y_true, predictions.y_pred, predictions.y_prob, sample_weight)
        arguments = [array.copy() for array in arrays]
        if self._takes_priors[metric.name]:
            return metric.function(*arguments, class_priors=np.array(class_priors))
        return metric.function(*arguments)

    def _explain_undefined(self, task: str, predictions: Predictions) -> str:
        classes = enumerate(self.tasks[task].classes)
        absent_classes = [name for index, name in classes if index not in predictions.y_true]
        if absent_classes:
            return f"no {' or '.join(absent_classes)} held out"
        if len(np.unique(predictions.y_pred)) == 1:
            return "everyone got the same prediction"
        return "the metric is undefined"
