"""Format scores as text."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.records import SeriesKey
from harness.metrics.statistical_tests import Estimate
from harness.storage.manifest import TaskEntry
from harness.utils.formatting import format_item_list


def format_estimate(estimate: Estimate, signed: bool = False) -> str:
    """Return a mean with its interval, if it has one, such as "0.812 [0.750, 0.874]"."""
    number_format = "+z.3f" if signed else "z.3f"
    mean, low, high = (
        format(value, number_format) for value in (estimate.mean, estimate.ci_low, estimate.ci_high)
    )
    if np.isnan(estimate.ci_low):
        return mean
    return f"{mean} [{low}, {high}]"


def format_p_clause(p_value: float) -> str:
    """Return "p = 0.012", or "p < 0.001"."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def join_names(names: Sequence[str]) -> str:
    """Return "A, B and C", or "A; B; C" if a name holds a comma."""
    if len(names) < 2 or any("," in name for name in names):
        return "; ".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def disambiguate_titles(titles: Mapping[str, str]) -> dict[str, str]:
    """Return `titles`, with its name added to each title that several classifiers share."""
    counts = Counter(titles.values())
    return {
        name: title if counts[title] == 1 else f"{title} ({name})" for name, title in titles.items()
    }


def format_caption(is_simulated: bool, excluded_members: Sequence[SeriesKey]) -> str:
    """Return the caption of the table of balanced accuracies."""
    caption = "Balanced accuracy on held-out people, mean ± SD over splits"
    if is_simulated:
        caption += " (simulated cohort)"
    if excluded_members:
        names = dict.fromkeys(key.classifier for key in excluded_members)
        caption += f"; auto and ensemble leave out {format_item_list(names)} where missing"
    return caption


def format_score_table(
    summary: pd.DataFrame,
    metric: str,
    series_order: Sequence[tuple[str, str]],
    tasks: Mapping[str, TaskEntry],
) -> pd.DataFrame:
    """Return (features, classifier) by task titles, with one `metric` of `summary` as text."""
    cells = {
        (row.task, row.features, row.classifier): _format_score_cell(row)
        for row in summary[summary.metric == metric].itertuples()
    }
    rows = [[cells.get((task, *pair), "") for task in tasks] for pair in series_order]
    index = pd.MultiIndex.from_tuples(series_order, names=["features", "classifier"])
    return pd.DataFrame(rows, index=index, columns=[task.title for task in tasks.values()])


def _format_score_cell(row: Any) -> str:
    text = "missing" if row.splits_done == 0 else f"{row.mean:.3f}"
    if row.splits_done > 1:
        text += f" ± {row.sd:.3f}"
    if row.splits_done < row.splits_planned:
        text += f" ({row.splits_done}/{row.splits_planned})"
    return text


def format_html_table(caption: str, table: pd.DataFrame) -> str:
    """Return a caption and a table as HTML, with all text escaped."""
    return f"<p>{html.escape(caption)}</p>{table.to_html()}"
