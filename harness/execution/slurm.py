"""Run jobs as SLURM job arrays. Each array task runs a few of them with the local backend."""

import contextlib
import getpass
import hashlib
import importlib.util
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.exceptions import InputError
from harness.execution import local
from harness.execution.jobs import FailureKind, Job, JobResult, sort_by_cost
from harness.settings import ExecutionSettings

LOG_DIRECTORY = "slurm"
MAX_ARRAY_TASKS = 200  # Clusters commonly allow a thousand.
MIN_UNITS_PER_TASK = 5  # Starting Python costs about as much as a unit.
MAX_ATTEMPTS = 3
POLL_SECONDS = 2
LOST_TASK_MESSAGE = (
    f"its SLURM task was lost {MAX_ATTEMPTS} times; see the logs in {LOG_DIRECTORY}/"
)
# These configure sbatch. The other SLURM variables describe the job that we may be running in.
CONFIGURATION_PREFIXES = ("SBATCH_", "SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")
# In a path, sbatch or submitit would interpret these.
SPECIAL_CHARACTERS = frozenset("%\\\n\r")


@dataclass(frozen=True)
class ArrayTask:
    """A submitted array task: submitit's `handle` on it, and the `jobs` that it runs."""

    handle: Any
    jobs: list[Job]


def check_slurm(settings: ExecutionSettings) -> None:
    """Raise an InputError if jobs cannot be submitted with `settings`."""
    if importlib.util.find_spec("submitit") is None:
        raise InputError('--backend slurm needs submitit: pip install ".[slurm]".')
    if not shutil.which("sbatch"):
        raise InputError("--backend slurm: there is no sbatch here. Run this on a login node.")
    if settings.device == "cuda" and not settings.slurm_gpus:
        raise InputError("--device cuda on SLURM needs --slurm-gpus N.")


def run_jobs(jobs: list[Job], settings: ExecutionSettings) -> Generator[JobResult, None, None]:
    """Run `jobs` on the cluster, and yield their results as their array tasks end.

    A job that is killed, by preemption or at a limit, is submitted up to MAX_ATTEMPTS times.
    Closing the generator cancels the array tasks.

    Parameters
    ----------
    jobs : list of Job
    settings : ExecutionSettings
        `out` must be on a disk that the nodes share.
    """
    log_directory = Path(settings.out).resolve() / LOG_DIRECTORY
    job_name = "harness-" + hashlib.sha256(bytes(log_directory)).hexdigest()[:12]
    _cancel_tasks(job_name)  # A killed run may have left some.
    with _make_literal_path(log_directory) as literal_directory:
        try:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                tasks = _submit_jobs(jobs, settings, literal_directory, job_name)
                jobs = []
                for job, result in _wait_for_results(tasks, job_name):
                    if result.failure is FailureKind.KILLED and attempt < MAX_ATTEMPTS:
                        jobs.append(job)
                    else:
                        yield result
        finally:
            _cancel_tasks(job_name)


@contextlib.contextmanager
def _make_literal_path(directory: Path) -> Iterator[Path]:
    """Yield a path to `directory` without SPECIAL_CHARACTERS: itself, or a temporary link."""
    if SPECIAL_CHARACTERS.isdisjoint(str(directory)):
        yield directory
        return
    directory.mkdir(parents=True, exist_ok=True)
    # The nearest such ancestor is the likeliest to be on the shared disk.
    ancestor = next(path for path in directory.parents if SPECIAL_CHARACTERS.isdisjoint(str(path)))
    with tempfile.TemporaryDirectory(prefix=".harness-", dir=ancestor) as link_directory:
        link = Path(link_directory, LOG_DIRECTORY)
        link.symlink_to(directory)
        yield link


def _submit_jobs(
    jobs: list[Job], settings: ExecutionSettings, log_directory: Path, job_name: str
) -> list[ArrayTask]:
    """Submit one array for the jobs that get GPUs, and one for the others."""
    gpu_count = 0 if settings.device == "cpu" else settings.slurm_gpus
    gpu_jobs = [job for job in jobs if job.gpu and gpu_count]
    cpu_jobs = [job for job in jobs if not (job.gpu and gpu_count)]
    tasks = []
    if gpu_jobs:
        tasks += _submit_array(gpu_jobs, gpu_count, settings, log_directory, job_name)
    if cpu_jobs:
        tasks += _submit_array(cpu_jobs, 0, settings, log_directory, job_name)
    return tasks


def _submit_array(
    jobs: list[Job], gpu_count: int, settings: ExecutionSettings, log_directory: Path, job_name: str
) -> list[ArrayTask]:
    import submitit

    worker_count = max(gpu_count, 1)
    executor = submitit.SlurmExecutor(log_directory)
    executor.update_parameters(
        job_name=job_name,
        time=settings.slurm_minutes,
        mem=f"{settings.slurm_memory}G" if settings.slurm_memory else None,
        cpus_per_task=worker_count,
        array_parallelism=settings.jobs or MAX_ARRAY_TASKS,
        partition=settings.slurm_partition,
        gres=f"gpu:{gpu_count}" if gpu_count else None,
    )
    node_settings = ExecutionSettings.model_validate(
        {
            "jobs": worker_count,
            "device": settings.device if gpu_count else "cpu",
            "timeout": settings.timeout,
        }
    )
    job_groups = _partition_jobs(jobs, worker_count)
    try:
        with _hide_enclosing_job():
            handles = executor.map_array(_run_task, job_groups, [node_settings] * len(job_groups))
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"SLURM refused the jobs: {error}. Check the --slurm flags.") from error
    return [ArrayTask(handle, group) for handle, group in zip(handles, job_groups, strict=True)]


def _partition_jobs(jobs: list[Job], worker_count: int) -> list[list[Job]]:
    """Return the jobs of each array task, which has `worker_count` workers."""
    unit_count = sum(job.unit_count for job in jobs)
    task_count = min(
        MAX_ARRAY_TASKS,
        math.ceil(unit_count / MIN_UNITS_PER_TASK),
        math.ceil(len(jobs) / worker_count),
    )
    sorted_jobs = sort_by_cost(jobs)
    return [sorted_jobs[start::task_count] for start in range(task_count)]


@contextlib.contextmanager
def _hide_enclosing_job() -> Iterator[None]:
    """Keep new jobs from inheriting the resources of a job that this process runs in."""
    from submitit.helpers import clean_env

    configuration = {
        name: value for name, value in os.environ.items() if name.startswith(CONFIGURATION_PREFIXES)
    }
    with clean_env():
        os.environ.update(configuration)
        yield


def _run_task(jobs: list[Job], settings: ExecutionSettings) -> list[JobResult]:
    return list(local.run_jobs(jobs, settings))


def _wait_for_results(tasks: list[ArrayTask], job_name: str) -> Iterator[tuple[Job, JobResult]]:
    pending_tasks = {task.handle.job_id: task for task in tasks}
    try:
        while pending_tasks:
            time.sleep(POLL_SECONDS)
            queued_ids = _list_queued_task_ids(job_name)
            if queued_ids is None:
                continue
            for task_id in sorted(pending_tasks.keys() - queued_ids):
                task = pending_tasks.pop(task_id)
                _remove_input_file(task)
                results = {result.key: result for result in _read_results(task)}
                for job in task.jobs:
                    lost_result = JobResult(job.key, FailureKind.KILLED, LOST_TASK_MESSAGE)
                    yield job, results.get(job.key, lost_result)
    finally:
        for task in pending_tasks.values():
            _remove_input_file(task)


def _remove_input_file(task: ArrayTask) -> None:
    """Delete the task's pickled jobs, which hold subjects' rows."""
    task.handle.paths.submitted_pickle.unlink(missing_ok=True)


def _list_queued_task_ids(job_name: str) -> set[str] | None:
    """Return the tasks that have not ended, or None if the controller does not answer."""
    # submitit's own states need accounting, which a cluster may lack. --all adds hidden partitions.
    command = ["squeue", "--all", "--noheader", "--array", "--format=%i"]
    listing = subprocess.run(
        [*command, *_get_job_filter_args(job_name)], capture_output=True, text=True
    )
    if listing.returncode != 0:
        return None
    return set(listing.stdout.split())


def _read_results(task: ArrayTask) -> list[JobResult]:
    from submitit.core.utils import FailedJobError, UncompletedJobError

    if not task.handle.paths.result_pickle.exists():
        return []
    try:
        return task.handle.results()[0]
    except (FailedJobError, UncompletedJobError):
        return []


def _cancel_tasks(job_name: str) -> None:
    subprocess.run(["scancel", *_get_job_filter_args(job_name)], check=False)


def _get_job_filter_args(job_name: str) -> list[str]:
    return ["--user", getpass.getuser(), "--name", job_name]
