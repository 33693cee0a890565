"""Describe the feature sets of a cohort: its biomarkers, their panels, and the controls."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.cohort import DEMOGRAPHIC_TRAITS, Cohort, parse_feature_set
from harness.data.column_matching import normalize_value
from harness.plugin_api.preprocessing import CONTROL_NAMES, FeatureSetKind, FeatureSpec
from harness.settings import Settings

BATCH_ROLES = ("site", "batch")
BASELINE = "baseline"
MIN_ADJUSTABLE_VALUES = 10


def find_control_feature_sets(cohort: Cohort, settings: Settings) -> list[str]:
    """Return the names of the controls that vary in `cohort`.

    Parameters
    ----------
    cohort : Cohort
    settings : Settings
    """
    control_names = [BASELINE] if settings.baseline else []
    for name in CONTROL_NAMES:
        if _find_control_columns(cohort, FeatureSetKind(name), settings):
            control_names.append(name)
    return control_names


def format_panel_name(size: int) -> str:
    """Return the name of the feature set of the panel of `size` markers."""
    return f"{FeatureSetKind.PANEL}-{size}"


def format_combined_name(feature_set: str) -> str:
    """Return the name of the feature set that adds `feature_set` to the baseline."""
    return f"{BASELINE}+{feature_set}"


def list_requested_biomarker_sets(settings: Settings) -> list[str]:
    """Return the feature sets of `--features` that are not controls. Panels use the first."""
    return [name for name in settings.features if name not in CONTROL_NAMES]


def list_used_features(spec: FeatureSpec, selected_features: np.ndarray | None) -> list[str]:
    """Return the features that a fitted model reads: of a panel, those that it selected."""
    features = spec.features
    if spec.kind is not FeatureSetKind.PANEL or selected_features is None:
        return features
    return [features[index] for index in selected_features]


def list_required_modalities(cohort: Cohort, spec: FeatureSpec, features: list[str]) -> list[str]:
    """Return the modalities of the training `cohort` that a subject needs for these `features`."""
    if spec.kind.is_control:
        return []
    names = dict.fromkeys(spec.modality_by_feature[feature] for feature in features)
    return [name for name in names if name in cohort.modalities]


def find_absent_features(cohort: Cohort, spec: FeatureSpec, features: list[str]) -> list[str]:
    """Return those of `features` that the new `cohort` lacks. A baseline's must have a value."""
    if spec.kind is FeatureSetKind.DEMOGRAPHICS:
        table = join_baseline_columns(cohort)
    else:
        table = pd.concat([cohort.features, cohort.covariates], axis=1)
    empty_columns = set(table.columns[table.isna().all()])
    absent_features = []
    for name in features:
        is_clinical = spec.modality_by_feature[name] in (BASELINE, FeatureSetKind.DEMOGRAPHICS)
        if name not in table.columns or (is_clinical and name in empty_columns):
            absent_features.append(name)
    return absent_features


def join_baseline_columns(cohort: Cohort) -> pd.DataFrame:
    """Return `cohort.people` with the columns of `cohort.baseline`."""
    return cohort.people.assign(**{name: cohort.covariates[name] for name in cohort.baseline})


def build_feature_spec(cohort: Cohort, feature_set: str, settings: Settings) -> FeatureSpec:
    """Return the columns of a feature set, and how to prepare them.

    Parameters
    ----------
    cohort : Cohort
    feature_set : str
        One of `CONTROL_NAMES`, "all", modalities joined by "+", or a set that `--baseline` or
        `--panel` adds.
    settings : Settings
    """
    if feature_set in CONTROL_NAMES:
        kind = FeatureSetKind(feature_set)
        return _build_control_spec(cohort, kind, _find_control_columns(cohort, kind, settings))
    if settings.baseline and feature_set == BASELINE:
        return _build_control_spec(cohort, FeatureSetKind.DEMOGRAPHICS, cohort.baseline)
    for size in settings.panel:
        if feature_set == format_panel_name(size):
            return _build_panel_spec(cohort, size, settings)
    for name in list_requested_biomarker_sets(settings):
        if settings.baseline and feature_set == format_combined_name(name):
            return _build_combined_spec(cohort, name, settings)
    return _build_biomarker_spec(cohort, feature_set, settings)


def _build_biomarker_spec(cohort: Cohort, feature_set: str, settings: Settings) -> FeatureSpec:
    modality_by_feature = {}
    for modality in parse_feature_set(feature_set, cohort.modalities):
        modality_by_feature.update(dict.fromkeys(cohort.modalities[modality], modality))
    modality_sizes = Counter(modality_by_feature.values())
    spec = FeatureSpec(
        kind=FeatureSetKind.BIOMARKERS,
        modality_by_feature=modality_by_feature,
        levels=find_text_levels(cohort.features[list(modality_by_feature)]),
        divisors={name: by for name, by in cohort.divided.items() if name in modality_by_feature},
        logged=[name for name in cohort.logged if name in modality_by_feature],
        informative_missing=[
            name for name in cohort.informative_missing if name in modality_by_feature
        ],
        confounds=list(cohort.confounds),
        harmonized=list(cohort.harmonized),
        scaling=settings.scaling,
        max_missing=settings.max_missing,
        select=settings.select,
        select_spares=settings.select_spares,
        spared_modalities=[
            name for name, size in modality_sizes.items() if size <= settings.select_spares
        ],
    )
    return replace(spec, unadjustable=find_unadjustable_features(cohort, spec))


def _build_marker_spec(cohort: Cohort, feature_set: str, settings: Settings) -> FeatureSpec:
    """Return a biomarker set without the demographic columns and those of the baseline."""
    spec = _build_biomarker_spec(cohort, feature_set, settings)
    clinical_columns = {*cohort.baseline, *map(cohort.roles.get, DEMOGRAPHIC_TRAITS)}
    markers = {
        name: modality
        for name, modality in spec.modality_by_feature.items()
        if name not in clinical_columns
    }
    return replace(
        spec,
        modality_by_feature=markers,
        levels={name: levels for name, levels in spec.levels.items() if name in markers},
        divisors={name: by for name, by in spec.divisors.items() if name in markers},
        logged=[name for name in spec.logged if name in markers],
    )


def _build_combined_spec(cohort: Cohort, feature_set: str, settings: Settings) -> FeatureSpec:
    """The baseline's columns are neither selected away nor regressed out of themselves."""
    spec = _build_marker_spec(cohort, feature_set, settings)
    baseline_features = dict.fromkeys(cohort.baseline, BASELINE)
    return replace(
        spec,
        modality_by_feature={**spec.modality_by_feature, **baseline_features},
        levels={**spec.levels, **find_text_levels(cohort.covariates[cohort.baseline])},
        confounds=[name for name in spec.confounds if name not in cohort.baseline],
        spared_modalities=[*spec.spared_modalities, BASELINE],
    )


def _build_panel_spec(cohort: Cohort, size: int, settings: Settings) -> FeatureSpec:
    spec = _build_marker_spec(cohort, list_requested_biomarker_sets(settings)[0], settings)
    return replace(
        spec,
        kind=FeatureSetKind.PANEL,
        panel_size=size,
        # Ranks cannot be written as an equation. An adjusted panel has none anyway.
        scaling=spec.scaling if spec.is_adjusted else "standard",
        select=None,
    )


def find_unadjustable_features(cohort: Cohort, spec: FeatureSpec) -> list[str]:
    """Return the features that `--confounds` and `--harmonize` drop instead of adjusting.

    These have fewer than `MIN_ADJUSTABLE_VALUES` known values, too few for a regression.

    Parameters
    ----------
    cohort : Cohort
    spec : FeatureSpec
    """
    if not spec.is_adjusted:
        return []
    value_counts = cohort.features[spec.features].count()
    return list(value_counts.index[value_counts < MIN_ADJUSTABLE_VALUES])


def find_levels(column: pd.Series) -> list[str]:
    """Return the distinct normalised values of `column`, sorted as numbers or as text."""
    values = column.dropna().unique()
    if pd.api.types.is_float_dtype(column):
        return [normalize_value(value) for value in np.sort(values)]
    return sorted({normalize_value(value) for value in values})


def find_text_levels(table: pd.DataFrame) -> dict[str, list[str]]:
    """Return the levels of each column of `table` that is not numeric."""
    text_columns = table.select_dtypes(exclude="number")
    return {name: find_levels(text_columns[name]) for name in text_columns.columns}


def _build_control_spec(cohort: Cohort, kind: FeatureSetKind, columns: list[str]) -> FeatureSpec:
    levels = {}
    if kind is FeatureSetKind.DEMOGRAPHICS:
        levels = find_text_levels(join_baseline_columns(cohort)[columns])
    elif kind is FeatureSetKind.SITE:
        levels = {role: find_levels(cohort.people[role]) for role in columns}
    return FeatureSpec(kind, dict.fromkeys(columns, kind.value), levels, scaling="standard")


def _find_control_columns(cohort: Cohort, kind: FeatureSetKind, settings: Settings) -> list[str]:
    if kind is FeatureSetKind.MISSINGNESS:
        return _find_distinct_absence_patterns(cohort)
    if kind is FeatureSetKind.SITE:
        return [role for role in BATCH_ROLES if _can_predict_held_out_rows(cohort, role, settings)]
    traits = cohort.demographics
    if not any(cohort.people[trait].nunique() > 1 for trait in traits):
        traits = []
    if not settings.baseline:
        return [*traits, *cohort.baseline]
    # Beside a baseline, the control is needed if the features hold a trait that the baseline lacks.
    other_columns = {cohort.roles.get(trait) for trait in traits} - set(cohort.baseline)
    return traits if other_columns.intersection(cohort.features.columns) else []


def _find_distinct_absence_patterns(cohort: Cohort) -> list[str]:
    """Return the first feature with each pattern of missing values that varies between rows."""
    features = cohort.features.drop(columns=cohort.informative_missing, errors="ignore")
    is_missing = features.isna().to_numpy(bool)
    is_varying = is_missing.any(axis=0) & ~is_missing.all(axis=0)
    feature_by_pattern: dict[bytes, str] = {}
    for index in np.flatnonzero(is_varying):
        feature_by_pattern.setdefault(is_missing[:, index].tobytes(), features.columns[index])
    return list(feature_by_pattern.values())


def _can_predict_held_out_rows(cohort: Cohort, role: str, settings: Settings) -> bool:
    """Return whether the column of `role` varies, with levels on both sides of some split."""
    if cohort.people[role].nunique() < 2:
        return False
    if settings.split_column is None:
        return True
    split_counts = cohort.people.groupby(role)["split"].nunique(dropna=False)
    return bool(split_counts.max() > 1)
