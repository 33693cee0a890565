"""Register the sections of the report on one study, and of the report across studies."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

from harness import Block, Section, SectionScope, hookimpl

# The registered name, the title and the module in `sections`, in the order of the page.
SECTIONS_BY_SCOPE = {
    SectionScope.STUDY: [
        ("answer", "The answer", "summary"),
        ("comparison", "Comparison", "comparison"),
        ("validation", "External validation", "validation"),
        ("cutoffs", "Cut-offs", "cutoffs"),
        ("panels", "Panels", "panels"),
        ("availability", "Incomplete modalities", "availability"),
        ("learning-curve", "Learning curve", "learning_curve"),
        ("papers", "The paper's experiment", "protocols"),
        ("scrutiny", "Controls and subgroups", "robustness"),
        ("cohort", "Cohort", "cohort"),
        ("performance", "Performance", "performance"),
        ("explanation", "Feature importance", "feature_importance"),
        ("selection", "Selected features", "selection"),
        ("brain", "Brain maps", "brain_maps"),
        ("tuning", "Tuning", "hyperparameters"),
        ("methods", "Methods", "methods"),
        ("tripod", "TRIPOD+AI checklist", "tripod"),
    ],
    SectionScope.COMPARISON: [
        ("suite-answer", "The answer", "suite_summary"),
        ("suite-ranks", "Ranks", "suite_ranks"),
        ("suite-reference", "Against the reference", "suite_reference"),
        ("suite-scores", "Scores", "suite_scores"),
        ("suite-methods", "Methods", "suite_methods"),
    ],
}
ORDER_STEP = 10


def _build_blocks(module_name: str, results: Any) -> Iterable[Block]:
    # Imported on use, so that listing the plugins does not load Matplotlib.
    module = import_module(f"harness_reports.sections.{module_name}")
    return module.build_blocks(results)


@hookimpl
def harness_reports() -> list[Section]:
    """Register the built-in sections."""
    sections = []
    for scope, entries in SECTIONS_BY_SCOPE.items():
        for index, (name, title, module_name) in enumerate(entries):
            build = partial(_build_blocks, module_name)
            sections.append(Section(name, title, build, order=ORDER_STEP * index, scope=scope))
    return sections
