"""Turn label values into class names, without guessing."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from harness.data.column_matching import (
    match_columns,
    match_values,
    normalize_column_name,
    normalize_value,
)
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import InputSettings, parse_key_value_pairs
from harness.utils.formatting import format_flag, format_item_list

EXCLUDE = "exclude"
MAX_SUGGESTED_FLAGS = 6


def map_labels(
    labels: pd.Series, layouts: Sequence[Layout], settings: InputSettings, classes: Collection[str]
) -> pd.Series:
    """Return each row's class, or "exclude". A value that is not understood is left as it is."""
    known_classes = _collect_spellings(str(labels.name), layouts)
    exact_names = {normalize_value(name): name for name in [*classes, EXCLUDE]}
    mapped_values = {
        normalize_value(value): normalize_value(name)
        for value, name in parse_key_value_pairs(settings.map)
    }
    class_by_value = {}
    for value in labels.dropna().unique():
        text = mapped_values.get(normalize_value(value), normalize_value(value))
        name = exact_names.get(text) or _look_up_spelling(text, known_classes)
        class_by_value[value] = exact_names.get(normalize_value(name), name) if name else value
    return labels.map(class_by_value).astype("str")


def _collect_spellings(column: str, layouts: Sequence[Layout]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for layout in reversed(layouts):
        tables = [codes for glob, codes in layout.codes.items() if match_columns([glob], [column])]
        for table in [layout.spellings, *tables]:
            spellings |= {normalize_column_name(value): name for value, name in table.items()}
    return spellings


def _look_up_spelling(text: str, spellings: dict[str, str]) -> str | None:
    if text.startswith("-"):  # A leading minus is part of a code, not a separator.
        return None
    spelling = normalize_column_name(text)
    if spelling in spellings:
        return spellings[spelling]
    for glob, name in spellings.items():
        if "*" in glob and fnmatchcase(spelling, glob):
            return name
    return None


def check_labels(
    labels: pd.Series,
    diagnoses: pd.Series,
    table_name: str,
    settings: InputSettings,
    classes: Collection[str],
) -> None:
    """Raise an InputError, with the flags to add, if some of `diagnoses` are no known class."""
    if settings.classes:
        return
    choices = [*classes, EXCLUDE]
    for value, name in parse_key_value_pairs(settings.map):
        if not diagnoses[match_values(labels, [value])].isin(choices).all():
            raise InputError(
                f"--map {value}={name}: no task has a class {name!r}. Choose from "
                f"{format_item_list(choices)}, or name your own with --classes."
            )
    unknown_values = diagnoses[diagnoses.notna() & ~diagnoses.isin(choices)]
    if unknown_values.empty:
        return
    counts = unknown_values.value_counts().sort_index()
    shown_values = [" ".join(value.split()) for value in counts.index[:MAX_SUGGESTED_FLAGS]]
    flags = " ".join(format_flag("map", f"{value}=CLASS") for value in shown_values)
    count_list = format_item_list(f"{value!r} ({count})" for value, count in counts.items())
    raise InputError(
        f"Column {labels.name!r} of {table_name} has values that are not a known diagnosis: "
        f"{count_list}; the first is in row {unknown_values.index[0]}. Add {flags}, with each "
        f"CLASS one of {format_item_list(choices)}; or compare your own labels with --classes A,B."
    )
