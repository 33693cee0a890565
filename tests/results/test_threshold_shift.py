import pytest

from tests.results.synthetic_study import (
    simulate_results,
)


def find_shifted_splits(separation, **options):
    shifts = simulate_results({"a": separation}, split_column="site", **options).threshold_shifts
    return shifts.split[shifts.is_shifted].tolist()


@pytest.mark.parametrize("class_sizes", [(60, 40), (60, 60, 60)])
def test_threshold_shift_is_found_at_the_shifted_site(class_sizes):
    assert find_shifted_splits(2, site_shift=7, class_sizes=class_sizes) == ["north"]


def test_threshold_shift_is_rare_without_a_shift():
    assert sum(bool(find_shifted_splits(1.2, seed=seed)) for seed in range(40)) <= 2


def test_threshold_shift_needs_a_useful_auc():
    assert find_shifted_splits(0.05, site_shift=7) == []
