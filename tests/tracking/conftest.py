import pytest

from tests.helpers import make_cohort_table, run_study


@pytest.fixture
def run_small_study(tmp_path, run_in_process, monkeypatch):
    """Return a function that runs a study in tmp_path/study, with a report without sections."""
    from harness.reporting import html

    write_report = html.write_report
    monkeypatch.setattr(
        html, "write_report", lambda results, output, sections: write_report(results, output, [])
    )

    def run(directory_name="study", **settings):
        return run_study(make_cohort_table(), tmp_path / directory_name, **settings)

    return run
