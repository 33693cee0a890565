import errno
import itertools
import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.exceptions import InputError, StorageError
from harness.storage.output_directory import OutputDirectory
from harness.tracking.local_store import open_local_store
from tests.helpers import make_callback_classifier, make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("run_in_process")


def get_unit_mtimes(directory):
    return {path.name: path.stat().st_mtime_ns for path in directory.glob("units/*.npz")}


@pytest.fixture
def run_faulty_study(tmp_path):
    """Return a function that runs a study in which one unit fails until `fault` is deleted."""
    fault_path = tmp_path / "fault"
    fault_path.touch()

    def fail_without_first_subject(X, y, groups):
        if fault_path.exists() and len(y) == 48 and 0 not in groups:
            raise ArithmeticError("singular")

    classifiers = [make_callback_classifier("faulty", fail_without_first_subject), "lr"]
    return lambda: run_study(
        make_cohort_table(), tmp_path / "out", classifiers=classifiers, folds=5
    )


def test_failed_unit_is_shown_as_missing(run_faulty_study, tmp_path):
    results = run_faulty_study()
    assert results.table().loc[("all", "faulty")].item().endswith("(4/5)")
    assert list(results.failures.reason) == ["ArithmeticError: singular"]
    assert "ArithmeticError: singular" in (tmp_path / "out" / "report.html").read_text()


def test_failed_unit_is_left_out_of_paired_tests(run_faulty_study, disable_export):
    results = run_faulty_study()
    aucs = results.scores.query("metric == 'auc'")
    aucs = aucs.pivot(index="split", columns="classifier", values="value").dropna()
    query = "metric == 'auc' and a in ['lr', 'faulty'] and b in ['lr', 'faulty']"
    (comparison,) = results.comparisons.query(query).itertuples()
    assert len(aucs) == 4
    assert comparison.difference == pytest.approx((aucs[comparison.a] - aucs[comparison.b]).mean())


def test_resume_computes_only_failed_unit(run_faulty_study, tmp_path, disable_export):
    run_faulty_study()
    mtimes_before = get_unit_mtimes(tmp_path / "out")
    (tmp_path / "fault").unlink()
    assert run_faulty_study().failures.empty
    mtimes_after = get_unit_mtimes(tmp_path / "out")
    assert mtimes_after.items() > mtimes_before.items()
    assert len(mtimes_after) == len(mtimes_before) + 1


def test_extended_study_keeps_units_and_equals_fresh_study(tmp_path, disable_export):
    table = make_cohort_table({"CN": 20, "MCI": 20, "AD": 20})
    directory = tmp_path / "extended"
    run_study(table, directory, tasks="ad-hc", modality="A=x0")
    mtimes_before = get_unit_mtimes(directory)
    additions = {"classifiers": "lr,knn", "tasks": "ad-hc,cn-mci", "features": ["all", "A"]}
    extended = run_study(table, directory, modality="A=x0", repeats=2, **additions)
    fresh = harness.run(table, config=directory / "study.toml", out=tmp_path / "fresh", quiet=True)
    assert get_unit_mtimes(directory).items() > mtimes_before.items()
    pd.testing.assert_frame_equal(extended.table(), fresh.table())


def test_smaller_run_keeps_earlier_results(tmp_path, disable_export):
    larger = run_study(make_cohort_table(), tmp_path, classifiers="lr,knn")
    smaller = run_study(make_cohort_table(), tmp_path, classifiers="lr")
    pd.testing.assert_frame_equal(smaller.table(), larger.table())


def edit_one_cell(table, settings):
    table.loc[5, "x1"] += 1e-3


def replace_search_space(table, settings):
    settings["classifiers"] = [harness.get_classifier("lr").replace(space=lambda trial: {"C": 2.0})]


@pytest.mark.parametrize(
    ("apply_change", "message"),
    [
        (edit_one_cell, "the data changed"),
        (
            lambda table, settings: settings.update(drop="x3"),
            r"--drop was \[\] and is now \['x3'\]",
        ),
        (lambda table, settings: settings.update(trials=3), "--trials was 2 and is now 3"),
        (replace_search_space, "the code of classifier 'lr' changed"),
    ],
)
def test_incompatible_run_changes_no_file(tmp_path, disable_export, apply_change, message):
    table = make_cohort_table()
    run_study(table, tmp_path)
    contents = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    settings = {}
    apply_change(table, settings)
    with pytest.raises(InputError, match=f"{message}.*another --out"):
        run_study(table, tmp_path, **settings)
    assert {path: path.read_bytes() for path in contents} == contents


def test_run_rejects_locked_directory(tmp_path):
    with OutputDirectory(tmp_path).lock(), pytest.raises(InputError, match="Another run"):
        run_study(make_cohort_table(), tmp_path)


@pytest.mark.parametrize(
    "name", ["summary.csv", "mlflow.db", "mlflow-artifacts", "mlflow-ui.log", "slurm"]
)
def test_run_rejects_directory_with_foreign_file(tmp_path, name):
    (tmp_path / name).write_text("the user's")
    with pytest.raises(InputError, match="would overwrite"):
        run_study(make_cohort_table(), tmp_path)


def test_full_disk_stops_run_and_keeps_finished_units(tmp_path, disable_export, monkeypatch):
    def fail_after_two_units(descriptor):
        if len(get_unit_mtimes(tmp_path)) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail_after_two_units)
    with pytest.raises(StorageError, match=r"No space left.*same command"):
        run_study(make_cohort_table(), tmp_path)
    assert len(list(tmp_path.glob("units/*"))) == 2


def test_resume_recomputes_damaged_unit(tmp_path, disable_export):
    expected = run_study(make_cohort_table(), tmp_path).predictions
    for path in tmp_path.glob("units/*"):
        path.write_bytes(b"PK damaged")
    pd.testing.assert_frame_equal(run_study(make_cohort_table(), tmp_path).predictions, expected)


# A file name pattern stands for the rename that completes the file; the others are MLflow calls.
KILL_POINTS = [
    *("manifest.json", "cohort.npz", "labels-*.npz", "study.toml"),
    *["units/*.npz"] * 7,
    *("summary.csv", "predictions.csv", "report.html", "mlflow.db"),
    *("create_experiment", "log_artifact", "log_batch", "log_artifacts", "set_terminated"),
]


def run_small_study(directory):
    run_study(make_cohort_table(), directory, classifiers="lr,knn", folds=5)


def run_until_killed(directory, kill_point, kill_signal, is_after_call):
    """In a child process, run the study and send `kill_signal` to it at `kill_point`."""
    from mlflow import MlflowClient

    is_rename = "." in kill_point
    owner, name = (Path, "replace") if is_rename else (MlflowClient, kill_point)
    original = getattr(owner, name)

    def call_and_kill(self, *args, **kwargs):
        if is_rename and not args[0].match(kill_point):
            return original(self, *args, **kwargs)
        if is_after_call:
            original(self, *args, **kwargs)
        return signal.raise_signal(kill_signal)

    setattr(owner, name, call_and_kill)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run_small_study(directory)
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)


def read_runs(directory):
    with open_local_store(OutputDirectory(directory)) as client:
        experiment_ids = [experiment.experiment_id for experiment in client.search_experiments()]
        runs = client.search_runs(experiment_ids)
    return sorted((run.info.run_name, run.info.status, run.data.metrics.get("auc")) for run in runs)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_twenty_kills_change_no_result(tmp_path, monkeypatch):
    from harness.reporting import html

    # Forking saves each attempt its imports, and a report without sections saves it the figures.
    write_report = html.write_report
    monkeypatch.setattr(
        html, "write_report", lambda results, output, sections: write_report(results, output, [])
    )
    expected_directory = tmp_path / "uninterrupted"
    directory = tmp_path / "interrupted"
    run_small_study(expected_directory)
    rng = np.random.default_rng(0)
    signals = itertools.cycle([signal.SIGKILL] * 3 + [signal.SIGINT])
    exit_codes = []
    for kill_point, kill_signal in zip(KILL_POINTS, signals):
        process = multiprocessing.get_context("fork").Process(
            target=run_until_killed, args=(directory, kill_point, kill_signal, rng.random() < 0.5)
        )
        process.start()
        process.join()
        exit_codes.append(process.exitcode)
    run_small_study(directory)

    assert exit_codes == ([-signal.SIGKILL] * 3 + [128 + signal.SIGINT]) * 5
    for name in ("predictions.csv", "summary.csv"):
        assert (directory / name).read_bytes() == (expected_directory / name).read_bytes()
    assert read_runs(directory) == read_runs(expected_directory)
    assert not list(OutputDirectory(directory).temporary_directory.iterdir())
