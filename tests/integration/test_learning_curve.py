import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

from harness import Classifier, FindingKind
from harness.evaluation.records import VariantKind
from harness.model_selection.splits import make_repeated_splits, subsample_split
from harness.storage.results_store import ResultsStore
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_export")


def get_curve_finding(results):
    (finding,) = [item for item in results.findings if item.kind is FindingKind.LEARNING_CURVE]
    return finding.text


@given(seed=st.integers(0, 1000))
def test_subsamples_are_nested_whole_clusters(seed):
    clusters = np.random.default_rng(seed).integers(60, size=150)
    y = clusters % 2
    split = make_repeated_splits(y, clusters, 3, 1, seed)[0]
    previous = set()
    for part_count in (1, 2, 3, 4):
        train = subsample_split(split, y, clusters, part_count, seed).train
        assert previous < set(train)
        assert set(train) == set(np.flatnonzero(np.isin(clusters, clusters[train])))
        previous = set(train)
    assert previous == set(split.train)


def test_curve_equals_scores_of_stored_units(tmp_path):
    results = run_study(make_cohort_table({"CN": 60, "AD": 60}), tmp_path, learning_curve=True)
    curve = results.learning_curve.query("metric == 'auc'").set_index("train_size")
    store = ResultsStore(tmp_path)
    keys = [key for key in store.manifest.iterate_unit_keys() if key.variant.draw == 2]
    predictions = [store.read_unit(key).predictions for key in keys]
    expected = np.mean([roc_auc_score(part.y_true, part.y_prob[:, 1]) for part in predictions])
    assert curve.index.tolist() == [20, 40, 60, 80]
    assert curve["mean"][40] == pytest.approx(expected)
    assert curve["mean"][80] == pytest.approx(
        results.summary.query("metric == 'auc'")["mean"].item()
    )
    assert curve.gain[40] == pytest.approx(curve["mean"][80] - expected)


def test_curve_rises_with_many_weak_markers(tmp_path):
    table = make_cohort_table({"CN": 300, "AD": 300}, column_count=400, signal=0)
    table.iloc[300:, 2:] += 0.13
    ridge = Classifier("ridge", lambda: RidgeClassifier(alpha=1e4))
    results = run_study(
        table, tmp_path, learning_curve=True, folds=5, trials=0, classifiers=[ridge]
    )
    assert "more people would probably help" in get_curve_finding(results)


def test_curve_is_flat_with_two_strong_markers(tmp_path):
    table = make_cohort_table({"CN": 300, "AD": 300}, column_count=2)
    results = run_study(table, tmp_path, learning_curve=True, folds=5, trials=0)
    assert "would probably add little" in get_curve_finding(results)


def test_curve_omits_sizes_too_small_to_tune(tmp_path):
    results = run_study(make_cohort_table({"CN": 30, "AD": 9}), tmp_path, learning_curve=True)
    assert results.failures.empty
    assert results.learning_curve.train_size.nunique() == 3


def test_curve_joins_finished_study(tmp_path):
    table = make_cohort_table()
    summary = run_study(table, tmp_path).summary
    results = run_study(table, tmp_path, learning_curve=True)
    kinds = {key.variant.kind for key in ResultsStore(tmp_path).manifest.iterate_unit_keys()}
    assert kinds == {VariantKind.MAIN, VariantKind.SUBSAMPLE}
    assert results.summary.equals(summary)


def test_curve_has_intervals_with_split_column(tmp_path):
    table = make_cohort_table({"CN": 60, "AD": 60}).assign(center=["a", "b"] * 60)
    curve = run_study(table, tmp_path, learning_curve=True, split_column="center").learning_curve
    assert ((curve.ci_low < curve["mean"]) & (curve["mean"] < curve.ci_high)).all()
