"""The graph Laplacian and the linear solvers of Laplacian regularized least squares."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cholesky, lapack, solve_triangular


def compute_laplacian(
    neighbor_indices: np.ndarray, neighbor_distances: np.ndarray
) -> sparse.csr_array:
    """Compute the Laplacian ``L = D - W`` of the symmetrized nearest-neighbour graph.

    An edge of length ``d`` has the heat kernel weight ``exp(-d**2 / mean(d**2))``.

    Parameters
    ----------
    neighbor_indices : ndarray of shape (n_samples, n_neighbors)
        Row indices of each row's neighbours.
    neighbor_distances : ndarray of shape (n_samples, n_neighbors)
        Distances to those neighbours.

    Returns
    -------
    laplacian : sparse array of shape (n_samples, n_samples)
    """
    n_samples, n_neighbors = neighbor_indices.shape
    squared_distances = neighbor_distances**2
    bandwidth = max(np.mean(squared_distances), 1e-12)
    edge_weights = np.exp(-squared_distances / bandwidth)

    row_offsets = np.arange(0, edge_weights.size + 1, n_neighbors)
    adjacency = sparse.csr_array(
        (edge_weights.ravel(), neighbor_indices.ravel(), row_offsets),
        shape=(n_samples, n_samples),
    )
    adjacency = adjacency.maximum(adjacency.T)
    degrees = sparse.diags_array(adjacency.sum(axis=1), format="csr")
    return degrees - adjacency


def solve_shifted_systems(A: np.ndarray, B: np.ndarray, shifts: Sequence[float]) -> np.ndarray:
    """Solve ``(A + shift * I) X = B`` for every shift.

    One reduction ``A = Q T Q'`` is enough, because ``T + shift * I`` is tridiagonal for every
    shift. This is several times faster than an eigendecomposition.

    Parameters
    ----------
    A : ndarray of shape (n, n)
        Symmetric matrix. Only its upper triangle is read, and it is overwritten.
    B : ndarray of shape (n, n_targets)
        Right-hand sides.
    shifts : sequence of float of length n_shifts
        Values added to the diagonal of `A`.

    Returns
    -------
    X : ndarray of shape (n, n_shifts, n_targets)
    """
    n = len(A)
    if n == 1:
        divisors = A + np.array(shifts)
        return B[:, None] / divisors[..., None]

    # A.T is Fortran-contiguous, so LAPACK does not copy it.
    packed, diagonal, off_diagonal, tau, _ = lapack.dsytrd(
        A.T,
        lower=1,
        lwork=32 * n,
        overwrite_a=1,
    )
    reflectors = np.asfortranarray(packed[1:, :-1])
    rotated_B = _apply_reflectors(reflectors, tau, B, transpose=True)

    rotated_solutions = []
    for shift in shifts:
        *_, solution, _ = lapack.dgtsv(off_diagonal, diagonal + shift, off_diagonal, rotated_B)
        rotated_solutions.append(solution)

    X = _apply_reflectors(reflectors, tau, np.hstack(rotated_solutions), transpose=False)
    return X.reshape(n, len(shifts), -1)


def _apply_reflectors(
    reflectors: np.ndarray, tau: np.ndarray, matrix: np.ndarray, transpose: bool
) -> np.ndarray:
    """Return ``Q @ matrix`` or ``Q.T @ matrix``, for the Householder reflectors of `dsytrd`."""
    operation = "T" if transpose else "N"
    # dormqr's optimal workspace at its maximum block size of 64.
    workspace_size = 64 * matrix.shape[1] + 4160
    # Q leaves the first row unchanged.
    lower_rows, _, _ = lapack.dormqr("L", operation, reflectors, tau, matrix[1:], workspace_size)
    return np.vstack([matrix[:1], lower_rows])


def solve_primal(
    X: np.ndarray, M: sparse.csr_array | None, Y: np.ndarray, ridges: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Solve ``(X' M X + ridge * I) w = X' Y`` for every ridge.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Features, scaled so that the kernel matrix is ``X X'``.
    M, Y, ridges
        See `solve_dual`.

    Returns
    -------
    coef : ndarray of shape (n_features, n_ridges, n_targets)
        The solutions ``w``.
    dual_coef : ndarray of shape (n_samples, n_ridges, n_targets)
        The equivalent solutions ``alpha`` of `solve_dual`.
    """
    weighted_X = X if M is None else M @ X
    coef = solve_shifted_systems(X.T @ weighted_X, X.T @ Y, ridges)
    residuals = Y[:, None] - np.tensordot(weighted_X, coef, axes=1)
    dual_coef = residuals / np.array(ridges)[:, None]
    return coef, dual_coef


def solve_dual(
    K: np.ndarray, M: sparse.csr_array | None, Y: np.ndarray, ridges: Sequence[float]
) -> np.ndarray:
    """Solve ``(M K + ridge * I) alpha = Y`` for every ridge.

    Parameters
    ----------
    K : ndarray of shape (n_samples, n_samples)
        Kernel matrix. It is overwritten.
    M : sparse array of shape (n_samples, n_samples), or None
        ``J + graph * L``, where the diagonal matrix ``J`` selects the labelled rows and ``L`` is
        the graph Laplacian. None means the identity.
    Y : ndarray of shape (n_samples, n_targets)
        Regression targets, zero in unlabeled rows.
    ridges : sequence of float of length n_ridges
        Ridge penalties.

    Returns
    -------
    dual_coef : ndarray of shape (n_samples, n_ridges, n_targets)
        The solutions ``alpha``.
    """
    if M is None:
        return solve_shifted_systems(K, Y, ridges)

    # M is singular if a connected component of the graph has no labelled row.
    dense_M = M.toarray(order="F")
    jitter = 1e-12 * dense_M.diagonal().max()
    dense_M[np.diag_indices_from(dense_M)] += jitter

    # With M = R R' the system is symmetric: alpha = R (R' K R + ridge I)^-1 R^-1 Y.
    R = cholesky(dense_M, lower=True, overwrite_a=True, check_finite=False)
    transformed_K, _ = lapack.dsygst(K.T, R, itype=2, lower=1, overwrite_a=1)
    transformed_Y = solve_triangular(R, Y, lower=True, check_finite=False)
    solutions = solve_shifted_systems(transformed_K.T, transformed_Y, ridges)

    flat_solutions = solutions.reshape(len(K), -1)
    dual_coef = blas.dtrmm(1.0, R, flat_solutions, lower=1)
    return dual_coef.reshape(solutions.shape)
