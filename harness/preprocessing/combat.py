"""Remove site and batch effects with ComBat (Johnson, Li and Rabinovic 2007).

The model has no covariates. The label cannot be one, because it is unknown for the rows to predict.
A true difference between the sites' populations is therefore removed too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

MIN_TRAINING_BATCH_ROWS = 3
MIN_NEW_BATCH_ROWS = 5
MIN_PRIOR_COLUMNS = 3
POSTERIOR_ITERATIONS = 30
VARIANCE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Moments:
    """Each column's count, mean and sum of squared deviations, over its known values."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    @classmethod
    def from_matrix(cls, X: np.ndarray) -> Self:
        """Return the moments of `X` of shape (n_samples, n_features)."""
        counts = np.isfinite(X).sum(axis=0)
        means = np.nansum(X, axis=0) / np.maximum(counts, 1)
        return cls(counts, means, np.nansum((X - means) ** 2, axis=0))


def find_batch_levels(batch: np.ndarray, min_rows: int) -> np.ndarray:
    """Return the levels that at least `min_rows` rows of `batch` have. -1 is no level."""
    levels, row_counts = np.unique(batch[batch >= 0], return_counts=True)
    return levels[row_counts >= min_rows]


class ComBat:
    """Remove the location and scale of each level of one factor, with empirical Bayes shrinkage.

    Parameters
    ----------
    harmonize_new : bool
        Estimate the effects of a level that training lacked from the rows being transformed, if
        it has `MIN_NEW_BATCH_ROWS` of them. Rows without an estimate are left as they are.
    """

    def __init__(self, harmonize_new: bool = True) -> None:
        self.harmonize_new = harmonize_new

    def fit(self, X: np.ndarray, batch: np.ndarray) -> Self:
        """Fit on `X` of shape (n_samples, n_features) and `batch` of shape (n_samples,)."""
        levels = find_batch_levels(batch, MIN_TRAINING_BATCH_ROWS)
        moments = {level: Moments.from_matrix(X[batch == level]) for level in levels}
        pooled = Moments.from_matrix(X[np.isin(batch, levels)])
        within_squares = sum(level_moments.squares for level_moments in moments.values())
        within_variances = within_squares / np.maximum(pooled.counts, 1)
        self.mean_ = pooled.means
        self.scale_ = np.sqrt(np.where(within_variances > 0, within_variances, 1))
        self.effects_ = {level: self._estimate_effects(moments[level]) for level in levels}
        return self

    def transform(self, X: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        effects = dict(self.effects_)
        if self.harmonize_new and self.effects_:
            for level in find_batch_levels(batch, MIN_NEW_BATCH_ROWS):
                if level not in effects:
                    effects[level] = self._estimate_effects(Moments.from_matrix(X[batch == level]))

        harmonized = X.copy()
        for level, (shifts, variances) in effects.items():
            in_level = batch == level
            centered = X[in_level] - self.mean_ - shifts * self.scale_
            harmonized[in_level] = centered / np.sqrt(variances) + self.mean_
        return harmonized

    def _estimate_effects(self, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        shifts = (moments.means - self.mean_) / self.scale_
        return _estimate_posterior(
            Moments(moments.counts, shifts, moments.squares / self.scale_**2)
        )


def _estimate_posterior(standardized: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Return one level's posterior shifts and variances, under priors matched across columns."""
    counts = standardized.counts
    is_usable = (counts > 1) & (standardized.squares > VARIANCE_TOLERANCE)
    variances = np.where(is_usable, standardized.squares / np.maximum(counts - 1, 1), 1)
    shifts = np.where(counts > 0, standardized.means, 0)
    if is_usable.sum() < MIN_PRIOR_COLUMNS or variances[is_usable].var() < VARIANCE_TOLERANCE:
        return shifts, variances

    # The shifts have a normal prior and the variances an inverse gamma prior.
    prior_mean = shifts[is_usable].mean()
    prior_variance = shifts[is_usable].var(ddof=1)
    mean_variance = variances[is_usable].mean()
    variance_spread = variances[is_usable].var(ddof=1)
    prior_shape = 2 + mean_variance**2 / variance_spread
    prior_scale = mean_variance + mean_variance**3 / variance_spread

    data_weights = counts * prior_variance
    for _ in range(POSTERIOR_ITERATIONS):
        weighted_sum = data_weights * shifts + variances * prior_mean
        posterior_shifts = weighted_sum / (data_weights + variances)
        squares = standardized.squares + counts * (shifts - posterior_shifts) ** 2
        variances = (prior_scale + squares / 2) / (counts / 2 + prior_shape - 1)
    return posterior_shifts, variances


class Harmonizer:
    """Apply `ComBat` for each factor in turn, such as the site and then the batch."""

    def __init__(self, harmonize_new: bool = True) -> None:
        self.harmonize_new = harmonize_new

    def fit(self, X: np.ndarray, y: np.ndarray | None, batches: np.ndarray) -> Self:
        """Fit on `X`, given `batches` of shape (n_samples, n_factors). `y` is not read."""
        self.models_ = []
        for batch in batches.T:
            model = ComBat(self.harmonize_new).fit(X, batch)
            X = model.transform(X, batch)
            self.models_.append(model)
        return self

    def transform(self, X: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`."""
        for model, batch in zip(self.models_, batches.T):
            X = model.transform(X, batch)
        return X
