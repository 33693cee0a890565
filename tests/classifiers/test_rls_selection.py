import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances

from harness_plugins import MLapRLSClassifier, SelectiveMLapRLSClassifier
from harness_plugins.rls import kernels
from tests.classifiers.synthetic_folds import make_fold

N_LABELED = 50
N_UNLABELED = 40

parametrize_class_count = pytest.mark.parametrize("n_classes", [2, 3])


def make_partially_labeled_fold(n_classes=2):
    return make_fold(n_classes, n_unlabeled=N_UNLABELED, separation=1.0)


def get_selected_indices(model):
    return set(np.flatnonzero(model.support_[N_LABELED:]))


@parametrize_class_count
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("share", "row_count"), [(1, N_LABELED + N_UNLABELED), (0, N_LABELED)])
def test_extreme_share_matches_mlaprls(share, row_count, kernel, n_classes):
    fold = make_partially_labeled_fold(n_classes)
    params = {"kernel": kernel, "graph": 0.5, "modalities": fold.modalities}
    reference = MLapRLSClassifier(**params).fit(fold.X[:row_count], fold.y[:row_count])

    model = SelectiveMLapRLSClassifier(share, **params).fit(fold.X, fold.y)

    expected = reference.decision_function(fold.X_test)
    np.testing.assert_allclose(model.decision_function(fold.X_test), expected, atol=1e-12)


@parametrize_class_count
def test_confidence_selects_largest_supervised_margins(n_classes):
    fold = make_partially_labeled_fold(n_classes)
    first_pass = MLapRLSClassifier(ridge=1, graph=0, kernel="rbf").fit(fold.X, fold.y)
    scores = first_pass.decision_function(fold.X[N_LABELED:])
    if n_classes == 2:
        scores = np.column_stack([-scores, scores])
    margins = np.diff(np.sort(scores), axis=1)[:, -1]

    model = SelectiveMLapRLSClassifier(0.25, "confidence", kernel="rbf").fit(fold.X, fold.y)

    assert get_selected_indices(model) == set(margins.argsort()[-10:])


def test_proximity_selects_rows_nearest_to_labeled_rows(monkeypatch):
    monkeypatch.setattr(kernels, "GRAPH_BLOCK_SIZE", 16)
    fold = make_partially_labeled_fold()
    distances = euclidean_distances(fold.X[N_LABELED:], fold.X[:N_LABELED]).min(axis=1)

    model = SelectiveMLapRLSClassifier(0.25, "proximity").fit(fold.X, fold.y)

    assert get_selected_indices(model) == set(distances.argsort()[:10])


def test_score_path_matches_fit_for_selections_that_share_fold():
    fold = make_partially_labeled_fold()
    for share in (1, 0.5, 0):
        for criterion in ("confidence", "proximity"):
            model = SelectiveMLapRLSClassifier(share, criterion, kernel="rbf")

            (actual,) = model.score_path(fold, [model.ridge])

            expected = model.fit(fold.X, fold.y).decision_function(fold.X_test)
            np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"share": 1.5}, r"share must be in \[0, 1\], got 1.5"),
        ({"criterion": "random"}, "criterion must be .*, got 'random'"),
    ],
)
def test_fit_rejects_invalid_parameter(params, message):
    fold = make_partially_labeled_fold()
    with pytest.raises(ValueError, match=message):
        SelectiveMLapRLSClassifier(**params).fit(fold.X, fold.y)
