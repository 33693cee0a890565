"""What a worker does with a job. The imports of this module are the worker's start-up."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from harness.evaluation.evaluator import evaluate_units
from harness.evaluation.unit_spec import UnitSpec
from harness.plugin_api.classifier import Classifier
from harness.storage.results_store import UnitFile

# The distributions that may provide each module that classifiers commonly load.
DISTRIBUTIONS_BY_MODULE = {
    "torch": ("torch",),
    "geomloss": ("geomloss",),
    "lightgbm": ("lightgbm",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


def warm_up(classifier: Classifier, device: str) -> None:
    """Load the classifier's libraries, so that no unit's time limit includes that."""
    classifier.build()
    if device == "cuda":
        import torch

        torch.zeros(1, device=device)


def evaluate_and_store(
    specs: Sequence[UnitSpec], files: Sequence[UnitFile], packages: Sequence[str], device: str
) -> None:
    """Compute units of one classifier, and store each in its own file.

    Parameters
    ----------
    specs, files : sequence
        The units, and the file of each.
    packages : sequence of str
        The distributions whose versions every unit records.
    device : {"cpu", "cuda"}
    """
    file_by_key = {file.key: file for file in files}
    # A preempted cluster job is run again from its start.
    pending_specs = [spec for spec in specs if not file_by_key[spec.key].is_complete(spec.explain)]
    for unit in evaluate_units(pending_specs, device):
        versions = _get_versions([*packages, *specs[0].classifier.requires])
        file_by_key[unit.key].write(replace(unit, versions=versions))


def _get_versions(packages: list[str]) -> dict[str, str]:
    """Return this process's versions, which on a cluster may differ from the submitter's."""
    for module, distributions in DISTRIBUTIONS_BY_MODULE.items():
        if module in sys.modules:
            packages += distributions
    versions = {"python": platform.python_version()}
    for package in packages:
        package_version = _find_version(package)
        if package_version is not None:
            versions[package] = package_version
    return versions


@cache
def _find_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
