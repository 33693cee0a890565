"""Find rows that are so alike that they must be one subject."""

import numpy as np
import pandas as pd

from harness.data.column_statistics import MIN_CONTINUOUS_LEVELS

MIN_ROWS = 30
MIN_COLUMNS = 3
MAX_COLUMNS = 300
NEIGHBOR_RANK = 15  # The neighbour whose distance is the yardstick.
PROBE_CELLS = 2_000_000  # Distances computed to see whether a full search is worthwhile.
MIN_PROBE_ROWS = 100
MAX_SEARCHED_ROWS = 50_000
MAX_DISTANCE_RATIO = 0.2
CHANCE_LEVEL = 1e-3
MIN_SYSTEMATIC_SHARE = 0.1


def find_near_duplicates(features: pd.DataFrame) -> np.ndarray:
    """Return the row indices, of shape (n_pairs, 2), of rows far closer than their neighbours."""
    row_indices, ranks, tie_distance = _rank_measurements(features)
    row_count = len(ranks)
    if row_count < MIN_ROWS:
        return np.empty((0, 2), dtype=int)
    known_shares = (~np.isnan(ranks)).mean(axis=1)
    ranks = np.nan_to_num(ranks)
    # Chance brings rows close more easily in few dimensions, or in many that move together.
    covariance = np.cov(ranks[:: 1 + row_count // 5000], rowvar=False)
    dimension = np.trace(covariance) ** 2 / np.sum(covariance**2)
    exponents = 2 / (dimension * known_shares)
    loose_ratios = np.minimum(MAX_DISTANCE_RATIO, CHANCE_LEVEL**exponents)
    strict_ratios = np.minimum(MAX_DISTANCE_RATIO, (CHANCE_LEVEL / row_count) ** exponents)

    block_size = max(MIN_PROBE_ROWS, PROBE_CELLS // row_count)
    block_count = -(-row_count // block_size)
    blocks = [np.arange(start, row_count, block_count) for start in range(block_count)]
    pairs, ratios = _find_close_pairs(ranks, blocks[0], tie_distance, loose_ratios)
    is_systematic = len(np.unique(pairs[:, 0])) > MIN_SYSTEMATIC_SHARE * len(blocks[0])
    max_ratios = loose_ratios if is_systematic else strict_ratios
    found_pairs = [pairs[ratios < max_ratios[pairs[:, 0]]]]
    if len(found_pairs[0]):
        for block in blocks[1 : MAX_SEARCHED_ROWS**2 // row_count // block_size]:
            found_pairs.append(_find_close_pairs(ranks, block, tie_distance, max_ratios)[0])
    return row_indices[np.concatenate(found_pairs)]


def _rank_measurements(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the usable rows, their centred ranks, and the squared distance hidden by rounding."""
    numbers = features.select_dtypes(float)
    matrix = numbers.iloc[:, :: 1 + numbers.shape[1] // MAX_COLUMNS].to_numpy()
    rank_columns = []
    tie_distance = 0.0
    for values in matrix.T:
        is_known = ~np.isnan(values)
        _, codes, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
        if len(counts) < MIN_CONTINUOUS_LEVELS:
            continue
        shares = counts / counts.sum()
        column = np.full(len(values), np.nan, dtype=np.float32)
        column[is_known] = (np.cumsum(shares) - shares / 2 - 0.5)[codes]
        rank_columns.append(column)
        tie_distance += np.sum(shares**3) / 3
    if len(rank_columns) < MIN_COLUMNS:
        return np.empty(0, dtype=int), np.empty((0, 0)), 0.0
    ranks = np.column_stack(rank_columns)
    known_counts = (~np.isnan(ranks)).sum(axis=1)
    row_indices = np.flatnonzero(known_counts >= max(MIN_COLUMNS, ranks.shape[1] / 2))
    return row_indices, ranks[row_indices], tie_distance


def _find_close_pairs(
    ranks: np.ndarray, rows: np.ndarray, tie_distance: float, max_ratios: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of one of `rows` and any row, and each pair's relative squared distance."""
    squared_norms = (ranks**2).sum(axis=1)
    distances = (-2 * ranks[rows]) @ ranks.T
    distances += squared_norms
    distances += squared_norms[rows, None] + np.float32(tie_distance)
    distances[np.arange(len(rows)), rows] = np.inf
    yardsticks = np.partition(distances, NEIGHBOR_RANK - 1, axis=1)[:, NEIGHBOR_RANK - 1]
    positions, neighbors = np.nonzero(distances < (max_ratios[rows] * yardsticks)[:, None])
    ratios = distances[positions, neighbors] / yardsticks[positions]
    return np.column_stack([rows[positions], neighbors]), ratios
