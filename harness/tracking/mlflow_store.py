"""Connect to an MLflow store."""

import logging
import os
import re
from typing import Any

from harness.exceptions import InputError

MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # The defaults retry a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
# After the user name, digits and a slash are a port and a path, not a password.
URI_PASSWORD = re.compile(r"(://[^/:\s]*):(?:(?!\d*/)\S*|[^/]*)@")
QUERY_PASSWORD = re.compile(r"(?<=[?&])(password|pwd)=[^&\s]*", re.IGNORECASE)
# One letter would be a Windows drive.
URI_SCHEME = re.compile(r"([A-Za-z][\w-]+)(\+\w+)?:")
MAX_REASON_LENGTH = 300


def create_client(uri: str) -> Any:
    """Return an `MlflowClient` for the store at `uri`."""
    for name, value in MLFLOW_ENVIRONMENT.items():
        os.environ.setdefault(name, value)  # Before the import, which reads them.
    from mlflow import MlflowClient

    for logger_name in ("mlflow", "alembic"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    return MlflowClient(uri)


def check_tracking_uri(uri: str) -> None:
    """Raise an InputError if the store at `uri` cannot be opened."""
    try:
        create_client(uri).search_experiments(max_results=1)
    except Exception as error:
        reason = remove_password(f"{type(error).__name__}: {error}")[:MAX_REASON_LENGTH]
        scheme = get_uri_scheme(uri)
        if scheme == "file":
            problem = f"MLflow no longer keeps runs in a plain directory such as {uri}"
            advice = "Give --tracking-uri a database, such as sqlite:///runs.db, or a server"
        elif scheme in ("http", "https"):
            problem = f"MLflow does not answer at {remove_password(uri)} ({type(error).__name__})"
            advice = "Start the server or correct --tracking-uri"
        else:
            problem = f"MLflow cannot open {remove_password(uri)} ({reason})"
            advice = "Correct --tracking-uri"
        raise InputError(
            f"{problem}. {advice}; without it, runs go into the results directory."
        ) from error


def get_uri_scheme(uri: str) -> str:
    """Return the scheme of `uri` without its driver, such as "sqlite"; "file" for a plain path."""
    if uri == "databricks":
        return uri
    match = URI_SCHEME.match(uri)
    return match[1].lower() if match else "file"


def remove_password(text: str) -> str:
    """Return `text` without the password of any URI in it."""
    return QUERY_PASSWORD.sub("", URI_PASSWORD.sub(r"\1@", text))
