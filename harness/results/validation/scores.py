"""Score the final models in external cohorts, and test their differences on the same subjects."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.evaluation.records import Predictions, SeriesKey
from harness.metrics.bootstrap import Resamples, count_clusters_by_class, draw_resamples
from harness.metrics.classification import UNIT_INTERVAL
from harness.metrics.paired_tests import PAIRED_METRICS, compute_paired_test
from harness.metrics.proportions import compute_wilson_interval
from harness.metrics.statistical_tests import ALPHA, TOLERANCE, adjust_holm
from harness.plugin_api.metric import Metric
from harness.plugin_api.preprocessing import FeatureSetKind
from harness.results.comparisons import TEST_COLUMNS, Pair
from harness.results.scorer import Scorer
from harness.results.tables import SERIES_COLUMNS, build_table
from harness.results.validation.cohorts import Validation

if TYPE_CHECKING:
    from harness.results.results import Results

MIN_RESAMPLE_COUNT = 250
MAX_RESAMPLE_COUNT = 1000
MIN_BOOTSTRAP_CLASS_SIZE = 10
MAX_CLUSTER_DRAWS = 2_000_000
BLOCK_CELLS = 400_000
VALIDATION_COLUMNS = {
    **SERIES_COLUMNS,
    "cohort": str,
    "metric": str,
    **dict.fromkeys(["value", "ci_low", "ci_high"], float),
    "people": int,
    "role": str,
}
COMPARISON_COLUMNS = {
    **dict.fromkeys(["task", "cohort", "metric", "a", "a_features", "b", "b_features"], str),
    "is_control": bool,
    "a_value": float,
    "b_value": float,
    **TEST_COLUMNS,
    "p_holm": float,
    "people": int,
}


class ModelRole(StrEnum):
    """What the internal results made of a final model. No validation score decides it.

    Attributes
    ----------
    PRIMARY
        The winner of the feature set with the lowest held-out loss, among those that were scored.
        If only panels were, the one with the lowest.
    SECONDARY
        The winner of another feature set, or a panel.
    BASELINE
        The clinical control.
    """

    PRIMARY = "primary"
    SECONDARY = "secondary"
    BASELINE = "baseline"


def assign_model_roles(
    results: "Results", validation: Validation, task: str
) -> dict[SeriesKey, ModelRole]:
    """Return the role of those models of `task` that have one, beginning with the primary."""
    ranking = results.ranking[results.ranking.task == task]
    winners = ranking.drop_duplicates("features").sort_values("mean", kind="stable")
    winner_keys = map(SeriesKey, winners.task, winners.features, winners.classifier)
    roles: dict[SeriesKey, ModelRole] = {}
    for key in winner_keys:
        if key in validation.predictions:
            roles[key] = ModelRole.SECONDARY if roles else ModelRole.PRIMARY
    panels = [key for key in validation.predictions if key.task == task]
    panels = [key for key in panels if results.is_panel(key.features)]
    if panels and not roles:
        losses = [results.estimate_score(key, results.ranking_metric).mean for key in panels]
        roles[panels[np.argmin(losses)]] = ModelRole.PRIMARY
    for key in validation.predictions:
        if key.task != task or key in roles:
            continue
        kind = results.feature_sets[key.features].kind
        if kind is FeatureSetKind.PANEL:
            roles[key] = ModelRole.SECONDARY
        elif kind is FeatureSetKind.DEMOGRAPHICS and results.is_control(key.features):
            roles[key] = ModelRole.BASELINE
    return roles


def build_validation_table(results: "Results") -> pd.DataFrame:
    """Return `Results.validation`, with 95% percentile intervals from resampling subjects."""
    rows: list[list] = []
    for validation in results.validations.values():
        for task in results.tasks:
            rows += _iterate_score_rows(results, validation, task)
    return build_table(rows, VALIDATION_COLUMNS)


def _iterate_score_rows(results: "Results", validation: Validation, task: str) -> Iterator[list]:
    people = validation.cohort.people
    scorer = Scorer(results.metrics, results.tasks, people)
    roles = assign_model_roles(results, validation, task)
    blocks_by_rows: dict[bytes, list[Resamples]] = {}
    for key, predictions in validation.predictions.items():
        if key.task != task:
            continue
        row_identity = predictions.rows.tobytes()
        clusters = people.cluster.to_numpy()[predictions.rows]
        if row_identity not in blocks_by_rows:
            blocks_by_rows[row_identity] = _draw_resample_blocks(clusters, results.settings.seed)
        priors = results.final_units[key].calibration.priors
        subject_count = people.group.iloc[predictions.rows].nunique()
        smallest_class_size = count_clusters_by_class(clusters, predictions.y_true).min()
        role = str(roles.get(key, ""))
        for name, score in scorer.score_predictions(task, predictions, priors).items():
            metric = scorer.task_metrics[task][name]
            parts = [
                scorer.score_resamples(metric, predictions, priors, block)
                for block in blocks_by_rows[row_identity]
            ]
            interval = _compute_interval(np.concatenate(parts), metric, smallest_class_size)
            if name in PAIRED_METRICS and smallest_class_size < MIN_BOOTSTRAP_CLASS_SIZE:
                interval = _widen_interval(interval, score.value, smallest_class_size)
            yield [*key, validation.name, name, score.value, *interval, subject_count, role]


def _compute_interval(replicates: np.ndarray, metric: Metric, class_size: int) -> list[float]:
    """Return the percentile interval, or Wilson's at `class_size` for a perfect proportion."""
    quantiles = pd.Series(replicates).quantile([ALPHA / 2, 1 - ALPHA / 2]).to_numpy()
    low, high = np.clip(quantiles, *metric.bounds).tolist()
    # Resampling finds no variance where there is no error.
    if metric.bounds == UNIT_INTERVAL and high - low < TOLERANCE:
        wilson = compute_wilson_interval(np.array(low), np.array(class_size))
        return [float(wilson.ci_low), float(wilson.ci_high)]
    return [low, high]


def _widen_interval(interval: list[float], value: float, class_size: int) -> list[float]:
    """Resampling a few subjects misses most of their variance, and of one subject all of it."""
    wilson = compute_wilson_interval(np.array(value), np.array(2 * class_size))
    return [min(interval[0], float(wilson.ci_low)), max(interval[1], float(wilson.ci_high))]


def _draw_resample_blocks(clusters: np.ndarray, seed: int) -> list[Resamples]:
    """Return bootstrap samples, in blocks that fit the processor's cache."""
    # The Monte Carlo error of an interval's ends depends on the product of the two counts.
    resample_count = MAX_CLUSTER_DRAWS // len(np.unique(clusters))
    resample_count = min(max(resample_count, MIN_RESAMPLE_COUNT), MAX_RESAMPLE_COUNT)
    resamples = draw_resamples(clusters, np.zeros(len(clusters)), seed, resample_count)
    counts = np.ascontiguousarray(resamples.counts)
    block_count = min(1 + counts.size // BLOCK_CELLS, resample_count)
    return [Resamples(block, resamples.scales) for block in np.array_split(counts, block_count)]


def build_validation_comparison_table(results: "Results") -> pd.DataFrame:
    """Return `Results.validation_comparisons`."""
    rows: list[list] = []
    for validation in results.validations.values():
        for task in results.tasks:
            for pairs in _group_pairs_by_question(results, validation, task):
                for metric in PAIRED_METRICS:
                    rows += _iterate_test_rows(results, validation, pairs, metric)
    return build_table(rows, COMPARISON_COLUMNS)


def _group_pairs_by_question(
    results: "Results", validation: Validation, task: str
) -> list[list[Pair]]:
    """Return every model against the baseline, and each pair of feature sets."""
    roles = assign_model_roles(results, validation, task)
    baselines = [key for key, role in roles.items() if role is ModelRole.BASELINE]
    models = [key for key in validation.predictions if key.task == task and key not in baselines]
    baseline_pairs = [(key, baseline) for baseline in baselines[:1] for key in models]
    set_pairs = list(combinations([key for key in roles if key not in baselines], 2))
    return [baseline_pairs, set_pairs]


def _iterate_test_rows(
    results: "Results", validation: Validation, pairs: list[Pair], metric: str
) -> Iterator[list]:
    people = validation.cohort.people
    tests = []
    subject_counts = []
    for a, b in pairs:
        first, second = _select_shared_rows(validation.predictions[a], validation.predictions[b])
        subjects = people.group.to_numpy()[first.rows]
        clusters = people.cluster.to_numpy()[first.rows]
        weights = validation.compute_row_weights(first.rows)
        a_output, b_output = ((part.y_pred, part.y_prob) for part in (first, second))
        tests.append(
            compute_paired_test(metric, first.y_true, a_output, b_output, weights, clusters)
        )
        subject_counts.append(len(np.unique(subjects)))

    adjusted = adjust_holm(np.array([difference.p for _, difference in tests]))
    for (a, b), (values, test), p_holm, count in zip(pairs, tests, adjusted, subject_counts):
        names = [a.classifier, a.features, b.classifier, b.features, results.is_control(b.features)]
        statistics = [*values, test.mean, test.ci_low, test.ci_high, test.p, p_holm]
        yield [a.task, validation.name, metric, *names, *statistics, count]


def _select_shared_rows(a: Predictions, b: Predictions) -> tuple[Predictions, Predictions]:
    _, a_indices, b_indices = np.intersect1d(a.rows, b.rows, return_indices=True)
    return a.select(a_indices), b.select(b_indices)
