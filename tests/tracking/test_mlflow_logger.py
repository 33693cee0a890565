import re
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import harness
from harness.evaluation.records import SeriesKey
from harness.storage.output_directory import OutputDirectory
from harness.tracking.local_store import open_local_store
from harness.tracking.mlflow_logger import SharedExperiment, log_comparison, log_results
from harness.tracking.run_metrics import make_safe_key
from tests.helpers import make_callback_classifier, make_cohort_table
from tests.tracking.mlflow_helpers import (
    connect,
    get_run_ids,
    get_runs,
    list_artifact_paths,
)

SERIES = SeriesKey("ad-hc", "all", "mlaprls")
SERIES_QUERY = "task == 'ad-hc' and features == 'all' and classifier == 'mlaprls'"


@pytest.fixture(scope="module")
def demo_client(demo_results):
    return connect(demo_results.directory)


@pytest.fixture(scope="module")
def demo_runs(demo_client, demo_results):
    return get_runs(demo_client, demo_results.name)


@pytest.fixture(scope="module")
def demo_run(demo_runs):
    return demo_runs[" / ".join(SERIES)]


def test_each_series_has_one_tagged_run(demo_results, demo_runs):
    assert demo_runs.keys() == {"report", *(" / ".join(key) for key in demo_results.units)}
    for key in demo_results.units:
        assert demo_runs[" / ".join(key)].data.tags.items() >= key._asdict().items()


def test_run_has_mean_and_split_scores(demo_results, demo_client, demo_run):
    expected = demo_results.scores.query(f"{SERIES_QUERY} and metric == 'auc'").value
    history = demo_client.get_metric_history(demo_run.info.run_id, "split/auc")
    history.sort(key=lambda metric: metric.step)
    assert [metric.value for metric in history] == list(expected)
    assert demo_run.data.metrics["auc"] == pytest.approx(expected.mean())
    assert demo_run.data.metrics["auc_sd"] == pytest.approx(expected.std())


def test_run_has_rank(demo_results, demo_runs):
    assert not demo_results.ranking.empty
    for row in demo_results.ranking.itertuples():
        metrics = demo_runs[f"{row.task} / {row.features} / {row.classifier}"].data.metrics
        assert (metrics["rank"], metrics["in_best_set"]) == (row.rank, row.in_best_set)


def test_run_params_are_those_of_final_model(demo_results, demo_run):
    expected = demo_results.final_units[SERIES].params
    assert float(demo_run.data.params["chosen/ridge"]) == expected["ridge"]
    assert float(demo_run.data.params["chosen/weights CSF"]) == expected["weights"]["CSF"]
    assert not [name for name in demo_run.data.metrics if name.startswith("chosen/")]


def test_run_has_params_by_split(demo_results, demo_client, demo_run, tmp_path):
    path = demo_client.download_artifacts(demo_run.info.run_id, "params_by_split.csv", tmp_path)
    table = pd.read_csv(path)
    units = demo_results.units[SERIES]
    assert list(table.ridge) == pytest.approx([unit.params["ridge"] for unit in units])
    assert list(table.kernel) == [unit.params["kernel"] for unit in units]


def test_run_has_provenance(demo_results, demo_run):
    tags = demo_run.data.tags
    assert (tags["data"], tags["data_fingerprint"]) == ("simulated", demo_results.data_fingerprint)
    assert tags["version.pandas"] == pd.__version__
    assert demo_run.inputs.dataset_inputs[0].dataset.name == "demo (simulated)"


def test_run_duration_is_compute_time(demo_results, demo_run):
    expected = sum(unit.seconds for unit in demo_results.units[SERIES])
    duration = (demo_run.info.end_time - demo_run.info.start_time) / 1000
    assert duration == pytest.approx(expected, abs=0.002)


def test_report_run_has_report_tables_and_figures(demo_results, demo_client, demo_runs):
    run = demo_runs["report"]
    expected = {f"figures/{path.name}" for path in demo_results.directory.glob("figures/*")}
    assert list_artifact_paths(demo_client, run, "figures") == expected
    assert {"report.html", "summary.csv", "tables"} <= list_artifact_paths(demo_client, run)


def test_no_subject_reaches_mlflow_or_report(demo_results):
    files = [path for path in demo_results.directory.rglob("*") if path.is_file()]
    identifying_files = [path for path in files if re.search(rb"SIM\d{4}", path.read_bytes())]
    relative_paths = {path.relative_to(demo_results.directory) for path in identifying_files}
    assert relative_paths == {Path("predictions.csv"), Path("data/cohort.npz")}


def test_third_party_metric_is_logged(run_small_study, tmp_path):
    plugin_path = tmp_path / "plugin.py"
    plugin_path.write_text(
        "import harness\n"
        "@harness.hookimpl\n"
        "def harness_metrics():\n"
        "    return [harness.Metric('constant', 'Constant', lambda *args, **kwargs: 0.25)]\n"
    )
    results = run_small_study(plugin=[plugin_path])
    metrics = get_runs(connect(results.directory), results.name)["ad-hc / all / lr"].data.metrics
    assert (metrics["constant"], metrics["split/constant"]) == (0.25, 0.25)


def test_failed_series_is_logged_as_failed(run_small_study):
    classifier = make_callback_classifier("failing", lambda X, y, groups: 1 / 0)
    results = run_small_study(classifiers=[classifier])
    run = get_runs(connect(results.directory), results.name)["ad-hc / all / failing"]
    assert (run.info.status, run.data.metrics["splits_done"]) == ("FAILED", 0)


def test_replaced_run_keeps_user_notes(run_small_study):
    results = run_small_study()
    client = connect(results.directory)
    old_run = get_runs(client, results.name)["ad-hc / all / lr"]
    description = old_run.data.tags["mlflow.note.content"] + "\n\nUsed in the poster."
    client.set_tag(old_run.info.run_id, "mlflow.note.content", description)
    client.set_tag(old_run.info.run_id, "reviewed", "yes")
    run_small_study(repeats=2)
    run = get_runs(client, results.name)["ad-hc / all / lr"]
    assert run.data.metrics["splits_done"] == 2 * old_run.data.metrics["splits_done"]
    assert run.data.tags["reviewed"] == "yes"
    expected = description.replace(old_run.info.run_id, run.info.run_id)
    assert run.data.tags["mlflow.note.content"] == expected


def test_report_run_mirrors_only_current_own_figures(run_small_study):
    results = run_small_study()
    output = OutputDirectory(results.directory)
    output.write("figures/old.svg", "old")
    log_results(results, output, None)
    output.write("figures/new.svg", "new")
    output.remove_outdated_files("figures", ["figures/new.svg"])
    (output.path / "figures" / "private.svg").write_text("the user's")
    log_results(results, output, None)
    client = connect(output.path)
    run = get_runs(client, results.name)["report"]
    assert list_artifact_paths(client, run, "figures") == {"figures/new.svg"}


def test_sqlite_uri_keeps_artifacts_beside_database(run_small_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = OutputDirectory(tmp_path / "store")
    with open_local_store(store):
        pass
    results = run_small_study(tracking_uri="sqlite:///store/mlflow.db")
    assert results.problems == []
    assert {path.name for path in tmp_path.iterdir()} == {"store", "study"}
    assert list(store.path.glob("mlflow-artifacts/*/artifacts/report.html"))


def test_run_keeps_results_on_tracking_error(run_small_study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.log_batch", Mock(side_effect=ConnectionError))
        results = run_small_study()
    assert "Logging to MLflow failed" in results.problems[0]
    assert results.failures.empty
    assert harness.report(results.directory).problems == []
    runs = get_runs(connect(results.directory), results.name)
    assert {run.info.status for run in runs.values()} == {"FINISHED"}


@pytest.fixture
def log_to_suite(run_small_study, disable_export, tmp_path):
    def log(data_set, directory_name, **settings):
        results = run_small_study(directory_name, **settings)
        experiment = SharedExperiment("suite", OutputDirectory(tmp_path), data_set)
        log_results(results, OutputDirectory(results.directory), None, experiment)

    return log


def test_suite_studies_share_one_experiment(log_to_suite, tmp_path):
    data_sets = ["it's `a`", "b"]
    for index, data_set in enumerate(data_sets):
        log_to_suite(data_set, str(index))
    runs = get_runs(connect(tmp_path), "suite")
    for data_set in data_sets:
        assert runs[f"{data_set} / ad-hc / all / lr"].data.tags["data_set"] == data_set
    assert list(tmp_path.rglob("mlflow.db")) == [tmp_path / "mlflow.db"]


def test_suite_drops_runs_of_replaced_study(log_to_suite, tmp_path):
    log_to_suite("a", "first", classifiers="knn")
    log_to_suite("a", "second", classifiers="lr")
    assert get_run_ids(tmp_path, "suite").keys() == {"a / report", "a / ad-hc / all / lr"}


def test_log_comparison_attaches_files_once(tmp_path):
    output = OutputDirectory(tmp_path)
    for name in ("report.html", "ranks.csv", "tables/a.csv", "figures/a.svg", "suite.toml"):
        output.write(name, "content")
    log_comparison(output, None, "suite")
    log_comparison(output, None, "suite")
    client = connect(tmp_path)
    run = get_runs(client, "suite")["comparison"]
    assert list_artifact_paths(client, run) == {"report.html", "ranks.csv", "tables", "figures"}


def test_make_safe_key_keeps_names_valid_and_distinct():
    from mlflow.utils.validation import _validate_metric_name

    keys = [make_safe_key(name) for name in ["a_b", "a/b", "a`b", "../a", "é" * 300, "è" * 300]]
    for key in keys:
        _validate_metric_name(key)
    assert len(set(keys)) == len(keys)


def test_run_has_results_of_biomarker_paper(run_small_study, tmp_path):
    validation_path = tmp_path / "new`cohort.csv"
    new_table = make_cohort_table(seed=1)
    new_table.assign(subject=new_table.subject + "b").to_csv(validation_path, index=False)
    results = run_small_study(panel=2, learning_curve=True, validate=validation_path)
    client = connect(results.directory)
    runs = get_runs(client, results.name)
    run = runs["ad-hc / all / lr"]
    cutoffs = results.cutoffs.query("features == 'all' and rule == 'sensitivity'")
    prefix = f"validation/{make_safe_key(cutoffs.cohort.iloc[1])}/"
    logged = [run.data.metrics[f"{start}cutoff/sensitivity/specificity"] for start in ("", prefix)]
    assert logged == list(cutoffs.specificity)
    history = client.get_metric_history(run.info.run_id, "learning_curve/auc")
    curve = results.learning_curve.query("metric == 'auc'")
    assert {item.step: item.value for item in history} == dict(zip(curve.train_size, curve["mean"]))
    expected_files = {"equations.csv", "panels.csv", "validation.csv", "cutoffs.csv"}
    assert expected_files <= list_artifact_paths(client, runs["report"])
