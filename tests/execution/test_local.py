import ctypes
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from harness.execution.jobs import FailureKind, Job
from harness.execution.local import GPU_MEMORY_NOTE, run_jobs
from harness.settings import ExecutionSettings


def collect_results(jobs, /, **settings):
    return {result.key: result for result in run_jobs(jobs, ExecutionSettings(**settings))}


def record_device(path, device):
    path.write_text(f"{device}:{os.environ['CUDA_VISIBLE_DEVICES']}")


def record_pid(path, device):
    path.write_text(str(os.getpid()))


def fail_on_gpu(path, device):
    if device == "cuda":
        raise MemoryError
    record_device(path, device)


def hang_with_gil(device):
    ctypes.PyDLL(None).sleep(3600)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_run_jobs_isolates_each_kind_of_failure():
    work_by_key = {
        "hang": hang_with_gil,
        "segfault": lambda device: ctypes.string_at(0),
        "killed": lambda device: os.kill(os.getpid(), signal.SIGKILL),
        "raises": lambda device: 1 / 0,
        "exits": lambda device: os._exit(4),
        "succeeds": lambda device: None,
    }
    results = collect_results([Job(*item) for item in work_by_key.items()], jobs=2, timeout=2)
    assert {key: (result.failure, result.message) for key, result in results.items()} == {
        "hang": (FailureKind.TIMEOUT, "stopped at the limit of 2 s; raise it with --timeout"),
        "segfault": (FailureKind.CRASH, "the worker died of SIGSEGV"),
        "killed": (FailureKind.KILLED, "the worker died of SIGKILL, probably out of memory"),
        "raises": (FailureKind.ERROR, "ZeroDivisionError: division by zero"),
        "exits": (FailureKind.CRASH, "the worker exited with status 4"),
        "succeeds": (None, ""),
    }


def test_run_jobs_scales_timeout_by_unit_count():
    job = Job("batch", lambda device: time.sleep(0.6), unit_count=1000)
    assert collect_results([job], timeout=0.1)["batch"].failure is None


def test_run_jobs_does_not_charge_warm_up():
    job = Job("unit", lambda device: None, warm_up=lambda device: time.sleep(1.5))
    assert collect_results([job], timeout=1)["unit"].failure is None


def test_run_jobs_orders_by_cost_then_as_given():
    costs = {"d": 1, "b": 2, "c": 1, "a": 2}
    jobs = [Job(key, lambda device: None, cost=cost) for key, cost in costs.items()]
    assert list(collect_results(jobs, jobs=1)) == ["b", "a", "d", "c"]


def test_run_jobs_stops_workers_when_closed(tmp_path):
    pid_path = tmp_path / "pid"
    jobs = [
        Job("hang", hang_with_gil, warm_up=partial(record_pid, pid_path)),
        Job("wait", lambda device: wait_until(pid_path.exists)),
    ]
    results = run_jobs(jobs, ExecutionSettings(jobs=2))
    assert next(results).key == "wait"
    wait_until(pid_path.read_text)
    results.close()
    assert not is_running(int(pid_path.read_text()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals the death of a parent")
def test_worker_exits_when_parent_is_killed():
    script = """
import ctypes, os
from harness.execution.jobs import Job
from harness.execution.local import run_jobs
from harness.settings import ExecutionSettings

def hang(device):
    print(os.getpid(), flush=True)
    ctypes.PyDLL(None).sleep(120)

list(run_jobs([Job(0, hang)], ExecutionSettings()))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker_pid = int(parent.stdout.readline())
        parent.kill()
    wait_until(lambda: not is_running(worker_pid))


def test_run_jobs_spreads_gpu_jobs_over_gpus(tmp_path, mock_gpus):
    mock_gpus("Default", "Default")
    jobs = [Job(i, partial(record_device, tmp_path / str(i)), gpu=i < 4) for i in range(6)]
    collect_results(jobs, jobs=3)
    used_devices = [(tmp_path / str(i)).read_text() for i in range(6)]
    assert set(used_devices[:4]) == {"cuda:0", "cuda:1"}
    assert all(device.startswith("cpu") for device in used_devices[4:])


def test_run_jobs_hides_gpus_on_device_cpu(tmp_path, mock_gpus):
    mock_gpus("Default")
    collect_results([Job(0, partial(record_device, tmp_path / "0"), gpu=True)], device="cpu")
    assert (tmp_path / "0").read_text() == "cpu:"


def test_run_jobs_uses_one_process_on_exclusive_gpu(tmp_path, mock_gpus):
    mock_gpus("Exclusive_Process")
    jobs = [Job(i, partial(record_pid, tmp_path / str(i)), gpu=True) for i in range(4)]
    collect_results(jobs, jobs=4)
    assert len({(tmp_path / str(i)).read_text() for i in range(4)}) == 1


def test_run_jobs_moves_unit_to_cpu_after_gpu_memory_error(tmp_path, mock_gpus):
    mock_gpus("Default")
    result = collect_results([Job(0, partial(fail_on_gpu, tmp_path / "0"), gpu=True)])[0]
    assert (result.failure, result.note) == (None, GPU_MEMORY_NOTE)
    assert (tmp_path / "0").read_text().startswith("cpu")


def test_run_jobs_reports_batch_after_gpu_memory_error(tmp_path, mock_gpus):
    mock_gpus("Default")
    job = Job(0, partial(fail_on_gpu, tmp_path / "0"), gpu=True, unit_count=2)
    assert collect_results([job])[0].failure is FailureKind.GPU_MEMORY
    assert not (tmp_path / "0").exists()


def raise_on_gpu(device):
    if device == "cuda":
        raise RuntimeError("no kernel image")


def test_run_jobs_moves_unit_to_cpu_after_error_on_optional_gpu(mock_gpus):
    mock_gpus("Default")
    result = collect_results([Job(0, raise_on_gpu, gpu=True)])[0]
    assert result.failure is None
    assert result.note.endswith("RuntimeError: no kernel image")


def test_run_jobs_reports_error_on_required_gpu(mock_gpus):
    mock_gpus("Default")
    result = collect_results([Job(0, raise_on_gpu, gpu=True)], device="cuda")[0]
    assert result.failure is FailureKind.ERROR
