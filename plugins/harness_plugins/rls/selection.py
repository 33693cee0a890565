"""mLapRLS on a selected share of the unlabeled rows, as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness import Fold
from harness_plugins.fast_paths import Cache, compute_uncached, make_nested_cache
from harness_plugins.rls.base import UNLABELED
from harness_plugins.rls.estimator import MLapRLSClassifier
from harness_plugins.rls.kernels import iterate_distance_blocks

# The first pass has a fixed ridge, so that one selection serves the whole ridge path.
FIRST_PASS_RIDGE = 1.0


class SelectiveMLapRLSClassifier(MLapRLSClassifier):
    """mLapRLS that uses only some of the unlabeled rows, which have ``y = -1``.

    Parameters
    ----------
    share : float, default=0.5
        Fraction of the unlabeled rows to keep. With 1 this is `MLapRLSClassifier`, and with 0 it
        is `MLapRLSClassifier` on the labelled rows.
    criterion : {"confidence", "proximity"}, default="confidence"
        "confidence" keeps the rows with the largest margin under mRLS with the same kernel.
        "proximity" keeps the rows that are nearest to a labelled row, by the graph's distance.
    ridge, graph, kernel, gamma, n_neighbors, modalities, weights, per_column, balanced
        See `MLapRLSClassifier`.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_samples,)
        True for the labelled rows and the selected unlabeled rows.
    classes_, coef_, dual_coef_, intercept_, laplacian_, X_
        See `MLapRLSClassifier`. The training rows are those of `support_`.
    """

    def __init__(
        self,
        share: float = 0.5,
        criterion: str = "confidence",
        ridge: float = 0.05,
        graph: float = 0.05,
        kernel: str = "linear",
        gamma: float = 0.5,
        n_neighbors: int = 6,
        modalities: Mapping[str, Sequence[int]] | None = None,
        weights: Mapping[str, float] | None = None,
        per_column: bool = True,
        balanced: bool = True,
    ) -> None:
        super().__init__(
            ridge, graph, kernel, gamma, n_neighbors, modalities, weights, per_column, balanced
        )
        self.share = share
        self.criterion = criterion

    def score_path(self, fold: Fold, ridges: Sequence[float]) -> list[np.ndarray]:
        """Select rows of a fold once, and continue as `MLapRLSClassifier.score_path`."""
        self.modalities = fold.modalities  # type: ignore[assignment]
        support = self._select_rows(fold.X, fold.y, make_nested_cache(fold.cached, "selection"))
        if not support.all():
            # The cache of `fold` holds matrices over all of its rows, so the subset has its own.
            fold = Fold(
                fold.X[support], fold.y[support], fold.groups[support], fold.X_test, fold.modalities
            )
        return super().score_path(fold, ridges)

    def _fit_arrays(self, X: np.ndarray, y: np.ndarray) -> None:
        self.support_ = self._select_rows(X, y, compute_uncached)
        super()._fit_arrays(X[self.support_], y[self.support_])

    def _select_rows(self, X: np.ndarray, y: np.ndarray, cache: Cache) -> np.ndarray:
        """Return the mask of the rows to train on, of shape (n_samples,)."""
        if not 0 <= self.share <= 1:
            raise ValueError(f"share must be in [0, 1], got {self.share}.")
        if self.criterion not in ("confidence", "proximity"):
            raise ValueError(
                f"criterion must be 'confidence' or 'proximity', got {self.criterion!r}."
            )
        self._set_classes(y)
        support = y != UNLABELED
        unlabeled_indices = np.flatnonzero(~support)
        selected_count = round(self.share * len(unlabeled_indices))
        if 0 < selected_count < len(unlabeled_indices):
            if self.criterion == "confidence":
                sort_keys = -self._compute_margins(X[support], y[support], X[~support], cache)
            else:
                sort_keys = self._compute_nearest_distances(X[support], X[~support], cache)
            unlabeled_indices = unlabeled_indices[np.argsort(sort_keys, kind="stable")]
        support[unlabeled_indices[:selected_count]] = True
        return support

    def _compute_margins(
        self, X: np.ndarray, y: np.ndarray, X_unlabeled: np.ndarray, cache: Cache
    ) -> np.ndarray:
        """Return the difference between the two highest mRLS scores of each unlabeled row."""
        first_pass = MLapRLSClassifier(
            graph=0.0,
            kernel=self.kernel,
            gamma=self.gamma,
            modalities=self.modalities,
            weights=self.weights,
            per_column=self.per_column,
            balanced=self.balanced,
        )
        scores = first_pass._score_rows(X, y, X_unlabeled, [FIRST_PASS_RIDGE], cache)[0]
        if scores.ndim == 1:
            return np.abs(scores)
        sorted_scores = np.sort(scores, axis=1)
        return sorted_scores[:, -1] - sorted_scores[:, -2]

    def _compute_nearest_distances(
        self, X: np.ndarray, X_unlabeled: np.ndarray, cache: Cache
    ) -> np.ndarray:
        """Return the distance from each unlabeled row to the nearest row of `X`."""
        modalities = self._get_weighted_modalities(X.shape[1])
        blocks = iterate_distance_blocks(X_unlabeled, X, modalities, cache)
        return np.concatenate([distances.min(axis=1) for _, distances in blocks])
