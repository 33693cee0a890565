"""`harness ui`: MLflow's user interface on loopback, opened on the comparison view."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.exceptions import InputError
from harness.plugin_api.registry import get_default_registry
from harness.results.results import Results
from harness.storage.output_directory import OutputDirectory
from harness.storage.results_store import ResultsStore, is_results_directory
from harness.tracking.comparison_view import VIEW_TAG
from harness.tracking.local_store import (
    DATABASE_FILE,
    LOG_FILE,
    get_artifact_location,
    make_database_uri,
    open_local_store,
)
from harness.tracking.mlflow_logger import log_results
from harness.utils.processes import kill_process_tree

HOST = "127.0.0.1"
APP_NAME = "ad-harness"  # The entry point of `mlflow_app`.
POLL_SECONDS = 0.2


@contextmanager
def serve_ui(directory: Path, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Run MLflow's server for the duration of the context.

    Parameters
    ----------
    directory : Path
        The directory of a study or of a suite.
    port : int, optional
        By default, any free port.

    Yields
    ------
    address : str
        The address of the runs table. The server already answers.
    process : Popen
    """
    directory = Path(directory).resolve()
    port = _find_free_port(port)
    output, experiment_id = _prepare_store(directory)
    process = _start_server(output, port)
    try:
        while not _is_port_open(port):
            if process.poll() is not None:
                raise InputError(f"MLflow's server did not start. See {directory / LOG_FILE}.")
            time.sleep(POLL_SECONDS)
        yield f"http://{HOST}:{port}/harness/{experiment_id}", process
    finally:
        if process.poll() is None:
            kill_process_tree(process.pid)
        process.wait()


def _prepare_store(directory: Path) -> tuple[OutputDirectory, str]:
    """Return the output directory, and the id of its experiment."""
    if is_results_directory(directory) or not (directory / DATABASE_FILE).exists():
        store = ResultsStore(directory)
        return store.output, _prepare_study_store(store)
    output = OutputDirectory(directory)
    experiment_id = _find_experiment_id(output)
    if experiment_id is None:
        raise InputError(f"{directory} has no runs. Run its suite again to log them.")
    return output, experiment_id


def _prepare_study_store(store: ResultsStore) -> str:
    directory = store.directory
    if not (directory / DATABASE_FILE).exists():
        advice = f"Run: harness report {directory}"
        if store.settings.tracking_uri:
            advice = f"Its runs are at {store.settings.tracking_uri}."
        raise InputError(f"{directory} has no {DATABASE_FILE}. {advice}")
    experiment_id = _find_experiment_id(store.output, store.manifest.name)
    if experiment_id is None:  # Logging was interrupted, or the database has just been replaced.
        with store.output.lock():
            log_results(Results(store, get_default_registry()), store.output, tracking_uri=None)
        experiment_id = _find_experiment_id(store.output, store.manifest.name)
    assert experiment_id is not None
    return experiment_id


def _find_experiment_id(output: OutputDirectory, name: str | None = None) -> str | None:
    """Return the id of the experiment `name`; by default, of the newest that we logged."""
    with open_local_store(output) as client:
        experiments = client.search_experiments(order_by=["creation_time DESC"])
    for experiment in experiments:
        if VIEW_TAG in experiment.tags and name in (None, experiment.name):
            return experiment.experiment_id
    return None


def _start_server(output: OutputDirectory, port: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--app-name", APP_NAME]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", make_database_uri(output.path), "--no-serve-artifacts"]
    command += ["--default-artifact-root", get_artifact_location(output.path)]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    output.write(LOG_FILE, b"")
    with (output.path / LOG_FILE).open("ab") as log:
        return subprocess.Popen(command, env=environment, stdout=log, stderr=log)


def _find_free_port(requested_port: int | None) -> int:
    try:
        with socket.create_server((HOST, requested_port or 0)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {requested_port} is not free. Choose another --port.") from error


def _is_port_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
