"""`harness.inspect`: what a run would read and do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.cohort import Cohort
from harness.data.summary import build_column_table, describe_cohort, describe_columns
from harness.exceptions import InputError
from harness.model_selection.splits import UNLABELED
from harness.study.config import TableSource, merge_layers, read_config_file, resolve_config
from harness.study.external_cohorts import describe_external_cohort, read_validation_tables
from harness.study.plan import make_plan
from harness.study.task_plans import TaskPlan


@dataclass(frozen=True, repr=False)
class Inspection:
    """What `inspect` found.

    Attributes
    ----------
    cohort : Cohort
    columns : DataFrame
        Each `column`, its `role`, its `missing` values, and the `evidence` for the role.
    tasks : dict
        Each task's subjects per class, or why it cannot run.
    feature_sets : dict
        The classifiers that would run on each feature set, controls included.
    toml : str
        The settings in full.
    validations : dict
        For each external cohort, lines on its new subjects and on how it differs from the study's.
    """

    cohort: Cohort
    columns: pd.DataFrame
    tasks: dict[str, str]
    feature_sets: dict[str, list[str]]
    toml: str
    validations: dict[str, list[str]]

    def __repr__(self) -> str:
        task_lines = [f"  {name}: {text}" for name, text in self.tasks.items()]
        set_lines = [f"  {name}: {', '.join(names)}" for name, names in self.feature_sets.items()]
        paragraphs = [
            describe_columns(self.cohort),
            describe_cohort(self.cohort),
            ["Tasks:", *task_lines],
            ["Feature sets:", *set_lines],
            *self.validations.values(),
            [f"WARNING: {warning}" for warning in self.cohort.warnings],
            ["study.toml:", self.toml],
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def inspect(
    table: TableSource | list[TableSource] | None = None,
    *,
    config: str | Path | None = None,
    **settings: Any,
) -> Inspection:
    """Read and check everything as `run` would, and train nothing.

    Parameters
    ----------
    table, config, **settings
        As for `run`.
    """
    layers = [read_config_file(config), settings]
    if merge_layers(layers).get("suite"):
        raise InputError(
            "inspect takes one study, not --suite. `harness run --suite` checks every study "
            "before it trains any."
        )
    study_config = resolve_config(table, layers)
    plan = make_plan(study_config)
    validations = {
        external.name: describe_external_cohort(external)
        for external in read_validation_tables(study_config.validation_tables, plan)
    }
    tasks = {name: _describe_task(item, plan.cohort) for name, item in plan.tasks.items()}
    tasks |= {name: f"cannot run: {reason}" for name, reason in plan.skipped_tasks.items()}
    feature_sets = {}
    for features, feature_set in plan.feature_sets.items():
        feature_sets[features] = [
            classifier.name
            for classifier in feature_set.classifiers
            if any(
                (task, features, classifier.name) not in plan.skipped_series for task in plan.tasks
            )
        ]
    columns = build_column_table(plan.cohort)
    toml = plan.settings.to_toml()
    return Inspection(plan.cohort, columns, tasks, feature_sets, toml, validations)


def _describe_task(task_plan: TaskPlan, cohort: Cohort) -> str:
    counts = []
    for label, name in [*enumerate(task_plan.task.classes), (UNLABELED, "unlabeled")]:
        counts.append(f"{cohort.people.group[task_plan.y == label].nunique()} {name}")
    return f"{', '.join(counts)}; {len(task_plan.splits)} splits"
