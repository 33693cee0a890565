"""Read a suite file: shared settings at the top, then a [[study]] table for each study."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.exceptions import InputError
from harness.settings import read_toml, resolve_relative_paths

STUDY_KEY = "study"
MAX_STUDIES = 1000
MAX_DIRECTORY_NAME_LENGTH = 100
SUITE_LEVEL_SETTINGS = ("out", "suite", "tracking_uri")


@dataclass(frozen=True)
class SuiteStudy:
    """A study's `name`, the `directory_name` of its results, and its own `settings`."""

    name: str
    directory_name: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Suite:
    """The `shared_settings` and the `studies` of a suite file."""

    shared_settings: dict[str, Any]
    studies: list[SuiteStudy]


def read_suite(path: Path) -> Suite:
    """Return the content of a suite file. Paths in it start from the file's directory."""
    values = read_toml(path)
    entries = values.pop(STUDY_KEY, None)
    is_table_list = isinstance(entries, list) and all(isinstance(item, dict) for item in entries)
    if not entries or not is_table_list:
        raise InputError(
            f"{path} lists no study. Start each with a line [[{STUDY_KEY}]], followed by its "
            'settings, such as tables = ["cohort.csv"].'
        )
    if len(entries) > MAX_STUDIES:
        raise InputError(
            f"{path} lists {len(entries):,} studies, past the limit of {MAX_STUDIES:,}."
        )

    study_by_directory: dict[str, SuiteStudy] = {}
    for number, entry in enumerate(entries, 1):
        study = _parse_study(resolve_relative_paths(entry, path.parent), number, path)
        if study.directory_name in study_by_directory:
            other_name = study_by_directory[study.directory_name].name
            raise InputError(
                f"Studies {other_name!r} and {study.name!r} in {path} would share a directory. "
                'Give each its own name = "...".'
            )
        study_by_directory[study.directory_name] = study
    return Suite(resolve_relative_paths(values, path.parent), list(study_by_directory.values()))


def _parse_study(settings: dict[str, Any], number: int, path: Path) -> SuiteStudy:
    default_name = f"study {number}"
    if settings.get("tables"):
        default_name = Path(settings["tables"][0]).name.partition(".")[0] or default_name
    name = str(settings.pop("name", default_name))
    for setting in SUITE_LEVEL_SETTINGS:
        if setting in settings:
            raise InputError(
                f"Study {name!r} in {path} sets {setting}, which is the same for the whole suite. "
                f"Move it above the first [[{STUDY_KEY}]]."
            )
    directory_name = re.sub(r"\W+", "-", name.casefold())[:MAX_DIRECTORY_NAME_LENGTH].strip("-")
    return SuiteStudy(name, directory_name or f"study-{number}", settings)
