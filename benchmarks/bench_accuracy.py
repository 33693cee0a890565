"""Accuracy on the 13 public tables, against version 0.1.0 and AutoGluon.

The work is kept in benchmark-results/, so an interrupted run resumes. AUTOGLUON_PYTHON names the
interpreter of an environment that has AutoGluon; without it that comparison is left out.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import harness
from benchmarks.datasets import PUBLIC_TABLES
from benchmarks.release import RELEASE_CLASSIFIERS, install_release
from benchmarks.utils import get_mean_seconds, measure_command, print_table

DIRECTORY = Path("benchmark-results").resolve()
METRICS = ["balanced_accuracy", "auc", "balanced_log_loss"]


def run_current():
    """Run the tables as a suite, and return each one's results."""
    studies = [
        {"name": name, "tables": [str(table.path)], **table.settings}
        for name, table in PUBLIC_TABLES.items()
    ]
    suite_path = DIRECTORY / "suite.toml"
    suite_path.write_text(
        tomli_w.dumps({"split_column": "fold", "explain": False, "study": studies})
    )
    print(measure_command("run", suite=suite_path, out=DIRECTORY / "current").stdout[-4000:])
    studies_directory = DIRECTORY / "current" / "studies"
    return {name: harness.load_results(studies_directory / name) for name in PUBLIC_TABLES}


def run_release(name):
    output_directory = DIRECTORY / "release" / name
    if not (output_directory / "report.html").exists():
        table = PUBLIC_TABLES[name]
        settings = table.settings | {"split_column": "fold", "out": output_directory}
        environment = install_release(DIRECTORY)
        measure_command("run", table.path, "--no-explain", environment=environment, **settings)
    return harness.load_results(output_directory)


def run_autogluon(name):
    """Return AutoGluon's held-out probabilities, or None if it is not available."""
    path = DIRECTORY / "autogluon" / f"{name}.csv"
    if not path.exists() and "AUTOGLUON_PYTHON" in os.environ:
        path.parent.mkdir(exist_ok=True)
        table = PUBLIC_TABLES[name]
        script = Path(__file__).with_name("autogluon_baseline.py")
        arguments = [table.path, table.settings["label"], path, *table.identifier_columns]
        subprocess.run([os.environ["AUTOGLUON_PYTHON"], script, *arguments], check=True)
    return pd.read_csv(path) if path.exists() else None


def score_autogluon(predictions):
    """Score with the harness's decision rule: probabilities divided by the training priors."""
    classes = sorted(predictions.true.unique())
    fold_scores = []
    for fold, rows in predictions.groupby("fold"):
        priors = predictions.true[predictions.fold != fold].value_counts(normalize=True)[classes]
        y_prob = rows[[f"p_{name}" for name in classes]].to_numpy()
        balanced = y_prob / priors.to_numpy()
        balanced /= balanced.sum(axis=1, keepdims=True)
        y_true = rows.true.map(classes.index).to_numpy()
        weights = 1 / np.bincount(y_true)[y_true]
        aucs = [roc_auc_score(y_true == index, y_prob[:, index]) for index in range(len(classes))]
        accuracy = balanced_accuracy_score(y_true, balanced.argmax(axis=1))
        fold_scores.append(
            [accuracy, np.mean(aucs), log_loss(y_true, balanced, sample_weight=weights)]
        )
    return pd.Series(np.mean(fold_scores, axis=0), index=METRICS)


def score_results(results):
    """Return classifiers by metrics, with the CPU seconds per split."""
    summary = results.summary[results.summary.features == "all"]
    scores = summary.pivot(index="classifier", columns="metric", values="mean")[METRICS]
    return scores.assign(seconds=get_mean_seconds(results))


def format_difference(differences):
    """Return the mean over tables with its 95% t interval, and how often it is positive."""
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    positive_count = (differences > 0).sum()
    return f"{differences.mean():+.3f} [{low:+.3f}, {high:+.3f}], {positive_count} positive"


def main():
    DIRECTORY.mkdir(exist_ok=True)
    current = pd.concat({name: score_results(results) for name, results in run_current().items()})
    release = pd.concat({name: score_results(run_release(name)) for name in PUBLIC_TABLES})
    means = current.groupby("classifier").mean().sort_values("balanced_log_loss")
    release_means = release.groupby("classifier").mean().add_prefix("0.1.0 ")
    print_table("Means over the tables", means.join(release_means))

    gains = (current - release)[METRICS].dropna()
    original_gains = gains.loc[:, RELEASE_CLASSIFIERS, :].groupby(level=0).mean()
    ensemble = current.xs("ensemble", level="classifier")[METRICS]
    release_ensemble = release.xs("ensemble", level="classifier")[METRICS]
    differences = {
        "ten original classifiers minus 0.1.0": original_gains,
        "ensemble minus 0.1.0": ensemble - release_ensemble,
    }
    by_table = {"ensemble": ensemble, "0.1.0": release_ensemble}
    autogluon_predictions = {name: run_autogluon(name) for name in PUBLIC_TABLES}
    if all(predictions is not None for predictions in autogluon_predictions.values()):
        autogluon = pd.DataFrame(
            {name: score_autogluon(rows) for name, rows in autogluon_predictions.items()}
        ).T
        differences["ensemble minus AutoGluon"] = ensemble - autogluon
        by_table["AutoGluon"] = autogluon
    table = pd.concat(by_table, axis=1)
    table.loc["mean"] = table.mean()
    print_table("The ensemble on each table", table)
    formatted = {name: values.apply(format_difference) for name, values in differences.items()}
    print_table("Differences across tables", pd.DataFrame(formatted).T)
