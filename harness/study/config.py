"""Merge the defaults, a protocol, a config file and the arguments into one configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from harness.exceptions import InputError
from harness.plugin_api.registry import RECORD_TYPES, RESERVED_NAMES, Registry, discover_plugins
from harness.results.cutoffs.binary_samples import INTERNAL_COHORT
from harness.settings import (
    PATH_SETTINGS,
    QUICK_SETTINGS,
    Settings,
    read_toml,
    resolve_relative_paths,
)

TableSource: TypeAlias = str | Path | pd.DataFrame
# The keywords of the Python API that accept plugin records.
RECORD_KEYWORDS = ("classifiers", "tasks", "preprocessors", "metrics")
PYTHON_ORIGIN = "Python"
BUILT_IN_ATLAS = "aal"
DEFAULT_COHORT_NAME = "validation"


@dataclass(frozen=True)
class StudyConfig:
    """What a study was asked to do.

    Attributes
    ----------
    settings : Settings
    tables : list of str or DataFrame
    registry : Registry
    stated_settings : frozenset of str
        The settings that the user gave, as opposed to a protocol or the defaults.
    validation_tables : dict
        The tables of `--validate`, by the name of their cohort.
    """

    settings: Settings
    tables: list[str | pd.DataFrame]
    registry: Registry
    stated_settings: frozenset[str]
    validation_tables: dict[str, str | pd.DataFrame]


def ensure_list(value: Any) -> list[Any]:
    """Return a list or tuple as a list, None as an empty list, and anything else in a list."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def list_table_sources(table: TableSource | list[TableSource] | None) -> list[str | pd.DataFrame]:
    """Return each DataFrame as it is, and each path as text."""
    return [item if isinstance(item, pd.DataFrame) else str(item) for item in ensure_list(table)]


def merge_layers(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge layers of settings. Later ones take priority, and None means not given."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if layer.get("quick"):
            merged |= QUICK_SETTINGS
        merged |= {name: value for name, value in layer.items() if value is not None}
    return merged


def read_config_file(config: str | Path | None) -> dict[str, Any]:
    """Return the settings in a study.toml, or none if `config` is None."""
    if config is None:
        return {}
    return resolve_relative_paths(read_toml(Path(config)), Path(config).parent)


def resolve_config(
    table: TableSource | list[TableSource] | None, layers: Sequence[Mapping[str, Any]]
) -> StudyConfig:
    """Return the configuration of one study.

    Parameters
    ----------
    table : path, DataFrame, list of them, or None
        Replaces the `tables` setting.
    layers : sequence of dict
        Settings in increasing priority. All of them override a protocol's.
    """
    stated = merge_layers(layers)
    records = {family: _extract_records(stated, family) for family in RECORD_KEYWORDS}
    tables = list_table_sources(table)
    if tables:
        stated["tables"] = [source for source in tables if isinstance(source, str)]
    validation_tables = _name_validation_tables(ensure_list(stated.pop("validate", None)))
    stated["validate"] = [item for item in validation_tables.values() if isinstance(item, str)]
    settings = Settings.from_mapping(stated)

    registry = discover_plugins(settings.plugin)
    for family, family_records in records.items():
        for record in family_records:
            registry.set_record(family, record, PYTHON_ORIGIN)
    if settings.protocol:
        settings = _apply_protocol(settings, stated, registry)

    tables = tables or list(settings.tables)
    if settings.demo == bool(tables):
        raise InputError("Give a table, or --demo for a simulated cohort, but not both.")
    if settings.demo:
        if registry.demo is None:
            raise InputError(" ".join(["No plugin offers a demo cohort.", *registry.problems]))
        tables = [registry.demo()]
    stated_settings = frozenset(name for name, value in stated.items() if value)
    settings = _make_paths_absolute(settings)
    return StudyConfig(settings, tables, registry, stated_settings, validation_tables)


def get_cohort_name(source: str | pd.DataFrame) -> str:
    """Return the name of a table's file without its extensions, or "validation"."""
    if isinstance(source, pd.DataFrame):
        return DEFAULT_COHORT_NAME
    return Path(source.removesuffix(".gz")).stem or DEFAULT_COHORT_NAME


def _name_validation_tables(items: list[Any]) -> dict[str, str | pd.DataFrame]:
    """Return each table by its cohort's name. DataFrames after the first are numbered."""
    for item in items:
        if not isinstance(item, str | Path | pd.DataFrame):
            raise InputError(
                f"validate takes a path or a DataFrame for each cohort, got {type(item).__name__}."
            )
    table_by_name: dict[str, str | pd.DataFrame] = {}
    frame_count = 0
    for source in list_table_sources(items):
        name = get_cohort_name(source)
        if isinstance(source, pd.DataFrame):
            frame_count += 1
            name = f"{name}-{frame_count}" if frame_count > 1 else name
        if name.casefold() in {INTERNAL_COHORT, *map(str.casefold, table_by_name)}:
            raise InputError(
                f"--validate names a cohort after its file, and {name!r} is taken by the study's "
                "own cohort or by another table. Rename the file."
            )
        table_by_name[name] = source
    return table_by_name


def _extract_records(stated: dict[str, Any], family: str) -> list[Any]:
    """Return the plugin records in `stated[family]`, and leave only names there."""
    items = ensure_list(stated.pop(family, None))
    records: list[Any] = [item for item in items if isinstance(item, RECORD_TYPES[family])]
    names = [getattr(item, "name", item) for item in items]
    for record in records:
        if record.name in RESERVED_NAMES or "," in record.name or names.count(record.name) > 1:
            raise InputError(
                f"The name {record.name!r} is reserved, repeated or has a comma. Choose another."
            )
    if family in Settings.model_fields and items:
        stated[family] = names
    elif len(records) < len(items):
        raise InputError(
            f"{family} must be {RECORD_TYPES[family].__name__} records, got {names!r}. Every "
            "installed one is used without being named."
        )
    return records


def _apply_protocol(settings: Settings, stated: dict[str, Any], registry: Registry) -> Settings:
    """Adapt the classifiers in `registry`, and return the settings over the protocol's."""
    protocol = registry.get_record("protocols", str(settings.protocol))
    preset = dict(protocol.settings)
    if settings.classes:
        preset.pop("tasks", None)
    for name, classifier in registry.classifiers.items():
        registry.classifiers[name] = protocol.adapt(classifier)
    return Settings.from_mapping(preset | stated | {"protocol": protocol.name})


def _make_paths_absolute(settings: Settings) -> Settings:
    """Let the stored study.toml work from any directory."""
    paths = {}
    for name in PATH_SETTINGS:
        paths[name] = [str(Path(path).resolve()) for path in getattr(settings, name)]
    if settings.atlas != [BUILT_IN_ATLAS]:
        paths["atlas"] = [str(Path(path).resolve()) for path in settings.atlas]
    return settings.model_copy(update=paths)


def check_atlas(atlas: list[str]) -> None:
    """Raise an InputError unless `atlas` is empty, the built-in name, or two files."""
    if atlas in ([], [BUILT_IN_ATLAS]):
        return
    if len(atlas) != 2 or not all(Path(path).is_file() for path in atlas):
        raise InputError(
            "--atlas takes aal, or two existing files: --atlas IMAGE.nii.gz --atlas LABELS.txt."
        )
