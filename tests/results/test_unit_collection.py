from dataclasses import replace

import numpy as np
import pytest

from harness import (
    SeriesKey,
)
from harness.evaluation.records import Variant, VariantKind
from tests.results.synthetic_study import (
    TASK,
    SimulatedStore,
    simulate_results,
)

ALL_SPLITS = [*map(str, range(1, 11)), "final"]


def list_splits(results, classifier):
    return [unit.key.split for unit in results.units[TASK, "all", classifier]]


@pytest.mark.parametrize("name", ["auto", "ensemble"])
def test_combined_unit_is_missing_where_a_member_failed(name):
    results = simulate_results({"a": 1, "b": 1, "c": 1}, failed={"b": ["3"]})
    assert "3" not in list_splits(results, name)
    assert results.table().loc["all", name].item().endswith("(9/10)")
    assert set(results.scores.query("classifier == @name and split == '3'").reason) == {
        "no result from b"
    }


def test_combined_unit_is_missing_where_a_member_was_not_planned():
    results = simulate_results({"a": 1, "b": 1}, split_counts={"b": 5})
    assert results.table().loc["all", "auto"].item().endswith("(5/10)")
    assert results.failures.empty


def test_member_that_failed_everywhere_is_excluded_and_named():
    results = simulate_results({"a": 1, "b": 1, "broken": 1}, failed={"broken": ALL_SPLITS})
    assert len(list_splits(results, "ensemble")) == 10
    assert results.excluded_members == [(TASK, "all", "broken")]
    assert "leave out broken" in repr(results)


def test_one_finished_member_gives_no_ensemble():
    results = simulate_results({"a": 1, "broken": 1}, failed={"broken": ALL_SPLITS})
    assert results.table().loc["all", "ensemble"].item() == "missing (0/10)"


def test_final_ensemble_needs_every_member():
    results = simulate_results({"a": 1, "b": 1, "c": 1}, failed={"c": ["final"]})
    assert [key.classifier for key in results.final_units] == ["a", "b"]


def test_auto_is_the_member_with_the_lowest_inner_loss():
    results = simulate_results({"a": 1, "b": 2})
    auto, best = (results.pool_predictions(SeriesKey(TASK, "all", name)) for name in ("auto", "b"))
    np.testing.assert_array_equal(auto.y_prob, best.y_prob)


def test_ensemble_ignores_held_out_labels():
    class BlindStore(SimulatedStore):
        def read_unit(self, key):
            unit = super().read_unit(key)
            return replace(
                unit, predictions=replace(unit.predictions, y_true=unit.predictions.y_true * 0)
            )

    key = SeriesKey(TASK, "all", "ensemble")
    seeing, blind = (
        store({"a": 1, "b": 1.1}).open().pool_predictions(key)
        for store in (SimulatedStore, BlindStore)
    )
    np.testing.assert_array_equal(blind.y_prob, seeing.y_prob)


def test_failures_list_every_variant():
    store = SimulatedStore({"a": 1}, failed={"a": ["2"]})
    store.add_variants([Variant(VariantKind.PERMUTATION, 1)])
    assert store.open().failures[["split", "variant", "reason"]].to_numpy().tolist() == [
        ["2", "", "out of memory"],
        ["2", "permutation 1", "out of memory"],
    ]


def test_versions_list_all_that_computed_a_unit():
    assert simulate_results({"a": 1}).versions == {"numpy": ["1", "2"]}
