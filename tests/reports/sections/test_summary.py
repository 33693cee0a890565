from harness import get_classifier
from harness_reports.sections import summary
from tests.helpers import make_callback_classifier, make_cohort_table
from tests.reports.blocks import get_table, get_text


def raise_error(X, y, groups):
    raise RuntimeError("no fit")


def test_summary_states_every_finding(demo_results):
    text = get_text(summary, demo_results)
    assert len(demo_results.findings) > 10
    assert [finding for finding in demo_results.findings if finding.text not in text] == []


def test_summary_lists_skipped_classifiers_with_their_reasons(run_unexported_study):
    limited = get_classifier("lr").replace(name="small", title="Small model", max_rows=5)
    results = run_unexported_study(make_cohort_table(), classifiers=["lr", limited])
    frame = get_table(summary, results, "skipped-classifiers").frame
    assert len(frame) == 1
    assert "at most 5 rows" in frame["Reason"].item()


def test_summary_counts_missing_units_by_reason(run_unexported_study):
    broken = make_callback_classifier("broken", raise_error)
    results = run_unexported_study(make_cohort_table(), classifiers=["lr", broken])
    frame = get_table(summary, results, "missing-units").frame
    assert frame[["Classifier", "Units"]].to_numpy().tolist() == [["broken", 4]]
    assert "no fit" in frame["Reason"].item()
