"""Refuse a discrete column whose codes differ from those that the models were trained on."""

import numpy as np
import pandas as pd

from harness.data.parsing import coerce_to_numbers, coerce_to_text
from harness.exceptions import InputError
from harness.utils.formatting import format_item_list

MAX_NUMERIC_LEVELS = 6
MIN_ROWS_PER_LEVEL = 5
MIN_UNSEEN_ROWS = 5
MAX_UNSEEN_SHARE = 0.25
SIGNIFICANCE = 1e-3


def check_same_coding(column: pd.Series, reference: pd.Series) -> None:
    """Raise an InputError if `column` has too many values that the training `reference` lacks."""
    is_numeric = reference.dtype.kind == "f"
    if is_numeric and len(np.unique(reference.to_numpy()[:50])) > MAX_NUMERIC_LEVELS + 1:
        return
    level_shares = reference.value_counts(normalize=True)
    max_levels = min(MAX_NUMERIC_LEVELS, reference.count() / MIN_ROWS_PER_LEVEL)
    if level_shares.empty or (is_numeric and len(level_shares) > max_levels):
        return
    values = column.dropna()
    is_unseen = ~values.isin(level_shares.index)
    if not is_unseen.any():
        return
    holds_numbers = not is_numeric and is_unseen.all() and coerce_to_numbers(values).notna().all()
    is_common = is_unseen.sum() >= MIN_UNSEEN_ROWS and is_unseen.mean() > MAX_UNSEEN_SHARE
    is_binary_mismatch = is_unseen.all() and len(level_shares) == 2
    absent_share = level_shares[~level_shares.index.isin(values)].sum()
    lacks_common_level = max(1 - absent_share, 0.01) ** len(values) < SIGNIFICANCE
    if not (holds_numbers or is_common or is_binary_mismatch or lacks_common_level):
        return
    description = _format_levels(values)
    if holds_numbers:
        description = f"numbers: {description}"
    raise InputError(
        f"Column {column.name!r} held {_format_levels(reference)} in training, but here holds "
        f"{description}. Code it as in training, or add --missing VALUE if a value means none."
    )


def _format_levels(values: pd.Series) -> str:
    return format_item_list(coerce_to_text(values.dropna().drop_duplicates().sort_values()))
