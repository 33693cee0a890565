"""Against a conventional Optuna study, on the five splits of each table's `fold` column."""

import json

import pandas as pd
from scipy.stats import gmean

import harness
from benchmarks.datasets import ALZHEIMER_TABLES
from benchmarks.utils import (
    get_mean_scores,
    get_mean_seconds,
    make_temporary_directory,
    measure_command,
    measure_python,
    print_table,
    restrict_to_one_core,
)

CLASSIFIERS = ["lr", "svm", "knn", "lgb", "rf", "gb"]
STUDY = {"split_column": "fold", "classifiers": ",".join(CLASSIFIERS), "jobs": 1}


def compare_on_table(name, table):
    with restrict_to_one_core(), make_temporary_directory() as out:
        current = measure_command(
            "run", table.path, "--no-explain", out=out, **table.settings | STUDY
        )
        arguments = [table.path, table.settings["label"], *table.identifier_columns]
        baseline = measure_python("-m", "benchmarks.optuna_baseline", *arguments)
        results = harness.load_results(out)
        baseline_splits = pd.DataFrame(json.loads(baseline.stdout))
        scores = (
            baseline_splits.groupby("classifier").mean().add_prefix("baseline_").loc[CLASSIFIERS]
        )
        scores["seconds"] = get_mean_seconds(results)
        scores["balanced_accuracy"] = get_mean_scores(results)
    scores["speedup"] = scores.baseline_seconds / scores.seconds
    print_table(f"{name}, per split", scores)
    return {
        "baseline_cpu_seconds": baseline.cpu_seconds,
        "cpu_seconds": current.cpu_seconds,
        "speedup": baseline.cpu_seconds / current.cpu_seconds,
        "baseline_accuracy": scores.baseline_balanced_accuracy.mean(),
        "accuracy": scores.balanced_accuracy.mean(),
    }


def main():
    rows = {name: compare_on_table(name, table) for name, table in ALZHEIMER_TABLES.items()}
    summary = pd.DataFrame(rows).T
    print_table("Whole commands", summary)
    print(f"Geometric mean: {gmean(summary.speedup):.1f} times less CPU")
    means = summary.mean()
    print(f"Mean accuracy: {means.accuracy:.3f} against {means.baseline_accuracy:.3f}")
