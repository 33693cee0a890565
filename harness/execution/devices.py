"""Find the GPUs, and assign them to workers. This process never loads torch or CUDA."""

import functools
import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import loky

from harness.exceptions import InputError
from harness.settings import ExecutionSettings

# A job's host side is single-threaded Python, so one worker leaves a GPU partly idle.
MAX_WORKERS_PER_GPU = 4
# By major CUDA version, from NVIDIA's table of minor version compatibility.
MIN_DRIVER_VERSIONS = {"11": 450, "12": 525, "13": 580}
QUERY_FIELDS = ("index", "uuid", "compute_mode", "mig.mode.current", "driver_version")
QUERY_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class GpuInfo:
    """One GPU, as nvidia-smi reports it."""

    index: str
    uuid: str
    is_exclusive: bool
    has_mig: bool
    driver_version: int


def get_usable_gpus(device: str, is_needed: bool) -> list[str]:
    """Return the GPUs to use, as CUDA_VISIBLE_DEVICES names them.

    Parameters
    ----------
    device : {"auto", "cpu", "cuda"}
    is_needed : bool
        Whether any job could use a GPU. If not, the list is empty.

    Raises
    ------
    InputError
        If `device` is "cuda" and there is no GPU.
    """
    if device == "cpu" or (device == "auto" and not is_needed):
        return []
    gpus = _detect_gpus(os.environ.get("CUDA_VISIBLE_DEVICES"))
    if device == "cuda" and not gpus:
        raise InputError(
            "--device cuda: torch finds no GPU. Check nvidia-smi, CUDA_VISIBLE_DEVICES and that "
            "torch is a CUDA build, or use --device cpu."
        )
    return list(gpus) if is_needed else []


def count_workers(settings: ExecutionSettings) -> int:
    """Return the number of local workers: `settings.jobs`, or one per available core."""
    return settings.jobs or loky.cpu_count()


def assign_gpus_to_workers(
    worker_count: int, gpus: list[str], has_cpu_jobs: bool
) -> list[str | None]:
    """Return each worker's GPU, or None for a worker that has none.

    Parameters
    ----------
    worker_count : int
    gpus : list of str
        From `get_usable_gpus`.
    has_cpu_jobs : bool
        If true, the GPUs get at most half the workers, but at least one each.
    """
    gpu_worker_limit = worker_count
    if has_cpu_jobs:
        gpu_worker_limit = min(worker_count, max(len(gpus), worker_count // 2))
    shareable_gpus = [gpu for gpu in gpus if not _is_exclusive(gpu)]
    gpu_slots = gpus + shareable_gpus * (MAX_WORKERS_PER_GPU - 1)
    assigned_gpus = gpu_slots[:gpu_worker_limit]
    return [*assigned_gpus, *[None] * (worker_count - len(assigned_gpus))]


def count_gpu_workers(settings: ExecutionSettings, gpus: list[str], has_cpu_jobs: bool) -> int:
    """Return how many local workers get a GPU. See `assign_gpus_to_workers`."""
    assigned_gpus = assign_gpus_to_workers(count_workers(settings), gpus, has_cpu_jobs)
    return sum(gpu is not None for gpu in assigned_gpus)


@functools.cache
def _detect_gpus(visible_devices: str | None) -> tuple[str, ...]:
    if visible_devices == "" or not shutil.which("nvidia-smi"):
        return ()
    cuda_version = _read_torch_cuda_version()
    if cuda_version is None:
        return ()
    if visible_devices is None:
        names = [gpu.index for gpu in _query_gpus()]
    else:
        names = [name.strip() for name in visible_devices.split(",")]
    if names and all(_is_known_usable(name, cuda_version) for name in names):
        return tuple(names)
    # Only torch can judge MIG instances, invalid names and old drivers. That takes seconds.
    gpu_count = _count_gpus_with_torch()
    if visible_devices is None:
        return tuple(str(index) for index in range(gpu_count))
    return tuple(names[:gpu_count])


def _read_torch_cuda_version() -> str | None:
    """Return the CUDA version of the installed torch, or None if it is a CPU-only build."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    version_path = Path(spec.origin).with_name("version.py")
    return runpy.run_path(str(version_path)).get("cuda")


@functools.cache
def _query_gpus() -> tuple[GpuInfo, ...]:
    """Return the GPUs that nvidia-smi lists, or none if it gives no valid answer."""
    command = ["nvidia-smi", f"--query-gpu={','.join(QUERY_FIELDS)}", "--format=csv,noheader"]
    try:
        output = subprocess.check_output(
            command, text=True, stderr=subprocess.DEVNULL, timeout=QUERY_TIMEOUT_SECONDS
        )
        return tuple(_parse_gpu(line) for line in output.strip().splitlines())
    except (OSError, subprocess.SubprocessError, ValueError):
        return ()


def _parse_gpu(line: str) -> GpuInfo:
    fields = [field.strip() for field in line.split(",")]
    index, uuid, compute_mode, mig_mode, driver_version = fields
    return GpuInfo(
        index=index,
        uuid=uuid,
        is_exclusive=compute_mode == "Exclusive_Process",
        has_mig=mig_mode == "Enabled",
        driver_version=int(driver_version.partition(".")[0]),
    )


def _find_gpu(name: str) -> GpuInfo | None:
    """Return the GPU with this index or UUID. CUDA also accepts the start of a UUID."""
    for gpu in _query_gpus():
        if name == gpu.index or (name.startswith("GPU-") and gpu.uuid.startswith(name)):
            return gpu
    return None


def _is_known_usable(name: str, cuda_version: str) -> bool:
    gpu = _find_gpu(name)
    min_driver_version = MIN_DRIVER_VERSIONS.get(cuda_version.partition(".")[0])
    if gpu is None or min_driver_version is None:
        return False
    return gpu.driver_version >= min_driver_version and not gpu.has_mig


def _is_exclusive(name: str) -> bool:
    gpu = _find_gpu(name)
    return gpu is not None and gpu.is_exclusive


def _count_gpus_with_torch() -> int:
    script = "import torch; print(torch.cuda.device_count() * torch.cuda.is_available())"
    probe = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    if probe.returncode != 0:
        return 0
    return int(probe.stdout.split()[-1])
