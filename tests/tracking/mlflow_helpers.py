"""Read and copy MLflow stores in tests."""

import shutil
import socket

import harness
from harness.storage.output_directory import OutputDirectory
from harness.tracking.local_store import make_database_uri
from harness.tracking.mlflow_store import create_client


def connect(directory):
    return create_client(make_database_uri(directory))


def get_runs(client, experiment_name):
    """Return the experiment's runs by name."""
    experiment = client.get_experiment_by_name(experiment_name)
    runs = client.search_runs([experiment.experiment_id])
    runs_by_name = {run.info.run_name: run for run in runs}
    assert len(runs_by_name) == len(runs)
    return runs_by_name


def get_run_ids(directory, experiment_name):
    runs = get_runs(connect(directory), experiment_name)
    return {name: run.info.run_id for name, run in runs.items()}


def list_artifact_paths(client, run, subdirectory=None):
    return {entry.path for entry in client.list_artifacts(run.info.run_id, subdirectory)}


def copy_study(results, destination, without_store=False):
    """Return the `Results` and the `OutputDirectory` of a copy."""
    ignore = shutil.ignore_patterns("mlflow*") if without_store else None
    shutil.copytree(results.directory, destination, ignore=ignore)
    return harness.load_results(destination), OutputDirectory(destination)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
