"""Map skewed columns to normal scores before they are adjusted.

A linear fit to a skewed column has errors that are large beside the spacing of its typical values,
and leaves a spread that depends on the confound. Rank scaling afterwards would expose both.
"""

from typing import Self

import numpy as np

from harness.preprocessing.combat import Moments
from harness.preprocessing.confounds import AdjustmentDesign, ConfoundRegressor
from harness.preprocessing.scaling import QuantileTable

# The 99th percentile of chi-square with four degrees of freedom.
MAX_NORMAL_STATISTIC = 13.3
MIN_RELATIVE_SPREAD = 1e-9


class SkewCorrector:
    """Use the normal scores of each column whose residuals they bring closer to normal.

    A column that is bimodal only because of a site stays as it is, since its residuals are normal.

    Attributes
    ----------
    skewed_indices_ : ndarray of shape (n_skewed_columns,)
    """

    def fit(
        self, X: np.ndarray, y: np.ndarray | None, confounds: np.ndarray, batches: np.ndarray
    ) -> Self:
        """Choose columns of `X` of shape (n_samples, n_features). `y` is not read."""
        design = AdjustmentDesign(batches).build_matrix(confounds, batches)
        statistics = _compute_misfit(X, design)
        indices = np.flatnonzero(statistics > MAX_NORMAL_STATISTIC)
        if len(indices) > 0:
            scores = QuantileTable.from_matrix(X[:, indices]).compute_scores(X[:, indices])
            indices = indices[_compute_misfit(scores, design) < statistics[indices]]
        self.skewed_indices_ = indices
        if len(indices) > 0:
            self.quantiles_ = QuantileTable.from_matrix(X[:, indices])
            self.scale_ = np.nanstd(X[:, indices], axis=0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        if len(self.skewed_indices_) == 0:
            return X
        values = X[:, self.skewed_indices_]
        # A new site may lie beyond the training range, and must keep the order of its values.
        knots = self.quantiles_.values
        excess = (values - np.clip(values, knots[:, 0], knots[:, -1])) / self.scale_
        corrected = X.copy(order="K")
        corrected[:, self.skewed_indices_] = self.quantiles_.compute_scores(values)
        corrected[:, self.skewed_indices_] += np.arcsinh(excess)
        return corrected


def _compute_misfit(X: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return how far each column is from a normal linear model, as a chi-square statistic.

    It is the Jarque-Bera statistic of the residuals, plus terms for a variance and a skewness that
    change with the fitted value.
    """
    residuals = ConfoundRegressor().fit(X, None, design).transform(X, design)
    tolerances = MIN_RELATIVE_SPREAD * np.fmax.reduce(np.abs(X), axis=0)
    fitted = _standardize(X - residuals, tolerances)
    residuals = _standardize(residuals, tolerances)
    squares = residuals**2
    cubic_terms = residuals * (squares - 3)
    terms_with_variances = [
        (cubic_terms, 6),
        (squares * (squares - 6) + 3, 24),
        (fitted * (squares - 1), 2),
        (fitted * cubic_terms, 6),
    ]
    counts = np.maximum(np.count_nonzero(~np.isnan(X), axis=0), 1)
    statistics = np.zeros(X.shape[1])
    for terms, variance in terms_with_variances:
        statistics += np.nansum(terms, axis=0) ** 2 / (counts * variance)
    return statistics


def _standardize(X: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """Return z-scores, or NaN for a column whose standard deviation is within its tolerance."""
    moments = Moments.from_matrix(X)
    deviations = np.sqrt(moments.squares / np.maximum(moments.counts, 1))
    return (X - moments.means) / np.where(deviations > tolerances, deviations, np.nan)
