import numpy as np
import pytest

from harness.preprocessing.combat import MIN_NEW_BATCH_ROWS, ComBat, Harmonizer


def make_site_effects(row_count, column_count, site_count):
    rng = np.random.default_rng(2)
    clean = rng.normal(size=(row_count, column_count))
    sites = np.arange(row_count) % site_count
    scales = rng.uniform(1, 3, size=(site_count, column_count))
    shifts = rng.normal(0, 2, size=(site_count, column_count))
    return clean, clean * scales[sites] + shifts[sites], sites


def compute_min_correlation(first, second):
    return min(np.corrcoef(pair)[0, 1] for pair in zip(first.T, second.T))


def test_combat_recovers_known_site_effects():
    clean, measured, sites = make_site_effects(4000, 20, 2)
    harmonized = ComBat().fit(measured, sites).transform(measured, sites)
    assert compute_min_correlation(harmonized, clean) > 0.995


@pytest.mark.parametrize("effect_index", [0, 1], ids=["shift", "variance"])
def test_combat_shrinks_effects_of_small_site(effect_index):
    # The small site has the same effects in every column, so their spread is sampling error.
    X = np.random.default_rng(0).normal(size=(1006, 200))
    sites = (np.arange(len(X)) >= 1000).astype(int)
    X[sites == 1] += 2
    small_site = X[sites == 1]
    unshrunk_effects = [small_site.mean(axis=0), small_site.var(axis=0, ddof=1)]
    effects = ComBat().fit(X, sites).effects_[1]
    assert effects[effect_index].std() < 0.7 * unshrunk_effects[effect_index].std()


def test_combat_is_finite_for_column_that_is_constant_within_a_site():
    _, measured, sites = make_site_effects(40, 5, 2)
    measured[sites == 0, 0] = 5
    assert np.isfinite(ComBat().fit(measured, sites).transform(measured, sites)).all()


def test_combat_harmonizes_new_site_from_its_own_rows():
    clean, measured, sites = make_site_effects(3000, 10, 3)
    combat = ComBat().fit(measured[sites < 2], sites[sites < 2])
    assert compute_min_correlation(combat.transform(measured, sites), clean) > 0.99


@pytest.mark.parametrize(
    ("harmonize_new", "new_sites"),
    [(True, [9] * (MIN_NEW_BATCH_ROWS - 1)), (True, [-1] * 20), (False, [9] * 20)],
)
def test_combat_leaves_rows_without_an_estimate(harmonize_new, new_sites):
    _, measured, sites = make_site_effects(40, 5, 2)
    new_rows = measured[: len(new_sites)]
    combat = ComBat(harmonize_new).fit(measured, sites)
    np.testing.assert_array_equal(combat.transform(new_rows, np.array(new_sites)), new_rows)


def test_harmonizer_removes_site_and_batch():
    rng = np.random.default_rng(0)
    clean = rng.normal(size=(2000, 4))
    batches = rng.integers(2, size=(2000, 2))
    measured = clean + batches @ rng.uniform(1, 3, size=(2, 4))
    harmonized = Harmonizer().fit(measured, None, batches).transform(measured, batches)
    assert compute_min_correlation(harmonized, clean) > 0.99


def test_combat_removes_a_difference_that_a_covariate_explains():
    generator = np.random.default_rng(0)
    sites = np.arange(400) % 2
    ages = generator.normal(65 + 10 * sites, 3)
    X = ages[:, None] / 5 + generator.normal(size=(400, 5))
    harmonized = ComBat().fit(X, sites).transform(X, sites)
    assert np.abs(harmonized[sites == 1].mean() - harmonized[sites == 0].mean()) < 0.05
