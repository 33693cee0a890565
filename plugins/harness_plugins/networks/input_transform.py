"""The linear map that a network applies to its features: relevance weights and a projection."""

from dataclasses import dataclass

import numpy as np

RANK_TOLERANCE = 1e-10  # Relative to the largest eigenvalue of the Gram matrix.


@dataclass(frozen=True)
class InputTransform:
    """The map ``X -> (X * scales) @ basis``.

    Attributes
    ----------
    scales : ndarray of shape (n_features,)
    basis : ndarray of shape (n_features, n_components), or None for no projection
    """

    scales: np.ndarray
    basis: np.ndarray | None

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Map `X` of shape (n_samples, n_features) to the inputs of the first layer."""
        scaled_X = X * self.scales
        if self.basis is None:
            return scaled_X
        return scaled_X @ self.basis


def fit_input_transform(
    X: np.ndarray, y: np.ndarray, relevance_power: float, row_space: bool
) -> InputTransform:
    """Fit the transform on training rows.

    Parameters
    ----------
    X : ndarray of shape (n_train, n_features)
        Standardized features.
    y : ndarray of shape (n_train,)
        Class indices.
    relevance_power, row_space
        See `NetworkClassifier`.

    Returns
    -------
    transform : InputTransform
    """
    scales = _compute_relevance_scales(X, y, relevance_power)
    if not row_space:
        return InputTransform(scales, None)
    basis = compute_row_space_basis(X * scales)
    # The initial weights assume inputs whose mean variance is that of standardized features.
    n_features, n_components = basis.shape
    return InputTransform(scales, basis * np.sqrt(n_components / n_features))


def compute_row_space_basis(X: np.ndarray) -> np.ndarray:
    """Compute an orthonormal basis of the span of the rows, which preserves their distances.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)

    Returns
    -------
    basis : ndarray of shape (n_features, rank)
        The right singular vectors, by decreasing singular value. A zero matrix gets one column.
    """
    # For wide data the Gram matrix is several times cheaper to decompose than X itself.
    eigenvalues, eigenvectors = np.linalg.eigh(X @ X.T)
    is_nonzero = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    if not is_nonzero.any():
        return np.eye(X.shape[1], 1)
    coefficients = eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])
    basis = X.T @ coefficients[:, ::-1].copy()

    # The sign of an eigenvector depends on the LAPACK build, and would change the training.
    largest_indices = np.abs(basis).argmax(axis=0)
    return basis * np.sign(basis[largest_indices, np.arange(basis.shape[1])])


def compute_class_separation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each feature's class means, of shape (n_features,)."""
    class_means = [X[y == label].mean(axis=0) for label in np.unique(y)]
    return np.std(class_means, axis=0)


def _compute_relevance_scales(X: np.ndarray, y: np.ndarray, power: float) -> np.ndarray:
    """Return the class separation raised to `power`, normalized to a mean square of 1."""
    scales = compute_class_separation(X, y) ** power
    root_mean_square = np.sqrt(np.mean(scales**2))
    if root_mean_square == 0:
        return np.ones_like(scales)
    return scales / root_mean_square
