import re
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from harness.exceptions import InputError
from harness.storage.output_directory import OutputDirectory
from harness.tracking.mlflow_logger import log_comparison
from harness.tracking.mlflow_server import _prepare_store, serve_ui
from harness.tracking.mlflow_store import create_client
from tests.tracking.mlflow_helpers import connect, copy_study, get_run_ids, get_runs

TIMEOUT_MS = 60_000


@pytest.fixture(scope="module")
def ui_directory(demo_results, tmp_path_factory):
    results, _ = copy_study(demo_results, tmp_path_factory.mktemp("ui") / "études (1) #50%")
    return results.directory


@pytest.fixture(scope="module")
def ui_address(ui_directory):
    """Run `harness ui` on a copy of the demo, and check that SIGTERM also ends its server."""
    command = [sys.executable, "-m", "harness", "ui", ui_directory, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            servers = psutil.Process(process.pid).children(recursive=True)
            yield address
        finally:
            process.terminate()
    _, survivors = psutil.wait_procs(servers, timeout=1)
    assert all(server.status() == psutil.STATUS_ZOMBIE for server in survivors)


@pytest.fixture
def runs_page(browser_page, ui_address):
    browser_page.set_default_timeout(TIMEOUT_MS)
    browser_page.goto(ui_address)
    return browser_page


def get_row(page, index):
    return page.locator(f".ag-pinned-left-cols-container [row-index='{index}']")


def get_heading(page, name):
    return page.get_by_role("columnheader").get_by_text(name, exact=True)


def expect_visible(locator):
    expect(locator.first).to_be_visible(timeout=TIMEOUT_MS)


def test_runs_table_sorts_and_compares(runs_page, demo_results):
    summary = demo_results.summary.query("metric == 'balanced_accuracy'")
    means = summary.set_index(["task", "features", "classifier"])["mean"]

    def expect_first_row(value):
        names = [" / ".join(key) for key in means.index[means == value]]
        expect(get_row(runs_page, 0)).to_contain_text(
            re.compile("|".join(names)), timeout=TIMEOUT_MS
        )

    expect_first_row(means.max())
    get_heading(runs_page, "balanced_accuracy").click()
    expect_first_row(means.min())
    for index in (0, 1):
        get_row(runs_page, index).locator("input[type=checkbox]").first.click()
    runs_page.get_by_role("button", name="Compare", exact=True).click()
    expect_visible(runs_page.get_by_text("Comparing 2 Runs"))


def test_runs_table_keeps_columns_on_reload_and_back(runs_page):
    heading = get_heading(runs_page, "balanced_accuracy_sd")
    expect_visible(heading)
    runs_page.reload()
    expect_visible(heading)
    get_row(runs_page, 0).get_by_role("link").click()
    expect(heading).to_be_hidden(timeout=TIMEOUT_MS)
    runs_page.go_back()
    expect_visible(heading)


def test_run_leads_to_figures_and_report_in_one_click(runs_page):
    get_row(runs_page, 0).get_by_role("link").click()
    for name, text in [("this run's figures", "Confusion matrix"), ("study's report", "Methods")]:
        with runs_page.expect_popup() as popup:
            runs_page.get_by_role("link", name=name).click()
        expect_visible(popup.value.frame_locator("iframe").get_by_text(text))
        popup.value.close()


def test_password_reaches_no_stored_file(ui_address, ui_directory, run_small_study, tmp_path):
    host = urlsplit(ui_address).netloc
    results = run_small_study(tracking_uri=f"http://ada:s3cret@{host}")
    assert results.problems == []
    runs = get_runs(create_client(f"http://{host}"), results.name)
    assert "ad-hc / all / lr" in runs
    paths = [*tmp_path.rglob("*"), *ui_directory.rglob("*")]
    contents = [path.read_bytes() for path in paths if path.is_file()]
    assert any(f"ada@{host}".encode() in content for content in contents)
    assert not any(b"s3cret" in content for content in contents)


def test_serve_ui_rejects_occupied_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is not free"), serve_ui(tmp_path, port):
            pass


def test_serve_ui_rejects_other_directory(tmp_path):
    with pytest.raises(InputError, match="not a results directory"), serve_ui(tmp_path, None):
        pass


def test_serve_ui_explains_missing_store(run_small_study, disable_export):
    directory = run_small_study().directory
    with pytest.raises(InputError, match="harness report"), serve_ui(directory, None):
        pass


def test_prepare_store_finds_suite_experiment(tmp_path):
    log_comparison(OutputDirectory(tmp_path), None, "suite")
    _, experiment_id = _prepare_store(tmp_path)
    assert connect(tmp_path).get_experiment(experiment_id).name == "suite"


def test_prepare_store_rebuilds_unreadable_store(run_small_study, tmp_path):
    results, output = copy_study(run_small_study(), tmp_path / "copy")
    (output.path / "mlflow.db").write_bytes(b"damaged" * 1000)
    _prepare_store(output.path)
    assert "ad-hc / all / lr" in get_run_ids(output.path, results.name)
