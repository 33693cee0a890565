import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from harness_reports import importance


def test_rank_features_is_not_dominated_by_two_classifiers_with_large_values():
    magnitudes = pd.DataFrame(np.tile(np.linspace(0.02, 0.001, 60)[:, None], 6))
    magnitudes.loc[59, [0, 1]] = 1.0
    assert magnitudes.mean(axis=1).idxmax() == 59
    assert 59 not in importance.rank_features(magnitudes).index[:30]


def test_compute_rank_agreement_is_the_mean_spearman_correlation():
    magnitudes = pd.DataFrame(np.random.default_rng(0).integers(0, 6, size=(20, 4)))
    expected = spearmanr(magnitudes).statistic[np.triu_indices(4, k=1)].mean()
    actual = importance.compute_rank_agreement(importance.rank_features(magnitudes))
    assert actual == pytest.approx(expected)


def test_compute_shares_weighs_classifiers_equally():
    shares = importance.compute_shares(pd.DataFrame({"a": [300.0, 100.0], "b": [0.0, 1.0]}))
    assert shares.tolist() == [0.375, 0.625]


@pytest.mark.parametrize(
    ("effect", "expected"),
    [([1, 2, 3, 4, 5], 1), ([5, 4, 3, 2, 1], -1), ([2, 1, 0, 1, 2], 0), ([0, 0, 0, 0, 0], 0)],
)
def test_compute_effect_slopes_follows_a_monotonic_effect(effect, expected):
    values = np.array([1, 2, 3, 4, 5, np.nan])
    shap_values = np.outer([*effect, -9], [-1.0, 1.0])
    slopes = importance.compute_effect_slopes(values, shap_values)
    assert slopes.tolist() == pytest.approx([-expected, expected])


def test_combine_effect_slopes_states_the_most_affected_class():
    slopes = np.array([[0.8, 0.1, -0.9], [0.1, 0.7, -0.8], [0, 0, 0]])
    direction = importance.combine_effect_slopes(slopes, ["CN", "MCI", "AD"])
    assert direction == importance.EffectDirection("AD", is_increasing=False, classifier_count=2)


def test_combine_effect_slopes_needs_a_majority():
    slopes = np.array([[-0.9, 0.9], [0.5, -0.5]])
    assert importance.combine_effect_slopes(slopes, ["CN", "AD"]) is None
