"""`harness run --suite`: run a list of studies, then compare them."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from harness.exceptions import InputError
from harness.results.study_comparison import StudyComparison, build_study_comparison
from harness.settings import Settings
from harness.storage.output_directory import STATE_DIRECTORY, OutputDirectory
from harness.storage.validation_store import ExternalCohort
from harness.study.comparison import check_comparison_directory, export_comparison
from harness.study.config import list_table_sources, merge_layers, resolve_config
from harness.study.export import try_logging
from harness.study.external_cohorts import read_validation_tables
from harness.study.plan import Plan, make_plan
from harness.study.runner import check_resources, run_plan
from harness.study.suite_file import SuiteStudy, read_suite
from harness.study.units import build_unit_specs
from harness.tracking.local_store import MLFLOW_OUTPUTS
from harness.tracking.mlflow_logger import SharedExperiment, log_comparison

STUDIES_DIRECTORY = "studies"
EXPERIMENT_NAME_FILE = f"{STATE_DIRECTORY}/experiment"
MAX_NAME_LENGTH = 100


def run_suite(table: Any, layers: Sequence[Mapping[str, Any]], console: Console) -> StudyComparison:
    """Validate every study of a suite, run or resume each, and compare them.

    Parameters
    ----------
    table : None
        The studies name their own tables.
    layers : sequence of dict
        The user's settings, with `suite`. They override those in the suite file.
    console : Console
    """
    overrides = merge_layers(layers)
    if list_table_sources(table) or overrides.get("tables") or overrides.get("demo"):
        raise InputError("--suite takes its tables from the suite file. Give no other table.")
    suite = read_suite(Path(overrides.pop("suite")))
    shared = merge_layers([suite.shared_settings, overrides])
    default_out = Settings.model_fields["out"].default
    output = OutputDirectory(Path(shared.get("out", default_out)).resolve())
    check_comparison_directory(output)
    if not (output.path / EXPERIMENT_NAME_FILE).exists():
        output.check_no_foreign_files(MLFLOW_OUTPUTS)
    plans = {
        study.name: _plan_study(study, suite.shared_settings, overrides, output.path)
        for study in suite.studies
    }

    with output.lock():
        experiment_name = _get_experiment_name(output)
        studies = {}
        problems = []
        for number, (name, (plan, external_cohorts)) in enumerate(plans.items(), 1):
            console.print(f"\nStudy {number} of {len(plans)}: {name}", style="bold")
            experiment = SharedExperiment(experiment_name, output, name)
            results = run_plan(plan, build_unit_specs(plan), external_cohorts, console, experiment)
            studies[name] = results
            problems += [f"{name}: {problem}" for problem in results.problems]
            if not results.failures.empty:
                problems.append(f"{name}: {len(results.failures)} units failed; see its report.")

        first_plan, _ = next(iter(plans.values()))
        comparison = export_comparison(build_study_comparison(studies), output, first_plan.registry)
        tracking_uri = first_plan.settings.tracking_uri
        problems += try_logging(partial(log_comparison, output, tracking_uri, experiment_name))
    return replace(comparison, problems=[*comparison.problems, *problems])


def _plan_study(
    study: SuiteStudy, shared: dict[str, Any], overrides: dict[str, Any], directory: Path
) -> tuple[Plan, list[ExternalCohort]]:
    out = directory / STUDIES_DIRECTORY / study.directory_name
    try:
        config = resolve_config(None, [shared, study.settings, overrides, {"out": out}])
        plan = make_plan(config)
        check_resources(plan.settings)
        external_cohorts = read_validation_tables(config.validation_tables, plan)
    except InputError as error:
        raise InputError(f"Study {study.name!r}: {error}") from error
    return plan, external_cohorts


def _get_experiment_name(output: OutputDirectory) -> str:
    """Return the suite's MLflow experiment, which stays the same when it is resumed or moved."""
    path = output.path / EXPERIMENT_NAME_FILE
    if not path.exists():
        name = f"{output.path.name[:MAX_NAME_LENGTH]} suite {uuid.uuid4().hex[:6]}"
        output.write(EXPERIMENT_NAME_FILE, name)
    return path.read_text("utf-8")
