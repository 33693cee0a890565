import pytest

from harness import get_classifier
from harness_reports.sections import protocols
from harness_tasks.demo import simulate
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table


@pytest.fixture(scope="module")
def mlaprls_results(run_unexported_study):
    settings = {"classifiers": "mlaprls,mrls", "folds": 2, "trials": 1, "unlabeled_draws": 1}
    return run_unexported_study(simulate(), protocol="mlaprls", **settings)


def test_mlaprls_table_lists_both_methods(mlaprls_results):
    frame = get_table(protocols, mlaprls_results, "mlaprls").frame
    assert set(frame["Method"]) == {"mLapRLS", "mRLS"}


def test_modality_weights_sum_to_one(mlaprls_results):
    frame = get_table(protocols, mlaprls_results, "modality-weights").frame
    means = frame[["CSF", "MRI", "PET"]].map(lambda cell: float(cell.split()[0]))
    assert means.sum(axis=1).tolist() == pytest.approx([1, 1], abs=0.02)


def test_mlaprls_protocol_has_a_table_against_its_method(mlaprls_results):
    frame = get_table(protocols, mlaprls_results, "reference-ad-hc").frame
    assert frame.loc[frame["Difference in loss"] == "reference", "Method"].item() == "mLapRLS"


def test_unlabeled_curve_spans_no_unlabeled_subject_to_all(mlaprls_results):
    (panel,) = get_figure(protocols, mlaprls_results, "unlabeled").axes
    counts = panel.lines[0].get_xdata()
    assert (counts[0], counts[-1]) == (0, 99)


def test_dws_table_lists_the_baselines_before_the_reference(run_unexported_study):
    stand_in = protocols.DWS_CLASSIFIER
    # A linear model under the network's name keeps the test fast.
    classifiers = [get_classifier("lr").replace(name=stand_in), "knn", "lr"]
    settings = {"protocol": "dws", "tasks": "ad-hc", "classifiers": classifiers}
    results = run_unexported_study(make_cohort_table(), **settings)
    frame = get_table(protocols, results, "dws-classifiers").frame
    assert frame["Method"].tolist() == ["Logistic regression", "Nearest neighbours", stand_in] * 2
