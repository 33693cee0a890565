"""Derive every output from the stored units: the CSV files, the report and the MLflow runs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.plugin_api.registry import Registry, discover_plugins
from harness.results.results import Results
from harness.settings import CUTOFF_SETTINGS, Settings
from harness.storage.csv_export import format_csv
from harness.storage.output_directory import OutputDirectory
from harness.storage.results_store import ResultsStore
from harness.study.config import check_atlas
from harness.tracking.mlflow_store import remove_password
from harness.utils.formatting import make_unknown_name_error

if TYPE_CHECKING:
    from harness.tracking.mlflow_logger import SharedExperiment

TABLE_NAMES = (
    "summary",
    "ranking",
    "predictions",
    "scores",
    "comparisons",
    "importance",
    "subgroups",
    "permutations",
)
# These are written only if they have rows.
OPTIONAL_TABLE_NAMES = (
    "cutoffs",
    "predictive_values",
    "decision_curves",
    "calibration",
    "validation",
    "validation_comparisons",
    "availability",
    "modality_contributions",
    "participant_flow",
    "panels",
    "panel_comparisons",
    "equations",
    "selected_features",
    "learning_curve",
)
TABLE_FILES = {name: f"{name}.csv" for name in (*TABLE_NAMES, *OPTIONAL_TABLE_NAMES)}
REPORT_OUTPUTS = ("report.html", "tables", "figures")
MAX_ERROR_LENGTH = 300


def report(
    directory: str | Path,
    *,
    plugin: Sequence[str] = (),
    atlas: Sequence[str] = (),
    reference: str | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: Sequence[float] = (),
    tracking_uri: str | None = None,
) -> Results:
    """Rebuild the tables, the report and the MLflow runs of a study, without training.

    Parameters
    ----------
    directory : path
        A results directory.
    plugin : sequence of path
        Plugin files, for their metrics and report sections.
    atlas : sequence of str
        "aal", or an image and its label file. By default, the study's own.
    reference : str, optional
        The classifier to compare the others with. By default, the study's own.
    sensitivity, specificity : float, optional
    prevalence : sequence of float
        The targets of the cut-offs, and the prevalences for predictive values. They replace the
        study's own.
    tracking_uri : str, optional
        The MLflow store. By default, the study's own.
    """
    store = ResultsStore(Path(directory).resolve())
    requested = Settings.from_mapping(
        {
            "plugin": plugin,
            "atlas": atlas,
            "sensitivity": store.settings.sensitivity if sensitivity is None else sensitivity,
            "specificity": store.settings.specificity if specificity is None else specificity,
            "prevalence": prevalence or store.settings.prevalence,
        }
    )
    check_atlas(requested.atlas)
    targets = requested.model_dump(include=set(CUTOFF_SETTINGS))
    overrides = {
        **targets,
        "atlas": requested.atlas or store.settings.atlas,
        "reference": reference or store.settings.reference,
    }
    registry = discover_plugins(requested.plugin)
    results = Results(store, registry, settings=store.settings.model_copy(update=overrides))
    classifier_names = dict.fromkeys(key.classifier for key in results.units)
    if reference is not None and reference not in classifier_names:
        raise make_unknown_name_error("classifier", reference, classifier_names)
    with store.output.lock():
        if targets != store.settings.model_dump(include=set(CUTOFF_SETTINGS)):
            # `predict` must apply the cut-offs that the report publishes.
            store.update_settings(targets)
        return export_results(
            results, store.output, registry, tracking_uri or store.settings.tracking_uri
        )


def export_results(
    results: Results,
    output: OutputDirectory,
    registry: Registry,
    tracking_uri: str | None,
    experiment: "SharedExperiment | None" = None,
) -> Results:
    """Write every derived output. Return `results` with whatever failed among its `problems`."""
    from harness.reporting.html import write_report
    from harness.tracking.mlflow_logger import log_results

    for name, file_name in TABLE_FILES.items():
        table = getattr(results, name)
        if name in TABLE_NAMES or not table.empty:
            output.write(file_name, format_csv(table))
        else:
            output.remove(file_name)
    problems = write_report(results, output, list(registry.reports.values()))
    problems += try_logging(partial(log_results, results, output, tracking_uri, experiment))
    return results.with_problems(problems)


def try_logging(log: Callable[[], None]) -> list[str]:
    """Call `log`, and return its failure as a problem: an MLflow outage must cost no result."""
    try:
        log()
    except Exception as error:
        reason = remove_password(f"{type(error).__name__}: {error}")[:MAX_ERROR_LENGTH]
        return [
            f"Logging to MLflow failed ({reason}). The results are safe; to log them later, run "
            "the same command again."
        ]
    return []
