"""The winners' scores within each site, sex and age group."""

import math

import pandas as pd

from harness import Results, SeriesKey, Table
from harness_reports import queries
from harness_reports.formatting import format_interval, format_series_label
from harness_reports.tables import build_table

NOUN_BY_TRAIT = {"site": "site", "sex": "sex", "age": "age group"}
METRICS = ("balanced_accuracy", "auc")
MAX_SUBGROUP_COUNT = 100
MIN_MEAN_SUBGROUP_SIZE = 3


def list_shown_traits(results: Results) -> list[str]:
    """Return those of "site", "sex" and "age" that get a table."""
    subject_count = results.cohort.people["group"].nunique()
    # A column with a value for nearly every subject would show who they are.
    max_count = min(MAX_SUBGROUP_COUNT, subject_count / MIN_MEAN_SUBGROUP_SIZE)
    value_counts = _select_winners(results).groupby("by")["value"].nunique()
    return [trait for trait in NOUN_BY_TRAIT if 1 < value_counts.get(trait, 0) <= max_count]


def build_subgroup_table(results: Results, trait: str) -> Table:
    """Return the table of one of `list_shown_traits`."""
    subgroups = _select_winners(results)
    rows = []
    for subgroup in subgroups[subgroups["by"] == trait].to_dict("records"):
        task_title = results.tasks[subgroup["task"]].title
        label = format_series_label(results, subgroup["features"], subgroup["classifier"])
        row = [task_title, label, subgroup["value"], subgroup["people"]]
        for metric in METRICS:
            estimate = [subgroup[metric + suffix] for suffix in ("", "_ci_low", "_ci_high")]
            row.append("" if math.isnan(estimate[0]) else format_interval(*estimate))
        rows.append(row)
    header = ["Task", "Classifier", trait.title(), "People", "Balanced accuracy", "AUC"]
    caption = (
        f"The winner's held-out predictions, pooled within each {NOUN_BY_TRAIT[trait]}, with 95% "
        "intervals; subgroups.csv has the other classifiers. A score needs one person of each "
        "class, and an interval two."
    )
    return build_table(f"by-{trait}", caption, header, rows, folded=True, key_column_count=3)


def _select_winners(results: Results) -> pd.DataFrame:
    winners = list(map(queries.get_winner_key, queries.find_leading_conclusions(results)))
    keys = pd.MultiIndex.from_frame(results.subgroups[list(SeriesKey._fields)])
    return results.subgroups[keys.isin(winners)]
