"""Compare classifiers across finished studies. Nothing is trained."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from harness.evaluation.ensemble import COMBINED_TITLES
from harness.evaluation.records import SeriesKey
from harness.exceptions import InputError
from harness.metrics import rank_tests
from harness.metrics.classification import RANKING_METRIC
from harness.metrics.rank_tests import FriedmanResult
from harness.metrics.statistical_tests import Estimate, adjust_holm
from harness.plugin_api.metric import Metric
from harness.results import comparison_text
from harness.results.cohort_overlap import group_overlapping_cohorts
from harness.results.formatting import disambiguate_titles, format_html_table
from harness.results.results import Results
from harness.results.shared_cells import select_complete_block
from harness.results.tables import SERIES_COLUMNS, build_table
from harness.utils.formatting import make_unknown_name_error

INTERVAL_COLUMNS = dict.fromkeys(["ci_low", "ci_high"], float)
SCORE_COLUMNS = {
    "data_set": str,
    "study": str,
    **SERIES_COLUMNS,
    "metric": str,
    "mean": float,
    **INTERVAL_COLUMNS,
    "split_count": int,
}
PAIRWISE_COLUMNS = {
    "a": str,
    "b": str,
    **dict.fromkeys(["rank_difference", "p_nemenyi", "p_wilcoxon"], float),
}
CONTRAST_COLUMNS = {"classifier": str, "reference": str, "difference": float, **INTERVAL_COLUMNS}
DIFFERENCE_COLUMNS = {"data_set": str, **CONTRAST_COLUMNS}
POOLED_COLUMNS = {**CONTRAST_COLUMNS, "p": float, "p_holm": float, "problem_count": int}


@dataclass(frozen=True, repr=False)
class StudyComparison:
    """Classifiers across independent data sets.

    A data set is one study, or several whose subjects overlap. Its score is the mean over its tasks
    and biomarker sets, each on the splits that its classifiers share.

    Attributes
    ----------
    metric : Metric
    reference : str
        By default the studies' own `--reference`, or else the classifier with the best mean rank.
    titles : dict
        The full name of each column of `table`.
    data_sets : dict
        The names of the studies in each data set.
    table : DataFrame
        Scores, with the index `data_set`. The columns are the classifiers by mean rank, then
        `auto`, `ensemble` and the control feature sets, which take no rank. NaN is a missing cell.
    scores : DataFrame
        `data_set, study, task, features, classifier, metric, mean, ci_low, ci_high, split_count`:
        the values behind `table`.
    ranks : DataFrame
        `classifier, mean_rank, wins, problem_count`, best first. A tied first rank shares its win.
        `mean_rank` and `wins` are NaN for a classifier with too many missing cells.
    friedman : FriedmanResult
        `statistic`, `p`, `problem_count`, `classifier_count`, and Nemenyi's `critical_difference`
        in mean rank. NaN with fewer than two data sets or classifiers.
    pairwise_tests : DataFrame
        `a, b, rank_difference, p_nemenyi, p_wilcoxon, p_holm`, where a has the better mean rank.
    differences : DataFrame
        `data_set, classifier, reference, difference, ci_low, ci_high`: classifier minus reference.
    pooled_differences : DataFrame
        `classifier, reference, difference, ci_low, ci_high, p, p_holm, problem_count`: the mean of
        `differences` over the data sets.
    findings : list of str
        The result in sentences.
    notes : list of str
        Missing cells, unlike settings, and the studies that count as one data set.
    problems : list of str
        What went wrong in exporting.
    directory : Path, optional
        Where the report was written.
    """

    metric: Metric
    reference: str
    titles: Mapping[str, str]
    data_sets: Mapping[str, Sequence[str]]
    table: pd.DataFrame
    scores: pd.DataFrame
    ranks: pd.DataFrame
    friedman: FriedmanResult
    pairwise_tests: pd.DataFrame
    differences: pd.DataFrame
    pooled_differences: pd.DataFrame
    findings: Sequence[str]
    notes: Sequence[str]
    problems: Sequence[str] = ()
    directory: Path | None = None

    @property
    def caption(self) -> str:
        """The caption of `table`."""
        direction = "higher" if self.metric.greater_is_better else "lower"
        return f"{self.metric.title} on held-out people; {direction} is better"

    def __repr__(self) -> str:
        return "\n".join(
            [self.caption, self.table.round(3).to_string(), *self.findings, *self.notes]
        )

    def _repr_html_(self) -> str:
        return format_html_table(self.caption, self.table.round(3))


@dataclass(frozen=True)
class _Benchmark:
    """One task and biomarker set of a study.

    `series` holds what has a score on all of the shared `splits`, by its column in the table.
    """

    study: str
    results: Results
    splits: Sequence[str]
    series: Mapping[str, SeriesKey]


DataSets = Mapping[str, Sequence[_Benchmark]]


def build_study_comparison(
    studies: Mapping[str, Results], metric: str | None = None, reference: str | None = None
) -> StudyComparison:
    """Rank classifiers across finished studies.

    Parameters
    ----------
    studies : dict
        The `Results` of each study, by the name that it should have in the tables.
    metric : str, optional
        By default, the class-balanced log loss.
    reference : str, optional
        The classifier that the others are compared with.
    """
    record = _get_metric(studies, metric or RANKING_METRIC)
    groups = group_overlapping_cohorts({name: study.cohort for name, study in studies.items()})
    study_names = {" + ".join(group): group for group in groups}
    data_sets = {
        data_set: [item for name in names for item in _list_benchmarks(name, studies[name], record)]
        for data_set, names in study_names.items()
    }

    classifier_titles = _collect_titles(studies)
    table = _build_score_matrix(data_sets, record.name).reindex(list(data_sets))
    classifier_scores = table.reindex(columns=list(classifier_titles))
    losses = _select_ranked_losses(classifier_scores, record)
    problem_ranks = rank_tests.compute_ranks(losses.to_numpy())
    ranks = _build_rank_table(problem_ranks, losses.columns, classifier_scores)
    friedman = rank_tests.compute_friedman_test(problem_ranks)

    combined_names = [name for name in COMBINED_TITLES if name in table]
    compared_names = [*ranks.classifier, *combined_names]
    control_names = [name for name in table if name not in compared_names]
    table = table.reindex(columns=[*compared_names, *control_names]).rename_axis("data_set")
    titles = {name: f"{name.capitalize()} alone" for name in control_names}
    titles |= classifier_titles | {name: COMBINED_TITLES[name] for name in combined_names}

    reference = _choose_reference(reference, studies, compared_names)
    differences = {
        name: _estimate_differences(data_sets, table, name, reference, record.name)
        for name in compared_names
        if name != reference
    }
    pooled_differences = _build_pooled_table(differences, reference)
    return StudyComparison(
        metric=record,
        reference=reference,
        titles=titles,
        data_sets=study_names,
        table=table,
        scores=_build_score_table(data_sets, record.name),
        ranks=ranks,
        friedman=friedman,
        pairwise_tests=_build_pairwise_table(losses, ranks),
        differences=_build_difference_table(differences, reference),
        pooled_differences=pooled_differences,
        findings=[
            *comparison_text.describe_ranks(ranks, friedman, record, titles),
            *comparison_text.describe_reference(pooled_differences, reference, record, titles),
        ],
        notes=[
            *comparison_text.describe_overlaps(groups),
            *comparison_text.describe_missing_cells(classifier_scores, losses, titles),
            *comparison_text.describe_partial_studies(studies),
            *comparison_text.describe_unlike_settings(studies),
        ],
    )


def _get_metric(studies: Mapping[str, Results], name: str) -> Metric:
    if not studies:
        raise InputError("There are no studies to compare. Give their results directories.")
    for results in studies.values():
        if name not in results.metrics:
            raise make_unknown_name_error("metric", name, results.metrics)
    return next(iter(studies.values())).metrics[name]


def _is_compared(results: Results, features: str) -> bool:
    return not results.is_control(features) and not results.is_panel(features)


def _collect_titles(studies: Mapping[str, Results]) -> dict[str, str]:
    """Return the title of each classifier that was planned on a biomarker set."""
    titles = {}
    for results in studies.values():
        for _, features, name in results.units:
            if name in results.classifiers and _is_compared(results, features):
                titles[name] = results.classifiers[name].title or name
    return disambiguate_titles(titles)


def _list_benchmarks(study: str, results: Results, metric: Metric) -> Iterator[_Benchmark]:
    for task, features in dict.fromkeys((key.task, key.features) for key in results.units):
        if not _is_compared(results, features):
            continue
        task_keys = [key for key in results.units if key.task == task]
        series = {key.classifier: key for key in task_keys if key.features == features}
        candidates = [key for name, key in series.items() if name not in COMBINED_TITLES]
        ranked, splits = results.select_shared_splits(candidates, metric.name)
        if not ranked:
            continue
        series |= {key.features: key for key in task_keys if results.is_control(key.features)}
        complete_series = {
            name: key
            for name, key in series.items()
            if results.estimate_score(key, metric.name, splits).split_count == len(splits)
        }
        yield _Benchmark(study, results, splits, complete_series)


def _build_score_table(data_sets: DataSets, metric: str) -> pd.DataFrame:
    rows = []
    for data_set, benchmarks in data_sets.items():
        for benchmark in benchmarks:
            for key in benchmark.series.values():
                score = benchmark.results.estimate_score(key, metric, benchmark.splits)
                statistics = [score.mean, score.ci_low, score.ci_high, score.split_count]
                rows.append([data_set, benchmark.study, *key, metric, *statistics])
    return build_table(rows, SCORE_COLUMNS).drop_duplicates(ignore_index=True)


def _build_score_matrix(data_sets: DataSets, metric: str) -> pd.DataFrame:
    """Return each data set's mean scores. A mean that lacks one of its benchmarks is NaN."""
    means = {}
    for data_set, benchmarks in data_sets.items():
        rows = [
            {
                name: benchmark.results.estimate_score(key, metric, benchmark.splits).mean
                for name, key in benchmark.series.items()
            }
            for benchmark in benchmarks
        ]
        means[data_set] = pd.DataFrame(rows, dtype=float).mean(skipna=False)
    return pd.DataFrame(means).T


def _select_ranked_losses(scores: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Return the part of `scores` that has no missing cell, signed so that lower is better."""
    has_score = scores.notna().to_numpy(bool).T
    if not has_score.any():
        raise InputError(
            f"No classifier has a complete {metric.name} score on any data set. Finish the "
            "studies, and run the same classifiers in studies of the same subjects."
        )
    columns, rows = select_complete_block(has_score, has_score.any(axis=0).sum() / 2)
    complete_scores = scores.iloc[rows, columns]
    return -complete_scores if metric.greater_is_better else complete_scores


def _build_rank_table(
    problem_ranks: np.ndarray, ranked_names: pd.Index, scores: pd.DataFrame
) -> pd.DataFrame:
    columns = {
        "mean_rank": problem_ranks.mean(axis=0),
        "wins": rank_tests.count_wins(problem_ranks),
    }
    ranks = pd.DataFrame(columns, index=ranked_names).reindex(scores.columns)
    ranks["problem_count"] = scores.count().mask(ranks.mean_rank.notna(), len(problem_ranks))
    ranks = ranks.rename_axis("classifier").reset_index()
    return ranks.sort_values(["mean_rank", "classifier"], ignore_index=True)


def _build_pairwise_table(losses: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    mean_ranks = ranks.set_index("classifier").mean_rank.dropna()
    rows = []
    if len(losses) > 1:
        for a, b in combinations(mean_ranks.index, 2):
            rank_difference = mean_ranks[b] - mean_ranks[a]
            p_nemenyi = rank_tests.compute_nemenyi_p(rank_difference, *losses.shape)
            p_wilcoxon = rank_tests.compute_wilcoxon_p((losses[a] - losses[b]).to_numpy())
            rows.append([a, b, rank_difference, p_nemenyi, p_wilcoxon])
    table = build_table(rows, PAIRWISE_COLUMNS)
    return table.assign(p_holm=adjust_holm(table.p_wilcoxon.to_numpy()))


def _choose_reference(
    requested: str | None, studies: Mapping[str, Results], names_by_rank: Sequence[str]
) -> str:
    if requested is not None:
        if requested not in names_by_rank:
            raise make_unknown_name_error("reference classifier", requested, names_by_rank)
        return requested
    stated = {results.settings.reference for results in studies.values()}
    stated_names = [name for name in names_by_rank if name in stated]
    return stated_names[0] if len(stated_names) == 1 else names_by_rank[0]


def _estimate_differences(
    data_sets: DataSets, table: pd.DataFrame, classifier: str, reference: str, metric: str
) -> dict[str, Estimate]:
    """Return `classifier` minus `reference` on each data set where both have a score."""
    differences = {}
    for data_set in table[[classifier, reference]].dropna().index:
        estimates = [
            benchmark.results.estimate_difference(
                benchmark.series[classifier], benchmark.series[reference], metric, benchmark.splits
            )
            for benchmark in data_sets[data_set]
        ]
        differences[data_set] = rank_tests.average_dependent_estimates(estimates)
    return differences


def _build_difference_table(
    differences: Mapping[str, Mapping[str, Estimate]], reference: str
) -> pd.DataFrame:
    rows = [
        [data_set, classifier, reference, estimate.mean, estimate.ci_low, estimate.ci_high]
        for classifier, estimates in differences.items()
        for data_set, estimate in estimates.items()
    ]
    return build_table(rows, DIFFERENCE_COLUMNS)


def _build_pooled_table(
    differences: Mapping[str, Mapping[str, Estimate]], reference: str
) -> pd.DataFrame:
    pooled = {
        classifier: rank_tests.pool_independent_estimates(list(estimates.values()))
        for classifier, estimates in differences.items()
        if estimates
    }
    adjusted = adjust_holm(np.array([estimate.p for estimate in pooled.values()]))
    rows = []
    for (classifier, estimate), p_holm in zip(pooled.items(), adjusted):
        test = [estimate.mean, estimate.ci_low, estimate.ci_high, estimate.p, p_holm]
        rows.append([classifier, reference, *test, len(differences[classifier])])
    return build_table(rows, POOLED_COLUMNS)
