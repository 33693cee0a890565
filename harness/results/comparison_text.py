"""The findings and the notes of a comparison across studies."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from harness.metrics.rank_tests import FriedmanResult
from harness.metrics.statistical_tests import ALPHA
from harness.plugin_api.metric import Metric
from harness.results.formatting import join_names
from harness.results.results import Results
from harness.utils.formatting import format_flag, format_item_list

# The settings that can change the order of classifiers, and do not merely describe a table.
COMPARED_SETTINGS = (
    "protocol",
    "folds",
    "repeats",
    "split_column",
    "trials",
    "decision",
    "scaling",
    "max_missing",
    "select",
    "select_spares",
    "harmonize",
    "preprocessors",
)


def describe_ranks(
    ranks: pd.DataFrame, friedman: FriedmanResult, metric: Metric, titles: Mapping[str, str]
) -> Iterator[str]:
    """Yield sentences on the best mean rank, and on who is significantly behind it."""
    mean_ranks = ranks.set_index("classifier").mean_rank.dropna().rename(titles)
    best_rank = mean_ranks.min()
    leaders = join_names(mean_ranks.index[mean_ranks == best_rank].tolist())
    data_set_count = f"{friedman.problem_count} data set"
    if friedman.problem_count > 1:
        data_set_count += "s"
    yield (
        f"{leaders} had the best mean rank, {best_rank:.2f} of {friedman.classifier_count}, "
        f"over {data_set_count} ({metric.title})."
    )
    if min(friedman.problem_count, friedman.classifier_count) < 2:
        yield "A test of the ranks needs at least two independent data sets and two classifiers."
        return
    p_text = "p < 0.001" if friedman.p < 0.001 else f"p = {friedman.p:.3f}"
    if friedman.p >= ALPHA:
        yield f"The ranks differ no more than chance allows (Friedman test, {p_text})."
        return
    yield f"The ranks differ more than chance allows (Friedman test, {p_text})."
    is_behind = mean_ranks - best_rank > friedman.critical_difference
    behind = join_names(mean_ranks.index[is_behind].tolist()) or "none"
    yield (
        f"Behind the best by more than the critical difference of "
        f"{friedman.critical_difference:.2f}: {behind}."
    )


def describe_reference(
    pooled_differences: pd.DataFrame, reference: str, metric: Metric, titles: Mapping[str, str]
) -> Iterator[str]:
    """Yield sentences on who differs from `reference`, pooled over the data sets."""
    if pooled_differences.empty:
        return
    significant = pooled_differences[pooled_differences.p_holm < ALPHA]
    subject = f"Pooled over the data sets, the reference, {titles[reference]},"
    if significant.empty:
        yield f"{subject} is not shown to differ from any other classifier."
    is_better = (significant.difference > 0) == metric.greater_is_better
    for verdict, others in (("better", significant[~is_better]), ("worse", significant[is_better])):
        if not others.empty:
            other_titles = join_names([titles[name] for name in others.classifier])
            yield f"{subject} did {verdict} than {other_titles}."


def describe_overlaps(groups: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield a note for each group of studies that counts as one data set."""
    for names in groups:
        if len(names) > 1:
            yield f"{join_names(names)} share subjects, so they count as one data set."


def describe_missing_cells(
    scores: pd.DataFrame, ranked_cells: pd.DataFrame, titles: Mapping[str, str]
) -> Iterator[str]:
    """Yield notes on the NaN cells of `scores`, and on what `ranked_cells` therefore lacks."""
    for name in scores.columns[scores.isna().any()]:
        data_sets = format_item_list(scores.index[scores[name].isna()], len(scores))
        consequence = "" if name in ranked_cells else ", so it takes no rank"
        yield f"{titles[name]} has no complete score on {data_sets}{consequence}."
    omitted = scores.index.difference(ranked_cells.index, sort=False)
    if len(omitted) > 0:
        yield f"The ranks leave out {format_item_list(omitted, len(omitted))}, for missing cells."


def describe_partial_studies(studies: Mapping[str, Results]) -> Iterator[str]:
    """Yield notes on the studies that lack units, were run with --quick, or are simulated."""
    unfinished = [name for name, results in studies.items() if len(results.failures) > 0]
    if unfinished:
        yield f"Units are missing in {join_names(unfinished)}, so fewer splits may be compared."
    quick = [name for name, results in studies.items() if results.settings.quick]
    if quick:
        yield f"Run with --quick, and so with fewer splits and trials: {join_names(quick)}."
    simulated = [name for name, results in studies.items() if results.settings.demo]
    if simulated:
        yield f"Simulated, so that the scores say nothing about patients: {join_names(simulated)}."


def describe_unlike_settings(studies: Mapping[str, Results]) -> Iterator[str]:
    """Yield a note for each setting, and each classifier's code, that differs between studies."""
    for setting in COMPARED_SETTINGS:
        names_by_value = defaultdict(list)
        for name, results in studies.items():
            names_by_value[_format_value(getattr(results.settings, setting))].append(name)
        if len(names_by_value) > 1:
            parts = [f"{value} in {', '.join(names)}" for value, names in names_by_value.items()]
            yield f"{format_flag(setting)} differs: {'; '.join(parts)}."

    digests = defaultdict(set)
    for results in studies.values():
        for name, entry in results.classifiers.items():
            digests[name].add(entry.code)
    changed = [name for name, codes in digests.items() if len(codes) > 1]
    if changed:
        yield f"The code of {join_names(changed)} differs between the studies."


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value) or "unset"
    return "unset" if value is None else str(value)
