"""Look-ups in a study's results that several sections share."""

from typing import Any

from harness import Conclusion, Results, SeriesKey

AUC_METRIC = "auc"
INTERNAL_COHORT = Results.internal_cohort
# A row of `Results.summary`, by its series and metric.
SummaryIndex = dict[tuple[SeriesKey, str], Any]


def list_biomarker_sets(results: Results) -> list[str]:
    """Return the feature sets that are neither controls nor panels."""
    names = [name for name in results.feature_sets if not results.is_control(name)]
    return [name for name in names if not results.is_panel(name)]


def list_series(results: Results, task: str) -> list[SeriesKey]:
    """Return the planned series of `task`, in the order of `Results.series_order`."""
    keys = [SeriesKey(task, features, name) for features, name in results.series_order]
    return [key for key in keys if key in results.units]


def list_finished_series(results: Results, conclusion: Conclusion) -> list[SeriesKey]:
    """Return the series with a finished split on the feature set of `conclusion`, and controls."""
    keys = []
    for key in list_series(results, conclusion.task):
        is_relevant = key.features == conclusion.features or results.is_control(key.features)
        if is_relevant and results.units[key]:
            keys.append(key)
    return keys


def omit_smaller_panels(results: Results, keys: list[SeriesKey]) -> list[SeriesKey]:
    """Return `keys` without any panel but the largest, which is enough for a figure."""
    sizes = [results.feature_specs[key.features].panel_size or 0 for key in keys]
    return [key for key, size in zip(keys, sizes) if size in (0, max(sizes))]


def list_classes(results: Results) -> list[str]:
    """Return the classes of all tasks, beginning with those of the task that has the most."""
    class_lists = sorted((task.classes for task in results.tasks.values()), key=len, reverse=True)
    return list(dict.fromkeys(name for classes in class_lists for name in classes))


def index_summary(results: Results) -> SummaryIndex:
    """Return the rows of `Results.summary` by series and metric."""
    index = {}
    for row in results.summary.itertuples():
        index[SeriesKey(row.task, row.features, row.classifier), row.metric] = row
    return index


def index_ranking(results: Results) -> dict[SeriesKey, Any]:
    """Return the rows of `Results.ranking` by series."""
    rows = results.ranking.itertuples()
    return {SeriesKey(row.task, row.features, row.classifier): row for row in rows}


def get_winner_key(conclusion: Conclusion) -> SeriesKey:
    """Return the series of the winner of `conclusion`."""
    return SeriesKey(conclusion.task, conclusion.features, conclusion.winner)


def find_leading_conclusions(results: Results) -> list[Conclusion]:
    """Return, for each task with a winner, the conclusion whose winner has the lowest loss."""
    ranking = index_ranking(results)
    leading_conclusions = []
    for conclusions in results.conclusions.values():
        if conclusions:
            losses = [ranking[get_winner_key(conclusion)].mean for conclusion in conclusions]
            leading_conclusions.append(conclusions[losses.index(min(losses))])
    return leading_conclusions


def get_chance_score(results: Results, task: str) -> float:
    """Return the balanced accuracy of guessing on `task`."""
    return 1 / len(results.tasks[task].classes)
