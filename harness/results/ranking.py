"""Order classifiers on the splits that they share."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.ensemble import COMBINED_TITLES
from harness.metrics.best_set import compute_best_set_p_values
from harness.metrics.classification import PRIMARY_METRIC, RANKING_METRIC
from harness.metrics.statistical_tests import ALPHA, Estimate
from harness.results.study_scores import StudyScores
from harness.results.tables import SERIES_COLUMNS, build_table

RANKING_COLUMNS = {
    **SERIES_COLUMNS,
    "metric": str,
    "rank": int,
    **dict.fromkeys(["difference", "ci_low", "ci_high", "p_adjusted"], float),
    "in_best_set": bool,
    "mean": float,
    "split_count": int,
}


def build_ranking_table(scores: StudyScores) -> pd.DataFrame:
    """Return `Results.ranking`."""
    rows = []
    for task in scores.tasks:
        for features in scores.list_feature_sets(task, is_control=False):
            rows += _rank_classifiers(scores, task, features)
    return build_table(rows, RANKING_COLUMNS)


def _rank_classifiers(scores: StudyScores, task: str, features: str) -> list[list[Any]]:
    candidates = scores.list_classifier_series(task, features)
    keys, splits = scores.select_shared_splits(candidates, RANKING_METRIC)
    if not keys:
        return []
    losses = {key: scores.estimate_score(key, RANKING_METRIC, splits).mean for key in keys}
    keys.sort(key=lambda key: (losses[key], key.classifier))
    estimate_difference = partial(scores.estimate_difference, metric=RANKING_METRIC, splits=splits)
    smallest_class_size = scores.count_smallest_class(task)
    p_values = compute_best_set_p_values(keys, estimate_difference, smallest_class_size)

    rows = []
    for key, p in zip(keys, p_values):
        rank = 1 + sum(loss < losses[key] for loss in losses.values())
        deficit = Estimate(0.0) if key == keys[0] else estimate_difference(key, keys[0])
        test = [deficit.mean, deficit.ci_low, deficit.ci_high, p, p >= ALPHA]
        rows.append([*key, RANKING_METRIC, rank, *test, losses[key], len(splits)])
    return rows


def order_series(scores: StudyScores) -> list[tuple[str, str]]:
    """Return `Results.series_order`."""
    # Deficits from each task's best, unlike scores, do not favour missing a hard task.
    deficits = defaultdict(list)
    for task, features in dict.fromkeys((key.task, key.features) for key in scores.by_series):
        classifier_keys = scores.list_classifier_series(task, features)
        combined_keys = [key for key in scores.list_series(task) if key.features == features]
        combined_keys = [key for key in combined_keys if key not in classifier_keys]
        for candidates in (classifier_keys, combined_keys):
            keys, splits = scores.select_shared_splits(candidates, PRIMARY_METRIC)
            means = [scores.estimate_score(key, PRIMARY_METRIC, splits).mean for key in keys]
            for key, mean in zip(keys, means):
                deficits[features, key.classifier].append(max(means) - mean)

    pairs = dict.fromkeys((key.features, key.classifier) for key in scores.by_series)
    feature_sets = list(dict.fromkeys(features for features, _ in pairs))

    def get_sort_key(pair: tuple[str, str]) -> tuple[bool, int, bool, float]:
        features, classifier = pair
        is_combined = classifier in COMBINED_TITLES
        deficit = float(np.mean(deficits.get(pair, np.inf)))
        return scores.is_control(features), feature_sets.index(features), is_combined, deficit

    return sorted(pairs, key=get_sort_key)
