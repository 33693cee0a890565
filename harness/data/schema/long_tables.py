"""Refuse a long table that was not declared with `--pivot`, since its assays would be pooled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.data.schema.clustering import MAX_MEAN_GROUP_SIZE
from harness.data.visit_codes import is_baseline_name, is_visit_name
from harness.exceptions import InputError
from harness.utils.formatting import format_flag

MAX_VALUE_COLUMNS = 6
MIN_EXPLAINED_VARIANCE = 0.4
MIN_SUBJECTS = 5


def check_not_long(
    frame: pd.DataFrame,
    observation_ids: pd.Series,
    name_candidates: Sequence[str],
    value_candidates: Sequence[str],
    hinted_names: Sequence[str],
    table_name: str,
) -> None:
    """Raise an InputError if a column names the measurement that another column holds.

    Parameters
    ----------
    frame : DataFrame
    observation_ids : Series
        An integer for each combination of subject and time.
    name_candidates, value_candidates : sequence of str
        The text columns, and the numeric columns with many levels.
    hinted_names : sequence of str
        The columns that are named like an assay column.
    table_name : str
    """
    observation_count = observation_ids.nunique()
    if observation_count < MIN_SUBJECTS or len(frame) < 1.5 * observation_count:
        return
    for name_column in sorted(name_candidates):
        names = frame[name_column]
        if not _is_crossed(names, observation_ids):
            continue
        value_columns = _find_value_columns(frame[list(value_candidates)], names, observation_ids)
        if not 0 < len(value_columns) <= MAX_VALUE_COLUMNS:
            continue
        has_many_names = names.nunique() > MAX_MEAN_GROUP_SIZE
        is_long = name_column in hinted_names or has_many_names
        if not is_long and not _holds_visit_names(names):
            explained_variance = _compute_explained_variance(frame[value_columns[0]], names)
            is_long = len(value_columns) == 1 or explained_variance > MIN_EXPLAINED_VARIANCE
        if is_long:
            flag = format_flag("pivot", f"{name_column}={value_columns[0]}")
            raise InputError(
                f"{table_name} seems to be a long table: each person has one row for each of the "
                f"{names.nunique()} values of {name_column!r}. Add {flag} to make one column of "
                f"each, or {format_flag('visit', name_column)} if those values are visits."
            )


def _holds_visit_names(names: pd.Series) -> bool:
    levels = names.dropna().unique()
    return any(map(is_baseline_name, levels)) or sum(map(is_visit_name, levels)) > len(levels) / 2


def _is_crossed(names: pd.Series, observation_ids: pd.Series) -> bool:
    """Return whether each observation has most of the names, and about once each."""
    name_count = names.nunique()
    if name_count < 2:
        return False
    cell_count = len(pd.concat([names, observation_ids], axis=1).drop_duplicates())
    observation_count = observation_ids.nunique()
    return cell_count >= max(0.6 * name_count, 1.5) * observation_count and (
        cell_count >= 0.45 * len(names)
    )


def _find_value_columns(
    numbers: pd.DataFrame, names: pd.Series, observation_ids: pd.Series
) -> list[str]:
    """Return the columns that vary both by name and by observation, most levels first."""
    is_varying = pd.Series(True, numbers.columns)
    for keys in (names, observation_ids):
        groups = numbers.groupby(keys)
        is_varying &= (groups.max() > groups.min()).mean() > 0.5
    return numbers.loc[:, is_varying].nunique().sort_values(ascending=False).index.tolist()


def _compute_explained_variance(values: pd.Series, names: pd.Series) -> float:
    ranks = values.rank()
    return float(ranks.groupby(names).transform("mean").var() / np.maximum(ranks.var(), 1e-12))
