"""The parts of fast paths: scoring a whole `Path` with one fit, and caching within a fold."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from harness import Fold

if TYPE_CHECKING:
    import numpy as np

    PathScorer = Callable[[Any, Fold, list[Any]], Sequence[np.ndarray]]

# cache(key, compute) returns compute(), or its stored result. Callers must not modify the result.
Cache = Callable[[Hashable, Callable[[], Any]], Any]


def compute_uncached(key: Hashable, compute: Callable[[], Any]) -> Any:
    """Return ``compute()``. This is the `Cache` of a plain fit."""
    return compute()


def make_nested_cache(cache: Cache, namespace: Hashable) -> Cache:
    """Return a view of `cache` whose keys do not collide with those of another `namespace`."""
    return lambda key, compute: cache((namespace, key), compute)


def call_score_path(estimator: Any, fold: Fold, values: list[Any]) -> Sequence[np.ndarray]:
    """Return ``estimator.score_path(fold, values)``."""
    return estimator.score_path(fold, values)


def score_path_candidates(
    parameter: str,
    estimators: list[Any],
    folds: list[Fold],
    score_path: PathScorer = call_score_path,
) -> list[list[np.ndarray]]:
    """Score candidates, with one fit for all that differ only in `parameter`.

    Parameters
    ----------
    parameter : str
        The parameter of the `Path`.
    estimators : list of estimators
        Unfitted candidates.
    folds : list of Fold
        Training and test rows.
    score_path : callable, optional
        ``score_path(estimator, fold, values)`` fits once, and returns the raw scores of
        ``fold.X_test`` at each value of `parameter`.

    Returns
    -------
    scores : list of list of ndarray of shape (n_test,) or (n_test, n_classes)
        Raw scores, indexed by estimator and then by fold.
    """
    from harness import share_fits

    def score_fits(fits: list[tuple[Any, list[Any], Fold]]) -> list[Sequence[np.ndarray]]:
        return [score_path(estimator, fold, values) for estimator, values, fold in fits]

    return share_fits(estimators, folds, parameter, score_fits)
