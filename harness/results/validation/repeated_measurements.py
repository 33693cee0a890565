"""Find the rows of a new table that repeat a training row, up to rounding and missing values.

Agreement alone proves nothing in a narrow or coarse table, so each match is weighed against the
number of training rows that would agree by chance.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from harness.data.cohort import Cohort

MIN_DISTINCT_VALUES = 11
MIN_MATCHED_COLUMNS = 3
MAX_MATCHED_COLUMNS = 100
MAX_ROUNDED_DIGITS = 6
RELATIVE_TOLERANCE = 1e-6  # Single precision.
DENSITY_BANDWIDTH = 0.1  # In interquartile ranges.
MIN_RECURRING_SHARE = 0.05
FALSE_DISCOVERY_RATE = 0.01


def find_repeated_measurements(new: Cohort, trained: Cohort) -> np.ndarray:
    """Return which rows of `new` repeat a row of `trained` in their shared continuous columns.

    Returns
    -------
    is_repeated : boolean ndarray of shape (n_new_rows,)
    """
    is_repeated = np.zeros(len(new.people), dtype=bool)
    columns = _select_columns(new.features, trained.features)
    if len(columns) < MIN_MATCHED_COLUMNS:
        return is_repeated
    matcher = _RowMatcher(new.features[columns], trained.features[columns])
    clusters = trained.people.cluster.to_numpy()
    for column_indices in matcher.list_column_sets():
        is_repeated |= _select_discoveries(matcher.count_chance_matches(column_indices, clusters))
    return is_repeated


def _select_columns(new: pd.DataFrame, training: pd.DataFrame) -> list[str]:
    known_columns = new.select_dtypes(float).dropna(axis=1, how="all").columns
    shared = training.select_dtypes(float).columns.intersection(known_columns)
    is_continuous = training[shared].nunique() >= MIN_DISTINCT_VALUES
    return shared[is_continuous][:MAX_MATCHED_COLUMNS].tolist()


def _select_discoveries(chance_counts: np.ndarray) -> np.ndarray:
    """Apply Benjamini and Hochberg's procedure. A small expected count is a probability."""
    sorted_counts = np.sort(chance_counts)
    limits = FALSE_DISCOVERY_RATE * np.arange(1, len(chance_counts) + 1) / len(chance_counts)
    return chance_counts <= sorted_counts[sorted_counts <= limits].max(initial=-1)


class _RowMatcher:
    """For each new value, the training values that it may be a rounded copy of."""

    def __init__(self, new: pd.DataFrame, training: pd.DataFrame) -> None:
        self._new = new.to_numpy()
        self._training = training.to_numpy()
        self._tolerances = _compute_tolerances(self._new, self._training)
        # Missing values are sorted last.
        self._order = np.argsort(self._training, axis=0)
        self._sorted = np.take_along_axis(self._training, self._order, axis=0)
        self._known_counts = training.count().to_numpy()
        self._starts, self._stops = self._find_ranges(self._tolerances)

    def list_column_sets(self) -> list[np.ndarray]:
        """Return all columns, and those in which values recur if the others were assayed again."""
        has_counterpart = (self._stops > self._starts) & ~np.isnan(self._new)
        recurring = np.flatnonzero(has_counterpart.mean(axis=0) >= MIN_RECURRING_SHARE)
        all_columns = np.arange(self._new.shape[1])
        if MIN_MATCHED_COLUMNS <= len(recurring) < len(all_columns):
            return [all_columns, recurring]
        return [all_columns]

    def count_chance_matches(self, columns: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """Return how many training rows would match each new row as well by chance.

        The count is infinite for a row without a match, and for a row that matches several
        `clusters`, as one that was filled in with the column means does.
        """
        log_chances = self._estimate_log_chances(columns)
        chance_counts = np.full(len(self._new), np.inf)
        for row, candidates in self._iterate_candidates(columns):
            differences = np.abs(self._training[candidates][:, columns] - self._new[row, columns])
            is_compared = ~np.isnan(differences)
            counts = len(self._training) * np.exp(is_compared @ log_chances[row])
            is_match = ~(differences > self._tolerances[row, columns]).any(axis=1)
            is_match &= is_compared.sum(axis=1) >= MIN_MATCHED_COLUMNS
            is_match &= counts < FALSE_DISCOVERY_RATE
            if len(np.unique(clusters[candidates[is_match]])) == 1:
                chance_counts[row] = counts[is_match].min()
        return chance_counts

    def _iterate_candidates(self, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each new row, and the training rows that its most selective column allows."""
        counts = self._stops - self._starts + len(self._training) - self._known_counts
        counts = np.where(np.isnan(self._new), np.inf, counts)[:, columns]
        fewest = counts.min(axis=1)
        for row in np.flatnonzero(np.isfinite(fewest) & (fewest > 0)).tolist():
            column = columns[counts[row].argmin()]
            agreeing = self._order[self._starts[row, column] : self._stops[row, column], column]
            missing = self._order[self._known_counts[column] :, column]
            yield row, np.concatenate([agreeing, missing])

    def _find_ranges(self, half_widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the range of sorted training values within `half_widths` of each new value."""
        starts = np.empty(self._new.shape, dtype=int)
        stops = np.empty(self._new.shape, dtype=int)
        for index, values in enumerate(self._sorted.T):
            centers = self._new[:, index]
            starts[:, index] = np.searchsorted(values, centers - half_widths[:, index], "left")
            stops[:, index] = np.searchsorted(values, centers + half_widths[:, index], "right")
        return starts, stops

    def _estimate_log_chances(self, columns: np.ndarray) -> np.ndarray:
        """Return the log probability that a stranger agrees with a value, given those before it."""
        lower, upper = np.nanquantile(self._training, [0.25, 0.75], axis=0)
        windows = np.maximum(self._tolerances, DENSITY_BANDWIDTH * (upper - lower))
        starts, stops = self._find_ranges(windows)
        smooth_counts = np.maximum(stops - starts, 1) * self._tolerances / windows
        # Ties, such as a detection limit, exceed the smooth estimate. One of them is the match.
        counts = np.maximum(smooth_counts, self._stops - self._starts - 1)
        shares = (counts / self._known_counts)[:, columns]
        chances = shares / _compute_residual_sds(self._training[:, columns])
        return np.log(np.fmin(chances, 1))


def _compute_residual_sds(training: np.ndarray) -> np.ndarray:
    """Return the SD of each column's normal scores that the columns before it do not explain."""
    frame = pd.DataFrame(training)
    scores = ndtri(frame.rank() / (frame.count() + 1)).fillna(0).to_numpy()
    scores = scores / np.linalg.norm(scores, axis=0)
    residual_sds = np.zeros(training.shape[1])
    diagonal = np.abs(np.diag(np.linalg.qr(scores, mode="r")))
    residual_sds[: len(diagonal)] = diagonal
    return np.maximum(residual_sds, np.finfo(float).tiny ** 0.5)


def _compute_tolerances(new: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Return the largest difference that rounding either table explains, for each new value."""
    # A new row may be rounded on its own. A training column has one count of decimals or digits.
    new_steps = _find_decimal_steps(new)
    training_steps = _find_decimal_steps(training)
    is_informative = np.abs(training) > 0
    fixed_steps = training_steps.min(axis=0, where=is_informative, initial=np.inf)
    relative_steps = training_steps / _compute_leading_units(training)
    relative_steps = relative_steps.min(axis=0, where=is_informative, initial=np.inf)
    steps = np.maximum(new_steps, fixed_steps)
    steps = np.maximum(steps, relative_steps * _compute_leading_units(new))
    return steps / 2 + RELATIVE_TOLERANCE * np.abs(new)


def _compute_leading_units(values: np.ndarray) -> np.ndarray:
    """Return the power of ten of each value's first digit, or 0.001 for zero and NaN."""
    magnitudes = np.where(np.abs(values) > 0, np.abs(values), 1e-3)
    return 10.0 ** np.floor(np.log10(magnitudes))


def _find_decimal_steps(values: np.ndarray) -> np.ndarray:
    """Return the power of ten of each value's last nonzero digit among its first seven."""
    leading_units = _compute_leading_units(values)
    steps = leading_units / 10**MAX_ROUNDED_DIGITS
    for digit_count in range(MAX_ROUNDED_DIGITS, 0, -1):
        step = leading_units / 10 ** (digit_count - 1)
        errors = np.abs(values - step * np.round(values / step))
        steps = np.where(errors <= np.abs(values) * RELATIVE_TOLERANCE / 10, step, steps)
    # An age of 70 is not rounded to tens, but a volume of 1,200 may be rounded to hundreds.
    steps = np.minimum(steps, np.maximum(leading_units / 10, 1))
    return np.where(values == 0, 1, steps)
