import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

# As in a worker. Threads only slow these small problems down.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

DEMO_FLAGS = (
    "--demo --quick --folds 3 --trials 3 --classifiers lr,mlaprls,knn --features all "
    "--features CSF --tasks ad-hc,three-class"
)


def pytest_configure(config):
    import cloudpickle
    from hypothesis import settings

    from tests import helpers

    cloudpickle.register_pickle_by_value(helpers)
    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
    settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def register_pickle_by_value(request):
    """Workers cannot import a test module, just as they cannot import a notebook."""
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[request.module.__name__])


@pytest.fixture
def disable_export(monkeypatch):
    """Skip the CSV files, the report and MLflow."""
    monkeypatch.setattr("harness.study.runner.export_results", lambda results, *_: results)


@pytest.fixture
def disable_mlflow(monkeypatch):
    """Skip MLflow, but write the CSV files and the report."""
    monkeypatch.setattr("harness.study.export.try_logging", lambda log: [])
    monkeypatch.setattr("harness.study.suite.try_logging", lambda log: [])


@pytest.fixture
def run_in_process(monkeypatch):
    """Compute units in the test's process, which saves starting a worker."""
    from harness.study.jobs import BACKENDS
    from tests.helpers import run_jobs_in_process

    monkeypatch.setitem(BACKENDS, "local", run_jobs_in_process)


@pytest.fixture(scope="session")
def demo_results(tmp_path_factory):
    """One small but complete study, made by the command once for all the test processes."""
    import filelock

    import harness
    from tests.helpers import run_command

    shared_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared_directory = shared_directory.parent
    output_directory = shared_directory / "demo" / "my results #1 (50%)"
    stdout_path = shared_directory / "demo-stdout.txt"
    with filelock.FileLock(shared_directory / "demo.lock"):
        if not stdout_path.exists():
            process = run_command("run", *DEMO_FLAGS.split(), "--out", output_directory)
            assert process.returncode == 0, process.stdout + process.stderr
            assert process.stderr == ""
            stdout_path.write_text(process.stdout)
    return harness.load_results(output_directory)


@pytest.fixture
def demo_stdout(demo_results):
    """What the command printed when it made `demo_results`."""
    return (demo_results.directory.parents[1] / "demo-stdout.txt").read_text()


@pytest.fixture
def format_1_directory(tmp_path):
    """Two studies in format 1, `adjusted` and `protocol`, with what they predicted then."""
    with zipfile.ZipFile(Path(__file__).parent / "fixtures" / "format-1.zip") as archive:
        archive.extractall(tmp_path / "format-1")
    return tmp_path / "format-1"


@pytest.fixture
def browser_page():
    """A page in headless Chromium that can reach this machine only."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_page(viewport={"width": 1800, "height": 1000})
        browser.close()
