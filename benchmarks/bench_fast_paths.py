"""Fast paths against plain fits of the same candidates and folds: the same result, sooner."""

import time
from copy import copy
from dataclasses import replace

import pandas as pd
import sklearn

from benchmarks.datasets import simulate_table
from benchmarks.utils import make_unit_specs, print_table, restrict_to_one_core
from harness.evaluation.evaluator import evaluate_units
from harness.plugin_api.estimator_utils import score_plainly
from harness.plugin_api.registry import get_default_registry
from harness_tasks.demo import simulate


def time_both_paths(spec):
    """Time one unit. The plain path replays the fast path's calls, so the searches are equal."""
    calls = []
    fast_path_seconds = []

    def record_fast_path(estimators, folds):
        calls.append(([copy(estimator) for estimator in estimators], list(folds)))
        start = time.process_time()
        scores = spec.classifier.fast_path(estimators, folds)
        fast_path_seconds.append(time.process_time() - start)
        return scores

    warm_up_settings = spec.settings.model_copy(update={"trials": 1})
    list(evaluate_units([replace(spec, settings=warm_up_settings)]))
    recording_classifier = spec.classifier.replace(fast_path=record_fast_path)
    (unit,) = evaluate_units([replace(spec, classifier=recording_classifier)])

    start = time.process_time()
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for estimators, folds in calls:
            for estimator in estimators:
                for fold in folds:
                    score_plainly(estimator, fold)
    plain_seconds = unit.seconds - sum(fast_path_seconds) + time.process_time() - start
    return {"classifier": spec.key.classifier, "plain": plain_seconds, "fast": unit.seconds}


def main():
    tables = {
        "789 x 116, three classes": (simulate_table(789, 116), "three-class"),
        "The demo, AD/HC with MCI unlabeled": (simulate(), "ad-hc"),
    }
    classifiers = get_default_registry().classifiers.values()
    names = [item.name for item in classifiers if item.default and item.fast_path]
    with restrict_to_one_core():
        for title, (table, task) in tables.items():
            specs = make_unit_specs(table, tasks=task, classifiers=names)
            rows = [time_both_paths(spec) for spec in specs if spec.key.split == "1"]
            seconds = pd.DataFrame(rows).set_index("classifier")
            seconds["speedup"] = seconds.plain / seconds.fast
            print_table(f"{title}: CPU seconds per unit", seconds)
