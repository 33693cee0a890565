"""Splits by subject. Every level of splitting goes through `assign_folds`.

`clusters` numbers the sets of rows that must stay on one side of a split: a subject's rows, or
those of a whole family.
"""

from dataclasses import dataclass, replace

import numpy as np

from harness.utils.random import derive_seed

UNLABELED = -1
UNUSED = -2
INNER_FOLD_COUNT = 3
SUBSAMPLE_PART_COUNT = 4
FINAL_SPLIT = "final"


@dataclass(frozen=True)
class Split:
    """Row indices in the cohort. No cluster in `test` has a row in `train` or `unlabeled`."""

    name: str
    train: np.ndarray
    test: np.ndarray
    unlabeled: np.ndarray
    repeat: int = 0


def assign_folds(y: np.ndarray, clusters: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Assign rows to stratified folds, keeping each cluster in one fold.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices. A cluster with several classes is stratified by its rarest.
    clusters : ndarray of shape (n_samples,)
    fold_count, seed : int

    Returns
    -------
    fold_indices : ndarray of shape (n_samples,)
        Values in ``range(fold_count)``.
    """
    cluster_ids, cluster_index = np.unique(clusters, return_inverse=True)
    cluster_count = len(cluster_ids)
    class_size_ranks = np.bincount(y).argsort(kind="stable").argsort()
    row_ranks = class_size_ranks[y]
    strata = np.full(cluster_count, row_ranks.max())
    np.minimum.at(strata, cluster_index, row_ranks)

    shuffled = np.random.default_rng(seed).permutation(cluster_count)
    order = shuffled[strata[shuffled].argsort(kind="stable")]
    cluster_folds = np.empty(cluster_count, dtype=int)
    cluster_folds[order] = np.arange(cluster_count) % fold_count
    return cluster_folds[cluster_index]


def make_split(
    name: str, y: np.ndarray, clusters: np.ndarray, is_held_out: np.ndarray, repeat: int = 0
) -> Split:
    """Test on the labelled rows in `is_held_out`, and withhold every row of their clusters."""
    is_available = ~np.isin(clusters, clusters[is_held_out])
    return Split(
        name=name,
        train=np.flatnonzero(is_available & (y >= 0)),
        test=np.flatnonzero(is_held_out & (y >= 0)),
        unlabeled=np.flatnonzero(is_available & (y == UNLABELED)),
        repeat=repeat,
    )


def make_final_split(y: np.ndarray) -> Split:
    """Return the split that trains on every row and holds out none."""
    train = np.flatnonzero(y >= 0)
    unlabeled = np.flatnonzero(y == UNLABELED)
    return Split(FINAL_SPLIT, train, np.arange(0), unlabeled)


def make_repeated_splits(
    y: np.ndarray, clusters: np.ndarray, fold_count: int, repeat_count: int, seed: int
) -> list[Split]:
    """Return stratified splits. More repeats add splits and leave the earlier ones unchanged."""
    is_labelled = y >= 0
    splits = []
    for repeat in range(repeat_count):
        fold_indices = np.full(len(y), -1)
        fold_indices[is_labelled] = assign_folds(
            y[is_labelled], clusters[is_labelled], fold_count, derive_seed(seed, repeat)
        )
        for fold_index in range(fold_count):
            name = str(repeat * fold_count + fold_index + 1)
            splits.append(make_split(name, y, clusters, fold_indices == fold_index, repeat))
    return splits


def make_column_splits(y: np.ndarray, clusters: np.ndarray, values: np.ndarray) -> list[Split]:
    """Hold out each of the text `values` in turn."""
    splits = []
    for value in sorted(set(values[y >= 0]), key=_get_natural_sort_key):
        name = f"{value}_" if value == FINAL_SPLIT else value
        splits.append(make_split(name, y, clusters, values == value))
    return splits


def _get_natural_sort_key(value: str) -> tuple[int, str]:
    digit_count = len(value) if value.isdigit() else 0
    return digit_count, value


def make_inner_splits(split: Split, y: np.ndarray, clusters: np.ndarray, seed: int) -> list[Split]:
    """Return folds within the training rows of an outer split."""
    visible_labels = np.full(len(y), UNUSED)
    visible_labels[split.train] = y[split.train]
    visible_labels[split.unlabeled] = UNLABELED
    return make_repeated_splits(visible_labels, clusters, INNER_FOLD_COUNT, 1, seed)


def subsample_split(
    split: Split, y: np.ndarray, clusters: np.ndarray, part_count: int, seed: int
) -> Split:
    """Train on `part_count` of `SUBSAMPLE_PART_COUNT` stratified parts. Fewer parts are nested."""
    part_indices = assign_folds(
        y[split.train], clusters[split.train], SUBSAMPLE_PART_COUNT, derive_seed(seed, split.name)
    )
    return replace(split, train=split.train[part_indices < part_count])


def count_training_clusters(
    split: Split, y: np.ndarray, clusters: np.ndarray, class_index: int
) -> int:
    """Return the number of clusters of one class that `split` trains on."""
    class_rows = split.train[y[split.train] == class_index]
    return len(np.unique(clusters[class_rows]))


def compute_subject_weights(subjects: np.ndarray) -> np.ndarray:
    """Return row weights that add up to one for each of the `subjects`."""
    _, subject_index, row_counts = np.unique(subjects, return_inverse=True, return_counts=True)
    return 1 / row_counts[subject_index]


def permute_labels(
    y: np.ndarray, clusters: np.ndarray, blocks: np.ndarray, seed: int
) -> np.ndarray:
    """Give each cluster the labels of another cluster with the same value of `blocks`."""
    generator = np.random.default_rng(seed)
    permuted_labels = y.copy()
    for block in sorted(set(blocks[y >= 0])):
        rows = np.flatnonzero((y >= 0) & (blocks == block))
        rows = rows[clusters[rows].argsort(kind="stable")]
        boundaries = np.flatnonzero(np.diff(clusters[rows])) + 1
        rows_by_cluster = np.split(rows, boundaries)
        source_indices = generator.permutation(len(rows_by_cluster))
        for target_rows, source_index in zip(rows_by_cluster, source_indices):
            source_labels = y[rows_by_cluster[source_index]]
            permuted_labels[target_rows] = np.resize(source_labels, len(target_rows))
    return permuted_labels
