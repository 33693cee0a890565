from dataclasses import replace

import pytest
from sklearn.linear_model import LogisticRegression

from harness import Classifier
from harness.execution.jobs import FailureKind, JobResult
from harness.plugin_api.estimator_utils import score_plainly
from harness.study import jobs
from tests.helpers import make_cohort_table, run_jobs_in_process, run_study

pytestmark = pytest.mark.usefixtures("disable_export")


def score_requests(requests):
    return [
        [[score_plainly(estimator, fold) for fold in folds] for estimator in estimators]
        for estimators, folds in requests
    ]


BATCHED = Classifier("batched", LogisticRegression, gpu=True, batch_path=score_requests)


@pytest.fixture
def unit_counts(monkeypatch):
    """The unit count of each job, by submission. Jobs run in this process."""
    counts = []

    def record_and_run(submitted_jobs, settings):
        counts.append([job.unit_count for job in submitted_jobs])
        return run_jobs_in_process(submitted_jobs, settings)

    monkeypatch.setitem(jobs.BACKENDS, "local", record_and_run)
    return counts


@pytest.fixture
def two_gpu_workers(monkeypatch):
    monkeypatch.setattr(jobs, "_count_gpu_workers", lambda settings, has_cpu_jobs: 2)


def test_cpu_jobs_hold_one_unit(tmp_path, unit_counts):
    run_study(make_cohort_table(), tmp_path, classifiers=[BATCHED], device="cpu")
    assert unit_counts == [[1, 1, 1, 1]]


def test_gpu_jobs_divide_units_among_workers(tmp_path, unit_counts, two_gpu_workers):
    results = run_study(make_cohort_table(), tmp_path, classifiers=[BATCHED, "lr"])
    assert unit_counts == [[1, 1, 1, 1, 2, 2]]
    assert results.failures.empty


def test_bad_unit_does_not_cost_its_batch(tmp_path, unit_counts, two_gpu_workers):
    class FailsOnAllRows(LogisticRegression):
        def fit(self, X, y):
            if len(X) == 60:
                raise RuntimeError("too many rows")
            return super().fit(X, y)

    classifier = replace(BATCHED, build=FailsOnAllRows)
    failures = run_study(make_cohort_table(), tmp_path, classifiers=[classifier]).failures
    assert unit_counts == [[2, 2], [1]]
    assert failures[["split", "reason"]].to_numpy().tolist() == [
        ["final", "RuntimeError: too many rows"]
    ]


def test_units_of_crashed_batch_run_again_singly(tmp_path, monkeypatch, two_gpu_workers):
    def crash_batches(submitted_jobs, settings):
        for job in submitted_jobs:
            if job.unit_count > 1:
                yield JobResult(job.key, FailureKind.CRASH, "the worker died of SIGSEGV")
            else:
                yield from run_jobs_in_process([job], settings)

    monkeypatch.setitem(jobs.BACKENDS, "local", crash_batches)
    assert run_study(make_cohort_table(), tmp_path, classifiers=[BATCHED]).failures.empty
