"""Give numbers to the values beyond an unstated assay limit, which parse as infinities."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

CensoredValues = dict[str, list[float]]


def find_censored_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns of `frame` that hold an infinity."""
    numbers = frame.select_dtypes(float)
    return list(numbers.columns[np.isinf(numbers.to_numpy()).any(axis=0)])


def compute_substitutes(column: pd.Series) -> list[float]:
    """Return one number below, and one above, every measured value in `column`."""
    measured = column[np.isfinite(column)]
    if measured.empty:
        return [0.0, 1.0]
    low, high = measured.min(), measured.max()
    margin = (high - low) / 10 or 1.0
    # Half the lowest concentration is the usual substitute, and it has a logarithm.
    below = low / 2 if low > 0 else low - margin
    return [float(below), float(high + margin)]


def replace_censored_values(
    frame: pd.DataFrame, substitutes: Mapping[str, Sequence[float]]
) -> pd.DataFrame:
    """Replace the infinities in each column by its pair of `substitutes`."""
    replaced = frame.copy(deep=False)
    for column in substitutes.keys() & set(frame.columns):
        below, above = substitutes[column]
        replaced[column] = frame[column].replace({-np.inf: below, np.inf: above})
    return replaced
