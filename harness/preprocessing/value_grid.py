"""The intervals that the values of a rounded, censored or discrete column stand for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MIN_SPIKE_ROWS = 10
MAX_UNTIED_ROWS = 2
# In standard deviations. A finite bound keeps the arithmetic free of NaN.
OPEN_BOUND = 1e3


@dataclass(frozen=True)
class ValueGrid:
    """The interval of latent values that each value of one column stands for.

    Attributes
    ----------
    values, lower, upper : ndarray of shape (n_values,)
        The distinct training values, and the bounds of their intervals.
    resolution : float
        The width of the interval around any other value.
    """

    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    resolution: float

    @classmethod
    def from_column(cls, column: np.ndarray) -> Self:
        """Return the grid of a standardised `column` with at least two distinct values."""
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        gaps = np.diff(values)
        resolution = float(np.sort(gaps)[len(gaps) // 2])
        boundaries = values[:-1] + gaps / 2
        lower = np.append(values[0] - resolution / 2, boundaries)
        upper = np.append(boundaries, values[-1] + resolution / 2)

        # A tied extreme is a detection limit, whose substitute may lie far from the other values.
        if counts[0] > 1:
            lower[0] = -OPEN_BOUND
            upper[0] = lower[1] = max(upper[0], values[1] - resolution / 2)
        if counts[-1] > 1:
            upper[-1] = OPEN_BOUND
            lower[-1] = upper[-2] = min(lower[-1], values[-2] + resolution / 2)

        # A frequent value between untied ones was filled in, and bounds no latent value.
        is_between_untied = np.maximum(counts[:-2], counts[2:]) <= MAX_UNTIED_ROWS
        spike_indices = 1 + np.flatnonzero(is_between_untied & (counts[1:-1] >= MIN_SPIKE_ROWS))
        if len(values) > MIN_SPIKE_ROWS:
            lower[spike_indices] = -OPEN_BOUND
            upper[spike_indices] = OPEN_BOUND
        return cls(values, lower, upper, resolution)

    def get_bounds(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds for `column`. A missing value is unbounded."""
        indices = np.minimum(np.searchsorted(self.values, column), len(self.values) - 1)
        is_on_grid = self.values[indices] == column
        lower = np.where(is_on_grid, self.lower[indices], column - self.resolution / 2)
        upper = np.where(is_on_grid, self.upper[indices], column + self.resolution / 2)
        is_missing = np.isnan(column)
        lower[is_missing] = -OPEN_BOUND
        upper[is_missing] = OPEN_BOUND
        return lower, upper
