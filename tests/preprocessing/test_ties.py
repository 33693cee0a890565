from itertools import combinations

import numpy as np

from harness.preprocessing.ties import compute_tie_probabilities


def test_compute_tie_probabilities_equals_share_of_equal_pairs():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(30, 4)) * [0, 1, 10, 1e6]).round()
    X[rng.random(X.shape) < 0.2] = np.nan
    expected = []
    for column in X.T:
        pairs = combinations(column[~np.isnan(column)], 2)
        expected.append(np.mean([first == second for first, second in pairs]))
    np.testing.assert_allclose(compute_tie_probabilities(X), expected)


def test_compute_tie_probabilities_gives_one_without_a_pair():
    X = np.array([[1, np.nan], [np.nan, np.nan]])
    assert compute_tie_probabilities(X).tolist() == [1, 1]
