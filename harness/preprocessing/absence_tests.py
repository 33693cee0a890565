"""Find the columns whose missing values are associated with the label."""

import numpy as np
from scipy.special import chdtrc

from harness.preprocessing.selection import compute_f_test

# A false positive only adds noise to imputed values, while a false negative is a leak.
COLUMN_ALPHA = 0.1
GROUP_ALPHA = 0.05


def find_label_associated_absence(
    is_missing: np.ndarray, y: np.ndarray, modalities: np.ndarray
) -> np.ndarray:
    """Test each column's absence alone, then with its modality, then with all the columns.

    Parameters
    ----------
    is_missing : ndarray of shape (n_samples, n_columns)
        Every column has both missing and known values.
    y : ndarray of shape (n_samples,)
    modalities : ndarray of shape (n_columns,)

    Returns
    -------
    is_associated : ndarray of shape (n_columns,)
    """
    class_indicators = y[:, None] == np.unique(y)
    class_counts = class_indicators.sum(axis=0)
    df = len(class_counts) - 1
    if df == 0:
        return np.zeros(is_missing.shape[1], dtype=bool)

    missing_shares = is_missing.mean(axis=0)
    observed = class_indicators.T.astype(float) @ is_missing
    expected = np.outer(class_counts, missing_shares)
    chi_squares = ((observed - expected) ** 2 / expected).sum(axis=0) / (1 - missing_shares)
    is_associated = chdtrc(df, chi_squares) < COLUMN_ALPHA

    groups = [modalities == modality for modality in np.unique(modalities)]
    if len(groups) > 1:
        groups.append(np.ones(len(modalities), dtype=bool))
    for in_group in groups:
        if _test_group(is_missing[:, in_group], y, chi_squares[in_group], df) < GROUP_ALPHA:
            is_associated |= in_group
    return is_associated


def _test_group(is_missing: np.ndarray, y: np.ndarray, chi_squares: np.ndarray, df: int) -> float:
    """Return the smaller p-value of two tests for associations too weak to show in one column."""
    # The number of missing values per row finds associations that have a common direction.
    missing_counts = is_missing.sum(axis=1, keepdims=True).astype(float)
    count_p_value = compute_f_test(missing_counts, y)[0]

    # The sum of the statistics finds the others. A pattern that columns share counts once.
    patterns = np.packbits(is_missing, axis=0).T
    chi_square_by_pattern = dict(zip(map(bytes, patterns), chi_squares))
    total_df = df * len(chi_square_by_pattern)
    sum_p_value = chdtrc(total_df, sum(chi_square_by_pattern.values()))
    return min(sum_p_value, count_p_value)
