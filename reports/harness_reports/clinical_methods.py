"""The paragraphs of the methods text that only some studies have."""

from collections.abc import Iterator

from harness import Results
from harness_reports import references
from harness_reports.formatting import format_percentage, join_with_and
from harness_reports.participants import count_subjects, format_subject_count
from harness_reports.references import Bibliography
from harness_reports.study_design import (
    list_compared_classifiers,
    list_finished_biomarker_sets,
    list_finished_sets,
)

BASELINE = "baseline"
FUSION = "fusion"


def describe_baseline(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on `--baseline`."""
    if not results.settings.baseline or BASELINE not in list_finished_sets(results):
        return
    columns = join_with_and(results.feature_specs[BASELINE].features)
    yield f"The clinical model ('{BASELINE}') was a logistic regression on {columns}."
    for name in list_finished_biomarker_sets(results):
        if name.startswith(f"{BASELINE}+"):
            yield f"The feature set '{name}' adds those columns to '{name.partition('+')[2]}'."
    yield "The gain from adding the biomarkers to that model was tested on the same splits."


def describe_panels(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on `--panel`."""
    specs = [results.feature_specs[name] for name in list_finished_sets(results)]
    panel_specs = [spec for spec in specs if spec.panel_size]
    if not panel_specs:
        return
    sizes = sorted(spec.panel_size or 0 for spec in panel_specs)
    yield (
        f"Panels were logistic regressions on {join_with_and([str(size) for size in sizes])} of "
        f"the {len(panel_specs[0].features):,} candidate markers, with a fixed, weak ridge penalty."
    )
    yield (
        "The markers were selected anew within each outer and inner training fold, so a panel's "
        "score estimates that of the selection procedure. The final panels were selected and "
        "fitted on everyone analysed."
    )


def describe_incomplete_modalities(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on `--keep-incomplete`."""
    if results.availability.empty:
        return
    yield "People who lacked a whole modality were kept."
    if FUSION in list_compared_classifiers(results):
        yield (
            f"{results.get_classifier_title(FUSION)} fitted one model per modality on those who "
            "had it, and added their weighted log odds; an absent modality added zero."
        )
    yield "Held-out predictions were also scored within each pattern of available modalities."


def describe_cutoffs(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on the cut-offs of the two-class tasks."""
    if results.cutoffs.empty:
        return
    settings = results.settings
    sensitivity = format_percentage(settings.sensitivity)
    specificity = format_percentage(settings.specificity)
    yield (
        f"In two-class tasks, cut-offs for {sensitivity} sensitivity and for "
        f"{specificity} specificity were chosen on the inner out-of-fold "
        "predictions of each split, and applied to its held-out people. Used together, they make "
        "a result between them intermediate."
    )
    yield (
        "Their intervals are Wilson intervals at an effective sample size that allows for "
        "repeated predictions and for the variation of the cut-off between splits. Held-out "
        "variances were doubled, because each held-out person trains the other splits' models."
    )
    if settings.prevalence:
        prevalences = join_with_and([format_percentage(share) for share in settings.prevalence])
        yield f"Predictive values at a prevalence of {prevalences} follow from Bayes' rule."
    yield (
        f"Decision curves {bibliography.cite(references.DECISION_CURVES)}, the calibration slope "
        "and intercept, and the precision-recall AUC use the pooled held-out predictions."
    )


def describe_learning_curve(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on `--learning-curve`."""
    if results.learning_curve.empty:
        return
    yield (
        "Preprocessing, tuning and fitting were repeated on nested, stratified subsamples of a "
        "quarter, a half and three quarters of each split's training people, and scored on the "
        "same held-out people. A size too small for tuning was left out."
    )


def describe_validation(results: Results, bibliography: Bibliography) -> Iterator[str]:
    """Yield the sentences on the external cohorts."""
    sentences = []
    for name in results.validations:
        counts = []
        for task, entry in results.tasks.items():
            if count := count_subjects(results, "analysed", task, name):
                counts.append(f"{format_subject_count(count)} for {entry.title}")
        if counts:
            sentences.append(f"From {name} we scored {join_with_and(counts)}.")
    if not sentences:
        return
    yield (
        "The final models were tuned and fitted on everyone analysed, and then applied to external "
        "data with no refitting or recalibration, and with any cut-offs unchanged."
    )
    yield from sentences
    yield "People recognised from the training cohort were not scored."
    yield (
        "The primary model was the winner of the internal comparison. Scores have percentile "
        "intervals from a bootstrap of the external people, or Wilson intervals if they were "
        "perfect. Models were compared on the same people with DeLong's test "
        f"{bibliography.cite(references.DELONG)} for AUC, and its analogue for balanced accuracy."
    )
