"""Warn of new data that was measured unlike the training data."""

import pandas as pd

from harness.data.cohort import Cohort
from harness.data.column_matching import normalize_values
from harness.results.validation.cohorts import WARNING_PREFIX
from harness.utils.formatting import format_item_list

MAX_MEAN_SHIFT = 2.0  # In training SDs.
MAX_SD_RATIO = 3.0
MIN_ROWS_FOR_SD = 20


def format_shift_warnings(new: Cohort, trained: Cohort) -> list[str]:
    """Return one warning that lists the shifted columns of `new`, or an empty list."""
    table, training_table = _join_model_inputs(new, trained)
    numeric = table.select_dtypes(float)
    training_numeric = training_table[numeric.columns].select_dtypes(float)
    numeric = numeric[training_numeric.columns]

    descriptions = []
    for column in _find_shifted_columns(numeric, training_numeric):
        training_mean, mean = training_numeric[column].mean(), numeric[column].mean()
        descriptions.append(f"{column} (mean {training_mean:.3g} in training, {mean:.3g} here)")
    for column in numeric.columns[numeric.count() == 0]:
        descriptions.append(f"{column} (empty here)")
    for name, values in table.select_dtypes(exclude=float).items():
        known_levels = normalize_values(training_table[name])
        is_new = values.notna() & ~normalize_values(values).isin(known_levels)
        new_categories = sorted(set(values[is_new]))
        if new_categories:
            descriptions.append(f"{name} (new category {format_item_list(new_categories, 3)})")

    if not descriptions:
        return []
    column_list = format_item_list(descriptions)
    return [f"{WARNING_PREFIX}unlike the training data, so check units and assays: {column_list}."]


def _join_model_inputs(new: Cohort, trained: Cohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each cohort's features, with the other columns that the clinical control reads."""
    baseline = [name for name in new.baseline if name not in new.features]
    traits = [
        trait
        for trait in trained.demographics
        if new.people[trait].notna().any()
        and not {trait, trained.roles.get(trait)} & {*new.features, *baseline}
    ]
    new_table, training_table = (
        cohort.features[new.features.columns].join(
            [cohort.covariates.filter(baseline), cohort.people[traits]]
        )
        for cohort in (new, trained)
    )
    return new_table, training_table


def _find_shifted_columns(new: pd.DataFrame, training: pd.DataFrame) -> list[str]:
    training_sd = training.std().where(training.nunique() > 2)
    mean_shift = (new.mean() - training.mean()).abs() / training_sd
    # The mean of a few subjects may lie anywhere in the training range.
    is_moved = mean_shift > MAX_MEAN_SHIFT + 3 / new.count() ** 0.5
    sd_ratio = (new.std() / training_sd).where(new.count() >= MIN_ROWS_FOR_SD)
    is_rescaled = (sd_ratio > MAX_SD_RATIO) | (sd_ratio < 1 / MAX_SD_RATIO)
    return new.columns[is_moved | is_rescaled].tolist()
