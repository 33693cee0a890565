"""`harness.run`: plan a study, compute what its directory lacks, and export the results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from harness.data.summary import describe_cohort
from harness.evaluation.unit_spec import UnitSpec
from harness.execution import devices, slurm
from harness.results.results import Results
from harness.settings import Settings
from harness.storage.output_directory import OutputDirectory
from harness.storage.validation_store import ExternalCohort
from harness.study.config import TableSource, merge_layers, read_config_file, resolve_config
from harness.study.export import export_results
from harness.study.external_cohorts import describe_external_cohort, read_validation_tables
from harness.study.jobs import compute_missing_units
from harness.study.plan import Plan, make_plan
from harness.study.progress import make_console
from harness.study.provenance import check_study_directory, record_study
from harness.study.units import build_unit_specs
from harness.study.validation import score_validations
from harness.tracking.mlflow_store import check_tracking_uri

if TYPE_CHECKING:
    from harness.tracking.mlflow_logger import SharedExperiment


def run(
    table: TableSource | list[TableSource] | None = None,
    *,
    config: str | Path | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Any:
    """Run a study, or resume the one in `out`.

    Parameters
    ----------
    table : path, DataFrame, or a list of them to join
    config : path, optional
        A study.toml. The other settings override it.
    quiet : bool
        Print nothing.
    **settings
        Any flag of `harness run`, with underscores. NAME=VALUE flags may be dicts. `classifiers`,
        `tasks`, `preprocessors` and `metrics` may hold plugin records, and `validate` DataFrames.

    Returns
    -------
    results : Results
        With `suite`, the `StudyComparison` of its studies instead.

    Raises
    ------
    InputError
        Before any training. A failed unit raises nothing: see `Results.failures`.
    """
    console = make_console(quiet)
    layers = [read_config_file(config), settings]
    if merge_layers(layers).get("suite"):
        from harness.study.suite import run_suite

        return run_suite(table, layers, console)
    study_config = resolve_config(table, layers)
    plan = make_plan(study_config)
    specs = build_unit_specs(plan)
    check_resources(plan.settings)
    external_cohorts = read_validation_tables(study_config.validation_tables, plan)
    return run_plan(plan, specs, external_cohorts, console)


def check_resources(settings: Settings) -> None:
    """Raise an InputError if the directory, the devices or the MLflow store cannot be used."""
    check_study_directory(Path(settings.out).resolve())
    if settings.backend == "slurm":
        slurm.check_slurm(settings)
    else:
        devices.get_usable_gpus(settings.device, is_needed=False)
    if settings.tracking_uri:
        check_tracking_uri(settings.tracking_uri)


def run_plan(
    plan: Plan,
    specs: list[UnitSpec],
    external_cohorts: list[ExternalCohort],
    console: Console,
    experiment: "SharedExperiment | None" = None,
) -> Results:
    """Compute the units of a validated study, score its external cohorts, and export it all."""
    output = OutputDirectory(Path(plan.settings.out).resolve())
    with output.lock():
        store = record_study(plan, specs, external_cohorts, output)
        _print_plan(plan, external_cohorts, console)
        compute_missing_units(specs, store, plan.settings, console)
        results = Results(store, plan.registry)
        results = results.with_problems(score_validations(store, results, plan, console))
        return export_results(
            results, output, plan.registry, plan.settings.tracking_uri, experiment
        )


def _print_plan(plan: Plan, external_cohorts: list[ExternalCohort], console: Console) -> None:
    if plan.settings.demo:
        console.print("The demo cohort is simulated: nobody in it is real.")
    for line in [*describe_cohort(plan.cohort), *plan.describe_skipped()]:
        console.print(line)
    for external in external_cohorts:
        console.print("\n".join(describe_external_cohort(external)))
    for warning in [*plan.registry.problems, *plan.cohort.warnings]:
        console.print(f"WARNING: {warning}", style="bold yellow")
