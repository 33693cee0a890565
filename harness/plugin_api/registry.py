"""Find plugins through the `harness` entry-point group, and in files."""

import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pluggy

from harness.exceptions import InputError
from harness.plugin_api import hookspecs
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.layout import Layout
from harness.plugin_api.metric import Metric
from harness.plugin_api.preprocessing import PreprocessingStep
from harness.plugin_api.protocol import Protocol
from harness.plugin_api.report import Section
from harness.plugin_api.task import Task
from harness.utils.formatting import make_unknown_name_error

OWN_PACKAGE = "ad-harness"
RECORD_TYPES = {
    "classifiers": Classifier,
    "tasks": Task,
    "metrics": Metric,
    "preprocessors": PreprocessingStep,
    "protocols": Protocol,
    "layouts": Layout,
    "reports": Section,
}
HOOK_NAMES = [name for name in vars(hookspecs) if name.startswith("harness_")]
RESERVED_NAMES = ("all", "auto", "ensemble", "custom")


@dataclass
class Registry:
    """Every plugin record by name.

    Attributes
    ----------
    origins : dict
        The package or file of each (family, name).
    problems : list of str
        The plugins that could not be loaded, and why.
    """

    classifiers: dict[str, Classifier] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    preprocessors: dict[str, PreprocessingStep] = field(default_factory=dict)
    protocols: dict[str, Protocol] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    reports: dict[str, Section] = field(default_factory=dict)
    demo: Callable[[], Any] | None = None
    origins: dict[tuple[str, str], str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def get_record(self, family: str, name: str) -> Any:
        """Return one record of a family, or raise an InputError that lists the others."""
        records = getattr(self, family)
        for spelling in (name, name.casefold()):
            if spelling in records:
                return records[spelling]
        error = make_unknown_name_error(family.removesuffix("s"), name, records)
        raise InputError(" ".join([str(error), *self.problems]))

    def set_record(self, family: str, record: Any, origin: str) -> None:
        """Add a record, or replace the one of the same name."""
        getattr(self, family)[record.name] = record
        self.origins[family, record.name] = origin

    def load_plugin(self, origin: str, import_plugin: Callable[[], object]) -> None:
        """Add one plugin's records. If it is broken, record why and add none of them."""
        manager = pluggy.PluginManager("harness")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(import_plugin(), name=origin)
            _check_hook_names(manager)
            records = {family: _collect_records(manager, family) for family in RECORD_TYPES}
        except (Exception, SystemExit) as error:
            self.problems.append(f"A plugin in {origin} failed: {type(error).__name__}: {error}")
            return
        if self.demo is None and manager.hook.harness_demo.get_hookimpls():
            self.demo = manager.hook.harness_demo
        for family, family_records in records.items():
            for record in family_records:
                self._add_new_record(family, record, origin)

    def _add_new_record(self, family: str, record: Any, origin: str) -> None:
        owner = self.origins.get((family, record.name))
        if record.name in RESERVED_NAMES:
            owner = OWN_PACKAGE
        if owner is None:
            self.set_record(family, record, origin)
            return
        self.problems.append(
            f"{origin} offers {record.name!r} among the {family}, but {owner} already uses that "
            "name, so it was skipped. Rename it."
        )


def _check_hook_names(manager: pluggy.PluginManager) -> None:
    for name, hook in vars(manager.hook).items():
        is_required = any(
            not implementation.optionalhook for implementation in hook.get_hookimpls()
        )
        if is_required and name not in HOOK_NAMES:
            raise make_unknown_name_error("hook", name, HOOK_NAMES)


def _collect_records(manager: pluggy.PluginManager, family: str) -> list[Any]:
    record_type = RECORD_TYPES[family]
    hook = getattr(manager.hook, f"harness_{family}")
    records: list[Any] = []
    for returned in hook():
        is_sequence = isinstance(returned, list | tuple)
        if not is_sequence or not all(isinstance(record, record_type) for record in returned):
            raise TypeError(f"{hook.name}() must return a list of {record_type.__name__} records")
        records.extend(returned)
    return records


def _run_plugin_file(path: str) -> object:
    # The result is not an importable module, so its functions are pickled by value.
    return SimpleNamespace(**runpy.run_path(path, run_name="harness_plugin_file"))


def _get_package_name(entry_point: EntryPoint) -> str:
    if entry_point.dist is None:
        return entry_point.module
    return entry_point.dist.name


def discover_plugins(plugin_files: Sequence[str] = ()) -> Registry:
    """Load the installed plugins, then those in `plugin_files`."""
    packaged_plugins = [
        (_get_package_name(point), point) for point in entry_points(group="harness")
    ]
    # The order decides who keeps a contested name, so it must not depend on the file system.
    packaged_plugins.sort(key=lambda item: (item[0] != OWN_PACKAGE, item[0], item[1].name))
    registry = Registry()
    for package, entry_point in packaged_plugins:
        registry.load_plugin(package, entry_point.load)
    for path in plugin_files:
        if not Path(path).is_file():
            raise InputError(f"There is no plugin file {path}. Check the path given to --plugin.")
        earlier_problem_count = len(registry.problems)
        registry.load_plugin(path, partial(_run_plugin_file, path))
        new_problems = registry.problems[earlier_problem_count:]
        if new_problems:
            raise InputError(" ".join(new_problems))
    return registry


@cache
def get_default_registry() -> Registry:
    """Return the installed plugins. The registry is shared, so callers must not modify it."""
    return discover_plugins()


def get_classifier(name: str) -> Classifier:
    """Return an installed classifier, to use or to derive a variant from.

    Parameters
    ----------
    name : str
        A name from `harness list`.
    """
    return get_default_registry().get_record("classifiers", name)
