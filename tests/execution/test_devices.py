from unittest.mock import Mock

import pytest

from harness.exceptions import InputError
from harness.execution import devices
from harness.settings import ExecutionSettings
from tests.helpers import make_cohort_table, run_study


@pytest.fixture
def torch_probe(monkeypatch):
    probe = Mock(return_value=1)
    monkeypatch.setattr(devices, "_count_gpus_with_torch", probe)
    return probe


def format_assignment(assigned_gpus):
    return "".join(gpu or "-" for gpu in assigned_gpus)


@pytest.mark.parametrize(
    ("visible_devices", "expected"),
    [(None, ["0", "1", "2"]), ("2, 0", ["2", "0"]), ("GPU-1abc", ["GPU-1abc"]), ("", [])],
)
def test_get_usable_gpus_needs_no_torch_import(
    mock_gpus, torch_probe, monkeypatch, visible_devices, expected
):
    mock_gpus("Default", "Default", "Default")
    if visible_devices is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    assert devices.get_usable_gpus("auto", is_needed=True) == expected
    torch_probe.assert_not_called()


def test_get_usable_gpus_detects_cpu_only_torch(mock_gpus):
    mock_gpus("Default", torch_cuda=None)
    assert devices.get_usable_gpus("auto", is_needed=True) == []


def test_read_torch_cuda_version_matches_torch():
    import torch

    assert devices._read_torch_cuda_version() == torch.version.cuda


@pytest.mark.parametrize(
    "system", [{"driver": "535.1"}, {"driver": "[N/A]"}, {"mig": "Enabled"}, {"torch_cuda": "99.0"}]
)
@pytest.mark.parametrize(("torch_count", "expected"), [(0, []), (1, ["0"])])
def test_get_usable_gpus_asks_torch_when_in_doubt(
    mock_gpus, torch_probe, system, torch_count, expected
):
    mock_gpus("Default", "Default", **system)
    torch_probe.return_value = torch_count
    assert devices.get_usable_gpus("auto", is_needed=True) == expected


def test_get_usable_gpus_stops_at_invalid_name(mock_gpus, torch_probe, monkeypatch):
    mock_gpus("Default", "Default")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,-1,0")
    assert devices.get_usable_gpus("auto", is_needed=True) == ["1"]


def test_get_usable_gpus_queries_once(mock_gpus):
    calls_path = mock_gpus("Default")
    devices.get_usable_gpus("cuda", is_needed=False)
    devices.get_usable_gpus("cuda", is_needed=True)
    assert calls_path.read_text() == "\n"


@pytest.mark.parametrize(("device", "is_needed"), [("cpu", True), ("auto", False)])
def test_get_usable_gpus_skips_needless_query(mock_gpus, device, is_needed):
    calls_path = mock_gpus("Default")
    assert devices.get_usable_gpus(device, is_needed) == []
    assert not calls_path.exists()


def test_run_rejects_absent_gpu_before_writing(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="finds no GPU"):
        run_study(make_cohort_table(), tmp_path / "out", device="cuda")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("worker_count", "has_cpu_jobs", "expected"),
    [(1, True, "0"), (4, True, "01--"), (12, True, "010101------"), (10, False, "01010101--")],
)
def test_assign_gpus_shares_workers_with_cpu(mock_gpus, worker_count, has_cpu_jobs, expected):
    mock_gpus("Default", "Default")
    assigned_gpus = devices.assign_gpus_to_workers(worker_count, ["0", "1"], has_cpu_jobs)
    assert format_assignment(assigned_gpus) == expected


def test_assign_gpus_gives_exclusive_gpu_one_worker(mock_gpus):
    mock_gpus("Exclusive_Process", "Default")
    assigned_gpus = devices.assign_gpus_to_workers(7, ["0", "1"], has_cpu_jobs=False)
    assert format_assignment(assigned_gpus) == "01111--"


@pytest.mark.parametrize(("gpus", "expected"), [([], 0), (["0"], 1), (["1"], 4), (["0", "1"], 5)])
def test_count_gpu_workers_respects_compute_mode(mock_gpus, gpus, expected):
    mock_gpus("Exclusive_Process", "Default")
    assert devices.count_gpu_workers(ExecutionSettings(jobs=16), gpus, True) == expected
