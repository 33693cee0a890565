"""Log a study, or a comparison of studies, to MLflow."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.results.results import Results
from harness.storage.output_directory import OutputDirectory
from harness.tracking.experiment import Experiment
from harness.tracking.local_store import get_artifact_location, open_local_store
from harness.tracking.mlflow_store import create_client, get_uri_scheme
from harness.tracking.run_records import build_run_records, build_study_tags

REPORT_FILE = "report.html"
REPORT_FILE_PATTERNS = (REPORT_FILE, "tables/*", "figures/*")
# These are listed by name because other files, such as predictions.csv, identify subjects.
STUDY_TABLES = (
    "summary.csv",
    "ranking.csv",
    "comparisons.csv",
    "importance.csv",
    "permutations.csv",
    "cutoffs.csv",
    "predictive_values.csv",
    "decision_curves.csv",
    "calibration.csv",
    "validation.csv",
    "validation_comparisons.csv",
    "availability.csv",
    "modality_contributions.csv",
    "participant_flow.csv",
    "panels.csv",
    "panel_comparisons.csv",
    "equations.csv",
    "selected_features.csv",
    "learning_curve.csv",
)
COMPARISON_TABLES = ("ranks.csv",)
GC_THRESHOLD = 200_000
DATABASE_SERVER_SCHEMES = ("postgresql", "mysql", "mssql")


@dataclass(frozen=True)
class SharedExperiment:
    """The experiment that the studies of a suite share.

    Attributes
    ----------
    name : str
    output : OutputDirectory
        The suite's directory, which holds the store unless there is a tracking URI.
    data_set : str
        The name of one study in the suite.
    """

    name: str
    output: OutputDirectory
    data_set: str


def log_results(
    results: Results,
    output: OutputDirectory,
    tracking_uri: str | None,
    experiment: SharedExperiment | None = None,
) -> None:
    """Log a run for each series, and one that holds the report. Logging again adds no runs.

    Parameters
    ----------
    results : Results
    output : OutputDirectory
        The study's directory, with its report already written.
    tracking_uri : str, optional
        By default, the store is in `output`, or in the suite's directory.
    experiment : SharedExperiment, optional
        By default, the study has an experiment of its own.
    """
    if experiment is None:
        experiment_name, store_output, data_set = results.name, output, None
    else:
        experiment_name, store_output = experiment.name, experiment.output
        data_set = experiment.data_set
    report_name = "report" if data_set is None else f"{data_set} / report"
    report_files = _list_report_files(output, STUDY_TABLES)
    with _open_experiment(experiment_name, store_output, tracking_uri, data_set) as runs:
        tags = build_study_tags(results, data_set)
        report_run_link = runs.log_files(report_name, tags, output.path, report_files)
        report_link = f"{report_run_link}/artifacts/{REPORT_FILE}"
        run_names = [report_name]
        for record in build_run_records(results, report_link, data_set):
            runs.log_run(record)
            run_names.append(record.name)
        if data_set is not None:  # The suite may have had another study under this name.
            runs.delete_other_runs(run_names)


def log_comparison(output: OutputDirectory, tracking_uri: str | None, experiment_name: str) -> None:
    """Log a run named "comparison" that holds the report, ranks, tables and figures in `output`.

    Parameters
    ----------
    output : OutputDirectory
        The suite's directory.
    tracking_uri : str, optional
        By default, the store is in `output`.
    experiment_name : str
    """
    report_files = _list_report_files(output, COMPARISON_TABLES)
    with _open_experiment(experiment_name, output, tracking_uri, scope="") as runs:
        runs.log_files("comparison", {}, output.path, report_files)


@contextmanager
def _open_experiment(
    name: str, output: OutputDirectory, tracking_uri: str | None, scope: str | None
) -> Iterator[Experiment]:
    with _collect_garbage_rarely():
        if tracking_uri is None:
            with open_local_store(output) as client:
                yield Experiment(client, name, get_artifact_location(output.path), scope)
        else:
            client = create_client(tracking_uri)
            yield Experiment(client, name, _choose_artifact_location(tracking_uri, output), scope)


@contextmanager
def _collect_garbage_rarely() -> Iterator[None]:
    """MLflow allocates so many objects that the default threshold makes it much slower."""
    thresholds = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _choose_artifact_location(tracking_uri: str, output: OutputDirectory) -> str | None:
    """Choose for a bare database, whose artifacts MLflow would put in the working directory."""
    from sqlalchemy import make_url

    scheme = get_uri_scheme(tracking_uri)
    if scheme == "sqlite":
        return get_artifact_location(Path(make_url(tracking_uri).database or "").parent)
    if scheme in DATABASE_SERVER_SCHEMES:
        return get_artifact_location(output.path)
    return None


def _list_report_files(output: OutputDirectory, table_names: Sequence[str]) -> list[str]:
    """Return the files to upload. A user's own file in tables/ or figures/ is not among them."""
    patterns = [*REPORT_FILE_PATTERNS, *table_names]
    return [
        name
        for name in sorted(output.list_owned_files())
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        and ".." not in name.split("/")
        and (output.path / name).is_file()
    ]
