"""The MLflow store in an output directory: a SQLite database, with artifacts beside it."""

import functools
import hashlib
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from harness.exceptions import InputError, StorageError
from harness.storage.output_directory import OutputDirectory
from harness.tracking.mlflow_store import create_client

DATABASE_FILE = "mlflow.db"
ARTIFACT_DIRECTORY = "mlflow-artifacts"
LOG_FILE = "mlflow-ui.log"
MLFLOW_OUTPUTS = (DATABASE_FILE, ARTIFACT_DIRECTORY, LOG_FILE)


def get_artifact_location(directory: Path) -> str:
    """Return the URI of the artifacts that belong to a database in `directory`."""
    return (directory.resolve() / ARTIFACT_DIRECTORY).as_uri()


def make_database_uri(directory: Path) -> str:
    """Return the tracking URI of the database in `directory`."""
    from sqlalchemy import URL, make_url

    path = str(directory.resolve() / DATABASE_FILE)
    # SQLAlchemy 2.1 percent-decodes the path and 2.0 does not, so it must do the encoding itself.
    uri = URL.create("sqlite", database=path).render_as_string()
    if make_url(uri).database != path:
        raise InputError(f"SQLAlchemy cannot open {path}. Rename it, or install sqlalchemy>=2.1.")
    return uri


@contextmanager
def open_local_store(output: OutputDirectory) -> Iterator[Any]:
    """Yield an `MlflowClient` for the store in `output`, and close its database afterwards.

    An absent database is created. One that this version of MLflow cannot open is kept as
    mlflow-backup-*.db and replaced by an empty one.
    """
    path = output.path / DATABASE_FILE
    if not path.exists():
        _create_database(output)
    elif DATABASE_FILE not in output.list_owned_files():
        raise StorageError(f"{path} was not written by the harness, so it is not used. Move it.")
    with ExitStack() as stack:
        try:
            _relocate_artifacts(output.path)
            client = stack.enter_context(_open_database(output.path))
        except Exception as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise
            _back_up_database(output)
            _create_database(output)
            client = stack.enter_context(_open_database(output.path))
        yield client


@contextmanager
def _open_database(directory: Path) -> Iterator[Any]:
    """Yield a client, then close its connections: Windows cannot remove an open file."""
    from sqlalchemy import Engine, event, make_url

    uri = make_database_uri(directory)
    url = make_url(uri)
    engines = set()

    # MLflow exposes no engine, and keeps each one open for the life of the process.
    def prepare_connection(connection: Any) -> None:
        if connection.engine.url == url:
            engines.add(connection.engine)
            # This is still safe when the process is killed, and the store can be rebuilt.
            connection.connection.driver_connection.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "engine_connect", prepare_connection)
    try:
        client = create_client(uri)
        client.search_experiments(max_results=1)
        yield client
    finally:
        event.remove(Engine, "engine_connect", prepare_connection)
        for engine in engines:
            engine.dispose()


def _create_database(output: OutputDirectory) -> None:
    output.write(DATABASE_FILE, _build_empty_database())


@functools.cache
def _build_empty_database() -> bytes:
    """Build it in a temporary directory: MLflow cannot finish a set-up that was interrupted."""
    with tempfile.TemporaryDirectory() as directory:
        with _open_database(Path(directory)):
            pass
        return Path(directory, DATABASE_FILE).read_bytes()


def _back_up_database(output: OutputDirectory) -> None:
    content = (output.path / DATABASE_FILE).read_bytes()
    output.write(f"mlflow-backup-{hashlib.sha256(content).hexdigest()[:8]}.db", content)


def _relocate_artifacts(directory: Path) -> None:
    """Follow a moved directory. MLflow stores absolute paths, and has no call to change them."""
    location = get_artifact_location(directory)
    with closing(sqlite3.connect(directory / DATABASE_FILE)) as database, database:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE ?"
        for (old_location,) in database.execute(query, [f"%/{ARTIFACT_DIRECTORY}"]).fetchall():
            for table, column in [("experiments", "artifact_location"), ("runs", "artifact_uri")]:
                update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                database.execute(update, [old_location, location])
