"""A real one-node SLURM, started from a private configuration on loopback."""

import os
import shutil
import socket
import subprocess
import time
from functools import partial

import pandas as pd
import pytest

from harness.exceptions import InputError
from harness.execution import slurm
from harness.execution.jobs import FailureKind, Job
from harness.settings import ExecutionSettings
from tests.helpers import make_callback_classifier, make_cohort_table, run_study

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=hidden Nodes=localhost Hidden=YES State=UP
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "SLURM did not start"
        time.sleep(0.1)


def is_node_idle():
    return "idle" in subprocess.run(["sinfo"], capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])) or os.geteuid():
        pytest.skip("a private SLURM needs slurmctld, slurmd, slurm-client, munge and root")
    directory = tmp_path_factory.mktemp("slurm")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [probe.getsockname()[1] for probe in (a, b)]
    (directory / "slurm.conf").write_text(CONFIGURATION.format(directory=directory, ports=ports))
    (directory / "key").write_bytes(os.urandom(128))
    (directory / "key").chmod(0o600)
    munge_args = [
        f"--socket={directory}/munge.socket",
        f"--key-file={directory}/key",
        f"--pid-file={directory}/munge.pid",
        f"--seed-file={directory}/seed",
    ]
    daemons = []
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SLURM_CONF", str(directory / "slurm.conf"))
        monkeypatch.setattr(slurm, "POLL_SECONDS", 0.2)
        try:
            daemons.append(subprocess.Popen(["munged", "-F", "-f", *munge_args]))
            wait_until((directory / "munge.socket").exists)
            daemons.append(subprocess.Popen(["slurmctld", "-D"]))
            daemons.append(subprocess.Popen(["slurmd", "-D", "-N", "localhost"]))
            wait_until(is_node_idle)
            yield
        finally:
            for daemon in reversed(daemons):
                daemon.kill()
                daemon.wait()


@pytest.fixture
def mock_cluster(tmp_path_factory, monkeypatch):
    """Commands that record their input and lose every task. Return the directory of records."""
    directory = tmp_path_factory.mktemp("bin")
    scripts = {
        "sbatch": 'cp "$1" "$0.script"; env > "$0.env"; echo Submitted batch job 7',
        "squeue": 'echo "$@" >> "$0.args"',
        "scancel": "",
        "srun": "",
    }
    for name, script in scripts.items():
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0)
    return directory


def run_one_job(output_directory, work=print, gpu=False, **settings):
    settings = ExecutionSettings(out=output_directory, **settings)
    (result,) = slurm.run_jobs([Job("key", work, gpu=gpu)], settings)
    return result


def test_slurm_matches_local_predictions_despite_preemption(cluster, tmp_path, disable_export):
    marker = tmp_path / "preempted"

    def preempt_once(X, y, groups):
        if "SLURM_JOB_ID" in os.environ and not marker.exists():
            marker.touch()
            subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]])
            time.sleep(60)

    table = make_cohort_table()
    classifiers = [make_callback_classifier("preempted", preempt_once)]
    remote = run_study(table, tmp_path / "remote", backend="slurm", classifiers=classifiers)
    local = run_study(table, tmp_path / "local", classifiers=classifiers)
    assert marker.exists()
    assert remote.failures.empty
    pd.testing.assert_frame_equal(remote.predictions, local.predictions)


def record_variable(name, path, device):
    path.write_text(os.environ[name])


def test_run_jobs_runs_array_in_hidden_partition_from_unusual_directory(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setenv("SLURM_JOB_ID", "12345")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "64")
    monkeypatch.setenv("SBATCH_PARTITION", "hidden")
    output_directory = tmp_path / "it's $(on) slurm" / "100%j"
    paths = [output_directory / name for name in "ab"]
    jobs = [
        Job(path, partial(record_variable, "SLURM_JOB_PARTITION", path), unit_count=5)
        for path in paths
    ]
    results = list(slurm.run_jobs(jobs, ExecutionSettings(out=output_directory, slurm_memory=1)))
    assert [result.failure for result in results] == [None, None]
    assert [path.read_text() for path in paths] == ["hidden", "hidden"]
    assert list(tmp_path.glob("*/*")) == [output_directory]


def test_run_jobs_reports_refused_submission(cluster, tmp_path):
    with pytest.raises(InputError, match="SLURM refused"):
        run_one_job(tmp_path, slurm_partition="absent")


def test_run_jobs_gives_up_on_lost_task(mock_cluster, tmp_path):
    assert run_one_job(tmp_path).failure is FailureKind.KILLED
    assert len((mock_cluster / "squeue.args").read_text().splitlines()) == slurm.MAX_ATTEMPTS


def test_run_jobs_removes_pickled_rows(mock_cluster, tmp_path):
    run_one_job(tmp_path)
    assert not list(tmp_path.rglob("*.pkl"))


def test_run_jobs_lists_hidden_partitions(mock_cluster, tmp_path):
    run_one_job(tmp_path)
    assert "--all" in (mock_cluster / "squeue.args").read_text().split()


@pytest.mark.parametrize(("memory", "expected"), [(0, []), (8, ["#SBATCH --mem=8G"])])
def test_run_jobs_requests_memory_unless_zero(mock_cluster, tmp_path, memory, expected):
    run_one_job(tmp_path, slurm_memory=memory)
    lines = (mock_cluster / "sbatch.script").read_text().splitlines()
    assert [line for line in lines if "--mem" in line] == expected


@pytest.mark.parametrize(("gpu", "device"), [(True, "auto"), (True, "cpu"), (False, "auto")])
def test_run_jobs_requests_gpus_only_for_gpu_jobs(mock_cluster, tmp_path, gpu, device):
    run_one_job(tmp_path, gpu=gpu, device=device, slurm_gpus=2)
    script = (mock_cluster / "sbatch.script").read_text()
    assert ("--gres=gpu:2" in script) == (gpu and device == "auto")


def test_run_jobs_hides_enclosing_job_but_keeps_sbatch_options(mock_cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SBATCH_ACCOUNT", "lab")
    run_one_job(tmp_path)
    variables = (mock_cluster / "sbatch.env").read_text().splitlines()
    assert "SBATCH_ACCOUNT=lab" in variables
    assert "SLURM_MEM_PER_CPU=100" not in variables
    assert os.environ["SLURM_MEM_PER_CPU"] == "100"


def test_run_jobs_keeps_directory_name_out_of_script(mock_cluster, tmp_path):
    run_one_job(tmp_path / "first\nsecond line")
    assert "second line" not in (mock_cluster / "sbatch.script").read_text()


def test_run_rejects_partition_with_newline(tmp_path):
    with pytest.raises(InputError, match="--slurm-partition cannot be"):
        run_study(make_cohort_table(), tmp_path, backend="slurm", slurm_partition="main\necho")


def test_run_rejects_slurm_without_sbatch(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="no sbatch"):
        run_study(make_cohort_table(), tmp_path, backend="slurm")


def test_check_slurm_rejects_cuda_without_gpus(mock_cluster):
    with pytest.raises(InputError, match="--slurm-gpus"):
        slurm.check_slurm(ExecutionSettings(device="cuda"))
