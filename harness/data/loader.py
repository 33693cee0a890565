"""Build the `Cohort` of a study from its tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from harness.data import feature_columns, row_selection
from harness.data.association import compute_level_accuracy
from harness.data.baseline import find_baseline_columns
from harness.data.cleaning import censored_values
from harness.data.clusters import Clusters, link_groups, link_near_duplicates
from harness.data.cohort import Cohort
from harness.data.column_matching import expand_globs
from harness.data.key_columns import TRAITS, ColumnRole
from harness.data.merge import MergedTable
from harness.data.observations import DESCRIPTION_COLUMNS, read_categories
from harness.data.readers.dispatch import Source
from harness.data.table_loading import load_merged_table
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import Settings

PEOPLE_COLUMNS = ["subject", "visit", "diagnosis", "months", *DESCRIPTION_COLUMNS]
HISTORY_COLUMNS = ["subject", "months", "diagnosis"]


def load_cohort(
    tables: Sequence[Source],
    settings: Settings,
    layouts: Collection[Layout],
    classes: Collection[str],
) -> Cohort:
    """Read, join and filter the tables of a study.

    Parameters
    ----------
    tables : sequence of str or DataFrame
    settings : Settings
    layouts : collection of Layout
    classes : collection of str
        The class names that a label may have.

    Returns
    -------
    cohort : Cohort
        Still to be passed through `screen_label_leakage`, which needs the tasks' labels.
    """
    merged = _choose_batch_column(load_merged_table(tables, settings, layouts, classes))
    assignments = feature_columns.assign_final_roles(merged, settings)
    columns = feature_columns.list_feature_columns(merged, assignments)
    modalities = feature_columns.group_modalities(merged, columns, settings)
    features = feature_columns.read_values(merged, columns)
    logged = feature_columns.match_features(merged, features, settings.log, "--log")
    informative_missing = feature_columns.match_features(
        merged, features, settings.informative_missing, "--informative-missing", numeric=False
    )
    divided = feature_columns.find_divisors(merged, features, settings)
    confounds = feature_columns.find_confounds(merged, settings)
    harmonized = _find_harmonized_columns(merged, settings)
    baseline = find_baseline_columns(merged, settings)
    covariate_columns = sorted({*confounds, *divided.values(), *harmonized, *baseline})
    covariates = feature_columns.read_values(merged, covariate_columns)

    censored = _compute_censored_values(features) | _compute_censored_values(covariates)
    features = censored_values.replace_censored_values(features, censored)
    covariates = censored_values.replace_censored_values(covariates, censored)
    merged = _exclude_incomplete_rows(merged, features, modalities, settings)
    merged = row_selection.select_rows(merged, features, settings)
    rows = merged.exclusions.remaining
    feature_columns.check_logarithms(features.loc[rows, logged])
    feature_columns.check_divisors(covariates.loc[rows], divided)

    cohort = build_cohort(merged, features, covariates, modalities)
    clusters = Clusters(cohort.people["cluster"].to_numpy(), cohort.notes)
    numbered_features = cohort.features.set_axis(rows)
    clusters = link_near_duplicates(clusters, numbered_features, merged.tables[0].name, settings)
    trait_columns = [merged.roles[trait] for trait in TRAITS if trait in merged.roles]
    return replace(
        cohort,
        people=cohort.people.assign(cluster=clusters.indices),
        left_out={column: item.reason for column, item in assignments.items()},
        evidence={column: item.evidence for column, item in assignments.items()},
        suspected=_collect_suspected_columns(merged, set(columns)),
        logged=logged,
        confounds=confounds,
        informative_missing=informative_missing,
        harmonized=harmonized,
        baseline=baseline,
        divided=divided,
        uniform=_collect_uniform_values(merged),
        missing_codes=_collect_missing_codes(
            merged, [*columns, *covariate_columns, *trait_columns]
        ),
        censored=censored,
        notes=clusters.notes,
        warnings=_collect_warnings(merged, settings),
    )


def build_cohort(
    merged: MergedTable,
    features: pd.DataFrame,
    covariates: pd.DataFrame,
    modalities: dict[str, list[str]],
) -> Cohort:
    """Return the remaining rows of `merged`, in their order, as a cohort."""
    rows = merged.exclusions.remaining
    observations = merged.observations.loc[rows]
    subject_indices = pd.factorize(observations["key"], sort=True)[0]
    group_columns = merged.frame.loc[rows, merged.find_columns(ColumnRole.GROUP)]
    clusters = link_groups(subject_indices, group_columns)
    batches = pd.Series(index=rows, dtype="str")
    if "batch" in merged.roles:
        batches = read_categories(merged.frame[merged.roles["batch"]][rows])
    people = observations[PEOPLE_COLUMNS].assign(
        batch=batches, group=subject_indices, cluster=clusters.indices
    )
    history = merged.observations[HISTORY_COLUMNS].dropna()
    return Cohort(
        people=people.reset_index(drop=True),
        features=features.loc[rows].reset_index(drop=True),
        covariates=covariates.loc[rows].reset_index(drop=True),
        history=history.sort_values(HISTORY_COLUMNS, ignore_index=True),
        excluded=merged.exclusions.summarize(merged.observations),
        modalities=modalities,
        roles=dict(merged.roles),
        notes=[*merged.notes, *clusters.notes],
    )


def _choose_batch_column(merged: MergedTable) -> MergedTable:
    """Of several inferred batch columns, the one that best predicts the label matters most."""
    if "batch" in merged.roles:
        return merged
    rows = merged.exclusions.remaining
    diagnoses = merged.observations["diagnosis"][rows]
    accuracies = {}
    for column in merged.find_columns(ColumnRole.BATCH):
        batches = merged.frame[column][rows]
        if batches.nunique() > 1:
            accuracies[column] = compute_level_accuracy(batches, diagnoses)[0]
    if not accuracies:
        return merged
    return replace(
        merged, roles={**merged.roles, "batch": max(accuracies, key=accuracies.__getitem__)}
    )


def _find_harmonized_columns(merged: MergedTable, settings: Settings) -> list[str]:
    if not settings.harmonize:
        return []
    columns = [merged.roles[role] for role in ("site", "batch") if role in merged.roles]
    if not columns:
        raise InputError(
            "--harmonize needs to know the sites. Name their column with --site COL or --batch COL."
        )
    return list(dict.fromkeys(columns))


def _compute_censored_values(frame: pd.DataFrame) -> censored_values.CensoredValues:
    columns = censored_values.find_censored_columns(frame)
    return {column: censored_values.compute_substitutes(frame[column]) for column in columns}


def _exclude_incomplete_rows(
    merged: MergedTable,
    features: pd.DataFrame,
    modalities: dict[str, list[str]],
    settings: Settings,
) -> MergedTable:
    observations = merged.observations
    if settings.split_column:
        has_no_split = observations["split"].isna() & observations["diagnosis"].notna()
        merged = merged.exclude(f"no value in {merged.roles['split']}", has_no_split)
    modalities_in_use = row_selection.find_modalities_in_use(modalities, settings)
    if settings.keep_incomplete:
        return merged
    masks = row_selection.find_absent_modalities(features, modalities_in_use, merged.roles)
    return row_selection.exclude_absent_modalities(merged, masks, len(modalities))


def _collect_suspected_columns(merged: MergedTable, features: set[str]) -> dict[str, str]:
    by_table = [table.schema.suspected for table in merged.tables]
    return {
        name: by_table[index][column]
        for name, (index, column) in merged.origins.items()
        if column in by_table[index] and name in features
    }


def _collect_uniform_values(merged: MergedTable) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for table in merged.tables:
        for column, value in table.source.uniform_values.items():
            values.setdefault(column, []).append(value)
    return values


def _collect_missing_codes(merged: MergedTable, columns: list[str]) -> dict[str, list[float]]:
    codes = {}
    for name in columns:
        table_index, column = merged.origins[name]
        table_codes = merged.tables[table_index].source.missing_codes
        if column in table_codes:
            codes[name] = [float(code) for code in table_codes[column]]
    return codes


def _collect_warnings(merged: MergedTable, settings: Settings) -> list[str]:
    dropped_columns = expand_globs(settings.drop, merged.origins, None)
    return [
        warning
        for table in merged.tables
        for column, warning in table.schema.warnings.items()
        if column not in dropped_columns
    ]
