"""Link the subjects that must stay in one fold."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.data.column_matching import normalize_values
from harness.data.near_duplicates import MIN_SYSTEMATIC_SHARE, find_near_duplicates
from harness.data.subjects import make_repeated_rows_error
from harness.settings import InputSettings

# In a small table a few chance pairs exceed any share. Linking them is harmless; stopping is not.
CHANCE_ROW_COUNT = 10


class Clusters(NamedTuple):
    """For each row the smallest subject index that is linked to its own, and notes on the links."""

    indices: np.ndarray
    notes: list[str]


def link_groups(subject_indices: np.ndarray, group_columns: pd.DataFrame) -> Clusters:
    """Link the subjects who share a value in any of `group_columns`."""
    indices = subject_indices
    notes = []
    for column, values in group_columns.items():
        codes = pd.factorize(normalize_values(values))[0]
        rows = np.flatnonzero(codes >= 0)
        first_rows = rows[np.unique(codes[rows], return_index=True)[1]]
        indices = _link_rows(indices, np.column_stack([rows, first_rows[codes[rows]]]))
        notes.append(f"People with the same {column!r} stay in one fold.")
    return Clusters(indices, notes)


def link_near_duplicates(
    clusters: Clusters, features: pd.DataFrame, table_name: str, settings: InputSettings
) -> Clusters:
    """Also link the subjects whose `features` are nearly identical.

    Raises
    ------
    InputError
        If many are, unless `--independent-rows` is set.
    """
    pairs = find_near_duplicates(features)
    pairs = pairs[clusters.indices[pairs[:, 0]] != clusters.indices[pairs[:, 1]]]
    row_count = len(np.unique(pairs))
    if not row_count:
        return clusters
    max_row_count = MIN_SYSTEMATIC_SHARE * len(features) + CHANCE_ROW_COUNT
    if row_count > max_row_count and not settings.independent_rows:
        first, second = sorted(features.index[pairs[0]])
        evidence = f"{row_count} rows are nearly identical to another, such as {first} and {second}"
        raise make_repeated_rows_error(table_name, evidence)
    note = f"{row_count} rows are nearly identical to another person's; such rows stay in one fold."
    return Clusters(_link_rows(clusters.indices, pairs), [*clusters.notes, note])


def _link_rows(indices: np.ndarray, row_pairs: np.ndarray) -> np.ndarray:
    """Return the smallest of `indices` in each row's connected component."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    node_count = indices.max() + 1
    edges = tuple(indices[row_pairs].T)
    graph = coo_array((np.ones(len(row_pairs)), edges), shape=(node_count, node_count))
    components = connected_components(graph, directed=False)[1]
    smallest_nodes = np.unique(components, return_index=True)[1]
    return smallest_nodes[components[indices]]
