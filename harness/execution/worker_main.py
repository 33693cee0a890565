"""What runs inside a worker process: receive a job, run it, send its result."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

import cloudpickle
import psutil

from harness.exceptions import StorageError
from harness.execution.jobs import FailureKind, Job, JobResult

MAX_MESSAGE_LENGTH = 500
CUDA_ERROR_MEMORY_ALLOCATION = 2
PR_SET_PDEATHSIG = 1


class WorkStarted:
    """The message that a job is warmed up, so that its time limit starts."""


def serve_jobs(connection: Connection, parent_pid: int) -> None:
    """Run the jobs that arrive on `connection`, until it is closed or the parent exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    if sys.platform == "linux":  # Unlike the thread, this works while native code holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_when_parent_exits, args=(parent_pid,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            job, device = cloudpickle.loads(connection.recv_bytes())
            result = run_job(job, device, on_start=lambda: connection.send(WorkStarted()))
            connection.send(result)


def run_job(job: Job, device: str, on_start: Callable[[], None]) -> JobResult:
    """Run `job` in this process, calling `on_start` between its warm-up and its work."""
    try:
        if job.warm_up is not None:
            job.warm_up(device)
        on_start()
        job.work(device)
    except StorageError as error:
        return JobResult(job.key, FailureKind.STORAGE, str(error))
    except (Exception, SystemExit) as error:
        failure = FailureKind.ERROR
        if device == "cuda" and is_out_of_memory_error(error):
            failure = FailureKind.GPU_MEMORY
        message = f"{type(error).__name__}: {error}"[:MAX_MESSAGE_LENGTH]
        return JobResult(job.key, failure, message, traceback.format_exc())
    return JobResult(job.key)


def is_out_of_memory_error(error: BaseException) -> bool:
    """Return whether `error`, or an error during which it was raised, is a failed allocation."""
    if isinstance(error, MemoryError):
        return True
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(error, torch.OutOfMemoryError):
        return True
    # Outside torch's allocator, as when a context is created, the error carries CUDA's own code.
    if getattr(error, "error_code", None) == CUDA_ERROR_MEMORY_ALLOCATION:
        return True
    return error.__context__ is not None and is_out_of_memory_error(error.__context__)


def _exit_when_parent_exits(parent_pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
