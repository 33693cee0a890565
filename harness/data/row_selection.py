"""Choose the rows of a cohort, in an order that does not depend on the files'."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.cohort import ALL_FEATURES, RESERVED_NAMES, Cohort, parse_feature_set
from harness.data.column_statistics import hash_rows
from harness.data.exclusions import ExclusionLog
from harness.data.feature_columns import OTHER_MODALITY
from harness.data.key_columns import TRAITS
from harness.data.merge import MergedTable
from harness.exceptions import InputError
from harness.settings import Settings
from harness.utils.formatting import format_item_list

Modalities = Mapping[str, Sequence[str]]


def find_modalities_in_use(
    modalities: dict[str, list[str]], settings: Settings
) -> dict[str, list[str]]:
    """Return the modalities of the feature sets in `settings`. A control has none."""
    names_in_use: set[str] = set()
    for feature_set in settings.features:
        if feature_set.casefold() == ALL_FEATURES:
            names_in_use.update(modalities)
        elif feature_set.casefold() not in RESERVED_NAMES or feature_set in modalities:
            names_in_use.update(parse_feature_set(feature_set, modalities))
    return {name: columns for name, columns in modalities.items() if name in names_in_use}


def find_absent_modalities(
    features: pd.DataFrame, modalities: Modalities, roles: Mapping[str, str]
) -> pd.DataFrame:
    """Return, for each modality that a row needs, a mask of the rows that lack it entirely."""
    trait_columns = {roles.get(trait) for trait in TRAITS}
    masks = {}
    for name, columns in modalities.items():
        # A known age does not show that a subject was scanned, nor a blank one that they were not.
        measured_columns = [column for column in columns if column not in trait_columns]
        if measured_columns and name != OTHER_MODALITY:
            masks[name] = features[measured_columns].isna().to_numpy().all(axis=1)
    return pd.DataFrame(masks, index=features.index, dtype=bool)


def exclude_absent_modalities(
    merged: MergedTable, is_absent: pd.DataFrame, modality_count: int
) -> MergedTable:
    """Exclude the rows under any mask of `is_absent`, and note how to keep their subjects."""
    remaining_keys = merged.observations["key"][merged.exclusions.remaining]
    for name, mask in is_absent.items():
        merged = merged.exclude("no measurement" if modality_count == 1 else f"no {name}", mask)
    is_lost = ~remaining_keys.isin(remaining_keys[merged.exclusions.remaining])
    has_some_modality = ~is_absent.all(axis=1)[remaining_keys.index]
    recoverable_count = remaining_keys[is_lost & has_some_modality].nunique()
    if recoverable_count == 0:
        return merged
    note = (
        f"People left out for lacking some of the modalities: {recoverable_count:,}. "
        "--keep-incomplete keeps them, and adds the classifier fusion to the defaults, which "
        "predicts from the modalities that each person has."
    )
    return replace(merged, notes=(*merged.notes, note))


def find_measured_rows(cohort: Cohort, modalities: list[str], settings: Settings) -> np.ndarray:
    """Return a mask of shape (n_rows,) of the rows that a model on `modalities` can score."""
    if settings.keep_incomplete:
        return np.ones(len(cohort.people), dtype=bool)
    selected = {name: cohort.modalities[name] for name in modalities}
    return ~find_absent_modalities(cohort.features, selected, cohort.roles).to_numpy().any(axis=1)


def select_rows(merged: MergedTable, features: pd.DataFrame, settings: Settings) -> MergedTable:
    """Sort the remaining rows, and exclude duplicates and by default all but the first visit."""
    rows = merged.observations.loc[merged.exclusions.remaining]
    rows = rows.assign(is_unlabeled=rows["diagnosis"].isna(), content=np.uint64(0))
    is_repeated = rows["key"].duplicated(keep=False)
    if is_repeated.any():
        rows.loc[is_repeated, "content"] = hash_rows(features.loc[rows.index[is_repeated]])
    rows = rows.sort_values(["key", "is_unlabeled", "order", "visit", "content", "diagnosis"])
    exclusions = ExclusionLog(rows.index, merged.exclusions.entries)
    is_duplicate = rows.duplicated(["key", "visit", "content", "diagnosis"])
    exclusions = exclusions.exclude("a duplicate row", is_duplicate)

    notes = merged.notes
    if settings.visits == "first":
        rows = rows[~is_duplicate]
        is_ordered = rows["order"].notna().groupby(rows["key"]).transform("any")
        is_later = rows["key"].duplicated()
        exclusions = exclusions.exclude("another visit of the same person", is_later & is_ordered)
        if (is_later & ~is_ordered).any():
            notes = (*notes, "Some people have several rows in no known order; all are used.")
    if exclusions.remaining.empty:
        raise InputError(
            f"Nobody is left after: {format_item_list(exclusions.reasons)}. "
            "Try --keep-incomplete or --features."
        )
    return replace(merged, exclusions=exclusions, notes=notes)
