"""The blocks on cut-offs, predictive values, net benefit and calibration in one cohort."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness import Block, Results, SeriesKey, Table, Text
from harness_reports.decision_curves import plot_decision_curves
from harness_reports.formatting import (
    format_interval,
    format_percentage,
    format_series_label,
    join_with_and,
)
from harness_reports.queries import INTERNAL_COHORT, omit_smaller_panels
from harness_reports.tables import build_table

UNDEFINED = "undefined"
# The rows of a table of `Results`, as named tuples, by series.
RowsByKey = dict[SeriesKey, list[Any]]


def build_cutoff_blocks(
    results: Results, cohort_name: str, keys: Sequence[SeriesKey]
) -> Iterator[Block]:
    """Yield the findings, the tables and the decision curves of some series in one cohort.

    Parameters
    ----------
    results : Results
    cohort_name : str
        "internal", or the name of a validation. It ends the name of each block.
    keys : sequence of SeriesKey
        The first of each task gets a sentence. Those without cut-offs in the cohort, such as series
        of three classes, are left out. The decision curves add each task's clinical control.
    """
    cutoffs = select_rows(results.cutoffs, cohort_name, keys)
    if not cutoffs:
        return
    for task in dict.fromkeys(key.task for key in cutoffs):
        key = next(key for key in cutoffs if key.task == task)
        yield _describe_cutoffs(results, key, cutoffs[key])
    yield from _warn_of_missed_targets(results, cutoffs)
    yield from _build_cutoff_tables(results, cohort_name, cutoffs)
    yield _build_predictive_value_table(results, cohort_name, keys)
    yield plot_decision_curves(results, cohort_name, omit_smaller_panels(results, list(cutoffs)))
    yield _build_calibration_table(results, cohort_name, keys)


def select_rows(table: pd.DataFrame, cohort_name: str, keys: Sequence[SeriesKey]) -> RowsByKey:
    """Return the rows of `table` in one cohort, for those of `keys` that have any."""
    rows_by_key: RowsByKey = {key: [] for key in keys}
    for row in table[table.cohort == cohort_name].itertuples():
        key = SeriesKey(row.task, row.features, row.classifier)
        if key in rows_by_key:
            rows_by_key[key].append(row)
    return {key: rows for key, rows in rows_by_key.items() if rows}


def format_threshold(threshold: float) -> str:
    """Return a probability with three decimals, or with more if it is close to 0 or 1."""
    margin = min(threshold, 1 - threshold)
    decimal_count = max(3, 1 - math.floor(math.log10(margin))) if margin > 0 else 3
    return f"{threshold:.{decimal_count}f}"


def _describe_cutoffs(results: Results, key: SeriesKey, rows: list[Any]) -> Text:
    row_by_rule = {row.rule: row for row in rows}
    zone = row_by_rule["two-cutoff"]
    sentences = []
    for rule, other in (("sensitivity", "specificity"), ("specificity", "sensitivity")):
        row = row_by_rule[rule]
        shares = [(getattr(row, name), name) for name in (rule, other)]
        outcomes = [f"{share:.0%} {name}" for share, name in shares if not math.isnan(share)]
        target = format_percentage(getattr(results.settings, rule))
        sentences.append(f"The cut-off for {target} {rule} gave {join_with_and(outcomes)}.")
    if zone.threshold_low == zone.threshold_high:
        sentences.append(
            "In the training people one cut-off met both targets, so the final rule has no "
            "intermediate zone."
        )
    else:
        sentences.append(f"With both, {zone.intermediate_share:.0%} of results were intermediate.")
    return Text(" ".join(sentences), title=_format_key(results, key))


def _warn_of_missed_targets(results: Results, cutoffs: RowsByKey) -> Iterator[Text]:
    misses = []
    for key, rows in cutoffs.items():
        for row in rows:
            if row.rule not in ("sensitivity", "specificity"):
                continue
            if getattr(row, f"{row.rule}_ci_high") < getattr(results.settings, row.rule):
                value = getattr(row, row.rule)
                misses.append(f"{value:.0%} {row.rule} for {_format_key(results, key)}")
    if misses:
        text = f"The whole interval is below the cut-off's target: {'; '.join(misses)}."
        yield Text(text, kind="warning")


def _build_cutoff_tables(results: Results, cohort_name: str, cutoffs: RowsByKey) -> Iterator[Table]:
    panels = {key: rows for key, rows in cutoffs.items() if results.is_panel(key.features)}
    others = {key: rows for key, rows in cutoffs.items() if key not in panels}
    if others:
        yield _build_cutoff_table(results, cohort_name, others)
    if panels:
        table = _build_cutoff_table(results, cohort_name, panels)
        caption = f"The panels. {table.caption}"
        yield replace(table, name=f"panel-{table.name}", caption=caption, folded=True)


def _build_cutoff_table(results: Results, cohort_name: str, cutoffs: RowsByKey) -> Table:
    cells = []
    for key, rows in cutoffs.items():
        for row in rows:
            is_zone = row.rule == "two-cutoff"
            cells.append(
                [
                    *_list_key_cells(results, key),
                    _format_rule(results, row.rule),
                    _format_thresholds(row),
                    _format_estimate(row, "sensitivity"),
                    _format_estimate(row, "specificity"),
                    _format_estimate(row, "intermediate_share") if is_zone else "",
                ]
            )
    if cohort_name == INTERNAL_COHORT:
        origin = (
            "Cut-offs of the final models, and held-out performance with 95% intervals. Each split "
            "chose its own cut-offs on its training people."
        )
    else:
        origin = f"The final models' frozen cut-offs in {cohort_name}, with 95% intervals."
    caption = (
        f"{origin} A probability above the cut-off is positive, and one between two cut-offs is "
        "intermediate. An intermediate result does not count as an error here; cutoffs.csv also "
        "has sensitivity and specificity among the conclusive results."
    )
    header = ["Task", "Model", "Rule", "Cut-off", "Sensitivity", "Specificity", "Intermediate"]
    return build_table(f"cutoffs-{cohort_name}", caption, header, cells, key_column_count=3)


def _build_predictive_value_table(
    results: Results, cohort_name: str, keys: Sequence[SeriesKey]
) -> Table:
    cells = []
    for key, rows in select_rows(results.predictive_values, cohort_name, keys).items():
        for row in rows:
            prevalence = format_percentage(row.prevalence)
            if row.is_cohort_prevalence:
                prevalence = f"{row.prevalence:.1%} (this cohort)"
            cells.append(
                [
                    *_list_key_cells(results, key),
                    _format_rule(results, row.rule),
                    prevalence,
                    _format_estimate(row, "ppv"),
                    _format_estimate(row, "npv"),
                ]
            )
    caption = (
        f"Positive and negative predictive values {_format_cohort(cohort_name)}, with 95% "
        "intervals. "
    )
    if results.settings.prevalence:
        caption += "They assume the same sensitivity and specificity at every prevalence."
    else:
        caption += "They hold at this cohort's prevalence only; --prevalence adds others."
    header = ["Task", "Model", "Rule", "Prevalence", "PPV", "NPV"]
    folded = None if results.settings.prevalence else True
    name = f"predictive-values-{cohort_name}"
    return build_table(name, caption, header, cells, folded=folded, key_column_count=4)


def _build_calibration_table(
    results: Results, cohort_name: str, keys: Sequence[SeriesKey]
) -> Table:
    cells = []
    for key, (row,) in select_rows(results.calibration, cohort_name, keys).items():
        estimates = [_format_estimate(row, name) for name in ("slope", "intercept", "pr_auc")]
        cells.append([*_list_key_cells(results, key), *estimates, f"{row.prevalence:.3f}"])
    caption = (
        f"Calibration and precision-recall AUC {_format_cohort(cohort_name)}, with 95% intervals. "
        "A slope below 1 means that the probabilities are too extreme, and an intercept above 0 "
        "that they are too low. A model at chance has a precision-recall AUC near the prevalence."
    )
    header = ["Task", "Model", "Slope", "Intercept", "Precision-recall AUC", "Prevalence"]
    name = f"calibration-statistics-{cohort_name}"
    return build_table(name, caption, header, cells, folded=True, key_column_count=2)


def _list_key_cells(results: Results, key: SeriesKey) -> list[str]:
    label = format_series_label(results, key.features, key.classifier)
    return [results.tasks[key.task].title, label]


def _format_key(results: Results, key: SeriesKey) -> str:
    return ", ".join(_list_key_cells(results, key))


def _format_cohort(cohort_name: str) -> str:
    return "in held-out people" if cohort_name == INTERNAL_COHORT else f"in {cohort_name}"


def _format_rule(results: Results, rule: str) -> str:
    if rule == "decision":
        return "In use"
    if rule == "two-cutoff":
        return "Two cut-offs"
    return f"{format_percentage(getattr(results.settings, rule))} {rule}"


def _format_thresholds(row: Any) -> str:
    if math.isnan(row.threshold_low):
        return "the classifier's own"
    if row.threshold_low == row.threshold_high:
        return format_threshold(row.threshold_low)
    return f"{format_threshold(row.threshold_low)} and {format_threshold(row.threshold_high)}"


def _format_estimate(row: Any, name: str) -> str:
    value = getattr(row, name)
    if math.isnan(value):
        return UNDEFINED
    return format_interval(value, getattr(row, f"{name}_ci_low"), getattr(row, f"{name}_ci_high"))
