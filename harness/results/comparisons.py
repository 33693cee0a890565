"""Paired tests between series. Holm's adjustment runs within one task, metric and question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.evaluation.records import SeriesKey
from harness.metrics.classification import AUC_METRIC, PRIMARY_METRIC, RANKING_METRIC
from harness.metrics.statistical_tests import ALPHA, Estimate, adjust_holm
from harness.results.study_scores import StudyScores
from harness.results.tables import SERIES_COLUMNS, build_table

PAIR_COLUMNS = dict.fromkeys(["task", "metric", "a", "a_features", "b", "b_features"], str)
TEST_COLUMNS = dict.fromkeys(["difference", "ci_low", "ci_high", "p"], float)
COMPARISON_COLUMNS = {**PAIR_COLUMNS, **TEST_COLUMNS, "p_holm": float, "split_count": int}
REFERENCE_COLUMNS = {
    **SERIES_COLUMNS,
    "reference": str,
    "metric": str,
    "mean": float,
    "reference_mean": float,
    **TEST_COLUMNS,
    "p_holm": float,
    "split_count": int,
}
FEATURE_SET_COLUMNS = {
    **PAIR_COLUMNS,
    "is_control": bool,
    **TEST_COLUMNS,
    "p_adjusted": float,
    "better_features": str,
    "split_count": int,
}
FEATURE_SET_METRICS = (RANKING_METRIC, PRIMARY_METRIC, AUC_METRIC)
Pair = tuple[SeriesKey, SeriesKey]


class PairedTest(NamedTuple):
    """The test of `a` minus `b`."""

    metric: str
    a: SeriesKey
    b: SeriesKey
    difference: Estimate
    p_holm: float

    def get_pair_cells(self) -> list[str]:
        """Return the values of `PAIR_COLUMNS`."""
        a, b = self.a, self.b
        return [a.task, self.metric, a.classifier, a.features, b.classifier, b.features]

    def get_test_cells(self) -> list[float]:
        """Return the values of `TEST_COLUMNS`, then the adjusted p-value."""
        difference = self.difference
        return [difference.mean, difference.ci_low, difference.ci_high, difference.p, self.p_holm]


def build_comparison_table(scores: StudyScores) -> pd.DataFrame:
    """Return `Results.comparisons`."""
    rows = []
    for task in scores.tasks:
        families = _group_pairs_by_question(scores, task)
        for test in run_paired_tests(scores, families, list(scores.scorer.metrics)):
            split_count = test.difference.split_count
            rows.append([*test.get_pair_cells(), *test.get_test_cells(), split_count])
    return build_table(rows, COMPARISON_COLUMNS)


def build_reference_table(scores: StudyScores, reference: str | None) -> pd.DataFrame:
    """Return `Results.reference_comparisons`."""
    families = []
    for reference_key in scores.by_series:
        task, features, classifier = reference_key
        if classifier == reference and not scores.is_control(features):
            keys = [key for key in scores.list_series(task) if key.features == features]
            families.append([(key, reference_key) for key in keys if key != reference_key])

    rows = []
    for test in run_paired_tests(scores, families, list(scores.scorer.metrics)):
        values = np.array([scores.get_values(key, test.metric) for key in (test.a, test.b)])
        shared_values = values[:, np.isfinite(values).all(axis=0)]
        means = shared_values.mean(axis=1) if shared_values.size else [np.nan, np.nan]
        split_count = test.difference.split_count
        rows.append([*test.a, reference, test.metric, *means, *test.get_test_cells(), split_count])
    return build_table(rows, REFERENCE_COLUMNS)


def build_feature_set_table(scores: StudyScores) -> pd.DataFrame:
    """Return `Results.feature_set_comparisons`."""
    rows = []
    for task in scores.tasks:
        biomarker_keys = _list_representatives(scores, task, is_control=False)
        families = [list(combinations(biomarker_keys, 2))]
        # Beating every control takes every test, so no adjustment runs across the controls.
        for control_key in _list_representatives(scores, task, is_control=True):
            families.append([(key, control_key) for key in biomarker_keys])
        for test in run_paired_tests(scores, families, FEATURE_SET_METRICS):
            is_control = scores.is_control(test.b.features)
            verdict = [_find_better_features(scores, test), test.difference.split_count]
            rows.append([*test.get_pair_cells(), is_control, *test.get_test_cells(), *verdict])
    return build_table(rows, FEATURE_SET_COLUMNS)


def run_paired_tests(
    scores: StudyScores, families: Sequence[Sequence[Pair]], metrics: Sequence[str]
) -> Iterator[PairedTest]:
    """Yield the test of each pair on each metric, with Holm's adjustment within its family."""
    for metric in metrics:
        for pairs in families:
            differences = [scores.estimate_difference(a, b, metric) for a, b in pairs]
            adjusted = adjust_holm(np.array([difference.p for difference in differences]))
            for (a, b), difference, p_holm in zip(pairs, differences, adjusted):
                yield PairedTest(metric, a, b, difference, p_holm)


def _group_pairs_by_question(scores: StudyScores, task: str) -> list[list[Pair]]:
    """Return the pairs that differ in one thing. Controls also meet each set's representative."""
    representatives = _list_representatives(scores, task, is_control=False)
    keys = sorted(scores.list_series(task), key=lambda key: scores.is_control(key.features))
    classifier_pairs = defaultdict(list)
    control_pairs = defaultdict(list)
    feature_set_pairs = []
    for a, b in combinations(keys, 2):
        if a.features == b.features:
            classifier_pairs[a.features].append((a, b))
        elif not scores.is_control(b.features):
            if a.classifier == b.classifier:
                feature_set_pairs.append((a, b))
        elif not scores.is_control(a.features) and (
            a.classifier == b.classifier or a in representatives
        ):
            control_pairs[b.features].append((a, b))
    return [*classifier_pairs.values(), feature_set_pairs, *control_pairs.values()]


def _list_representatives(scores: StudyScores, task: str, is_control: bool) -> list[SeriesKey]:
    feature_sets = scores.list_feature_sets(task, is_control)
    keys = [scores.find_representative(task, features) for features in feature_sets]
    return [key for key in keys if key is not None]


def _find_better_features(scores: StudyScores, test: PairedTest) -> str:
    if not test.p_holm < ALPHA:
        return ""
    greater_is_better = scores.scorer.metrics[test.metric].greater_is_better
    is_a_greater = test.difference.mean > 0
    return test.a.features if is_a_greater == greater_is_better else test.b.features
