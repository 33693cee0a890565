from unittest.mock import Mock

import pytest

from harness.exceptions import StorageError
from harness.execution.jobs import FailureKind, Job
from harness.execution.worker_main import run_job


def get_failure(error, device):
    return run_job(Job("key", Mock(side_effect=error)), device, on_start=Mock()).failure


@pytest.mark.parametrize(
    ("error", "device", "expected"),
    [
        (StorageError("full"), "cpu", FailureKind.STORAGE),
        (SystemExit(1), "cpu", FailureKind.ERROR),
        (MemoryError(), "cpu", FailureKind.ERROR),
        (MemoryError(), "cuda", FailureKind.GPU_MEMORY),
        (ValueError("column 'out of memory' is text"), "cuda", FailureKind.ERROR),
        (ValueError("the worker died of SIGKILL"), "cpu", FailureKind.ERROR),
    ],
)
def test_run_job_classifies_errors_by_type(error, device, expected):
    assert get_failure(error, device) is expected


def test_run_job_recognizes_chained_torch_memory_error():
    import torch

    error = RuntimeError("capture failed")
    error.__context__ = torch.OutOfMemoryError("any text")
    assert get_failure(error, "cuda") is FailureKind.GPU_MEMORY


@pytest.mark.parametrize(
    ("error_code", "expected"), [(2, FailureKind.GPU_MEMORY), (700, FailureKind.ERROR)]
)
def test_run_job_reads_cuda_error_code(error_code, expected):
    import torch

    error = torch.AcceleratorError("any text")
    error.error_code = error_code
    assert get_failure(error, "cuda") is expected


def test_run_job_reports_warm_up_error_with_traceback():
    work = Mock()
    result = run_job(Job("key", work, warm_up=lambda device: 1 / 0), "cpu", on_start=Mock())
    assert result.message == "ZeroDivisionError: division by zero"
    assert "Traceback" in result.details
    work.assert_not_called()
