"""Run jobs on this machine's cores and GPUs."""

from collections import deque
from collections.abc import Generator, Hashable, Iterator
from dataclasses import replace
from multiprocessing.connection import wait

from harness.execution import devices
from harness.execution.jobs import FailureKind, Job, JobResult, sort_by_cost
from harness.execution.worker import Worker
from harness.settings import ExecutionSettings

GPU_MEMORY_NOTE = "The GPU ran out of memory, so some units ran on the CPU."
GPU_ERROR_NOTE = "Some units ran on the CPU, because they failed on the GPU: {message}"
POLL_SECONDS = 0.25


def run_jobs(jobs: list[Job], settings: ExecutionSettings) -> Generator[JobResult, None, None]:
    """Run `jobs` in worker processes, and yield the result of each as it ends.

    A job of one unit that runs out of GPU memory is run again on the CPU. With `device` "auto", so
    is one that raises any other error on a GPU. Closing the generator stops the workers.

    Parameters
    ----------
    jobs : list of Job
    settings : ExecutionSettings
        Its `jobs`, `device` and `timeout` apply.
    """
    pool = WorkerPool(jobs, settings)
    try:
        while pool.has_unfinished_jobs():
            pool.start_jobs()
            yield from pool.collect_results()
    finally:
        pool.stop_workers()


class WorkerPool:
    """Workers that take jobs from a GPU queue and a CPU queue.

    A worker without a GPU never takes a job from the GPU queue, because the job's device, and so
    its predictions, would then depend on timing.
    """

    def __init__(self, jobs: list[Job], settings: ExecutionSettings) -> None:
        gpus = devices.get_usable_gpus(settings.device, is_needed=any(job.gpu for job in jobs))
        self._gpu_queue: deque[Job] = deque()
        self._cpu_queue: deque[Job] = deque()
        for job in sort_by_cost(jobs):
            queue = self._gpu_queue if job.gpu and gpus else self._cpu_queue
            queue.append(job)
        self._slot_gpus = devices.assign_gpus_to_workers(
            devices.count_workers(settings), gpus, has_cpu_jobs=bool(self._cpu_queue)
        )
        self._unit_timeout = settings.timeout
        self._workers: dict[int, Worker] = {}
        self._is_gpu_optional = settings.device == "auto"
        self._fallback_notes: dict[Hashable, str] = {}

    def has_unfinished_jobs(self) -> bool:
        """Return whether any job is queued or running."""
        return bool(self._gpu_queue or self._cpu_queue or self._get_busy_workers())

    def start_jobs(self) -> None:
        """Give a queued job to each idle slot, launching its worker if it has none."""
        assignments = []
        # Running workers come first, because they have their imports.
        slots = sorted(range(len(self._slot_gpus)), key=lambda slot: slot not in self._workers)
        for slot in slots:
            gpu = self._slot_gpus[slot]
            queue = self._gpu_queue if gpu is not None and self._gpu_queue else self._cpu_queue
            is_busy = slot in self._workers and self._workers[slot].job is not None
            if is_busy or not queue:
                continue
            if slot not in self._workers:
                self._workers[slot] = Worker(gpu, self._unit_timeout)
            assignments.append((self._workers[slot], queue.popleft()))
        # Sending blocks until the worker has started, so all of them are launched first.
        for worker, job in assignments:
            worker.start_job(job)

    def collect_results(self) -> Iterator[JobResult]:
        """Wait up to POLL_SECONDS, then yield the results of the jobs that have ended."""
        busy_workers = self._get_busy_workers()
        wait([worker.connection for worker in busy_workers.values()], timeout=POLL_SECONDS)
        for slot, worker in busy_workers.items():
            job = worker.job
            result = worker.poll_result()
            if job is None or result is None:
                continue
            # An error can leave a CUDA context unusable.
            has_gpu_error = result.failure is not None and worker.device == "cuda"
            if has_gpu_error or worker.connection.closed:
                self._workers.pop(slot).stop()
            note = self._get_fallback_note(result) if has_gpu_error else None
            if note is not None and job.unit_count == 1:
                self._fallback_notes[job.key] = note
                self._cpu_queue.appendleft(replace(job, gpu=False))
            elif job.key in self._fallback_notes:
                yield replace(result, note=self._fallback_notes[job.key])
            else:
                yield result

    def stop_workers(self) -> None:
        """Stop every worker."""
        for worker in self._workers.values():
            worker.connection.close()  # Idle workers then exit in parallel.
        for worker in self._workers.values():
            worker.stop()

    def _get_fallback_note(self, result: JobResult) -> str | None:
        """Return why a job that failed on a GPU is run again on the CPU, or None if it is not."""
        if result.failure is FailureKind.GPU_MEMORY:
            return GPU_MEMORY_NOTE
        if result.failure is FailureKind.ERROR and self._is_gpu_optional:
            return GPU_ERROR_NOTE.format(message=result.message)
        return None

    def _get_busy_workers(self) -> dict[int, Worker]:
        return {slot: worker for slot, worker in self._workers.items() if worker.job is not None}
