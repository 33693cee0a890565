"""The interface between a study and a backend."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from enum import StrEnum

from harness.settings import ExecutionSettings


class FailureKind(StrEnum):
    """Why a job failed.

    Attributes
    ----------
    ERROR
        It raised an exception.
    GPU_MEMORY
        It ran out of GPU memory.
    TIMEOUT
        It exceeded its time limit.
    CRASH
        Its process exited, or died of a fault such as SIGSEGV.
    KILLED
        Its process was ended from outside, by a scheduler or the kernel's out-of-memory killer.
    STORAGE
        It could not write its result, so no other job can succeed either.
    """

    ERROR = "error"
    GPU_MEMORY = "gpu_memory"
    TIMEOUT = "timeout"
    CRASH = "crash"
    KILLED = "killed"
    STORAGE = "storage"


@dataclass(frozen=True)
class Job:
    """Work for one worker process.

    Attributes
    ----------
    key : hashable
        Identifies the job in its result.
    work : callable
        Called with the device, "cpu" or "cuda". It stores its own result, and is idempotent.
    gpu : bool
        Whether the job should get a GPU if there is one.
    cost : float
        The relative run time. Costlier jobs start first; equal ones keep their order.
    unit_count : int
        The job's time limit is this many times the `timeout` setting.
    warm_up : callable, optional
        Called with the device before `work`. Its time does not count against the limit.
    """

    key: Hashable
    work: Callable[[str], None]
    gpu: bool = False
    cost: float = 1.0
    unit_count: int = 1
    warm_up: Callable[[str], None] | None = None


@dataclass(frozen=True)
class JobResult:
    """How a job ended.

    Attributes
    ----------
    key : hashable
    failure : FailureKind, optional
        None if the job succeeded.
    message : str
        The reason for the failure, for display.
    details : str
        A traceback, if there is one.
    note : str
        Something to tell the user, even after a success.
    """

    key: Hashable
    failure: FailureKind | None = None
    message: str = ""
    details: str = ""
    note: str = ""


Backend = Callable[[list[Job], ExecutionSettings], Generator[JobResult, None, None]]


def sort_by_cost(jobs: list[Job]) -> list[Job]:
    """Return `jobs` with the costliest first, so that the workers finish together."""
    return sorted(jobs, key=lambda job: -job.cost)
