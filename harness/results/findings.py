"""A study's conclusions as sentences, for the terminal and the report."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from harness.evaluation.ensemble import AUTO, ENSEMBLE
from harness.evaluation.records import SeriesKey
from harness.metrics.statistical_tests import ALPHA
from harness.plugin_api.preprocessing import FeatureSetKind
from harness.results.conclusions import Conclusion, ControlVerdict
from harness.results.formatting import format_estimate, join_names
from harness.utils.formatting import format_item_list

if TYPE_CHECKING:
    from harness.results.results import Results

CONTROL_TITLES = {
    FeatureSetKind.DEMOGRAPHICS: "demographics",
    FeatureSetKind.MISSINGNESS: "the pattern of missing values",
    FeatureSetKind.SITE: "the site",
}
QUICK_TEXT = (
    "This was a --quick study, with fewer splits and trials. It detects only large differences, so "
    "run it again without --quick before reporting it."
)


class FindingKind(StrEnum):
    """The question that a finding answers."""

    WINNER = "winner"
    MARGIN = "margin"
    BEST_SET = "best set"
    POWER = "power"
    HINDSIGHT = "hindsight"
    REFERENCE = "reference"
    FEATURE_SETS = "feature sets"
    CONTROLS = "controls"
    BASELINE = "baseline"
    PANELS = "panels"
    LEARNING_CURVE = "learning curve"
    VALIDATION = "validation"
    THRESHOLD = "threshold"
    INCOMPLETE = "incomplete"
    QUICK = "quick"


@dataclass(frozen=True)
class Finding:
    """One or two sentences of plain text.

    Attributes
    ----------
    kind : FindingKind
    text : str
        It does not name the task. If the study has several biomarker sets, the first finding about
        each, of the kind `WINNER`, names it.
    task, features : str, optional
        None if the finding concerns the whole study, or the whole task.
    is_warning : bool
        It is a reason for caution, and deserves emphasis.
    """

    kind: FindingKind
    text: str
    task: str | None = None
    features: str | None = None
    is_warning: bool = False


def write_findings(results: "Results") -> list[Finding]:
    """Return the findings about the whole study, then those about each task."""
    findings = []
    if results.settings.quick:
        findings.append(Finding(FindingKind.QUICK, QUICK_TEXT, is_warning=True))
    for task, conclusions in results.conclusions.items():
        if not conclusions:
            text = "No classifier has a score on a split that holds out every class."
            findings.append(Finding(FindingKind.INCOMPLETE, text, task, is_warning=True))
        for conclusion in conclusions:
            findings += _describe_conclusion(results, conclusion)
        if len(conclusions) > 1:
            findings.append(Finding(FindingKind.FEATURE_SETS, _compare_sets(results, task), task))
    return findings


def _describe_conclusion(results: "Results", conclusion: Conclusion) -> Iterator[Finding]:
    writers = {
        FindingKind.WINNER: _describe_winner,
        FindingKind.MARGIN: _describe_margin,
        FindingKind.BEST_SET: _describe_best_set,
        FindingKind.POWER: _describe_power,
        FindingKind.REFERENCE: _describe_reference,
        FindingKind.HINDSIGHT: _describe_hindsight,
        FindingKind.CONTROLS: _describe_controls,
        FindingKind.THRESHOLD: _describe_threshold,
        FindingKind.INCOMPLETE: _describe_missing_splits,
    }
    warning_kinds = {FindingKind.THRESHOLD, FindingKind.INCOMPLETE}
    if conclusion.control_verdict is ControlVerdict.NOT_SHOWN:
        warning_kinds.add(FindingKind.CONTROLS)
    for kind, write_sentences in writers.items():
        text = " ".join(write_sentences(results, conclusion))
        if text:
            yield Finding(kind, text, conclusion.task, conclusion.features, kind in warning_kinds)


def _join_titles(results: "Results", classifiers: Iterable[str]) -> str:
    return join_names([results.get_classifier_title(name) for name in classifiers])


def _describe_winner(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    title = results.get_classifier_title(conclusion.winner)
    if len(results.conclusions[conclusion.task]) > 1:
        title = f"On the feature set {conclusion.features}, {title}"
    verb = "ranked first, with" if conclusion.runner_up else "reached"
    score = format_estimate(conclusion.score)
    chance = 1 / len(results.tasks[conclusion.task].classes)
    yield f"{title} {verb} a balanced accuracy of {score}, where chance is {chance:.2f}."
    if not conclusion.score.ci_low > chance:
        yield "That is not clearly better than chance."


def _describe_margin(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    if not (conclusion.runner_up and conclusion.margin and conclusion.accuracy_margin):
        return
    title = results.get_classifier_title(conclusion.runner_up)
    margin = format_estimate(conclusion.margin)
    accuracy_margin = format_estimate(conclusion.accuracy_margin, signed=True)
    yield (
        f"Its lead over the runner-up, {title}, is {margin} in class-balanced log loss, which "
        f"decides the ranks, and {accuracy_margin} in balanced accuracy."
    )


def _describe_best_set(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    if conclusion.runner_up is None:
        return
    if not conclusion.ruled_out:
        yield "No classifier is ruled out as the best."
        return
    yield f"Ruled out as the best: {_join_titles(results, conclusion.ruled_out)}."
    rivals = [name for name in conclusion.best_set if name != conclusion.winner]
    if rivals:
        yield f"Not ruled out: {_join_titles(results, rivals)}."


def _describe_power(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    chance_loss = np.log(len(results.tasks[conclusion.task].classes))
    if conclusion.detectable_loss >= chance_loss:
        yield "This study has too few splits or people to detect any difference reliably."
    elif conclusion.detectable_loss > 0:
        yield (
            f"The smallest difference that this study could reliably have detected is about "
            f"{conclusion.detectable_loss:.3f} in log loss, or roughly "
            f"{conclusion.detectable_accuracy:.3f} in balanced accuracy."
        )


def _describe_reference(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    tests = results.reference_comparisons
    is_relevant = (tests.task == conclusion.task) & (tests.features == conclusion.features)
    is_relevant &= (tests.metric == results.ranking_metric) & tests.p_holm.notna()
    tests = tests[is_relevant & tests.classifier.isin(results.classifiers)]
    if tests.empty:
        return
    title = results.get_classifier_title(tests.reference.iloc[0])
    significant = tests[tests.p_holm < ALPHA]
    worse = _join_titles(results, significant.classifier[significant.difference > 0])
    better = _join_titles(results, significant.classifier[significant.difference < 0])
    if worse:
        yield f"The reference, {title}, did better than {worse}."
    if better:
        yield f"The reference, {title}, did worse than {better}."
    if significant.empty:
        yield f"No classifier is shown to differ from the reference, {title}."


def _describe_hindsight(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    if conclusion.representative != AUTO:
        return
    keys = [SeriesKey(conclusion.task, conclusion.features, name) for name in (AUTO, ENSEMBLE)]
    auto, ensemble = (results.estimate_score(key, splits=conclusion.splits) for key in keys)
    if auto.split_count == len(conclusion.splits):
        yield (
            f"A winner is picked in hindsight: choosing on training data alone gave a balanced "
            f"accuracy of {auto.mean:.3f}, and the ensemble {ensemble.mean:.3f}."
        )


def _describe_controls(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    if conclusion.beaten_controls:
        controls = _join_controls(results, conclusion.task, conclusion.beaten_controls)
        if conclusion.control_verdict is ControlVerdict.BEATS_ALL:
            yield f"The biomarkers beat every control: {controls}."
        else:
            yield f"The biomarkers beat {controls}."
    if conclusion.unbeaten_controls:
        controls = _join_controls(results, conclusion.task, conclusion.unbeaten_controls)
        yield f"The biomarkers are not shown to beat {controls}."


def _get_control_title(results: "Results", features: str) -> str:
    """Return the name of a control within a sentence."""
    kind = results.feature_sets[features].kind
    if kind is FeatureSetKind.DEMOGRAPHICS and features != kind:
        return "the baseline"
    has_apoe = results.cohort.baseline and not results.settings.baseline
    if kind is FeatureSetKind.DEMOGRAPHICS and has_apoe:
        return "demographics with APOE"
    return CONTROL_TITLES[kind]


def _join_controls(results: "Results", task: str, controls: Iterable[str]) -> str:
    descriptions = []
    for features in controls:
        title = _get_control_title(results, features)
        key = next(key for key in results.units if (key.task, key.features) == (task, features))
        mean = results.estimate_score(key).mean
        score = "no score" if np.isnan(mean) else f"balanced accuracy {mean:.3f}"
        descriptions.append(f"{title} alone ({score})")
    return join_names(descriptions)


def _describe_threshold(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    if not conclusion.shifted_splits:
        return
    shifts = results.threshold_shifts.set_index([*SeriesKey._fields, "split"])
    descriptions = []
    for split in conclusion.shifted_splits:
        key = (conclusion.task, conclusion.features, conclusion.winner, split)
        auc, accuracy = shifts.auc[key], shifts.balanced_accuracy[key]
        descriptions.append(f"{split} (AUC {auc:.3f}, balanced accuracy {accuracy:.3f})")
    yield (
        f"AUC holds up but the threshold does not where {results.settings.split_column} is "
        f"{format_item_list(descriptions, 5)}. The model would need recalibrating there."
    )


def _describe_missing_splits(results: "Results", conclusion: Conclusion) -> Iterator[str]:
    shared_count = len(conclusion.splits)
    split_count = len(results.tasks[conclusion.task].splits)
    if shared_count < split_count:
        yield (
            f"These figures use the {shared_count} of {split_count} splits in which every ranked "
            "classifier has a score."
        )
    if conclusion.unranked:
        yield f"Too few splits finished to rank {_join_titles(results, conclusion.unranked)}."
    excluded = [
        key.classifier
        for key in results.excluded_members
        if (key.task, key.features) == (conclusion.task, conclusion.features)
    ]
    if excluded:
        titles = _join_titles(results, excluded)
        yield f"The inner folds' choice and the ensemble leave out {titles}."


def _compare_sets(results: "Results", task: str) -> str:
    tests = results.feature_set_comparisons
    tests = tests[(tests.task == task) & (tests.metric == results.ranking_metric)]
    tests = tests[~tests.is_control & (tests.better_features != "")]
    if tests.empty:
        return "No feature set is shown to be better than another."
    worse_features = tests.a_features.mask(
        tests.a_features == tests.better_features, tests.b_features
    )
    sentences = [
        f"The feature set {better} did better than {join_names(worse.tolist())}."
        for better, worse in worse_features.groupby(tests.better_features, sort=False)
    ]
    return " ".join(sentences)
