"""Test whether the rows that share a value are one subject, family or batch.

A measurement such as age also makes rows alike, but as much so for adjacent values as for equal
ones. An identifier does not.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

MAX_MEAN_GROUP_SIZE = 15  # An identifier with more rows per value names a site or a batch.
MIN_REPEATED_LEVELS = 8
MAX_PROFILE_COLUMNS = 60
MAX_COMPARED_ROWS = 4000
MIN_LABEL_PURITY = 0.75  # On a scale from chance (0) to a constant label (1).
MIN_LABEL_T = 3.0
MIN_FEATURE_T = 4.5
MAX_DISTANCE_RATIO = 0.75


@dataclass(frozen=True)
class RowSample:
    """Rows of a table, with what is needed to compare them.

    Attributes
    ----------
    frame : DataFrame
    labels : ndarray of shape (n_rows,)
        Class indices, and -1 where unknown.
    measurement_columns : list of str
    """

    frame: pd.DataFrame
    labels: np.ndarray
    measurement_columns: list[str]

    def select(self, mask: np.ndarray) -> "RowSample":
        """Return the rows where `mask` is true."""
        if mask.all():
            return self
        return RowSample(self.frame[mask], self.labels[mask], self.measurement_columns)

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """An evenly spaced selection of the measurement columns."""
        step = 1 + len(self.measurement_columns) // MAX_PROFILE_COLUMNS
        return self.frame[sorted(self.measurement_columns)[::step]]


@dataclass(frozen=True)
class RowPairs:
    """Row indices, each with a row of the same value, of the next value, and of any value."""

    rows: np.ndarray
    same: np.ndarray
    adjacent: np.ndarray
    random: np.ndarray
    levels: np.ndarray

    def average_by_level(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of `values` for each level. NaN marks a value that is unknown."""
        return pd.Series(values).groupby(self.levels).mean().to_numpy()


def find_clustering_evidence(values: pd.Series, sample: RowSample) -> str | None:
    """Return what shows that the rows of `sample` with equal `values` belong together."""
    codes = pd.factorize(values, sort=True)[0]
    sizes = np.bincount(codes[codes >= 0])
    if (sizes > 1).sum() < MIN_REPEATED_LEVELS:
        return None
    pairs = _draw_pairs(codes, sizes)
    if _has_label_clusters(pairs, sample.labels):
        return "rows with the same value have the same diagnosis"
    other_measurements = sample.measurements.drop(columns=[values.name], errors="ignore")
    if _has_feature_clusters(pairs, other_measurements):
        return "rows with the same value have similar measurements"
    return None


def has_regular_blocks(values: pd.Series, labels: np.ndarray) -> bool:
    """Return whether equal `values` have one label, and are contiguous or equally frequent."""
    codes = pd.factorize(values)[0]
    sizes = np.bincount(codes[codes >= 0])
    if (sizes > 1).sum() < MIN_REPEATED_LEVELS or sizes.mean() < 1.5:
        return False
    is_contiguous = np.count_nonzero(np.diff(codes)) < 1.05 * len(sizes)
    is_uniform = sizes.var() < 0.1 * (sizes.mean() - 1)
    return bool(is_contiguous or is_uniform) and has_constant_labels(codes, labels)


def has_constant_labels(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether rows with equal `codes` nearly always share a label, and not by chance."""
    is_known = (codes >= 0) & (labels >= 0)
    order = np.argsort(codes[is_known], kind="stable")
    codes, labels = codes[is_known][order], labels[is_known][order]
    agreements = (labels[1:] == labels[:-1])[codes[1:] == codes[:-1]]
    if not len(agreements):
        return False
    chance = np.sum((np.bincount(labels) / len(labels)) ** 2)
    is_pure = agreements.mean() - chance >= MIN_LABEL_PURITY * (1 - chance)
    return bool(is_pure and chance ** (2 * agreements.sum() - len(agreements)) < 1e-4)


def _draw_pairs(codes: np.ndarray, sizes: np.ndarray) -> RowPairs:
    generator = np.random.default_rng(0)
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    starts = np.cumsum(sizes) - sizes
    positions = np.flatnonzero(sizes[codes[order]] > 1)
    positions = positions[:: 1 + len(positions) // MAX_COMPARED_ROWS]
    levels = codes[order[positions]]
    offsets = positions - starts[levels] + generator.integers(1, sizes[levels])
    next_levels = np.where(levels + 1 < len(sizes), levels + 1, levels - 1)
    return RowPairs(
        rows=order[positions],
        same=order[starts[levels] + offsets % sizes[levels]],
        adjacent=order[starts[next_levels] + generator.integers(sizes[next_levels])],
        random=generator.choice(order, len(positions)),
        levels=levels,
    )


def _compute_t_statistic(differences: np.ndarray) -> float:
    differences = differences[~np.isnan(differences)]
    if len(differences) < MIN_REPEATED_LEVELS:
        return 0.0
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(differences.mean() / max(standard_error, 1e-9))


def _has_label_clusters(pairs: RowPairs, labels: np.ndarray) -> bool:
    known_labels = labels[labels >= 0]
    values = np.where(labels >= 0, labels, np.nan)
    same, adjacent = (
        pairs.average_by_level(np.sign(np.abs(values[pairs.rows] - values[others])))
        for others in (pairs.same, pairs.adjacent)
    )
    if _compute_t_statistic(adjacent - same) < MIN_LABEL_T:
        return False
    chance_disagreement = 1 - np.sum((np.bincount(known_labels) / len(known_labels)) ** 2)
    return bool(np.nanmean(same) <= (1 - MIN_LABEL_PURITY) * chance_disagreement)


def _has_feature_clusters(pairs: RowPairs, measurements: pd.DataFrame) -> bool:
    if measurements.shape[1] < 2:
        return False
    indices = np.stack([pairs.rows, pairs.same, pairs.adjacent, pairs.random])
    used_rows, positions = np.unique(indices, return_inverse=True)
    ranks = measurements.iloc[used_rows].rank(pct=True).fillna(0.5).to_numpy()
    own, *others = ranks[positions.reshape(indices.shape)]
    same, adjacent, random = (
        pairs.average_by_level(((own - other) ** 2).sum(axis=1)) for other in others
    )
    is_nominal = adjacent.mean() > 0.6 * random.mean()
    is_close = same.mean() < MAX_DISTANCE_RATIO * adjacent.mean()
    return bool(is_nominal and is_close) and _compute_t_statistic(adjacent - same) > MIN_FEATURE_T
