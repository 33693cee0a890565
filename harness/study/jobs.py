"""Group units into jobs, run the jobs, and record the units that fail."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from rich.console import Console

from harness.evaluation.records import UnitFailure
from harness.evaluation.unit_spec import UnitSpec
from harness.exceptions import StorageError
from harness.execution import devices, local, slurm
from harness.execution.jobs import Backend, FailureKind, Job
from harness.settings import Settings
from harness.storage.results_store import ResultsStore
from harness.study.progress import show_progress
from harness.study.worker_task import evaluate_and_store, warm_up

BACKENDS: dict[str, Backend] = {"local": local.run_jobs, "slurm": slurm.run_jobs}
MAX_BATCH_UNITS = 100
MAX_BATCH_BYTES = 500_000_000
# Three inner folds and the outer one, each cached and copied, of 8-byte floats.
BYTES_PER_CELL = 4 * 2 * 8


def compute_missing_units(
    specs: list[UnitSpec], store: ResultsStore, settings: Settings, console: Console
) -> None:
    """Compute and store the units that `store` lacks. A failed unit raises nothing."""
    pending_specs = _select_incomplete(specs, store)
    stored_count = len(specs) - len(pending_specs)
    console.print(f"{len(pending_specs):,} units to compute, {stored_count:,} already stored.")
    batches = _group_into_batches(pending_specs, settings)
    unfinished_specs = _run_batches(batches, store, settings, console)
    if unfinished_specs:
        console.print(f"{len(unfinished_specs):,} units of failed batches are run again singly.")
        _run_batches([[spec] for spec in unfinished_specs], store, settings, console)


def _select_incomplete(specs: list[UnitSpec], store: ResultsStore) -> list[UnitSpec]:
    return [spec for spec in specs if not store.get_unit_file(spec.key).is_complete(spec.explain)]


def _group_into_batches(specs: list[UnitSpec], settings: Settings) -> list[list[UnitSpec]]:
    """Batch the units that a GPU can train together. On the CPU a job is one unit."""
    batchable_specs = defaultdict(list)
    batches = []
    for spec in specs:
        if spec.classifier.gpu and spec.classifier.batch_path is not None:
            batchable_specs[spec.key.classifier, spec.key.features].append(spec)
        else:
            batches.append([spec])
    if not batchable_specs:
        return batches

    worker_count = _count_gpu_workers(settings, has_cpu_jobs=bool(batches))
    for group in batchable_specs.values():
        if worker_count == 0:
            batches += [[spec] for spec in group]
        else:
            batches += _split_evenly(group, math.ceil(worker_count / len(batchable_specs)))
    return batches


def _count_gpu_workers(settings: Settings, has_cpu_jobs: bool) -> int:
    if settings.backend == "slurm":
        return 0 if settings.device == "cpu" else settings.slurm_gpus
    gpus = devices.get_usable_gpus(settings.device, is_needed=True)
    return devices.count_gpu_workers(settings, gpus, has_cpu_jobs)


def _split_evenly(specs: list[UnitSpec], min_batch_count: int) -> Iterator[list[UnitSpec]]:
    """Yield runs of consecutive units, which share a task and so a shape, within the limits."""
    unit_bytes = BYTES_PER_CELL * specs[0].data.rows.X.size
    max_size = max(1, min(MAX_BATCH_UNITS, MAX_BATCH_BYTES // unit_bytes))
    batch_count = max(min_batch_count, math.ceil(len(specs) / max_size))
    batch_size = math.ceil(len(specs) / batch_count)
    for start in range(0, len(specs), batch_size):
        yield specs[start : start + batch_size]


def _build_job(index: int, specs: list[UnitSpec], store: ResultsStore) -> Job:
    files = [store.get_unit_file(spec.key) for spec in specs]
    classifier = specs[0].classifier
    return Job(
        key=index,
        work=partial(evaluate_and_store, specs, files, store.manifest.packages),
        gpu=classifier.gpu,
        cost=sum(spec.cost for spec in specs),
        unit_count=len(specs),
        warm_up=partial(warm_up, classifier),
    )


def _run_batches(
    batches: list[list[UnitSpec]], store: ResultsStore, settings: Settings, console: Console
) -> list[UnitSpec]:
    """Run a job for each batch. Return the units that failed batches of several left unfinished."""
    jobs = [_build_job(index, batch, store) for index, batch in enumerate(batches)]
    batch_by_key = {job.key: batch for job, batch in zip(jobs, batches)}
    unfinished_specs = []
    shown_notes = set()
    with closing(BACKENDS[settings.backend](jobs, settings)) as job_results:
        for result in show_progress(job_results, jobs, console):
            batch = batch_by_key[result.key]
            if result.failure is FailureKind.STORAGE:
                raise StorageError(result.message)
            if result.failure is not None and len(batch) > 1:
                unfinished_specs += _select_incomplete(batch, store)
            elif result.failure is not None:
                failure = UnitFailure(batch[0].key, result.message, result.details)
                store.get_unit_file(failure.key).write_failure(failure)
            if result.note and result.note not in shown_notes:
                shown_notes.add(result.note)
                console.print(result.note, style="yellow")
    return unfinished_specs
