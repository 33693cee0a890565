import numpy as np
import pytest

from harness.plugin_api.registry import get_default_registry
from harness.reporting.html import write_comparison_report
from harness.results.study_comparison import build_study_comparison
from harness.storage.output_directory import OutputDirectory
from harness_reports.sections import suite_ranks, suite_reference, suite_scores, suite_summary
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table, get_text


@pytest.fixture(scope="module")
def studies(run_unexported_study):
    studies = {}
    for seed, classifiers in enumerate(["lr,knn,mrls", "lr,knn,mrls", "lr,knn"]):
        table = make_cohort_table(seed=seed)
        table["subject"] += f"-{seed}"
        studies[f"set {seed}"] = run_unexported_study(table, classifiers=classifiers, trials=0)
    return studies


@pytest.fixture(scope="module")
def comparison(studies):
    return build_study_comparison(studies, reference="lr")


@pytest.mark.parametrize(("study_count", "figure_count"), [(1, 1), (3, 2)])
def test_write_comparison_report_has_no_problem(studies, tmp_path, study_count, figure_count):
    comparison = build_study_comparison(dict(list(studies.items())[:study_count]))
    output = OutputDirectory(tmp_path)
    with output.lock():
        sections = get_default_registry().reports.values()
        assert write_comparison_report(comparison, output, sections) == []
    assert len(list(tmp_path.glob("figures/*.pdf"))) == figure_count


def test_suite_summary_states_the_findings_and_notes(comparison):
    text = get_text(suite_summary, comparison)
    assert comparison.notes
    assert all(sentence in text for sentence in [*comparison.findings, *comparison.notes])


def test_score_table_names_a_missing_cell(comparison):
    frame = get_table(suite_scores, comparison, "scores").frame.set_index("Data set")
    assert frame.loc["set 2", "mRLS"] == "missing"


def test_score_table_marks_the_lowest_loss_of_each_data_set(comparison):
    table = get_table(suite_scores, comparison, "scores")
    expected = comparison.table[["lr", "knn", "mrls"]].min(axis=1).map("{:.3f}".format)
    assert table.frame.to_numpy()[table.strong.to_numpy()].tolist() == expected.tolist()


def test_forest_plot_draws_each_difference_in_its_data_sets_row(comparison):
    panels = get_figure(suite_reference, comparison, "forest").axes
    (panel,) = [panel for panel in panels if panel.get_title() == "Nearest neighbours"]
    points = panel.collections[2].get_offsets()
    expected = comparison.table["knn"] - comparison.table["lr"]
    np.testing.assert_allclose(points, np.column_stack([expected, range(3)]))


@pytest.mark.parametrize(
    ("critical_difference", "expected"),
    [(0.1, []), (1.0, [(0, 1), (3, 4)]), (1.3, [(0, 1), (1, 2), (3, 4)]), (9.0, [(0, 4)])],
)
def test_find_rank_groups_returns_the_maximal_runs(critical_difference, expected):
    assert suite_ranks.find_rank_groups([1.0, 1.5, 2.5, 4.5, 5.0], critical_difference) == expected
