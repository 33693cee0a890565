"""`harness.compare_studies`: rank classifiers across finished studies."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.exceptions import InputError
from harness.plugin_api.registry import Registry, discover_plugins
from harness.results.results import Results
from harness.results.study_comparison import StudyComparison, build_study_comparison
from harness.storage.csv_export import format_csv
from harness.storage.output_directory import OutputDirectory
from harness.storage.results_store import ResultsStore, is_results_directory
from harness.study.config import ensure_list

# Each file, and the attribute of the comparison that it holds.
COMPARISON_TABLES = {
    "ranks.csv": "ranks",
    "scores.csv": "scores",
    "differences.csv": "differences",
    "pooled_differences.csv": "pooled_differences",
    "pairwise_tests.csv": "pairwise_tests",
}
COMPARISON_OUTPUTS = (*COMPARISON_TABLES, "report.html")

Study = str | Path | Results


def compare_studies(
    studies: Iterable[Study] | Mapping[str, Study],
    *,
    metric: str | None = None,
    reference: str | None = None,
    out: str | Path | None = None,
    plugin: Sequence[str] = (),
) -> StudyComparison:
    """Compare classifiers across finished studies. Nothing is trained.

    Parameters
    ----------
    studies : list or dict
        Results directories, or `Results`. A dict gives them names; otherwise each has the name of
        its directory.
    metric : str, optional
        By default, the class-balanced log loss.
    reference : str, optional
        The classifier that the others are compared with. By default the studies' own
        `--reference`, or else the best.
    out : path, optional
        Where to write the report, ranks.csv and the other tables.
    plugin : sequence of path
        Plugin files, for their metrics and report sections.
    """
    output = None if out is None else OutputDirectory(Path(out).resolve())
    if output is not None:
        check_comparison_directory(output)
    registry = discover_plugins([str(path) for path in ensure_list(plugin)])
    comparison = build_study_comparison(_open_studies(studies, registry), metric, reference)
    if output is None:
        return comparison
    with output.lock():
        return export_comparison(comparison, output, registry)


def check_comparison_directory(output: OutputDirectory) -> None:
    """Raise an InputError if writing a comparison to `output` would overwrite other files."""
    if is_results_directory(output.path):
        raise InputError(f"{output.path} holds a study. Use another --out for the comparison.")
    output.check_no_foreign_files(COMPARISON_OUTPUTS)


def export_comparison(
    comparison: StudyComparison, output: OutputDirectory, registry: Registry
) -> StudyComparison:
    """Write the tables and the report. Return `comparison` with what failed in its `problems`."""
    from harness.reporting.html import write_comparison_report

    for file_name, attribute in COMPARISON_TABLES.items():
        output.write(file_name, format_csv(getattr(comparison, attribute)))
    problems = write_comparison_report(comparison, output, list(registry.reports.values()))
    return replace(comparison, directory=output.path, problems=[*comparison.problems, *problems])


def _open_studies(
    studies: Iterable[Study] | Mapping[str, Study], registry: Registry
) -> dict[str, Results]:
    if isinstance(studies, Mapping):
        return {str(name): _open_study(study, registry) for name, study in studies.items()}
    if isinstance(studies, Study):
        studies = [studies]
    results_by_path = {}
    for study in studies:
        results = _open_study(study, registry)
        results_by_path[results.directory] = results
    if not results_by_path:
        raise InputError("There are no studies to compare. Give their results directories.")
    names = [path.name for path in results_by_path]
    if len(set(names)) < len(names):
        parent = os.path.commonpath(list(results_by_path))
        names = [path.relative_to(parent).as_posix() for path in results_by_path]
    return dict(zip(names, results_by_path.values()))


def _open_study(study: Study, registry: Registry) -> Results:
    if isinstance(study, Results):
        return study
    return Results(ResultsStore(Path(study).resolve()), registry)
