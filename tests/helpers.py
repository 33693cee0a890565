"""Small simulated tables, and short cuts into the harness."""

import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score

import harness

ROOT = Path(__file__).parents[1]
PUBLIC_DATA_DIRECTORY = ROOT.parent / "shared" / "data"
HARNESS_COMMAND = [sys.executable, "-m", "harness"]
SMALL_STUDY = {"classifiers": "lr", "repeats": 1, "trials": 2, "explain": False}

requires_public_tables = pytest.mark.skipif(
    not PUBLIC_DATA_DIRECTORY.is_dir(), reason="the public tables in ../shared/data are absent"
)


def make_cohort_table(class_counts=None, column_count=4, signal=1.5, seed=0):
    """Return simulated subjects. Only the first two columns carry signal."""
    class_counts = class_counts or {"CN": 30, "AD": 30}
    y = np.repeat(np.arange(len(class_counts)), list(class_counts.values()))
    X = np.random.default_rng(seed).normal(size=(len(y), column_count))
    X[:, :2] += signal * y[:, None]
    table = pd.DataFrame(X.round(4), columns=[f"x{index}" for index in range(column_count)])
    table.insert(0, "diagnosis", np.array(list(class_counts), dtype=object)[y])
    table.insert(0, "subject", [f"P{index:04d}" for index in range(len(y))])
    return table


def inspect_cohort(table, **settings):
    return harness.inspect(table, **{"folds": 2} | settings).cohort


def make_unit_specs(table, **settings):
    """Return the held-out units of a small study, without the controls."""
    from harness.study.config import resolve_config
    from harness.study.plan import make_plan
    from harness.study.units import build_unit_specs

    plan = make_plan(resolve_config(table, [SMALL_STUDY, settings]))
    specs = build_unit_specs(plan)
    return [
        spec
        for spec in specs
        if spec.key.features in plan.settings.features and not spec.key.is_final
    ]


def evaluate_held_out_units(table, **settings):
    """Compute the units of `make_unit_specs` in this process."""
    from harness.evaluation.evaluator import evaluate_units

    return [unit for spec in make_unit_specs(table, **settings) for unit in evaluate_units([spec])]


def compute_mean_auc(units):
    predictions = [unit.predictions for unit in units]
    return np.mean([roc_auc_score(part.y_true, part.y_prob[:, 1]) for part in predictions])


def run_study(table, output_directory, **settings):
    settings = SMALL_STUDY | {"folds": 3, "jobs": 1} | settings
    return harness.run(table, out=output_directory, quiet=True, **settings)


def run_jobs_in_process(jobs, settings):
    """A backend that saves starting a worker."""
    from harness.execution.jobs import FailureKind, JobResult

    for job in jobs:
        try:
            job.work("cpu")
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            yield JobResult(job.key, FailureKind.ERROR, message, traceback.format_exc())
        else:
            yield JobResult(job.key)


@contextmanager
def run_in_process_without_mlflow():
    """For fixtures of a wider scope than `run_in_process` and `disable_mlflow`."""
    from harness.study.jobs import BACKENDS

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BACKENDS, "local", run_jobs_in_process)
        patch.setattr("harness.study.export.try_logging", lambda log: [])
        yield


def run_command(*arguments, **options):
    command = [*HARNESS_COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


class FirstColumnClassifier(ClassifierMixin, BaseEstimator):
    """Scores by the first column. `fit` first calls `callback(X, y, groups)`."""

    def __init__(self, callback=None):
        self.callback = callback

    def fit(self, X, y, groups=None):
        if self.callback:
            self.callback(X, y, groups)
        self.classes_ = np.unique(y[y >= 0])
        return self

    def decision_function(self, X):
        return X[:, 0]

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


def make_callback_classifier(name, callback, **fields):
    return harness.Classifier(name, lambda: FirstColumnClassifier(callback), **fields)
