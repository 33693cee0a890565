"""`harness.predict`: score new subjects with a study's final models."""

import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.summary import describe_cohort
from harness.evaluation.records import UnitKey
from harness.exceptions import InputError
from harness.execution import devices
from harness.execution.jobs import Backend, Job, JobResult
from harness.execution.worker_main import run_job
from harness.model_selection.splits import FINAL_SPLIT
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.registry import Registry, discover_plugins
from harness.results.cutoffs.binary_samples import INTERNAL_COHORT
from harness.results.results import Results
from harness.results.tables import build_prediction_table
from harness.results.validation.cohorts import (
    add_combined_models,
    build_validation,
    describe_failures,
)
from harness.results.validation.findings import write_validation_findings
from harness.settings import PREDICTION_SETTINGS, ExecutionSettings, Settings
from harness.storage.csv_export import format_csv
from harness.storage.output_directory import OutputDirectory
from harness.storage.results_store import ResultsStore, is_results_directory
from harness.storage.validation_store import CohortPredictions, ExternalCohort
from harness.study.cohort_scoring import estimate_refit_seconds, predict_targets, select_targets
from harness.study.config import (
    DEFAULT_COHORT_NAME,
    PYTHON_ORIGIN,
    TableSource,
    ensure_list,
    get_cohort_name,
    list_table_sources,
)
from harness.study.export import REPORT_OUTPUTS
from harness.study.external_cohorts import UNINHERITED_SETTINGS, read_external_cohort
from harness.study.jobs import BACKENDS
from harness.utils.formatting import make_unknown_name_error

NOTES_FILE = "notes.txt"
TABLE_FILES = {
    name: f"{name}.csv"
    for name in ("predictions", "validation", "validation_comparisons", "cutoffs")
}
REPORT_SECTION = "validation"
REPORT_TITLE = "Final models in a new cohort"
# Starting the workers and loading their libraries takes about this long.
MIN_PARALLEL_SECONDS = 4.0


@dataclass(frozen=True, repr=False)
class Prediction:
    """What `predict` found.

    Attributes
    ----------
    predictions : DataFrame
        The columns of a study's predictions.csv.
    validation : DataFrame
        Each metric with its 95% interval. It is empty unless the table has diagnoses.
    notes : list of str
    validation_comparisons, cutoffs : DataFrame
        The paired tests and the frozen cut-offs in this table, with the columns of the `Results`
        tables of the same names. They are empty too unless it has diagnoses.
    findings : list of str
        For each task, the scores of the model that the study chose.
    problems : list of str
        The models that could not be refitted, and any failure of the report.
    """

    predictions: pd.DataFrame
    validation: pd.DataFrame
    notes: list[str]
    validation_comparisons: pd.DataFrame
    cutoffs: pd.DataFrame
    findings: list[str]
    problems: list[str]

    def table(self, metric: str = "auc") -> pd.DataFrame:
        """Return (features, classifier) by task, with `metric` and its interval as text."""
        scores = self.validation[self.validation.metric == metric].dropna()
        cells = [
            f"{value:.3f} [{low:.3f}, {high:.3f}]"
            for value, low, high in zip(scores.value, scores.ci_low, scores.ci_high)
        ]
        scores = scores.assign(cell=cells)
        wide = scores.pivot(index=["features", "classifier"], columns="task", values="cell")
        return wide.fillna("")

    def __repr__(self) -> str:
        lines = list(self.notes)
        if not self.validation.empty:
            lines += ["AUC with 95% interval", self.table().to_string(), *self.findings]
        lines += [f"WARNING: {problem}" for problem in self.problems]
        return "\n".join(lines)


def predict(
    directory: str | Path,
    table: TableSource | list[TableSource],
    *,
    out: str | Path | None = None,
    classifiers: Sequence[Classifier] = (),
    plugin: Sequence[str] = (),
    **input_settings: Any,
) -> Prediction:
    """Score a table with a study's final models.

    Each model scores the subjects who have its modalities, except those whose diagnosis puts them
    outside its task, such as subjects with dementia for conversion.

    Parameters
    ----------
    directory : path
        A results directory. Nothing in it is changed.
    table : path, DataFrame, or a list of them to join
    out : path, optional
        Where to write notes.txt, the tables as CSV files and, if the table has diagnoses,
        report.html. Nothing is overwritten.
    classifiers : sequence of Classifier
    plugin : sequence of path
        These two supply the code of plugins that are not installed.
    **input_settings
        Override how the table is read: `label`, `subject`, `map`, `where` and the other input
        flags.
    """
    store = ResultsStore(Path(directory).resolve())
    registry = discover_plugins([str(path) for path in ensure_list(plugin)])
    for classifier in classifiers:
        registry.set_record("classifiers", classifier, PYTHON_ORIGIN)
    results = Results(store, registry)
    if not results.final_units:
        raise InputError(f"{directory} has no final model yet. Run its study again to finish it.")

    settings = _merge_input_settings(results.settings, input_settings)
    sources = list_table_sources(table)
    external = read_external_cohort(
        _name_cohort(sources), sources, results.cohort, settings, registry, set(input_settings)
    )
    if out is not None:
        _check_output_directory(Path(out), external.cohort.people.diagnosis.notna().any())
    scored = _score_cohort(results, registry, external, settings)
    validation = build_validation(external, scored, results.final_units, settings.decision)
    # In this view of the study, the table is the only external cohort.
    results.validations = {validation.name: validation}
    prediction = _build_prediction(results, external, scored)
    if out is None:
        return prediction
    return _write_prediction(prediction, results, registry, OutputDirectory(Path(out)))


def _merge_input_settings(trained: Settings, input_settings: dict[str, Any]) -> Settings:
    for name in input_settings:
        if name not in PREDICTION_SETTINGS:
            raise make_unknown_name_error("setting", name, PREDICTION_SETTINGS)
    overrides = {**UNINHERITED_SETTINGS, "device": "cpu", **input_settings}
    return Settings.from_mapping(trained.model_dump() | overrides)


def _name_cohort(sources: list[str | pd.DataFrame]) -> str:
    if not sources or get_cohort_name(sources[0]) == INTERNAL_COHORT:
        return DEFAULT_COHORT_NAME
    return get_cohort_name(sources[0])


def _check_output_directory(path: Path, has_labels: bool) -> None:
    if is_results_directory(path):
        raise InputError(f"{path} already holds results. Use another --out.")
    names = [TABLE_FILES["predictions"], TABLE_FILES["validation"], NOTES_FILE]
    if has_labels:
        names += [*TABLE_FILES.values(), *REPORT_OUTPUTS]
    for name in names:
        if os.path.lexists(path / name):
            raise InputError(f"{path} already holds {name}. Use another --out.")


def _score_cohort(
    results: Results, registry: Registry, external: ExternalCohort, settings: Settings
) -> CohortPredictions:
    """Return the predictions. Raise an InputError if no model but a control has any."""
    targets, notes = select_targets(results, registry, external.cohort, settings)
    if all(results.is_control(key.features) for key in targets):
        raise InputError(" ".join(["No model applies to these subjects.", *notes]))
    seconds = [estimate_refit_seconds(results.final_units[key]) for key in targets]
    backend = _choose_backend(seconds, settings)
    (scored,) = predict_targets(results, registry, [targets], backend, settings)
    if all(results.is_control(key.features) for key in scored.predictions):
        raise InputError(" ".join(dict.fromkeys(scored.failures.values())))
    return replace(scored, notes=notes)


def _choose_backend(refit_seconds: list[float], settings: Settings) -> Backend:
    """Use workers if they save more time than they take to start."""
    total_seconds = sum(refit_seconds)
    parallel_seconds = max(*refit_seconds, total_seconds / devices.count_workers(settings))
    if total_seconds - parallel_seconds > MIN_PARALLEL_SECONDS:
        return BACKENDS["local"]
    return _run_in_process


def _run_in_process(
    jobs: Iterable[Job], settings: ExecutionSettings
) -> Generator[JobResult, None, None]:
    for job in jobs:
        yield run_job(job, "cpu", on_start=lambda: None)


def _build_prediction(
    results: Results, external: ExternalCohort, scored: CohortPredictions
) -> Prediction:
    by_series = add_combined_models(
        scored.predictions, results.final_units, results.settings.decision
    )
    parts = [(UnitKey(*key, FINAL_SPLIT), predictions) for key, predictions in by_series.items()]
    notes = [*describe_cohort(external.cohort), *scored.notes, *external.notes]
    if results.settings.demo:
        notes.append("The models were trained on a simulated cohort.")
    notes.append("These models are for research, not for diagnosis.")

    cutoffs = pd.DataFrame()
    findings = []
    if not results.validation.empty:
        cutoffs = results.cutoffs[results.cutoffs.cohort == external.name].reset_index(drop=True)
        for finding in write_validation_findings(results):
            if finding.task is not None:
                findings.append(f"{results.tasks[finding.task].title}: {finding.text}")
    return Prediction(
        predictions=build_prediction_table(parts, external.cohort.people, results.tasks),
        validation=results.validation.drop(columns=["cohort", "role"]),
        notes=notes,
        validation_comparisons=results.validation_comparisons,
        cutoffs=cutoffs,
        findings=findings,
        problems=describe_failures(scored.failures),
    )


def _write_prediction(
    prediction: Prediction, results: Results, registry: Registry, output: OutputDirectory
) -> Prediction:
    """Write the files, and return `prediction` with any failure of the report."""
    for name, file_name in TABLE_FILES.items():
        table = getattr(prediction, name)
        if not table.empty:
            output.write(file_name, format_csv(table))
    output.write(NOTES_FILE, f"{prediction!r}\n")
    if prediction.validation.empty:
        return prediction

    from harness.reporting.html import write_report

    sections = [section for name, section in registry.reports.items() if name == REPORT_SECTION]
    problems = write_report(results, output, sections, REPORT_TITLE)
    return replace(prediction, problems=[*prediction.problems, *problems])
