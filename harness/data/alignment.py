"""Read new subjects by the rules of the cohort that the models were trained on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data import feature_columns, row_selection
from harness.data.cleaning.censored_values import compute_substitutes
from harness.data.cleaning.missing_codes import find_codes_outside_range
from harness.data.cohort import Cohort
from harness.data.column_matching import expand_globs, normalize_column_name, normalize_values
from harness.data.loader import build_cohort
from harness.data.parsing import coerce_to_numbers, parse_columns
from harness.data.readers.dispatch import Source
from harness.data.readers.frames import read_frame
from harness.data.recoding import check_same_coding
from harness.data.table_loading import load_merged_table
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import Settings
from harness.utils.formatting import format_item_list

# A prediction table may lack what these settings of the study name.
OPTIONAL_SETTINGS = frozenset(
    [
        "label",
        "subject",
        "site",
        "batch",
        "group",
        "split_column",
        "visit",
        "time",
        "pivot",
        "sheet",
    ]
)


def load_prediction_cohort(
    tables: Sequence[Source],
    settings: Settings,
    layouts: Collection[Layout],
    classes: Collection[str],
    trained: Cohort,
    stated_settings: Collection[str],
) -> Cohort:
    """Return new subjects with the columns of the feature sets in `settings`.

    Everyone who has some modality in use stays; `find_measured_rows` says who each model can score.
    A feature set is left out if the tables have no column of one of its modalities. A study with
    panels accepts any subset of the columns.

    Parameters
    ----------
    tables : sequence of str or DataFrame
    settings : Settings
    layouts : collection of Layout
    classes : collection of str
    trained : Cohort
        The cohort that the models were trained on.
    stated_settings : collection of str
        The settings that were given for these tables. Their columns must exist.
    """
    optional_settings = OPTIONAL_SETTINGS.difference(stated_settings)
    merged = load_merged_table(tables, settings, layouts, classes, trained, optional_settings)
    modalities = _find_available_modalities(trained, merged.frame.columns, settings)
    if settings.panel:
        in_use = row_selection.find_modalities_in_use(trained.modalities, settings)
        modalities = _keep_present_columns(in_use, merged.frame.columns) or modalities
    feature_names = [column for columns in modalities.values() for column in columns]
    divided = {name: trained.divided[name] for name in feature_names if name in trained.divided}
    # A table without the baseline's columns can still serve the other models.
    baseline_matches = _match_names(trained.baseline, merged.frame.columns)
    baseline = [name for name, match in zip(trained.baseline, baseline_matches) if match]
    used_covariates = {*divided.values(), *trained.confounds, *trained.harmonized, *baseline}
    covariate_names = [name for name in trained.covariates.columns if name in used_covariates]
    names = list(dict.fromkeys([*feature_names, *covariate_names]))
    source_columns = _find_source_columns(names, merged.frame.columns, {})
    values = feature_columns.read_values(merged, list(dict.fromkeys(source_columns)))
    values = values.loc[merged.exclusions.remaining, source_columns].set_axis(names, axis=1)
    values = _apply_training_rules(values, trained, settings)
    features = values[feature_names]

    is_absent = row_selection.find_absent_modalities(features, modalities, trained.roles)
    if not settings.keep_incomplete and len(is_absent.columns):
        merged = merged.exclude("no measurement", is_absent.all(axis=1))
    merged = row_selection.select_rows(merged, features, settings)
    batch_columns = _match_names([trained.roles.get("batch", "")], merged.frame.columns)
    if batch_columns[0]:
        merged = replace(merged, roles={"batch": batch_columns[0], **merged.roles})
    cohort = build_cohort(merged, features, values[covariate_names], modalities)
    feature_columns.check_divisors(cohort.covariates, divided)
    traits = [trait for trait in ("age", "education") if trait in trained.demographics]
    aligned_traits = _apply_training_rules(cohort.people[traits], trained, settings, trained.people)
    trait_roles = {role: name for role, name in trained.roles.items() if name in feature_names}
    return replace(
        cohort,
        people=cohort.people.assign(**aligned_traits),
        roles=cohort.roles | trait_roles,
        baseline=baseline,
    )


def align_table(
    table: pd.DataFrame, trained: Cohort, columns: list[str], settings: Settings
) -> pd.DataFrame:
    """Return the `columns` of `table`, with its index, read as `load_prediction_cohort` would.

    Each of `columns` is a feature or a covariate of `trained`, or a column of `trained.people`.
    """
    header = [str(column) for column in table.columns]
    source_columns = _find_source_columns(columns, header, trained.roles)
    selected = table.iloc[:, [header.index(column) for column in source_columns]]
    selected = selected.set_axis(columns, axis=1).reset_index(drop=True)
    if selected.empty:
        return selected.set_axis(table.index)
    values = parse_columns(read_frame(selected), (), settings.missing)
    for column in values.select_dtypes(exclude=float).columns:
        feature_columns.check_stray_words(values[column], "the table")
    return _apply_training_rules(values, trained, settings).set_axis(table.index)


def _find_available_modalities(
    trained: Cohort, columns: Collection[str], settings: Settings
) -> dict[str, list[str]]:
    """Return the modalities of the feature sets that `columns` can serve, or else of them all."""
    modalities = row_selection.find_modalities_in_use(trained.modalities, settings)
    available_names: set[str] = set()
    for feature_set in settings.features:
        own_settings = settings.model_copy(update={"features": [feature_set]})
        required = row_selection.find_modalities_in_use(trained.modalities, own_settings)
        if all(any(_match_names(names, columns)) for names in required.values()):
            available_names.update(required)
    if not available_names:
        return modalities
    return {name: names for name, names in modalities.items() if name in available_names}


def _keep_present_columns(
    modalities: dict[str, list[str]], columns: Collection[str]
) -> dict[str, list[str]]:
    """A replication cohort often has the markers of a panel, and no others."""
    present_modalities = {}
    for modality, names in modalities.items():
        matches = _match_names(names, columns)
        if any(matches):
            present_modalities[modality] = [name for name, match in zip(names, matches) if match]
    return present_modalities


def _match_names(names: Sequence[str], columns: Collection[str]) -> list[str]:
    """Return the column that each name means, or an empty string."""
    by_spelling = {normalize_column_name(column): column for column in columns}
    by_spelling |= {column: column for column in columns}
    return [
        by_spelling.get(name) or by_spelling.get(normalize_column_name(name), "") for name in names
    ]


def _find_source_columns(
    names: Sequence[str], columns: Collection[str], aliases: Mapping[str, str]
) -> list[str]:
    alias_matches = _match_names([aliases.get(name, name) for name in names], columns)
    matches = [own or alias for own, alias in zip(_match_names(names, columns), alias_matches)]
    missing_names = [name for name, match in zip(names, matches) if not match]
    if not missing_names:
        return matches
    message = (
        f"The new table lacks {len(missing_names)} of the models' columns: "
        f"{format_item_list(missing_names)}. Add them, or run the study again with --drop."
    )
    if missing_names[0].endswith(")"):
        message += " A name in brackets may be a joined file's: keep that file's name."
    raise InputError(message)


def _apply_training_rules(
    values: pd.DataFrame, trained: Cohort, settings: Settings, source: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Give each column its type, missing codes and assay limits from training; check its coding."""
    frames = [trained.features, trained.covariates, trained.people] if source is None else [source]
    site_columns = {"site", "batch", trained.roles.get("site"), trained.roles.get("batch")}
    kept_columns = set(expand_globs(settings.keep, values.columns, None))
    aligned = {}
    for name, column in values.items():
        frame = next(frame for frame in frames if name in frame.columns)
        reference = frame[name]
        trained_name = trained.roles.get(name, name) if frame is trained.people else name
        if reference.dtype.kind == "f":
            codes = trained.missing_codes.get(trained_name, [])
            column = _align_numbers(column, reference, codes, name not in kept_columns)
            if np.isinf(column).any():
                below, above = trained.censored.get(name) or compute_substitutes(reference)
                column = column.replace({-np.inf: below, np.inf: above})
        else:
            column = _align_text(column, reference)
        if name not in site_columns and frame is not trained.people:
            check_same_coding(column, reference)
        aligned[name] = column
    return pd.DataFrame(aligned, index=values.index)


def _align_numbers(
    column: pd.Series, reference: pd.Series, codes: list[float], detects_codes: bool
) -> pd.Series:
    numbers = coerce_to_numbers(column)
    if numbers.count() < column.count():
        raise InputError(f"Column {column.name!r} held numbers in training, but here holds text.")
    if detects_codes:
        codes = [*codes, *find_codes_outside_range(numbers.to_numpy(), reference.to_numpy())]
    return numbers.mask(numbers.isin(codes)) if codes else numbers


def _align_text(column: pd.Series, reference: pd.Series) -> pd.Series:
    """Return the text in the training spelling where it has one, and else normalised."""
    levels = pd.Series(reference.dropna().unique(), dtype="str")
    spellings = dict(zip(normalize_values(levels), levels))
    text = normalize_values(column)
    return text.map(spellings).astype("str").fillna(text)
