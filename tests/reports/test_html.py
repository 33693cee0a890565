import re
import shutil

import pytest

import harness
from harness import Section, SectionScope, Text
from harness.plugin_api.registry import get_default_registry
from harness.reporting.html import write_comparison_report, write_report
from harness.storage.output_directory import OutputDirectory
from tests.helpers import make_callback_classifier, make_cohort_table
from tests.reports.blocks import HOSTILE_CLASS, HOSTILE_COLUMN

FIGURE_NAMES = (
    "ranking splits roc confusion calibration metrics cost top-features markers participant-flow "
    "decision-curves-internal"
)
TABLE_NAMES = (
    "comparison-balanced-accuracy ranking tests-between-features controls by-site by-sex cohort "
    "importance-by-modality importance-stability hyperparameters"
)
PHONE_VIEWPORT = {"width": 390, "height": 800}
TIMEOUT_MILLISECONDS = 180_000
OPEN_DETAILS = "document.querySelectorAll('details').forEach(element => element.open = true)"
COUNT_MAX_CELL_LINES = """Math.max(...[...document.querySelectorAll('td, th')].map(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
}))"""
SCOPED_SECTIONS = [
    Section("one", "One", lambda source: [Text("Of one study")]),
    Section("many", "Many", lambda source: [Text("Across studies")], scope=SectionScope.COMPARISON),
]


def read_page(directory):
    return (directory / "report.html").read_text()


def write_page(write, source, directory, sections):
    output = OutputDirectory(directory)
    with output.lock():
        return write(source, output, sections)


@pytest.fixture
def phone_page(browser_page, demo_results):
    browser_page.set_default_timeout(TIMEOUT_MILLISECONDS)
    browser_page.set_viewport_size(PHONE_VIEWPORT)
    browser_page.goto((demo_results.directory / "report.html").as_uri())
    browser_page.evaluate(OPEN_DETAILS)
    return browser_page


def test_report_begins_with_the_answer_and_ends_with_the_methods(demo_results):
    titles = re.findall(r"<h2>(.*?)</h2>", read_page(demo_results.directory))
    assert (titles[0], *titles[-2:]) == ("The answer", "Methods", "TRIPOD+AI checklist")


def test_report_saves_each_figure_in_three_formats(demo_results):
    actual = {path.name for path in demo_results.directory.glob("figures/*")}
    suffixes = ("svg", "png", "pdf")
    assert actual == {f"{name}.{suffix}" for name in FIGURE_NAMES.split() for suffix in suffixes}


def test_report_saves_each_table_in_three_formats(demo_results):
    for name in TABLE_NAMES.split():
        paths = demo_results.directory.glob(f"tables/{name}.*")
        assert {path.suffix for path in paths} == {".csv", ".md", ".tex"}


def test_report_links_every_exported_file(demo_results):
    directory = demo_results.directory
    paths = [*directory.glob("tables/*"), *directory.glob("figures/*")]
    links = re.findall(r'<a href="([^#"]+)"', read_page(directory))
    assert sorted(links) == sorted(path.relative_to(directory).as_posix() for path in paths)


def test_report_marks_the_exports_of_a_simulated_cohort(demo_results):
    assert "Simulated cohort" in (demo_results.directory / "tables" / "cohort.md").read_text()
    assert "simulated cohort" in (demo_results.directory / "figures" / "roc.svg").read_text()


def test_report_holds_no_subject_identifier(hostile_results):
    directory = hostile_results.directory
    paths = [*directory.glob("tables/*"), *directory.glob("figures/*.svg")]
    assert [path for path in paths if re.search(r"P00\d\d", path.read_text())] == []
    assert "=P00" not in read_page(directory)


def test_write_report_keeps_the_other_sections_if_one_fails(demo_results, tmp_path):
    sections = [Section("bad", "Bad", lambda results: 1 / 0), *SCOPED_SECTIONS]
    problems = write_page(write_report, demo_results, tmp_path, sections)
    assert problems == ["Report section 'bad' failed: ZeroDivisionError: division by zero"]
    assert "Of one study" in read_page(tmp_path)


@pytest.mark.parametrize(
    ("write", "expected"), [(write_report, ["One"]), (write_comparison_report, ["Many"])]
)
def test_writers_select_the_sections_of_their_scope(demo_results, tmp_path, write, expected):
    write_page(write, demo_results, tmp_path, SCOPED_SECTIONS)
    assert re.findall(r"<h2>(.*?)</h2>", read_page(tmp_path)) == expected


def test_write_report_has_no_problem_if_every_unit_failed(run_unexported_study, tmp_path):
    broken = make_callback_classifier("broken", lambda X, y, groups: 1 / 0)
    results = run_unexported_study(make_cohort_table(), classifiers=[broken], explain=True)
    sections = get_default_registry().reports.values()
    assert write_page(write_report, results, tmp_path, sections) == []
    assert "ZeroDivisionError" in read_page(tmp_path)


@pytest.mark.parametrize("name", ["adjusted", "protocol"])
def test_report_of_format_1_results_is_whole(format_1_directory, disable_mlflow, name):
    results = harness.report(format_1_directory / name)
    assert results.problems == []
    titles = set(re.findall(r"<h2>(.*?)</h2>", read_page(results.directory)))
    assert {"The answer", "Comparison", "Cohort", "Performance", "Tuning", "Methods"} <= titles


def test_report_opens_offline_and_shows_markup_as_text(hostile_results, browser_page, tmp_path):
    events = []
    requests = []
    browser_page.on("console", lambda message: events.append(message.text))
    browser_page.on("pageerror", events.append)
    browser_page.on("request", lambda request: requests.append(request.url))
    page_path = shutil.copy(hostile_results.directory / "report.html", tmp_path)
    browser_page.set_default_timeout(TIMEOUT_MILLISECONDS)
    browser_page.goto(f"file://{page_path}")
    browser_page.evaluate(OPEN_DETAILS)

    assert hostile_results.problems == []
    assert events == []
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
    assert browser_page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert HOSTILE_COLUMN in browser_page.inner_text("body")
    assert HOSTILE_CLASS in browser_page.inner_text("body")


def test_cells_take_at_most_three_lines_on_a_phone(phone_page):
    assert phone_page.evaluate(COUNT_MAX_CELL_LINES) <= 3
    assert phone_page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]


def test_a_figure_enlarges_and_the_navigation_stays_on_a_phone(phone_page):
    image = phone_page.locator("img").first
    image.click()
    assert image.bounding_box()["width"] > 2 * PHONE_VIEWPORT["width"]

    phone_page.get_by_role("link", name="Methods", exact=True).click()
    assert phone_page.evaluate("scrollY") > PHONE_VIEWPORT["height"]
    assert phone_page.locator("nav").bounding_box()["y"] == pytest.approx(0, abs=1)
