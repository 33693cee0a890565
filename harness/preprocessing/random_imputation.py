"""Impute by drawing from the training distribution, so that a model cannot see who was measured.

The columns are drawn in sequence, as normal scores. Each is regressed on those of its most
correlated columns that the row has by then, measured or drawn. A draw thereby keeps the column's
correlations as well as its distribution.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from harness.preprocessing.absence_tests import find_label_associated_absence
from harness.preprocessing.scaling import QuantileTable
from harness.utils.random import draw_row_uniforms

PREDICTORS_PER_POOL = 6
MIN_SHARED_ROWS = 10
MAX_CANDIDATE_COLUMNS = 1000
MAX_BLOCKS = 200
MIN_RIDGE = 1e-3


@dataclass(frozen=True)
class RegressionBlock:
    """The regressions of some columns that are drawn at the same time.

    Attributes
    ----------
    column_indices : ndarray of shape (n_columns,)
    predictor_indices, is_usable, means, scales : ndarray of shape (n_columns, n_predictors)
        The moments are those of the rows in which the column is known.
    correlations : ndarray of shape (n_columns, n_predictors + 1, n_predictors + 1)
        Positive definite, with the drawn column first.
    """

    column_indices: np.ndarray
    predictor_indices: np.ndarray
    is_usable: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    correlations: np.ndarray

    def compute_conditionals(
        self, scores: np.ndarray, row_indices: np.ndarray, block_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the conditional mean and standard deviation of some cells' normal scores.

        Parameters
        ----------
        scores : ndarray of shape (n_samples, n_features)
        row_indices, block_indices : ndarray of shape (n_cells,)
            Each cell's row, and its index in `column_indices`.
        """
        predictors = scores[row_indices[:, None], self.predictor_indices[block_indices]]
        predictors = (predictors - self.means[block_indices]) / self.scales[block_indices]
        is_available = ~np.isnan(predictors) & self.is_usable[block_indices]

        # Cells of one column with the same available predictors share one regression.
        predictor_count = predictors.shape[1]
        keys = (block_indices << predictor_count) + is_available @ (1 << np.arange(predictor_count))
        _, first_cells, regression_indices = np.unique(keys, return_index=True, return_inverse=True)
        mask = is_available[first_cells]
        correlations = self.correlations[block_indices[first_cells]]
        pair_mask = mask[:, :, None] & mask[:, None, :]
        gram = np.where(pair_mask, correlations[:, 1:, 1:], np.eye(predictor_count))
        targets = correlations[:, 1:, 0] * mask
        coefficients = np.linalg.solve(gram, targets[..., None])[..., 0]
        deviations = np.sqrt(1 - (coefficients * targets).sum(axis=1))

        terms = np.where(is_available, predictors, 0) * coefficients[regression_indices]
        return terms.sum(axis=1), deviations[regression_indices]


class RandomImputer:
    """Draw the missing values of the columns whose absence is associated with the label.

    Other missing values stay missing. A drawn value is one of the column's training values, and
    depends on its own row alone.

    Parameters
    ----------
    is_exempt : ndarray of shape (n_features,)
        These columns are never drawn.
    modalities : ndarray of shape (n_features,)
        The columns of a modality are also tested together.

    Attributes
    ----------
    drawn_indices_ : ndarray of shape (n_drawn_columns,)
    """

    def __init__(self, is_exempt: np.ndarray, modalities: np.ndarray) -> None:
        self.is_exempt = is_exempt
        self.modalities = modalities

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Choose the columns of `X` of shape (n_samples, n_features), and fit their regressions."""
        is_missing = np.isnan(X)
        is_incomplete = is_missing.any(axis=0)
        is_drawn = is_incomplete & ~is_missing.all(axis=0) & ~self.is_exempt
        if is_drawn.any():
            is_drawn[is_drawn] = find_label_associated_absence(
                is_missing[:, is_drawn], y, self.modalities[is_drawn]
            )
        self.drawn_indices_ = np.flatnonzero(is_drawn)
        if not is_drawn.any():
            return self

        # Evenly spaced columns bound the cost of a wide table, and keep its dominant factors.
        is_candidate = np.zeros(X.shape[1], dtype=bool)
        is_candidate[np.linspace(0, X.shape[1] - 1, MAX_CANDIDATE_COLUMNS).round().astype(int)] = (
            True
        )
        self.is_used_ = is_drawn | is_candidate
        X = X[:, self.is_used_]
        self.quantiles_ = QuantileTable.from_matrix(X)
        scores = self.quantiles_.compute_scores(X)
        self.blocks_ = _fit_blocks(scores, is_drawn[self.is_used_], is_candidate[self.is_used_])
        return self

    def transform(self, X: np.ndarray, row_seeds: np.ndarray) -> np.ndarray:
        """Return a matrix of the shape of `X`, given `row_seeds` of shape (n_samples,)."""
        incomplete_rows = np.flatnonzero(np.isnan(X[:, self.drawn_indices_]).any(axis=1))
        if len(incomplete_rows) == 0:
            return X
        cells = np.ix_(incomplete_rows, self.is_used_)
        imputed = X.copy(order="K")
        imputed[cells] = self._draw_values(X[cells], row_seeds[incomplete_rows])
        return imputed

    def _draw_values(self, values: np.ndarray, row_seeds: np.ndarray) -> np.ndarray:
        scores = self.quantiles_.compute_scores(values)
        for block in self.blocks_:
            row_indices, block_indices = np.nonzero(np.isnan(values[:, block.column_indices]))
            column_indices = block.column_indices[block_indices]
            means, deviations = block.compute_conditionals(scores, row_indices, block_indices)
            uniforms = draw_row_uniforms(row_seeds, block.column_indices, "imputation")
            probabilities = ndtr(means + deviations * ndtri(uniforms[row_indices, block_indices]))

            knot_counts = self.quantiles_.knot_counts[column_indices]
            knots = np.minimum(probabilities * knot_counts, knot_counts - 1).astype(int)
            values[row_indices, column_indices] = self.quantiles_.values[column_indices, knots]
            scores[row_indices, column_indices] = self.quantiles_.scores[column_indices, knots]
        return values


def _fit_blocks(
    scores: np.ndarray, is_drawn: np.ndarray, is_candidate: np.ndarray
) -> list[RegressionBlock]:
    is_known = ~np.isnan(scores)
    candidate_indices = np.flatnonzero(is_candidate)
    filled_scores = np.where(is_known, scores, 0).astype(np.float32)
    known_weights = is_known.astype(np.float32)
    candidate_scores = filled_scores[:, candidate_indices]
    candidate_weights = known_weights[:, candidate_indices]
    is_always_available = is_known.all(axis=0)

    blocks = []
    for column_indices in _split_into_blocks(is_drawn, is_candidate):
        shared_counts = known_weights[:, column_indices].T @ candidate_weights
        products = filled_scores[:, column_indices].T @ candidate_scores
        is_eligible = shared_counts >= MIN_SHARED_ROWS
        is_eligible &= column_indices[:, None] != candidate_indices
        strengths = np.abs(products) / np.sqrt(np.maximum(shared_counts, 1)) * is_eligible

        # A column's best predictors are often missing with it, so some are chosen among those
        # that every row has.
        in_first_pool = is_always_available[candidate_indices]
        choices = [_find_strongest(strengths, pool) for pool in (in_first_pool, ~in_first_pool)]
        chosen = np.hstack(choices)
        is_usable = np.take_along_axis(strengths, chosen, axis=1) > 0
        blocks.append(_fit_block(scores, column_indices, candidate_indices[chosen], is_usable))
        is_always_available[column_indices] = True
    return blocks


def _split_into_blocks(is_drawn: np.ndarray, is_candidate: np.ndarray) -> list[np.ndarray]:
    """Split the drawn columns into growing blocks. The first few dozen blocks have one column."""
    # Columns of one block cannot predict each other, and adjacent columns are often correlated.
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(is_drawn))
    ordered = shuffled[np.argsort(~is_candidate[shuffled], kind="stable")]
    ends = np.unique(np.geomspace(1, len(ordered), MAX_BLOCKS).round().astype(int))
    return [ordered[start:end] for start, end in pairwise([0, *ends])]


def _find_strongest(strengths: np.ndarray, in_pool: np.ndarray) -> np.ndarray:
    """Return, for each row of `strengths`, the indices of its largest entries in the pool."""
    pool_indices = np.flatnonzero(in_pool)
    if len(pool_indices) <= PREDICTORS_PER_POOL:
        return np.tile(pool_indices, (len(strengths), 1))
    ranking = np.argpartition(-strengths[:, pool_indices], PREDICTORS_PER_POOL, axis=1)
    return pool_indices[ranking[:, :PREDICTORS_PER_POOL]]


def _fit_block(
    scores: np.ndarray,
    column_indices: np.ndarray,
    predictor_indices: np.ndarray,
    is_usable: np.ndarray,
) -> RegressionBlock:
    """Estimate pairwise correlations over the rows in which each drawn column is known."""
    values = scores.T[np.column_stack([column_indices, predictor_indices])]
    is_known = ~np.isnan(values)
    is_known &= is_known[:, :1]
    is_known[:, 1:] &= is_usable[..., None]
    weights = is_known.astype(np.float32)
    pair_counts = np.maximum(weights @ weights.mT, 1)
    counts = np.diagonal(pair_counts, axis1=1, axis2=2)

    means = np.where(is_known, values, 0).sum(axis=2) / counts
    centered = np.where(is_known, values - means[..., None], 0)
    covariances = centered @ centered.mT / pair_counts
    scales = np.sqrt(np.maximum(np.diagonal(covariances, axis1=1, axis2=2), 1e-12))
    correlations = covariances / scales[:, :, None] / scales[:, None, :]
    correlations = _make_positive_definite(correlations)
    return RegressionBlock(
        column_indices, predictor_indices, is_usable, means[:, 1:], scales[:, 1:], correlations
    )


def _make_positive_definite(correlations: np.ndarray) -> np.ndarray:
    """Shrink matrices towards the identity, since correlations over different rows can conflict."""
    identity = np.eye(correlations.shape[1])
    correlations = np.where(identity, 1, correlations)
    smallest_eigenvalues = np.linalg.eigvalsh(correlations)[:, :1, None]
    ridges = MIN_RIDGE + 2 * np.maximum(-smallest_eigenvalues, 0)
    return (correlations + ridges * identity) / (1 + ridges)
