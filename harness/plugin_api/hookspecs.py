"""Every hook that a plugin can implement."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.plugin_api.classifier import Classifier
    from harness.plugin_api.layout import Layout
    from harness.plugin_api.metric import Metric
    from harness.plugin_api.preprocessing import PreprocessingStep
    from harness.plugin_api.protocol import Protocol
    from harness.plugin_api.report import Section
    from harness.plugin_api.task import Task

hookspec = pluggy.HookspecMarker("harness")
hookimpl = pluggy.HookimplMarker("harness")
# mypy: disable-error-code="empty-body"


@hookspec
def harness_classifiers() -> "list[Classifier]":
    """Return classifiers to compare."""


@hookspec
def harness_tasks() -> "list[Task]":
    """Return classification problems to compare them on."""


@hookspec
def harness_metrics() -> "list[Metric]":
    """Return metrics of held-out predictions."""


@hookspec
def harness_preprocessors() -> "list[PreprocessingStep]":
    """Return preprocessing steps that are fitted inside each fold."""


@hookspec
def harness_layouts() -> "list[Layout]":
    """Return descriptions of cohorts' files."""


@hookspec
def harness_protocols() -> "list[Protocol]":
    """Return named presets of settings."""


@hookspec
def harness_reports() -> "list[Section]":
    """Return sections of the report."""


@hookspec(firstresult=True)
def harness_demo() -> "DataFrame":
    """Return the simulated cohort of `--demo`."""
