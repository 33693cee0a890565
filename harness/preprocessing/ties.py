"""Measure how often a column's values are tied."""

import numpy as np


def compute_tie_probabilities(X: np.ndarray) -> np.ndarray:
    """Return, for each column, the probability that two rows with known values are equal.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)

    Returns
    -------
    probabilities : ndarray of shape (n_features,)
        One for a column with fewer than two known values.
    """
    sorted_values = np.sort(X, axis=0)
    ranks = np.arange(1, len(X))[:, None]
    is_run_start = sorted_values[1:] != sorted_values[:-1]
    run_starts = np.maximum.accumulate(ranks * is_run_start, axis=0)
    tied_pair_counts = (ranks - run_starts).sum(axis=0)
    value_counts = np.count_nonzero(~np.isnan(X), axis=0)
    pair_counts = value_counts * (value_counts - 1) // 2
    return np.where(pair_counts > 0, tied_pair_counts / np.maximum(pair_counts, 1), 1)
