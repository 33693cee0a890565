import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.model_selection.splits import (
    compute_subject_weights,
    make_column_splits,
    make_inner_splits,
    make_repeated_splits,
    permute_labels,
)

visit_labels = st.lists(st.lists(st.integers(-2, 2), min_size=1, max_size=3), max_size=30)


@given(visit_labels, st.integers(2, 5), st.integers(0, 99))
def test_splits_separate_clusters_and_keep_every_class(labels_by_cluster, fold_count, seed):
    labels_by_cluster = labels_by_cluster + [[0], [1], [2]] * 6
    y = np.concatenate(labels_by_cluster)
    row_counts = [len(labels) for labels in labels_by_cluster]
    clusters = np.repeat(range(len(row_counts)), row_counts)

    splits = make_repeated_splits(y, clusters, fold_count, 1, seed)

    assert sorted(np.concatenate([split.test for split in splits])) == list(np.flatnonzero(y >= 0))
    for outer in splits:
        for split in [outer, *make_inner_splits(outer, y, clusters, seed)]:
            visible = {*clusters[split.train], *clusters[split.unlabeled]}
            assert visible.isdisjoint([*clusters[split.test], *clusters[outer.test]])
            assert set(y[split.train]) == {0, 1, 2}


def test_make_repeated_splits_keeps_earlier_repeats():
    y = np.arange(30) % 2
    one_repeat, two_repeats = (make_repeated_splits(y, np.arange(30), 3, n, 0) for n in (1, 2))
    assert [list(split.test) for split in two_repeats[:3]] == [
        list(split.test) for split in one_repeat
    ]


def test_make_column_splits_sorts_numbers_and_avoids_final_name():
    values = np.array(["10", "2", "final"], dtype=object)
    splits = make_column_splits(np.zeros(3, int), np.arange(3), values)
    assert [split.name for split in splits] == ["final_", "2", "10"]


def test_compute_subject_weights_sums_to_one_per_subject():
    np.testing.assert_allclose(compute_subject_weights(np.array([7, 3, 7])), [0.5, 1, 0.5])


@given(st.integers(0, 99))
def test_permute_labels_moves_whole_subjects_within_blocks(seed):
    clusters = np.repeat(np.arange(30), 2)
    y = np.where(clusters < 27, clusters % 3 == 0, -1)
    blocks = (clusters < 12).astype(int)

    permuted = permute_labels(y, clusters, blocks, seed)

    assert (permuted != y).any()
    assert (permuted[::2] == permuted[1::2]).all()
    for block in (0, 1):
        assert sorted(permuted[blocks == block]) == sorted(y[blocks == block])
