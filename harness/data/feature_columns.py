"""Choose the feature columns, group them into modalities, and check their transforms."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from harness.data.cohort import RESERVED_NAMES
from harness.data.column_matching import (
    expand_globs,
    match_columns,
    normalize_column_name,
    normalize_values,
    require_column,
)
from harness.data.key_columns import ColumnRole
from harness.data.merge import MergedTable
from harness.data.parsing import coerce_to_numbers
from harness.data.schema.records import Assignments, RoleAssignment
from harness.data.schema.text_patterns import holds_numbers
from harness.exceptions import InputError
from harness.settings import FeatureSettings, parse_key_value_pairs
from harness.utils.formatting import format_flag, format_item_list

OTHER_MODALITY = "other"  # The columns that no modality claims.
SINGLE_MODALITY = "features"


def assign_final_roles(merged: MergedTable, settings: FeatureSettings) -> Assignments:
    """Return every column that is not a feature, after `--keep`, `--drop` and `--confounds`."""
    columns = merged.frame.columns.tolist()
    assignments = merged.get_assignments()
    protected_roles = {merged.roles.get(role): role for role in ("label", "subject")}
    for glob in settings.keep:
        kept_columns = expand_globs([glob], columns, "--keep")
        if len(kept_columns) == 1 and kept_columns[0] in protected_roles:
            role = protected_roles[kept_columns[0]]
            raise InputError(f"--keep {glob}: the {role} column cannot be a feature.")
        for column in set(kept_columns) - set(protected_roles):
            assignments.pop(column, None)
    for column in expand_globs(settings.drop, columns, "--drop"):
        assignments[column] = RoleAssignment(ColumnRole.UNUSED, "--drop", "--drop")
    for column in find_confounds(merged, settings):
        assignments[column] = RoleAssignment(ColumnRole.CONFOUND, "--confounds")
    return assignments


def find_confounds(merged: MergedTable, settings: FeatureSettings) -> list[str]:
    """Return the columns of `--confounds`."""
    return [require_column(name, merged.origins, "--confounds") for name in settings.confounds]


def list_feature_columns(merged: MergedTable, assignments: Assignments) -> list[str]:
    """Return the columns without another role, in the order of their names."""
    columns = [column for column in merged.origins if column not in assignments]
    if not columns:
        raise make_no_features_error({name: item.reason for name, item in assignments.items()})
    return sorted(columns, key=lambda column: (normalize_column_name(column), column))


def make_no_features_error(reasons: dict[str, str]) -> InputError:
    """Return the error for a table whose columns were all left out for `reasons`."""
    reason_list = format_item_list(f"{column} ({reason})" for column, reason in reasons.items())
    return InputError(f"No column is left as a feature: {reason_list}. Use --keep to restore some.")


def read_values(merged: MergedTable, columns: Sequence[str]) -> pd.DataFrame:
    """Return `columns` for every row, checked for stray words, with text in one letter case."""
    frame = merged.frame[list(columns)]
    for column in frame.select_dtypes(exclude=float).columns:
        table_index, original_name = merged.origins[column]
        source = merged.tables[table_index].source
        if column not in (merged.roles.get("site"), merged.roles.get("batch")):
            check_stray_words(source.frame[original_name][source.exclusions.remaining], source.name)
        frame[column] = normalize_values(frame[column])
    return frame


def check_stray_words(values: pd.Series, table_name: str) -> None:
    """Raise an InputError for words among numbers, which would otherwise become categories."""
    words = values[values.notna() & coerce_to_numbers(values).isna()]
    if words.empty or not holds_numbers(values):
        return
    # An assay limit is a word only because another word kept the column from being numeric.
    words = words.sort_values(key=lambda text: text.str.contains("[<>]"), kind="stable")
    raise InputError(
        f"Column {values.name!r} of {table_name} holds numbers, but row {words.index[0]} has "
        f"{words.iloc[0]!r} ({len(words)} such in all). Correct it, add "
        f"{format_flag('missing', words.iloc[0])} if it means no value, or "
        f"{format_flag('drop', values.name)}."
    )


def group_modalities(
    merged: MergedTable, columns: list[str], settings: FeatureSettings
) -> dict[str, list[str]]:
    """Return the columns of each modality: the user's, then the layouts', then one per file."""
    owners = _assign_declared_modalities(merged, columns, settings)
    tables_in_use = {origin.table_index for origin in merged.origins.values()}
    for index, table in enumerate(merged.tables):
        own_columns = [name for name in columns if merged.origins[name].table_index == index]
        for layout in table.source.layouts:
            for name, globs in layout.modalities.items():
                owners = dict.fromkeys(match_columns(globs, own_columns), name) | owners
        if len(tables_in_use) > 1:
            stem = table.source.stem
            name = f"{stem} file" if stem.casefold() in RESERVED_NAMES else stem
            owners = dict.fromkeys(own_columns, name) | owners
    default_name = OTHER_MODALITY if owners else SINGLE_MODALITY
    modalities = defaultdict(list)
    for column in columns:
        modalities[owners.get(column, default_name)].append(column)
    return dict(sorted(modalities.items()))


def _assign_declared_modalities(
    merged: MergedTable, columns: list[str], settings: FeatureSettings
) -> dict[str, str]:
    owners: dict[str, str] = {}
    for name, globs in parse_key_value_pairs(settings.modality):
        if "+" in name or name.casefold() in RESERVED_NAMES:
            raise InputError(f"--modality: {name!r} cannot name a modality. Choose another name.")
        matches = set(expand_globs([globs], merged.origins, "--modality")) & set(columns)
        if not matches:
            raise InputError(f"--modality {name}: all its columns are left out. Add --keep GLOB.")
        for column in sorted(matches):
            if owners.setdefault(column, name) != name:
                raise InputError(
                    f"Column {column!r} is in both {owners[column]} and {name}. "
                    "Narrow one --modality."
                )
    return owners


def match_features(
    merged: MergedTable, features: pd.DataFrame, globs: list[str], flag: str, numeric: bool = True
) -> list[str]:
    """Return the features, by default only the `numeric` ones, that the `globs` of `flag` match."""
    if not globs:
        return []
    eligible_columns = set(features.select_dtypes(float) if numeric else features)
    matches = [
        name for name in expand_globs(globs, merged.origins, flag) if name in eligible_columns
    ]
    if not matches:
        kind = "numeric feature" if numeric else "feature"
        raise InputError(f"{flag} {globs[0]}: it matches no {kind}.")
    return matches


def find_divisors(
    merged: MergedTable, features: pd.DataFrame, settings: FeatureSettings
) -> dict[str, str]:
    """Return for each feature of `--divide` the column to divide it by."""
    divisors: dict[str, str] = {}
    for glob, name in parse_key_value_pairs(settings.divide):
        divisor = require_column(name, merged.origins, "--divide")
        targets = match_features(merged, features, [glob], "--divide")
        divisors |= {column: divisor for column in targets if column != divisor}
    return divisors


def check_divisors(covariates: pd.DataFrame, divided: dict[str, str]) -> None:
    """Raise an InputError if a divisor holds anything but positive numbers."""
    for column in sorted(set(divided.values())):
        values = covariates[column]
        if values.dtype.kind != "f" or (values <= 0).any():
            raise InputError(
                f"--divide: column {column!r} must hold positive numbers. If some value in it "
                "means that none was measured, add --missing VALUE."
            )


def check_logarithms(features: pd.DataFrame) -> None:
    """Raise an InputError if `features`, indexed by line number, have a negative value."""
    is_negative = features < 0
    if not is_negative.any(axis=None):
        return
    column = is_negative.any().idxmax()
    line_number = is_negative[column].idxmax()
    raise InputError(
        f"--log: column {column!r} has {features[column][line_number]:g} in row {line_number}, and "
        "a negative number has no logarithm. Narrow the glob, or add --missing VALUE."
    )
