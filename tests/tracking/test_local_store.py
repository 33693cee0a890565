import sqlite3
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest

from harness.exceptions import StorageError
from harness.storage.output_directory import OutputDirectory
from harness.tracking import local_store
from harness.tracking.local_store import open_local_store
from harness.tracking.mlflow_logger import log_results
from tests.tracking.mlflow_helpers import (
    connect,
    copy_study,
    get_run_ids,
    get_runs,
    list_artifact_paths,
)


def test_moved_directory_keeps_runs_and_artifacts(run_small_study, tmp_path):
    original = run_small_study()
    run_ids = get_run_ids(original.directory, original.name)
    moved, output = copy_study(original, tmp_path / "études (1) 100%25")
    log_results(moved, output, None)
    client = connect(moved.directory)
    run = get_runs(client, moved.name)["report"]
    assert get_run_ids(moved.directory, moved.name) == run_ids
    assert run.info.artifact_uri.startswith(moved.directory.as_uri())
    assert "report.html" in list_artifact_paths(client, run)
    assert set(tmp_path.iterdir()) == {original.directory, moved.directory}


def test_interrupted_set_up_leaves_no_database(tmp_path, monkeypatch):
    uncached_build = local_store._build_empty_database.__wrapped__
    monkeypatch.setattr(local_store, "_build_empty_database", uncached_build)
    monkeypatch.setattr("alembic.op.create_table", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt), open_local_store(OutputDirectory(tmp_path)):
        pass
    assert not list(tmp_path.glob("mlflow*"))


def test_open_local_store_closes_database(tmp_path):
    def list_open_databases():
        return {file.path for file in psutil.Process().open_files() if "mlflow.db" in file.path}

    with open_local_store(OutputDirectory(tmp_path)) as client:
        client.create_experiment("name")
        assert str(tmp_path / "mlflow.db") in list_open_databases()
    assert str(tmp_path / "mlflow.db") not in list_open_databases()


def set_schema_version(version, path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = ?", [version])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: set_schema_version("867495a8f9d4", path),  # MLflow 2.13
        lambda path: path.write_bytes(b"damaged" * 1000),
    ],
    ids=["older schema", "damaged file"],
)
def test_unreadable_store_is_backed_up_and_rebuilt(run_small_study, tmp_path, damage):
    original = run_small_study()
    results, output = copy_study(original, tmp_path / "copy")
    damage(output.path / "mlflow.db")
    log_results(results, output, None)
    expected_names = get_run_ids(original.directory, original.name).keys()
    assert get_run_ids(output.path, results.name).keys() == expected_names
    assert len(list(output.path.glob("mlflow-backup-*.db"))) == 1


def test_open_local_store_leaves_foreign_database(tmp_path):
    (tmp_path / "mlflow.db").write_text("the user's")
    output = OutputDirectory(tmp_path)
    with pytest.raises(StorageError, match="not written by the harness"), open_local_store(output):
        pass
    assert (tmp_path / "mlflow.db").read_text() == "the user's"
