"""Divide-and-conquer training of RBF kernel models (Zhang, Duchi and Wainwright 2015).

The time of an exact fit is quadratic or cubic in the row count. The mean of models that are fitted
on disjoint blocks of rows takes linear time, and is again one kernel expansion.
"""

import numpy as np

from harness_plugins.rls.kernels import compute_squared_distances

MAX_KERNEL_ENTRIES = 1_000_000  # Per matrix at prediction time, to bound memory.


def split_stratified_blocks(y: np.ndarray, n_blocks: int) -> list[np.ndarray]:
    """Partition the rows into blocks with equal class proportions.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices.
    n_blocks : int
        Number of blocks. It is clipped to the size of the smallest class.

    Returns
    -------
    blocks : list of ndarray
        The sorted row indices of each block.
    """
    if n_blocks < 1:
        raise ValueError(f"n_blocks must be >= 1, got {n_blocks}.")
    n_blocks = min(n_blocks, np.bincount(y).min())
    rows_by_class = np.argsort(y, kind="stable")
    return [np.sort(rows_by_class[start::n_blocks]) for start in range(n_blocks)]


def compute_rbf_matrix(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """Return ``exp(-gamma * squared_distance)``, of shape (len(A), len(B))."""
    K = compute_squared_distances(A, B)
    K *= -gamma
    return np.exp(K, out=K)


def evaluate_rbf_expansion(
    X: np.ndarray, centers: np.ndarray, dual_coef: np.ndarray, gamma: float
) -> np.ndarray:
    """Compute ``K(X, centers) @ dual_coef`` in bounded memory.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    centers : ndarray of shape (n_centers, n_features)
    dual_coef : ndarray of shape (n_centers, ...)
    gamma : float
        The kernel is ``exp(-gamma * squared_distance)``.

    Returns
    -------
    values : ndarray of shape (n_samples, ...)
    """
    batch_size = max(1, MAX_KERNEL_ENTRIES // len(centers))
    batch_values = []
    for start in range(0, len(X), batch_size):
        K = compute_rbf_matrix(X[start : start + batch_size], centers, gamma)
        batch_values.append(np.tensordot(K, dual_coef, axes=1))
    return np.concatenate(batch_values)
