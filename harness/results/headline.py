"""Gather every finding, and write those on the baseline, the panels and the learning curve."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from harness.evaluation.ensemble import AUTO
from harness.evaluation.records import SeriesKey
from harness.metrics.classification import AUC_METRIC, RANKING_METRIC
from harness.metrics.statistical_tests import ALPHA
from harness.preprocessing.feature_sets import (
    BASELINE,
    format_combined_name,
    format_panel_name,
    list_requested_biomarker_sets,
)
from harness.results.findings import Finding, FindingKind, write_findings
from harness.results.formatting import format_estimate, format_p_clause, join_names
from harness.results.validation.findings import write_validation_findings

if TYPE_CHECKING:
    from harness.results.results import Results

FLAT_AUC_GAIN = 0.02


def collect_findings(results: "Results") -> list[Finding]:
    """Return the findings about the whole study, then those about each task."""
    findings = write_findings(results)
    for task in results.tasks:
        findings += _describe_baseline(results, task)
        findings += _describe_panels(results, task)
        findings += _describe_learning_curve(results, task)
    findings += write_validation_findings(results)
    task_order = [None, *results.tasks]
    return sorted(findings, key=lambda finding: task_order.index(finding.task))


def _describe_baseline(results: "Results", task: str) -> Iterator[Finding]:
    if not results.settings.baseline:
        return
    tests = results.feature_set_comparisons
    tests = tests[(tests.task == task) & (tests.b_features == BASELINE)]
    columns = join_names(results.feature_specs[BASELINE].features)
    biomarker_sets = list_requested_biomarker_sets(results.settings)
    for name in biomarker_sets:
        # A set that equals its markers plus the baseline was not run a second time.
        features = format_combined_name(name)
        if features not in results.feature_sets:
            features = name
        own_tests = tests[tests.a_features == features].set_index("metric")
        if own_tests.empty or pd.isna(own_tests.difference[AUC_METRIC]):
            continue
        loss_test = own_tests.loc[RANKING_METRIC]
        combined = SeriesKey(task, features, loss_test.a)
        baseline = SeriesKey(task, BASELINE, loss_test.b)
        is_better = loss_test.better_features == features
        subject = "the biomarkers" if len(biomarker_sets) == 1 else name
        text = (
            f"Adding {subject} to the baseline ({columns}) "
            f"{'improves' if is_better else 'is not shown to improve'} it "
            f"({format_p_clause(loss_test.p_adjusted)} on log loss): "
            f"{_describe_auc_change(results, baseline, combined)}."
        )
        yield Finding(FindingKind.BASELINE, text, task)


def _describe_auc_change(results: "Results", before: SeriesKey, after: SeriesKey) -> str:
    _, splits = results.select_shared_splits([before, after], AUC_METRIC)
    before_auc = results.estimate_score(before, AUC_METRIC, splits).mean
    after_auc = results.estimate_score(after, AUC_METRIC, splits).mean
    change = format_estimate(results.estimate_difference(after, before, AUC_METRIC), signed=True)
    return f"AUC goes from {before_auc:.3f} to {after_auc:.3f}, a change of {change}"


def _describe_panels(results: "Results", task: str) -> Iterator[Finding]:
    tests = results.panel_comparisons
    tests = tests[(tests.task == task) & (tests.metric == RANKING_METRIC) & tests.p_holm.notna()]
    if not (tests["size"] == 1).any():
        return
    tests = tests.set_index("size")
    is_beaten = (tests.p_holm < ALPHA) & (tests.difference < 0)
    full = SeriesKey(task, tests.full_features[1], tests.full_classifier[1])
    scope = f" on {full.features}" if len(results.conclusions[task]) > 1 else ""
    single = next(key for key in results.units if key[:2] == (task, format_panel_name(1)))
    verdict = "beats" if is_beaten[1] else "is not shown to beat"
    text = (
        f"The full model{scope} {verdict} the best single marker "
        f"({format_p_clause(tests.p_holm[1])} on log loss): "
        f"{_describe_auc_change(results, single, full)}."
    )
    larger_panels = is_beaten.drop(1)
    for verb, sizes in {
        "beats": larger_panels.index[larger_panels],
        "is not shown to beat": larger_panels.index[~larger_panels],
    }.items():
        if len(sizes):
            noun = "panel" if len(sizes) == 1 else "panels"
            text += f" It {verb} the {noun} of {join_names([str(size) for size in sizes])}."
    yield Finding(FindingKind.PANELS, text, task)


def _describe_learning_curve(results: "Results", task: str) -> Iterator[Finding]:
    conclusions = results.conclusions[task]
    curve = results.learning_curve
    for conclusion in conclusions:
        is_own = (curve.task == task) & (curve.features == conclusion.features)
        points = curve[is_own & (curve.classifier == (conclusion.representative or AUTO))]
        tested_sizes = points.train_size[points.p.notna()]
        if tested_sizes.empty:
            continue
        full_size = points.train_size.max()
        half_size = tested_sizes[(tested_sizes - full_size / 2).abs().idxmin()]
        half = points[points.train_size == half_size].groupby("metric").first()
        loss, auc = half.loc[RANKING_METRIC], half.loc[AUC_METRIC]
        verdict = "Whether more people would help is not shown"
        if loss.p < ALPHA and loss.gain < 0:
            verdict = "The curve still rises, so more people would probably help"
        elif auc.gain_ci_high < FLAT_AUC_GAIN:
            verdict = "The curve is nearly flat, so more people would probably add little"
        scope = f" on {conclusion.features}" if len(conclusions) > 1 else ""
        text = (
            f"Going from {half_size} to {full_size} training people{scope} changes AUC by "
            f"{auc.gain:+z.3f} [{auc.gain_ci_low:+z.3f}, {auc.gain_ci_high:+z.3f}]. {verdict} "
            f"({format_p_clause(loss.p)} on log loss)."
        )
        yield Finding(FindingKind.LEARNING_CURVE, text, task)
