"""Measure the time and memory of commands, and print tables."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import balanced_accuracy_score

SAMPLING_INTERVAL = 0.2
BYTES_PER_MB = 1e6


@dataclass(frozen=True)
class Measurement:
    """The cost of a process. `parent_mb` is sampled five times a second."""

    wall_seconds: float
    cpu_seconds: float
    parent_mb: list[float]
    worker_mb: float
    stdout: str
    end_time: float

    @property
    def peak_mb(self):
        return max(*self.parent_mb, self.worker_mb)


def measure_python(*arguments, environment=None):
    """Run Python to its end. The CPU time includes that of its workers."""
    start = time.perf_counter()
    initial_cpu_seconds = _get_children_cpu_seconds()
    parent_mb = [0.0]
    worker_mb = 0.0
    with tempfile.TemporaryFile("w+") as stdout:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, stdout=stdout, env=environment)
        while True:
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(SAMPLING_INTERVAL)
                break
            with contextlib.suppress(psutil.Error):
                parent_mb.append(process.memory_info().rss / BYTES_PER_MB)
                for child in process.children():
                    worker_mb = max(worker_mb, child.memory_info().rss / BYTES_PER_MB)
        if status != 0:
            raise subprocess.CalledProcessError(status, command)
        stdout.seek(0)
        return Measurement(
            wall_seconds=time.perf_counter() - start,
            cpu_seconds=_get_children_cpu_seconds() - initial_cpu_seconds,
            parent_mb=parent_mb,
            worker_mb=worker_mb,
            stdout=stdout.read(),
            end_time=time.time(),
        )


def _get_children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure_command(*arguments, environment=None, **settings):
    """Run `harness` with `settings` as flags. A list repeats its flag."""
    flags = []
    for name, value in settings.items():
        for item in value if isinstance(value, list) else [value]:
            flags += [f"--{name.replace('_', '-')}", item]
    # -P keeps the working directory off the path, so that `environment` can select a version.
    return measure_python("-P", "-m", "harness", *arguments, *flags, environment=environment)


def get_unit_times(output_directory):
    """Return when each unit of a results directory was stored, earliest first."""
    return np.sort([path.stat().st_mtime for path in output_directory.glob("units/*.npz")])


@contextlib.contextmanager
def restrict_to_one_core():
    process = psutil.Process()
    # macOS has no affinity, but one worker with one thread still uses one core.
    if not hasattr(process, "cpu_affinity"):
        yield
        return
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


@contextlib.contextmanager
def make_temporary_directory():
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


def make_unit_specs(table, **settings):
    """Return the held-out units of one repeat, to compute in this process."""
    from harness.study.config import resolve_config
    from harness.study.plan import make_plan
    from harness.study.units import build_unit_specs

    plan = make_plan(resolve_config(table, [{"repeats": 1, "explain": False}, settings]))
    specs = build_unit_specs(plan)
    return [spec for spec in specs if spec.key.features == "all" and not spec.key.is_final]


def compute_balanced_accuracy(unit):
    return balanced_accuracy_score(unit.predictions.y_true, unit.predictions.y_pred)


def get_mean_scores(results, metric="balanced_accuracy"):
    """Return the mean score of each classifier of a one-task study, on all the features."""
    summary = results.summary
    rows = summary[(summary.metric == metric) & (summary.features == "all")]
    return rows.set_index("classifier")["mean"]


def get_mean_seconds(results):
    """Return the mean CPU seconds per split of each classifier of a one-task study."""
    seconds = {
        key.classifier: np.mean([unit.seconds for unit in units])
        for key, units in results.units.items()
        if key.features == "all"
    }
    return pd.Series(seconds)


def print_table(title, table):
    text = pd.DataFrame(table).to_string(float_format=lambda value: f"{value:.3f}")
    print(f"\n{title}\n{text}", flush=True)
