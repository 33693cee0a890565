"""DWS-MLP on a 789 x 116 table, with four tasks of 20 splits: one GPU against the CPU.

Every ratio compares the same search in this checkout, so it excludes gains from a smaller search.
"""

import multiprocessing
import time

import loky
import numpy as np
import torch

from benchmarks.datasets import simulate_table
from benchmarks.utils import make_temporary_directory, make_unit_specs, measure_command, print_table
from harness.evaluation.evaluator import evaluate_units
from harness.execution import devices
from harness.settings import Settings

STUDY = {"classifiers": "dws-mlp", "tasks": "ad-hc,cn-mci,mci-ad,three-class", "repeats": 4}
CPU_SAMPLING_STEP = 10  # One core evaluates every tenth split: two of each task.


def time_batch(specs, device, barrier):
    """Evaluate `specs` in a warm worker. Return the start and end times."""
    # Libraries and CUDA kernels load on first use. The whole commands include that time.
    list(evaluate_units(specs[:2], device))
    barrier.wait()
    start = time.time()
    list(evaluate_units(specs, device))
    return start, time.time()


def measure_seconds_per_split(specs, device, worker_count):
    """Return the wall time per split, including preprocessing, the search and the refit."""
    with multiprocessing.Manager() as manager, loky.ProcessPoolExecutor(worker_count) as executor:
        barrier = manager.Barrier(worker_count)
        futures = []
        for indices in np.array_split(np.arange(len(specs)), worker_count):
            batch = [specs[index] for index in indices]
            futures.append(executor.submit(time_batch, batch, device, barrier))
        start_times, end_times = zip(*[future.result() for future in futures])
    return (max(end_times) - min(start_times)) / len(specs)


def print_speedups(title, seconds_by_name):
    """Print each time, and how many times shorter it is than the first."""
    baseline_seconds = next(iter(seconds_by_name.values()))
    speedups = {name: baseline_seconds / seconds for name, seconds in seconds_by_name.items()}
    print_table(title, {"seconds": seconds_by_name, "speedup": speedups})


def compare_splits(table):
    specs = make_unit_specs(table, **STUDY)
    seconds = {"one CPU core": measure_seconds_per_split(specs[::CPU_SAMPLING_STEP], "cpu", 1)}
    gpu = devices.get_usable_gpus("cuda", is_needed=True)[:1]
    default_worker_count = devices.count_gpu_workers(Settings(), gpu, has_cpu_jobs=False)
    for worker_count in sorted({1, default_worker_count}):
        name = f"one GPU, host processes: {worker_count}"
        seconds[name] = measure_seconds_per_split(specs, "cuda", worker_count)
    print_speedups(f"One split, without start-up: {torch.cuda.get_device_name()}", seconds)


def compare_commands(table):
    seconds = {}
    with make_temporary_directory() as directory:
        table_path = directory / "table.csv"
        table.to_csv(table_path, index=False)
        for device in ("cpu", "cuda"):
            measurement = measure_command(
                "run", table_path, "--no-explain", **STUDY, device=device, out=directory / device
            )
            seconds[f"--device {device}"] = measurement.wall_seconds
    print_speedups(f"The whole command, on {loky.cpu_count()} cores", seconds)


def main():
    if not torch.cuda.is_available():
        print("Not measured: there is no CUDA device.")
        return
    table = simulate_table(789, 116)
    compare_splits(table)
    compare_commands(table)
