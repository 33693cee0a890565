import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.clusters import link_groups
from harness.data.near_duplicates import find_near_duplicates
from tests.data.synthetic_cohorts import make_noise_table, make_repeated_table, read_cohort
from tests.helpers import inspect_cohort, make_cohort_table


def test_link_groups_joins_chains_across_columns():
    groups = pd.DataFrame(
        {"family": ["a", "A", None, "b", None], "household": [None, "x", "x", None, None]}
    )
    assert list(link_groups(np.arange(5), groups).indices) == [0, 0, 0, 3, 4]


@pytest.mark.parametrize("settings", [{}, {"subject": "subject"}])
def test_load_cohort_rejects_many_near_duplicates(settings):
    table = make_repeated_table(noise=0.02).assign(
        subject=[f"X{index}" for index in [1, *range(1, 120)]]
    )
    with pytest.raises(InputError, match=r"nearly identical.*--subject COL"):
        read_cohort(table, **settings)
    people = read_cohort(table, independent_rows=True, **settings).people
    clusters = people.groupby("subject").cluster.first()[table.subject].to_numpy().reshape(40, 3)
    assert (clusters == clusters[:, :1]).all()
    assert people.cluster.nunique() >= 38


def test_load_cohort_links_few_near_duplicates():
    table = make_noise_table(column_count=12)
    people = read_cohort(pd.concat([table, table[:2].assign(subject=["Q1", "Q2"])])).people
    assert list(people.cluster) == [*range(120), 0, 1]


def test_find_near_duplicates_searches_every_block():
    values = np.random.default_rng(0).normal(size=(2400, 10))
    values[1200:] = values[:1200] + 0.01
    pairs = find_near_duplicates(pd.DataFrame(values))
    assert {(row, row + 1200) for row in range(1200)} <= set(map(tuple, pairs.tolist()))


@pytest.mark.parametrize("seed", range(10))
def test_find_near_duplicates_accepts_distinct_subjects(seed):
    generator = np.random.default_rng(seed)
    independent = generator.normal(size=(300, 5))
    collinear = independent[:, :1] + generator.normal(0, 0.01, (300, 6))
    incomplete = np.where(np.arange(300)[:, None] % 3, independent, np.nan)
    for values in (independent, collinear, (3 * independent).round(), incomplete):
        assert len(find_near_duplicates(pd.DataFrame(values))) == 0


def test_load_cohort_rejects_copies_with_three_columns():
    table = make_repeated_table(noise=0, column_count=3).assign(subject=make_noise_table().subject)
    with pytest.raises(InputError, match="rows are nearly identical"):
        read_cohort(table)


@pytest.mark.parametrize("seed", [48, 194])
def test_load_cohort_accepts_chance_pairs_in_small_table(seed):
    table = make_cohort_table({"CN": 60, "AD": 20}, 10, 1.2, seed=seed)
    assert len(inspect_cohort(table).people) == 80


def test_find_near_duplicates_allows_for_missing_columns():
    pair_counts = []
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(200, 8))
        X[:100, :4] = np.nan
        pair_counts.append(len(find_near_duplicates(pd.DataFrame(X))))
    assert sum(pair_counts) <= 4
