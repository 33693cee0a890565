import numpy as np
import pytest

from harness import (
    SeriesKey,
)
from tests.results.synthetic_study import (
    TASK,
    SimulatedStore,
    replace_columns,
    simulate_results,
)

KEY = SeriesKey(TASK, "all", "a")


def test_split_column_error_is_the_inflated_binomial_error():
    results = simulate_results({"a": 1}, class_sizes=(400, 200), split_column="site")
    is_correct = results.predictions.true == results.predictions.predicted
    strata = is_correct.groupby([results.predictions.split, results.predictions.true])
    binomial_error = np.sqrt((strata.var() / strata.size()).sum()) / 4
    assert results.estimate_score(KEY).standard_error == pytest.approx(
        2**0.5 * binomial_error, rel=0.1
    )


def test_split_column_gives_one_finished_split_an_interval():
    estimate = simulate_results(
        {"a": 1}, split_column="site", failed={"a": ["north"]}
    ).estimate_score(KEY)
    assert estimate.ci_low < estimate.mean < estimate.ci_high


def test_split_column_pairs_the_resamples():
    results = simulate_results({"a": 2, "b": 1}, split_column="site")
    assert results.estimate_difference(KEY, KEY._replace(classifier="auto")).standard_error == 0


def test_split_column_resamples_families_together():
    degrees_of_freedom = []
    for family_size in (1, 10):
        store = SimulatedStore({"a": 1}, class_sizes=(200, 200), split_column="site")
        index = np.arange(400)
        store.cohort = replace_columns(
            store.cohort, cluster=index // (2 * family_size) * 2 + index % 2
        )
        degrees_of_freedom.append(store.open().estimate_score(KEY).degrees_of_freedom)
    assert degrees_of_freedom == pytest.approx([396, 36])
