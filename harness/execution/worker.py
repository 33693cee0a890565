"""The parent's handle on a worker process. A crash or a timeout loses only its current job."""

import contextlib
import os
import signal
import time

import cloudpickle
from loky.backend import get_context

from harness.execution.jobs import FailureKind, Job, JobResult
from harness.execution.worker_main import WorkStarted, serve_jobs
from harness.utils.processes import kill_process_tree

SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
STARTUP_TIMEOUT_SECONDS = 600
EXIT_TIMEOUT_SECONDS = 5


class Worker:
    """A process that runs one job at a time, and keeps its imports between jobs.

    Parameters
    ----------
    gpu : str, optional
        The only GPU that the process sees.
    unit_timeout : float
        The time limit in seconds for each unit of a job.

    Attributes
    ----------
    job : Job, optional
        The current job.
    device : str
        The device of the latest job.
    connection : Connection
        Readable when `poll_result` has something to do. Closed once the worker is stopped.
    """

    def __init__(self, gpu: str | None, unit_timeout: float) -> None:
        self.gpu = gpu
        self.job: Job | None = None
        self.device = "cpu"
        self._unit_timeout = unit_timeout
        self._deadline = 0.0
        self._is_warmed_up = False
        # Unlike fork, loky's start is safe after OpenMP; unlike spawn, it does not rerun a script.
        context = get_context("loky")
        self.connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=serve_jobs,
            args=(child_connection, os.getpid()),
            env=SINGLE_THREAD_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": gpu or ""},
        )
        self._process.start()
        child_connection.close()

    def start_job(self, job: Job) -> None:
        """Send `job` to the process, which must be idle."""
        self.job = job
        self.device = "cuda" if job.gpu and self.gpu is not None else "cpu"
        self._is_warmed_up = False
        self._deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        with contextlib.suppress(ConnectionError):  # `poll_result` reports the exit.
            self.connection.send_bytes(cloudpickle.dumps((job, self.device)))

    def poll_result(self) -> JobResult | None:
        """Return the current job's result if it has ended. A crash or timeout stops the worker."""
        assert self.job is not None
        result = self._receive_result(self.job)
        if result is None:
            result = self._detect_process_failure(self.job)
            if result is None:
                return None
            self.stop()
        self.job = None
        return result

    def stop(self) -> None:
        """Let an idle worker exit; kill a busy one, with the processes that it started."""
        self.connection.close()
        if self.job is None:
            self._process.join(EXIT_TIMEOUT_SECONDS)
        if self._process.is_alive():
            kill_process_tree(self._process.pid)
        self._process.join()

    def _receive_result(self, job: Job) -> JobResult | None:
        try:
            while self.connection.poll():
                message = self.connection.recv()
                if not isinstance(message, WorkStarted):
                    return message
                self._is_warmed_up = True
                self._deadline = time.monotonic() + self._unit_timeout * job.unit_count
        except (EOFError, ConnectionError):
            self._process.join(EXIT_TIMEOUT_SECONDS)
        return None

    def _detect_process_failure(self, job: Job) -> JobResult | None:
        if not self._process.is_alive():
            failure, message = _describe_exit_code(self._process.exitcode)
            return JobResult(job.key, failure, message)
        if time.monotonic() <= self._deadline:
            return None
        if self._is_warmed_up:
            time_limit = self._unit_timeout * job.unit_count
            message = f"stopped at the limit of {time_limit:g} s; raise it with --timeout"
        else:
            message = f"the worker did not start within {STARTUP_TIMEOUT_SECONDS} s"
        return JobResult(job.key, FailureKind.TIMEOUT, message)


def _describe_exit_code(exit_code: int) -> tuple[FailureKind, str]:
    if exit_code >= 0:
        return FailureKind.CRASH, f"the worker exited with status {exit_code}"
    exit_signal = signal.Signals(-exit_code)
    message = f"the worker died of {exit_signal.name}"
    if exit_signal == signal.SIGTERM:
        return FailureKind.KILLED, message
    if exit_signal == signal.SIGKILL:
        return FailureKind.KILLED, f"{message}, probably out of memory"
    return FailureKind.CRASH, message
