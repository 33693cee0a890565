import numpy as np
import optuna
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from harness import Shape, get_classifier
from harness_plugins import kernel_blocks
from harness_plugins.kernel_blocks import evaluate_rbf_expansion, split_stratified_blocks


@pytest.mark.parametrize("n_blocks", [1, 3, 20])
def test_split_stratified_blocks_partitions_every_class(n_blocks):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [41, 5, 17]))

    blocks = split_stratified_blocks(y, n_blocks)

    class_counts = np.array([np.bincount(y[rows], minlength=3) for rows in blocks])
    assert sorted(np.concatenate(blocks)) == list(range(len(y)))
    assert len(blocks) == min(n_blocks, 5)
    assert class_counts.min() >= 1
    assert np.ptp(class_counts, axis=0).max() <= 1


def test_evaluate_rbf_expansion_matches_full_kernel(monkeypatch):
    monkeypatch.setattr(kernel_blocks, "MAX_KERNEL_ENTRIES", 70)
    X, centers, dual_coef = np.random.default_rng(0).normal(size=(3, 20, 4))

    actual = evaluate_rbf_expansion(X, centers, dual_coef, gamma=0.3)

    np.testing.assert_allclose(actual, rbf_kernel(X, centers, gamma=0.3) @ dual_coef)


@pytest.mark.parametrize("name", ["svm", "krr"])
@pytest.mark.parametrize(("row_count", "expected"), [(1499, None), (1500, 2), (7500, 10)])
def test_space_sets_n_blocks_for_many_rows(name, row_count, expected):
    shape = Shape(rows=row_count, columns=20, classes=2, modalities={})
    params = get_classifier(name).space(optuna.create_study().ask(), shape)
    assert params.get("n_blocks") == expected
