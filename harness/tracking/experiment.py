"""Write runs to an MLflow experiment idempotently."""

import hashlib
import math
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness.tracking.comparison_view import build_experiment_tags

NAME_TAG = "harness.run"
DIGEST_TAG = "harness.digest"
SCOPE_TAG = "harness.scope"
RUN_NAME_TAG = "mlflow.runName"
DESCRIPTION_TAG = "mlflow.note.content"
RUN_PAGE_FILE = "figures.html"
# A link that `_build_description` writes.
DESCRIPTION_LINK = re.compile(r"\[Open [^\]]*\]\(#/experiments/[^)]*\)( · )?")
MAX_RUN_COUNT = 50_000
MAX_NAME_LENGTH = 250
MAX_PARAM_LENGTH = 500
MAX_DATASET_DIGEST_LENGTH = 16


class MetricKey(NamedTuple):
    """A metric's MLflow key, and the step of one of its values."""

    name: str
    step: int = 0


@dataclass(frozen=True)
class RunRecord:
    """Everything that is logged for one run.

    Attributes
    ----------
    name : str
        Unique in the experiment.
    tags, params : dict
    metrics : dict
        The value of each `MetricKey`. Those that are not finite are left out.
    artifacts : dict
        The text of each file, by name. RUN_PAGE_FILE is among them.
    report_link : str
        The address of the study's report.
    dataset_name, dataset_digest : str
    seconds : float
        Shown as the run's duration.
    is_complete : bool
    """

    name: str
    tags: Mapping[str, str]
    params: Mapping[str, str]
    metrics: Mapping[MetricKey, float]
    artifacts: Mapping[str, str]
    report_link: str
    dataset_name: str
    dataset_digest: str
    seconds: float
    is_complete: bool


class Experiment:
    """The runs of one study in an experiment, which is created if it is absent.

    Parameters
    ----------
    client : MlflowClient
    name : str
    artifact_location : str, optional
        For a new experiment. By default, the server decides.
    scope : str, optional
        Tells this study's runs from those of the others that share the experiment.
    """

    def __init__(
        self, client: Any, name: str, artifact_location: str | None, scope: str | None = None
    ) -> None:
        self._client = client
        self._id = _prepare_experiment(client, name, artifact_location)
        self._scope_tags = {}
        query = ""
        if scope is not None:
            # As a digest, the user's text cannot break the query.
            self._scope_tags[SCOPE_TAG] = hashlib.sha256(scope.encode()).hexdigest()[:16]
            query = f"tags.`{SCOPE_TAG}` = '{self._scope_tags[SCOPE_TAG]}'"
        runs = client.search_runs([self._id], query, max_results=MAX_RUN_COUNT)
        self._runs = {run.data.tags[NAME_TAG]: run for run in runs if NAME_TAG in run.data.tags}

    def log_run(self, record: RunRecord) -> None:
        """Log `record`. An unchanged run is kept, and a changed or unfinished one is replaced."""
        from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

        digest = hashlib.sha256(repr(record).encode()).hexdigest()
        tags = {**record.tags, DIGEST_TAG: digest}
        if old_run := self._runs.get(record.name):
            if old_run.info.status != "RUNNING" and old_run.data.tags.get(DIGEST_TAG) == digest:
                return
            tags = old_run.data.tags | tags  # Keeps the tags and description that a user gave it.
            tags.pop(RUN_NAME_TAG, None)
            # Parameters and metrics cannot be changed in place.
            self._client.delete_run(old_run.info.run_id)
        end_time = int(time.time() * 1000)
        run = self._create_run(record.name, tags, end_time - int(record.seconds * 1000))
        run_id = run.info.run_id
        # The artifacts come first: for them, MLflow reads back all that the run has so far.
        with tempfile.TemporaryDirectory() as directory:
            for file_name, text in record.artifacts.items():
                Path(directory, file_name).write_text(text, "utf-8", newline="")
            self._client.log_artifacts(run_id, directory)
        metrics = [
            Metric(key.name, float(value), end_time, key.step)
            for key, value in record.metrics.items()
            if math.isfinite(value)
        ]
        params = [Param(name, value[:MAX_PARAM_LENGTH]) for name, value in record.params.items()]
        figures_link = f"{self._get_run_link(run_id)}/artifacts/{RUN_PAGE_FILE}"
        description = _build_description(figures_link, record.report_link, tags)
        self._client.log_batch(run_id, metrics, params, [RunTag(DESCRIPTION_TAG, description)])
        dataset = Dataset(
            name=record.dataset_name[:MAX_NAME_LENGTH],
            digest=record.dataset_digest[:MAX_DATASET_DIGEST_LENGTH],
            source_type="code",
            source='{"tags": {}}',
        )
        self._client.log_inputs(run_id, [DatasetInput(dataset)])
        status = "FINISHED" if record.is_complete else "FAILED"
        self._client.set_terminated(run_id, status, end_time)

    def log_files(
        self, name: str, tags: Mapping[str, str], directory: Path, file_names: Sequence[str]
    ) -> str:
        """Make these files the artifacts of the run `name`, which keeps its id.

        Parameters
        ----------
        name : str
        tags : dict
        directory : Path
        file_names : sequence of str
            Paths relative to `directory`, with forward slashes.

        Returns
        -------
        link : str
            The address of the run's page, relative to MLflow's user interface.
        """
        run = self._runs.get(name) or self._create_run(name, tags)
        run_id = run.info.run_id
        self._delete_outdated_artifacts(run, file_names)
        for file_name in file_names:
            subdirectory = file_name.rpartition("/")[0]
            self._client.log_artifact(run_id, str(directory / file_name), subdirectory or None)
        if run.info.status != "FINISHED":
            self._client.set_terminated(run_id)
        return self._get_run_link(run_id)

    def delete_other_runs(self, names: Sequence[str]) -> None:
        """Delete the runs in this scope that the harness logged under a name not in `names`."""
        for name in self._runs.keys() - set(names):
            self._client.delete_run(self._runs[name].info.run_id)

    def _get_run_link(self, run_id: str) -> str:
        return f"#/experiments/{self._id}/runs/{run_id}"

    def _create_run(self, name: str, tags: Mapping[str, str], start_time: int | None = None) -> Any:
        all_tags = {**tags, **self._scope_tags, NAME_TAG: name}
        return self._client.create_run(self._id, start_time, all_tags, name[:MAX_NAME_LENGTH])

    def _delete_outdated_artifacts(self, run: Any, file_names: Sequence[str]) -> None:
        """Only the subdirectories of `file_names` are cleaned: users may attach their own files."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        repository = get_artifact_repository(run.info.artifact_uri, self._client.tracking_uri)
        subdirectories = {name.rpartition("/")[0] for name in file_names if "/" in name}
        for subdirectory in subdirectories:
            for entry in repository.list_artifacts(subdirectory):
                if entry.path not in file_names:
                    repository.delete_artifacts(entry.path)


def _prepare_experiment(client: Any, name: str, artifact_location: str | None) -> str:
    """Return the id of the experiment `name`, active and with the comparison view."""
    tags = build_experiment_tags()
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(name, artifact_location, tags)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    for key, value in tags.items():
        if experiment.tags.get(key) != value:
            client.set_experiment_tag(experiment.experiment_id, key, value)
    return experiment.experiment_id


def _build_description(figures_link: str, report_link: str, tags: Mapping[str, str]) -> str:
    """Return Markdown with the two links, then any text of the user's in the old description."""
    links = f"[Open this run's figures]({figures_link}) · [Open the study's report]({report_link})"
    user_text = DESCRIPTION_LINK.sub("", tags.get(DESCRIPTION_TAG, "")).strip()
    return f"{links}\n\n{user_text}".strip()
