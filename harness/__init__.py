"""Benchmark classifiers of Alzheimer's disease on biomarker tables.

The public names are imported on first use, so that `import harness` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.contract.checks import check_classifier
    from harness.contract.classifier import Classifier, Fold, Params, Path, Shape
    from harness.contract.discovery import get_classifier
    from harness.contract.hooks import hookimpl
    from harness.contract.layout import Layout
    from harness.contract.protocol import Protocol
    from harness.contract.scoring import log_probabilities, raw_scores, share_fits
    from harness.contract.section import Block, Figure, Section, Table, Text
    from harness.contract.task import Task
    from harness.errors import InputError
    from harness.results.results import Results, load_results
    from harness.study.inspecting import inspect
    from harness.study.predicting import predict
    from harness.study.publishing import report
    from harness.study.running import run

_HOMES = {
    "contract.checks": "check_classifier",
    "contract.classifier": "Classifier Fold Params Path Shape",
    "contract.discovery": "get_classifier",
    "contract.hooks": "hookimpl",
    "contract.layout": "Layout",
    "contract.protocol": "Protocol",
    "contract.scoring": "log_probabilities raw_scores share_fits",
    "contract.section": "Block Figure Section Table Text",
    "contract.task": "Task",
    "errors": "InputError",
    "results.results": "Results load_results",
    "study.inspecting": "inspect",
    "study.predicting": "predict",
    "study.publishing": "report",
    "study.running": "run",
}
__all__ = [
    "Block", "Classifier", "Figure", "Fold", "InputError", "Layout", "Params", "Path", "Protocol",
    "Results", "Section", "Shape", "Table", "Task", "Text", "check_classifier", "get_classifier",
    "hookimpl", "inspect", "load_results", "log_probabilities", "predict", "raw_scores", "report",
    "run", "share_fits",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"harness.{module}"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
