import os

import pytest

from harness.execution import devices


@pytest.fixture
def mock_gpus(tmp_path_factory, monkeypatch):
    """Return a function that installs a mock nvidia-smi, with one GPU for each compute mode."""
    directory = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(*compute_modes, driver="580.65.06", mig="[N/A]", torch_cuda="13.0"):
        lines = [
            f"{index}, GPU-{index}abc-def, {mode}, {mig}, {driver}\n"
            for index, mode in enumerate(compute_modes)
        ]
        script = directory / "nvidia-smi"
        script.write_text(f"#!/bin/sh\necho >> '{script}.calls'\nprintf '{''.join(lines)}'\n")
        script.chmod(0o755)
        monkeypatch.setattr(devices, "_read_torch_cuda_version", lambda: torch_cuda)
        return directory / "nvidia-smi.calls"

    clear_gpu_caches()
    yield install
    clear_gpu_caches()


def clear_gpu_caches():
    devices._detect_gpus.cache_clear()
    devices._query_gpus.cache_clear()
