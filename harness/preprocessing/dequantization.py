"""Replace rounded and censored values by continuous ones, so that they can be adjusted.

The residual of a tied value is a function of the confound, which a tree can read back. Each value
is therefore taken as an interval around a latent one, the latent values are regressed on the
confounds and batches, and one is drawn from inside the interval. Independent draws would weaken
the correlations between columns in the censored rows alone, so coarse columns are then redrawn
given their most correlated columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.preprocessing.combat import MIN_NEW_BATCH_ROWS, find_batch_levels
from harness.preprocessing.confounds import AdjustmentDesign
from harness.preprocessing.interval_regression import (
    Intervals,
    TruncatedNormal,
    estimate_offsets,
    fit_interval_regression,
)
from harness.preprocessing.ties import compute_tie_probabilities
from harness.preprocessing.value_grid import ValueGrid
from harness.utils.random import draw_row_uniforms

MIN_TIE_PROBABILITY = 0.005
MIN_DRAWN_VARIANCE_SHARE = 0.02
MIN_CORRELATION_SCORE = 4.0
MAX_PREDICTORS = 4
MAX_REDRAWN_COLUMNS = 30
SWEEP_COUNT = 3


@dataclass(frozen=True)
class LatentRegression:
    """A model of the latent values of some tied columns.

    Attributes
    ----------
    tied_indices : ndarray of shape (n_columns,)
        The columns that it draws, as indices among the tied ones.
    predictor_indices : ndarray of shape (n_predictors,)
        The features that it reads besides the confounds and batches.
    coefficients : ndarray of shape (n_terms + n_predictors, n_columns)
    scales : ndarray of shape (n_columns,)
    """

    tied_indices: np.ndarray
    predictor_indices: np.ndarray
    coefficients: np.ndarray
    scales: np.ndarray


@dataclass(frozen=True)
class _Sample:
    """Rows whose standardised `values` are updated in place, with zero for a missing value."""

    values: np.ndarray
    intervals: Intervals
    design: np.ndarray
    new_level_masks: list[np.ndarray]
    row_seeds: np.ndarray

    def get_terms(self, predictor_indices: np.ndarray) -> np.ndarray:
        return np.hstack([self.design, self.values[:, predictor_indices]])


class Dequantizer:
    """Draw latent values for the columns in which two rows tie `MIN_TIE_PROBABILITY` of the time.

    Attributes
    ----------
    feature_indices_ : ndarray of shape (n_tied_columns,)
    regressions_ : list of LatentRegression
        Applied in order. The first draws every tied column.
    """

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray | None,
        confounds: np.ndarray,
        batches: np.ndarray,
        row_seeds: np.ndarray,
    ) -> Self:
        """Fit the latent regressions.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
        y : ignored
        confounds : ndarray of shape (n_samples, n_confounds)
        batches : ndarray of shape (n_samples, n_factors)
        row_seeds : ndarray of shape (n_samples,)
        """
        tie_probabilities = compute_tie_probabilities(X)
        is_varying = tie_probabilities < 1
        is_tied = is_varying & (tie_probabilities >= MIN_TIE_PROBABILITY)
        self.feature_indices_ = np.flatnonzero(is_tied)
        self.regressions_: list[LatentRegression] = []
        if not is_tied.any():
            return self

        self.mean_ = np.zeros(X.shape[1])
        self.scale_ = np.full(X.shape[1], np.inf)
        self.mean_[is_varying] = np.nanmean(X[:, is_varying], axis=0)
        self.scale_[is_varying] = np.nanstd(X[:, is_varying], axis=0)
        tied_values = self._standardize(X)[:, is_tied]
        self.grids_ = [ValueGrid.from_column(column) for column in tied_values.T]
        self.design_ = AdjustmentDesign(batches)

        sample = self._make_sample(X, confounds, batches, row_seeds)
        no_predictors = np.array([], dtype=int)
        self._add_regression(sample, np.arange(len(self.grids_)), no_predictors)
        for tied_index, predictor_indices in self._plan_redraws(sample, ~np.isnan(tied_values)):
            self._add_regression(sample, np.array([tied_index]), predictor_indices)
        return self

    def transform(
        self, X: np.ndarray, confounds: np.ndarray, batches: np.ndarray, row_seeds: np.ndarray
    ) -> np.ndarray:
        """Return a matrix of the shape of `X`. The arguments are those of `fit`."""
        if not self.regressions_:
            return X
        sample = self._make_sample(X, confounds, batches, row_seeds)
        for regression_index in range(len(self.regressions_)):
            self._draw_values(sample, regression_index)
        indices = self.feature_indices_
        latent = sample.values[:, indices] * self.scale_[indices] + self.mean_[indices]
        dequantized = X.copy(order="K")
        dequantized[:, indices] = np.where(np.isnan(X[:, indices]), np.nan, latent)
        return dequantized

    def _standardize(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) / self.scale_

    def _make_sample(
        self, X: np.ndarray, confounds: np.ndarray, batches: np.ndarray, row_seeds: np.ndarray
    ) -> _Sample:
        values = self._standardize(X)
        lower = np.empty((len(X), len(self.grids_)), order="F")
        upper = np.empty_like(lower)
        for index, (grid, feature_index) in enumerate(zip(self.grids_, self.feature_indices_)):
            lower[:, index], upper[:, index] = grid.get_bounds(values[:, feature_index])

        new_level_masks: list[np.ndarray] = []
        for batch, training_levels in zip(batches.T, self.design_.levels):
            new_levels = np.setdiff1d(find_batch_levels(batch, MIN_NEW_BATCH_ROWS), training_levels)
            new_level_masks.extend(batch == level for level in new_levels)
        design = self.design_.build_matrix(confounds, batches)
        intervals = Intervals(lower, upper)
        return _Sample(np.nan_to_num(values), intervals, design, new_level_masks, row_seeds)

    def _add_regression(
        self, sample: _Sample, tied_indices: np.ndarray, predictor_indices: np.ndarray
    ) -> None:
        coefficients, scales = fit_interval_regression(
            sample.get_terms(predictor_indices),
            sample.intervals.select_columns(tied_indices),
            sample.values[:, self.feature_indices_[tied_indices]],
        )
        regression = LatentRegression(tied_indices, predictor_indices, coefficients, scales)
        self.regressions_.append(regression)
        self._draw_values(sample, len(self.regressions_) - 1)

    def _draw_values(self, sample: _Sample, regression_index: int) -> None:
        regression = self.regressions_[regression_index]
        intervals = sample.intervals.select_columns(regression.tied_indices)
        means = sample.get_terms(regression.predictor_indices) @ regression.coefficients
        for in_level in sample.new_level_masks:
            level_intervals = intervals.select_rows(in_level)
            means[in_level] += estimate_offsets(means[in_level], regression.scales, level_intervals)
        feature_indices = self.feature_indices_[regression.tied_indices]
        stream = f"dequantization {regression_index}"
        uniforms = draw_row_uniforms(sample.row_seeds, feature_indices, stream)
        distributions = TruncatedNormal(means, regression.scales, intervals)
        sample.values[:, feature_indices] = distributions.draw_values(uniforms)

    def _plan_redraws(self, sample: _Sample, is_known: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Return the tied columns to redraw, in order, each with the features that predict it."""
        coarse_indices = self._find_coarse_columns(sample, is_known)
        residuals = sample.values - sample.design @ np.linalg.lstsq(sample.design, sample.values)[0]
        residuals /= np.maximum(np.linalg.norm(residuals, axis=0), 1e-6)
        min_correlation = MIN_CORRELATION_SCORE / np.sqrt(len(residuals))

        sweep = []
        for tied_index in coarse_indices:
            feature_index = self.feature_indices_[tied_index]
            correlations = np.abs(residuals[:, feature_index] @ residuals)
            correlations[feature_index] = 0
            strongest = np.argsort(-correlations, kind="stable")[:MAX_PREDICTORS]
            predictor_indices = strongest[correlations[strongest] > min_correlation]
            if len(predictor_indices) > 0:
                sweep.append((tied_index, predictor_indices))

        # The first sweep reads no column that still holds independent draws. Otherwise a row that
        # is censored in all of them would need dozens of sweeps to reach the joint distribution.
        pending_features = [self.feature_indices_[tied_index] for tied_index, _ in sweep]
        first_sweep = []
        for index, (tied_index, predictor_indices) in enumerate(sweep):
            first_sweep.append(
                (tied_index, np.setdiff1d(predictor_indices, pending_features[index:]))
            )
        return first_sweep + sweep * (SWEEP_COUNT - 1)

    def _find_coarse_columns(self, sample: _Sample, is_known: np.ndarray) -> np.ndarray:
        """Return the tied columns whose draws add the most variance, the finest of them first."""
        regression = self.regressions_[0]
        means = sample.design @ regression.coefficients
        _, variances = TruncatedNormal(means, regression.scales, sample.intervals).compute_moments()
        variance_shares = variances.mean(axis=0, where=is_known) / regression.scales**2
        coarsest = np.argsort(variance_shares, kind="stable")[-MAX_REDRAWN_COLUMNS:]
        return coarsest[variance_shares[coarsest] > MIN_DRAWN_VARIANCE_SHARE]
