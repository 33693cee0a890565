"""What tuning selected, and signs that a search space or a fit needs checking."""

from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import median_low
from typing import Any

from harness import Block, Results, SeriesKey, Table, Text
from harness_reports.formatting import format_series_label
from harness_reports.queries import list_series
from harness_reports.tables import build_table

MIN_BOUND_SHARE = 0.6
MIN_BOUND_SPLIT_COUNT = 3
MAX_WARNING_COUNT = 20


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the selected hyperparameters, those at a bound, and the warnings of the fits."""
    keys = []
    for task in results.tasks:
        for key in list_series(results, task):
            if key.classifier in results.classifiers and results.units[key]:
                keys.append(key)
    if not keys:
        return
    yield from _report_params_at_bounds(results, keys)
    yield _build_final_params_table(results, keys)
    yield from _build_warning_table(results, keys)


def _format_key(results: Results, key: SeriesKey) -> list[str]:
    label = format_series_label(results, key.features, key.classifier)
    return [results.tasks[key.task].title, label]


def _report_params_at_bounds(results: Results, keys: list[SeriesKey]) -> Iterator[Block]:
    rows = []
    for key in keys:
        units = results.units[key]
        counts = Counter(item for unit in units for item in unit.params_at_bounds.items())
        min_count = max(MIN_BOUND_SPLIT_COUNT, MIN_BOUND_SHARE * len(units))
        for (parameter, bound), count in counts.items():
            if count >= min_count:
                rows.append([*_format_key(results, key), parameter, bound, f"{count}/{len(units)}"])
    if rows:
        yield Text("Some hyperparameters were selected at an end of their range in most splits.")
        header = ["Task", "Classifier", "Hyperparameter", "End", "Splits"]
        caption = "Hyperparameters at an end of their range. A wider range may score higher."
        yield build_table("edges", caption, header, rows, folded=True, key_column_count=2)


def _build_final_params_table(results: Results, keys: list[SeriesKey]) -> Table:
    rows = []
    for key in keys:
        units = results.units[key]
        trial_count = median_low(unit.trials for unit in units)
        candidate_count = median_low(unit.candidates for unit in units)
        params_text = "no final model"
        if key in results.final_units:
            params_text = format_params(results.final_units[key].params) or "defaults"
        rows.append([*_format_key(results, key), params_text, trial_count, candidate_count])
    header = ["Task", "Classifier", "Hyperparameters of the final model", "Trials", "Candidates"]
    caption = (
        "The hyperparameters of each final model, which was tuned on everyone, and the median "
        "search effort per split. A trial can score several candidates from one fit."
    )
    return build_table("hyperparameters", caption, header, rows, folded=True, key_column_count=2)


def format_params(params: Mapping[str, Any]) -> str:
    """Return "name = value, ...", with three significant digits and dicts in parentheses."""
    assignments = []
    for name, value in params.items():
        if isinstance(value, Mapping):
            value = f"({format_params(value)})"
        elif isinstance(value, float):
            value = f"{value:.3g}"
        assignments.append(f"{name} = {value}")
    return ", ".join(assignments)


def _build_warning_table(results: Results, keys: list[SeriesKey]) -> Iterator[Table]:
    counts: Counter[tuple[str, str]] = Counter()
    for key in keys:
        for unit in results.units[key]:
            counts.update((key.classifier, message) for message in unit.warnings)
    rows = []
    for (classifier, message), count in counts.most_common(MAX_WARNING_COUNT):
        rows.append([results.get_classifier_title(classifier), message, count])
    if rows:
        header = ["Classifier", "Warning", "Units"]
        yield build_table("warnings", "Warnings raised while fitting.", header, rows, folded=True)
