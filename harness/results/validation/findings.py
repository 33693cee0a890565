"""What the external cohorts show, as sentences about the models that the internal results chose."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.evaluation.records import SeriesKey
from harness.metrics.classification import AUC_METRIC, PRIMARY_METRIC
from harness.metrics.statistical_tests import ALPHA, Estimate
from harness.preprocessing.feature_sets import BASELINE
from harness.results.findings import Finding, FindingKind
from harness.results.formatting import format_estimate, format_p_clause
from harness.results.validation.cohorts import WARNING_PREFIX, Validation
from harness.results.validation.scores import ModelRole, assign_model_roles

if TYPE_CHECKING:
    from harness.results.results import Results


def write_validation_findings(results: "Results") -> list[Finding]:
    """Return each external cohort's warnings, then a finding for each task and cohort."""
    findings = []
    for name, validation in results.validations.items():
        warnings = [note for note in validation.notes if note.startswith(WARNING_PREFIX)]
        if not validation.predictions:
            warnings.append("no model has a score on a new, labelled person.")
        for warning in warnings:
            text = f"External cohort {name}: {warning.removeprefix(WARNING_PREFIX)}"
            findings.append(Finding(FindingKind.VALIDATION, text, is_warning=True))
    for task in results.tasks:
        for validation in results.validations.values():
            text = " ".join(_describe_task(results, validation, task))
            if text:
                findings.append(Finding(FindingKind.VALIDATION, text, task))
    return findings


def _describe_task(results: "Results", validation: Validation, task: str) -> Iterator[str]:
    roles = assign_model_roles(results, validation, task)
    if ModelRole.PRIMARY not in roles.values():
        return
    primary = next(iter(roles))
    yield from _describe_scores(results, validation, primary)
    yield from _describe_baseline_tests(results, validation, list(roles))
    yield from _describe_other_classifiers(results, validation, primary)


def _describe_baseline_tests(
    results: "Results", validation: Validation, keys: list[SeriesKey]
) -> Iterator[str]:
    """Compare the primary model, the first of `keys`, and the best that includes the baseline."""
    primary = keys[0]
    task = primary.task
    tests = results.validation_comparisons
    is_relevant = (tests.cohort == validation.name) & (tests.task == task) & tests.is_control
    tests = tests[is_relevant & (tests.metric == AUC_METRIC)].dropna(subset="difference")
    test_by_key = {SeriesKey(task, row.a_features, row.a): row for row in tests.itertuples()}
    if primary not in test_by_key:
        return
    yield from _describe_baseline(test_by_key[primary])
    combined = next((key for key in keys if key.features.startswith(f"{BASELINE}+")), primary)
    if combined != primary and combined in test_by_key:
        test = test_by_key[combined]
        yield (
            f"The feature set {combined.features} reached {test.a_value:.3f} against the "
            f"baseline's {test.b_value:.3f}: {_format_difference(test)}."
        )


def _describe_scores(results: "Results", validation: Validation, key: SeriesKey) -> Iterator[str]:
    table = results.validation
    is_series = (table[list(key._fields)] == pd.Series(key._asdict())).all(axis=1)
    scores = table[is_series & (table.cohort == validation.name)].set_index("metric")
    auc, accuracy = (
        Estimate(row.value, ci_low=row.ci_low, ci_high=row.ci_high)
        for row in scores.loc[[AUC_METRIC, PRIMARY_METRIC]].itertuples()
    )
    subject = f"In the {scores.people.iloc[0]:,} new people of {validation.name}"
    title = results.get_classifier_title(key.classifier)
    if results.is_panel(key.features):
        title = f"the panel of {results.feature_specs[key.features].panel_size}"
    elif len(results.conclusions[key.task]) > 1:
        title += f" on the feature set {key.features}"
    if np.isnan(auc.mean):
        yield (
            f"{subject}, a class is absent, so there is no AUC; the internal winner, {title}, "
            f"classified {scores.value['accuracy']:.0%} correctly."
        )
        return
    internal_auc = results.estimate_score(key, AUC_METRIC).mean
    yield (
        f"{subject}, the internal winner, {title}, reached an AUC of {format_estimate(auc)} "
        f"({internal_auc:.3f} in cross-validation) and a balanced accuracy of "
        f"{format_estimate(accuracy)}."
    )
    if not auc.ci_low > 0.5:
        yield "That AUC is not clearly better than chance."


def _describe_other_classifiers(
    results: "Results", validation: Validation, primary: SeriesKey
) -> Iterator[str]:
    """Give their range, as the internal winner is often one of several near-equal classifiers."""
    table = results.validation
    is_relevant = (table.cohort == validation.name) & (table.metric == AUC_METRIC)
    is_relevant &= (table.task == primary.task) & (table.features == primary.features)
    is_relevant &= table.classifier.isin(set(results.classifiers) - {primary.classifier})
    aucs = table.value[is_relevant].dropna()
    if len(aucs) > 1:
        yield f"The {len(aucs)} other classifiers had AUCs of {aucs.min():.3f} to {aucs.max():.3f}."


def _describe_baseline(test: Any) -> Iterator[str]:
    subject = "The baseline" if test.b_features == BASELINE else "Demographics"
    verdict = "is not shown to differ"
    if test.p < ALPHA:
        verdict = "did better" if test.difference > 0 else "did worse"
    yield (
        f"{subject} alone reached an AUC of {test.b_value:.3f}, and on the same "
        f"{test.people:,} people the model {verdict}: {_format_difference(test)}."
    )


def _format_difference(test: Any) -> str:
    estimate = Estimate(test.difference, ci_low=test.ci_low, ci_high=test.ci_high)
    text = format_estimate(estimate, signed=True)
    if np.isnan(test.p):
        return text
    return f"{text}, {format_p_clause(test.p)}"
