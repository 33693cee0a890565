import pandas as pd

from tests.results.synthetic_study import (
    SimulatedStore,
    simulate_results,
)


def test_ranking_rules_out_only_the_weak_classifier():
    ranking = simulate_results({"weak": 0.3, "a": 1.8, "b": 1.8}).ranking
    assert ranking["rank"].tolist() == [1, 2, 3]
    assert ranking.classifier[~ranking.in_best_set].tolist() == ["weak"]


def test_ranking_omits_combined_series_and_controls():
    ranking = simulate_results({"lr": 1, "b": 1, ("demographics", "lr"): 3}).ranking
    assert sorted(zip(ranking.features, ranking.classifier)) == [("all", "b"), ("all", "lr")]


def test_ranking_ignores_splits_that_one_classifier_lacks():
    separations = {"a": 1, "b": 1}
    extended = simulate_results(separations, split_counts={"a": 5}, repeats=4)
    pd.testing.assert_frame_equal(
        extended.ranking, simulate_results(separations, repeats=1).ranking
    )


def test_ranking_leaves_out_a_classifier_that_mostly_failed():
    results = simulate_results({"a": 1, "b": 1, "flaky": 3}, failed={"flaky": [*"12345678"]})
    assert sorted(results.ranking.classifier) == ["a", "b"]
    assert set(results.ranking.split_count) == {10}


def test_table_orders_classifiers_on_shared_splits():
    class EasyExtraSplitsStore(SimulatedStore):
        def read_unit(self, key):
            self.separations["all", "knn"] = 5 if key.is_final or int(key.split) > 5 else 0.5
            return super().read_unit(key)

    results = EasyExtraSplitsStore({"knn": 0, "lr": 1.3}, split_counts={"lr": 5}, repeats=4).open()
    means = results.summary.query("metric == 'balanced_accuracy'").set_index("classifier")["mean"]
    assert means.knn > means.lr
    assert results.table().loc["all"].index[:2].tolist() == ["lr", "knn"]


def test_series_order_puts_combined_series_and_controls_last():
    order = simulate_results({("site", "lr"): 3, "lr": 0.5, "b": 2}).series_order
    assert order[:2] == [("all", "b"), ("all", "lr")]
    assert order[-1] == ("site", "lr")
