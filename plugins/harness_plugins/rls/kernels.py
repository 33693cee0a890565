"""Kernels and distances that are weighted sums over modalities.

Equation numbers refer to Zhang and Shen (2011).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness_plugins.fast_paths import Cache

PairwiseFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

GRAPH_BLOCK_SIZE = 1000  # Maximum rows per distance matrix, to bound memory.


@dataclass(frozen=True)
class WeightedModality:
    """One term of a weighted sum over modalities.

    Attributes
    ----------
    name : str
        Name of the modality.
    columns : ndarray of shape (n_columns,)
        Its column indices.
    weight : float
        Its normalized weight, beta in the paper.
    divisor : int
        Divisor of its inner products and squared distances.
    """

    name: str
    columns: np.ndarray
    weight: float
    divisor: int


def make_weighted_modalities(
    modalities: Mapping[str, Sequence[int]],
    weights: Mapping[str, float] | None,
    per_column: bool,
) -> list[WeightedModality]:
    """Validate and normalize the modality weights.

    Parameters
    ----------
    modalities : dict of str to sequence of int
        Column indices of each modality.
    weights : dict of str to float, or None
        Non-negative weight of each modality. None means equal weights.
    per_column : bool
        Whether the divisor of a modality is its column count, instead of 1.

    Returns
    -------
    weighted_modalities : list of WeightedModality
        The modalities that have at least one column and a nonzero weight.
    """
    if not weights:
        weights = dict.fromkeys(modalities, 1.0)
    if weights.keys() != modalities.keys():
        raise ValueError(f"weights must have the keys {list(modalities)}, got {list(weights)}.")

    total_weight = sum(weights.values())
    for name, weight in weights.items():
        if weight < 0:
            raise ValueError(f"weights[{name!r}] must be >= 0, got {weight}.")

    weighted_modalities = []
    for name, columns in modalities.items():
        if len(columns) == 0 or weights[name] == 0:
            continue
        modality = WeightedModality(
            name=name,
            columns=np.asarray(columns),
            weight=weights[name] / total_weight,
            divisor=len(columns) if per_column else 1,
        )
        weighted_modalities.append(modality)
    return weighted_modalities


def compute_feature_weights(modalities: list[WeightedModality], n_features: int) -> np.ndarray:
    """Compute the weights ``w`` for which the linear kernel is ``(X * w) @ X.T``.

    Parameters
    ----------
    modalities : list of WeightedModality
        Terms of the sum.
    n_features : int
        Total number of columns.

    Returns
    -------
    feature_weights : ndarray of shape (n_features,)
    """
    feature_weights = np.zeros(n_features)
    for modality in modalities:
        feature_weights[modality.columns] += modality.weight / modality.divisor
    return feature_weights


def compute_linear_kernel(
    X: np.ndarray, X_train: np.ndarray, modalities: list[WeightedModality], cache: Cache
) -> np.ndarray:
    """Compute the weighted sum of linear kernels (Eq. 6).

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Query rows.
    X_train : ndarray of shape (n_train, n_features)
        Training rows.
    modalities : list of WeightedModality
        Terms of the sum.
    cache : callable
        Cache of per-modality matrices. It must be specific to `X` and `X_train`.

    Returns
    -------
    K : ndarray of shape (n_samples, n_train)
    """
    K = np.zeros((len(X), len(X_train)))
    for modality in modalities:
        compute = partial(_compute_pairwise, np.inner, X, X_train, modality.columns)
        inner_products = cache(("inner products", modality.name), compute)
        scale = modality.weight / modality.divisor
        K += inner_products * scale
    return K


def compute_rbf_kernel(
    X: np.ndarray,
    X_train: np.ndarray,
    modalities: list[WeightedModality],
    gamma: float,
    cache: Cache,
) -> np.ndarray:
    """Compute the weighted sum of RBF kernels (Eq. 6).

    Parameters
    ----------
    X, X_train, modalities, cache
        See `compute_linear_kernel`.
    gamma : float
        Each kernel is ``exp(-gamma * squared_distance / divisor)``.

    Returns
    -------
    K : ndarray of shape (n_samples, n_train)
    """
    K = np.zeros((len(X), len(X_train)))
    for modality in modalities:
        compute = partial(
            _compute_pairwise,
            compute_squared_distances,
            X,
            X_train,
            modality.columns,
        )
        scale = -gamma / modality.divisor
        exponents = cache(("squared distances", modality.name), compute) * scale
        exponents += np.log(modality.weight)
        K += np.exp(exponents, out=exponents)
    return K


def iterate_distance_blocks(
    X: np.ndarray, X_train: np.ndarray, modalities: list[WeightedModality], cache: Cache
) -> Iterator[tuple[int, np.ndarray]]:
    """Compute the weighted sum of Euclidean distances (Eq. 5), for one block of `X` at a time.

    Parameters
    ----------
    X, X_train, modalities, cache
        See `compute_linear_kernel`.

    Yields
    ------
    start : int
        Index in `X` of the block's first row.
    distances : ndarray of shape (n_block_rows, n_train)
    """
    for start in range(0, len(X), GRAPH_BLOCK_SIZE):
        block = X[start : start + GRAPH_BLOCK_SIZE]
        distances = np.zeros((len(block), len(X_train)))
        for modality in modalities:
            compute = partial(
                _compute_pairwise, _compute_distances, block, X_train, modality.columns
            )
            scale = modality.weight / modality.divisor**0.5
            distances += cache(("distances", modality.name, start), compute) * scale
        yield start, distances


def find_nearest_neighbors(
    X: np.ndarray, modalities: list[WeightedModality], n_neighbors: int, cache: Cache
) -> tuple[np.ndarray, np.ndarray]:
    """Find each row's nearest other rows by the weighted sum of Euclidean distances (Eq. 5).

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Labelled and unlabeled rows.
    modalities : list of WeightedModality
        Terms of the sum.
    n_neighbors : int
        Number of neighbours, at most ``n_samples - 1``.
    cache : callable
        Cache of per-modality matrices. It must be specific to `X`.

    Returns
    -------
    neighbor_indices : ndarray of shape (n_samples, n_neighbors)
        Row indices, not sorted by distance.
    neighbor_distances : ndarray of shape (n_samples, n_neighbors)
        Distances to those rows.
    """
    index_blocks = []
    distance_blocks = []
    for start, distances in iterate_distance_blocks(X, X, modalities, cache):
        # A row is not its own neighbour.
        np.fill_diagonal(distances[:, start:], np.inf)
        indices = distances.argpartition(n_neighbors - 1, axis=1)
        # A view would keep the full index matrix in memory.
        indices = indices[:, :n_neighbors].copy()
        index_blocks.append(indices)
        distance_blocks.append(np.take_along_axis(distances, indices, axis=1))
    return np.vstack(index_blocks), np.vstack(distance_blocks)


def _compute_pairwise(
    function: PairwiseFunction, A: np.ndarray, B: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    return function(A[:, columns], B[:, columns])


def compute_squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances between rows, of shape (len(A), len(B))."""
    squared_distances = A @ (-2 * B.T)
    squared_distances += np.einsum("ij,ij->i", A, A)[:, None]
    squared_distances += np.einsum("ij,ij->i", B, B)
    # Rounding can make a distance negative.
    return np.maximum(squared_distances, 0, out=squared_distances)


def _compute_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.sqrt(compute_squared_distances(A, B))
