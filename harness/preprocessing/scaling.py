"""Transform each column on its own: logarithms, normal scores and standardisation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_KNOTS = 1000
RELATIVE_SPREAD_TOLERANCE = 1e-12


class LogTransformer:
    """Take the natural logarithm of the columns where `is_logged` is true."""

    def __init__(self, is_logged: np.ndarray) -> None:
        self.is_logged = is_logged

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the substitute for non-positive values in `X` of shape (n_samples, n_features)."""
        values = X[:, self.is_logged]
        # Zero means "below detection", for which half the smallest detected value is customary.
        self.floor_ = np.min(values, axis=0, where=values > 0, initial=1e300) / 2
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        values = X[:, self.is_logged]
        logged = X.copy(order="K")
        logged[:, self.is_logged] = np.log(np.where(values <= 0, self.floor_, values))
        return logged


class StandardScaler:
    """Give each column zero mean and unit variance. A constant column becomes zero."""

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the moments of the finite matrix `X` of shape (n_samples, n_features)."""
        # In column order, a column's sum is rounded the same whichever columns are beside it.
        X = np.asfortranarray(X)
        self.mean_ = X.mean(axis=0)
        spread = X.std(axis=0)
        is_varying = spread > RELATIVE_SPREAD_TOLERANCE * np.abs(self.mean_)
        self.scale_ = np.where(is_varying, spread, np.inf)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        return (X - self.mean_) / self.scale_


@dataclass(frozen=True)
class QuantileTable:
    """The empirical distribution of each column, as order statistics and their normal scores.

    Attributes
    ----------
    values, scores : ndarray of shape (n_features, n_knots)
        Increasing along each row. A feature with fewer knots repeats its last one.
    knot_counts : ndarray of shape (n_features,)
        The number of known values, from 1 to `MAX_KNOTS`.
    """

    values: np.ndarray
    scores: np.ndarray
    knot_counts: np.ndarray

    @classmethod
    def from_matrix(cls, X: np.ndarray) -> Self:
        """Return the distributions of the known values in `X` of shape (n_samples, n_features)."""
        from scipy.special import ndtri

        values = np.sort(np.ascontiguousarray(X.T), axis=1)
        value_counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)[:, None]
        mid_ranks = _compute_mid_ranks(values)
        knot_counts = np.minimum(value_counts, MAX_KNOTS)
        if (knot_counts < len(X)).any():
            knot_indices = np.minimum(np.arange(knot_counts.max()), knot_counts - 1)
            ranks = knot_indices * (value_counts - 1) // np.maximum(knot_counts - 1, 1)
            values = np.take_along_axis(values, ranks, axis=1)
            mid_ranks = np.take_along_axis(mid_ranks, ranks, axis=1)
        scores = ndtri((mid_ranks + 0.5) / value_counts)
        return cls(np.nan_to_num(values, copy=False), scores, knot_counts[:, 0])

    def compute_scores(self, X: np.ndarray) -> np.ndarray:
        """Return the normal score of each value in `X` of shape (n_samples, n_features)."""
        scores = np.empty(X.shape, order="F")
        for index, column in enumerate(X.T):
            scores[:, index] = np.interp(column, self.values[index], self.scores[index])
        # With a single knot, np.interp does not propagate NaN.
        scores[np.isnan(X)] = np.nan
        return scores


def _compute_mid_ranks(sorted_values: np.ndarray) -> np.ndarray:
    """Return zero-based ranks along each sorted row, averaged over tied values."""
    is_run_start = np.ones(sorted_values.shape, dtype=bool)
    is_run_start[:, 1:] = sorted_values[:, 1:] != sorted_values[:, :-1]
    row_length = sorted_values.shape[1]
    if is_run_start.all():
        return np.broadcast_to(np.arange(row_length, dtype=float), sorted_values.shape)
    run_starts = np.flatnonzero(is_run_start)
    run_lengths = np.diff(run_starts, append=is_run_start.size)
    run_ranks = run_starts % row_length + (run_lengths - 1) / 2
    return np.repeat(run_ranks, run_lengths).reshape(sorted_values.shape)


class RankScaler:
    """Map each column through its training distribution to a standard normal.

    Ties share their mid-rank, new values are interpolated, a value beyond the training range gets
    the score of the nearest extreme, and a missing value stays missing.

    Parameters
    ----------
    is_categorical : ndarray of shape (n_features,)
        These columns are left as they are.
    """

    def __init__(self, is_categorical: np.ndarray) -> None:
        self.is_categorical = is_categorical

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the distributions in `X` of shape (n_samples, n_features)."""
        self.quantiles_ = QuantileTable.from_matrix(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        scores = self.quantiles_.compute_scores(X)
        scores[:, self.is_categorical] = X[:, self.is_categorical]
        return scores
