"""Format numbers, names and lists for the report."""

import math
from collections.abc import Sequence
from typing import Any

from harness import Conclusion, Metric, Results
from harness_reports.queries import list_biomarker_sets

MISSING_SCORE = "missing"
MIN_SHOWN_P_VALUE = 0.001


def format_number(value: float, sign: str = "") -> str:
    """Return `value` with three decimals. With `sign` "+", a positive value shows its sign."""
    return f"{value:{sign}z.3f}"


def format_interval(mean: float, ci_low: float, ci_high: float, sign: str = "") -> str:
    """Return "mean [ci_low, ci_high]", without the parts that are NaN."""
    if math.isnan(mean):
        return MISSING_SCORE
    text = format_number(mean, sign)
    if math.isnan(ci_low):
        return text
    return f"{text} [{format_number(ci_low, sign)}, {format_number(ci_high, sign)}]"


def format_difference(test: Any) -> str:
    """Return the signed `difference` of a row of a comparison table, with its interval."""
    return format_interval(test.difference, test.ci_low, test.ci_high, sign="+")


def format_score_interval(score: Any) -> str:
    """Return a row of `Results.summary` as its mean and interval. None gives a blank."""
    if score is None:
        return ""
    return format_interval(score.mean, score.ci_low, score.ci_high) + _format_split_count(score)


def format_score_sd(score: Any) -> str:
    """Return a row of `Results.summary` as "mean ± SD". None gives a blank."""
    if score is None:
        return ""
    text = MISSING_SCORE if math.isnan(score.mean) else format_number(score.mean)
    if score.splits_done > 1:
        text += f" ± {score.sd:.3f}"
    return text + _format_split_count(score)


def _format_split_count(score: Any) -> str:
    if score.splits_done == score.splits_planned:
        return ""
    return f" ({score.splits_done}/{score.splits_planned})"


def format_p_value(p_value: float) -> str:
    """Return `p_value` with three decimals. NaN gives a blank."""
    if math.isnan(p_value):
        return ""
    if p_value < MIN_SHOWN_P_VALUE:
        return f"< {MIN_SHOWN_P_VALUE}"
    return f"{p_value:.3f}"


def format_percentage(share: float) -> str:
    """Return a setting such as 0.975 as a percentage, without rounding it."""
    return f"{100 * share:g}%"


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun`, whose plural ends in "s"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def format_metric_direction(metric: Metric) -> str:
    """Return "higher" or "lower", whichever is better for `metric`."""
    return "higher" if metric.greater_is_better else "lower"


def join_with_and(items: Sequence[str], separator: str = ", ") -> str:
    """Return "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{separator.join(items[:-1])} and {items[-1]}"


def format_series_label(results: Results, features: str, classifier: str) -> str:
    """Return the full name of `classifier`, with the feature set if the study has several."""
    title = results.get_classifier_title(classifier)
    if results.is_panel(features):
        return f"Panel of {results.feature_specs[features].panel_size}"
    if results.is_control(features):
        series_count = sum(name == features for name, _ in results.series_order)
        if series_count == 1:
            return f"Control: {features}"
    elif len(list_biomarker_sets(results)) == 1:
        return title
    return f"{title} ({features})"


def format_set_label(results: Results, task: str, features: str) -> str:
    """Return the title of `task`, with the feature set if the study has several."""
    title = results.tasks[task].title
    if len(list_biomarker_sets(results)) == 1:
        return title
    return f"{title} ({features})"


def format_task_label(results: Results, conclusion: Conclusion) -> str:
    """Return `format_set_label` for the task and feature set of `conclusion`."""
    return format_set_label(results, conclusion.task, conclusion.features)
