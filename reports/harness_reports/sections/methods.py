"""A methods text, written from the settings and the steps that ran."""

from collections.abc import Iterator

import numpy as np

from harness import Block, Results, Text
from harness_reports import clinical_methods, references, study_design
from harness_reports.formatting import format_count, join_with_and
from harness_reports.participants import count_subjects, describe_outcome, format_subject_count
from harness_reports.references import Bibliography
from harness_reports.subgroup_tables import list_shown_traits

UNLABELED = -1
DESCRIPTION_BY_DECISION = {
    "balanced": "the largest probability divided by the class's training share",
    "likeliest": "the largest probability",
    "native": "each estimator's own rule",
}


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the paragraphs of the methods that apply, then the references that they cite."""
    if not study_design.list_compared_classifiers(results):
        yield Text("No classifier finished a split, so there is no analysis to describe.")
        return
    bibliography = Bibliography()
    writer_by_title = {
        "Participants": _describe_participants,
        "Outcomes": _describe_outcomes,
        "Design": _describe_design,
        "Preprocessing": _describe_preprocessing,
        "Tuning": _describe_tuning,
        "Incomplete modalities": clinical_methods.describe_incomplete_modalities,
        "Clinical model": clinical_methods.describe_baseline,
        "Panels": clinical_methods.describe_panels,
        "Cut-offs": clinical_methods.describe_cutoffs,
        "Learning curve": clinical_methods.describe_learning_curve,
        "External validation": clinical_methods.describe_validation,
        "Statistics": _describe_statistics,
        "Software": _describe_software,
    }
    for title, write_sentences in writer_by_title.items():
        if text := " ".join(write_sentences(results, bibliography)):
            yield Text(text, title=title)
    yield from bibliography.build_blocks()


def _describe_participants(results: Results, bibliography: Bibliography) -> Iterator[str]:
    is_analysed = np.any([y >= 0 for y in results.labels.values()], axis=0)
    subjects = results.cohort.people["group"][is_analysed]
    adjective = "simulated" if results.settings.demo else ""
    sentence = f"We analysed {format_subject_count(subjects.nunique(), adjective)}"
    read_count = count_subjects(results, "read")
    if read_count > subjects.nunique():
        sentence += f" of the {read_count:,} in the data"
    if len(results.tasks) > 1:
        counts = [
            f"{count_subjects(results, 'analysed', task):,} for {entry.title}"
            for task, entry in results.tasks.items()
        ]
        sentence += f": {join_with_and(counts)}"
    yield f"{sentence}."
    if subjects.duplicated().any():
        yield (
            f"They had {len(subjects):,} rows. In tuning, calibration and scoring, rows were "
            "weighted so that each person counted once; the estimators were fitted on rows."
        )

    for task, entry in results.tasks.items():
        names = study_design.list_compared_classifiers(results, task)
        names = [name for name in names if results.classifiers[name].unlabeled]
        count = results.cohort.people["group"][results.labels[task] == UNLABELED].nunique()
        if names and count:
            titles = join_with_and([results.get_classifier_title(name) for name in names])
            unlabeled = format_subject_count(count, "unlabeled")
            yield f"On {entry.title}, {titles} also used up to {unlabeled}."


def _describe_outcomes(results: Results, bibliography: Bibliography) -> Iterator[str]:
    for task, entry in results.tasks.items():
        if outcome := " ".join(describe_outcome(results, task)):
            yield f"{entry.title}: {outcome}"


def _describe_design(results: Results, bibliography: Bibliography) -> Iterator[str]:
    classifiers = []
    for name in study_design.list_compared_classifiers(results):
        reference = results.classifiers[name].citation
        citation = f" {bibliography.cite(reference)}" if reference else ""
        classifiers.append(results.get_classifier_title(name) + citation)
    tasks = join_with_and([task.title for task in results.tasks.values()])
    yield f"We evaluated {'; '.join(classifiers)} on {tasks}."

    feature_sets = []
    for name in study_design.list_finished_biomarker_sets(results):
        feature_count = len(results.feature_specs[name].features)
        feature_sets.append(f"'{name}' ({format_count(feature_count, 'feature')})")
    subject = "set was" if len(feature_sets) == 1 else "sets were"
    yield f"The feature {subject} {join_with_and(feature_sets)}."
    for name in filter(results.is_control, study_design.list_finished_sets(results)):
        inputs = study_design.describe_control_inputs(results, name)
        yield f"The control '{name}' used {inputs}."
    if protocol := results.settings.protocol:
        yield f"We started from the {protocol!r} protocol, and did not tune what it fixes."
    yield from _describe_splits(results)


def _describe_splits(results: Results) -> Iterator[str]:
    settings = results.settings
    people = results.cohort.people
    if settings.split_column:
        yield f"Each value of {settings.split_column} was held out in turn."
    else:
        repeats = "once" if settings.repeats == 1 else f"{settings.repeats} times"
        yield f"Stratified {settings.folds}-fold cross-validation was run {repeats}."
    yield "Every split was by person, and all classifiers and feature sets shared the splits."
    if settings.group:
        yield f"People with the same {settings.group} stayed in one fold."
    elif people["cluster"].nunique() < people["group"].nunique():
        yield "People who were related, or had nearly identical values, stayed in one fold."


def _describe_preprocessing(results: Results, bibliography: Bibliography) -> Iterator[str]:
    names = study_design.list_finished_sets(results)
    names = [name for name in names if not results.is_control(name)]
    specs = [results.feature_specs[name] for name in names]
    features = {feature for spec in specs for feature in spec.features}
    if censored_count := len(features & results.cohort.censored.keys()):
        yield (
            f"Before splitting, values beyond an unstated assay limit in "
            f"{format_count(censored_count, 'feature')} were set just outside the measured range."
        )
    divisor_by_feature = {name: by for spec in specs for name, by in spec.divisors.items()}
    if divisor_by_feature:
        divisors = join_with_and(sorted(set(divisor_by_feature.values())))
        yield f"We divided {format_count(len(divisor_by_feature), 'feature')} by {divisors}."
    yield "Each step was fitted on the labelled training rows of each outer and inner fold alone."

    names_by_description: dict[str, list[str]] = {}
    for name in names:
        clauses = [step.description for step in results.feature_sets[name].steps]
        names_by_description.setdefault("; ".join(clauses), []).append(f"'{name}'")
    for description, set_names in names_by_description.items():
        if len(names_by_description) == 1:
            yield f"In order: {description}."
        else:
            yield f"For {join_with_and(set_names)}, in order: {description}."
    if any(spec.harmonized for spec in specs):
        yield (
            f"ComBat {bibliography.cite(references.COMBAT)} ran without covariates. It did not "
            "protect the effects of diagnosis, age or sex, so any true difference between the "
            "people of different sites or batches was removed too."
        )


def _describe_tuning(results: Results, bibliography: Bibliography) -> Iterator[str]:
    settings = results.settings
    if settings.trials:
        yield (
            f"Within each split, each classifier had {format_count(settings.trials, 'trial')} of "
            f"Optuna's TPE sampler {bibliography.cite(references.OPTUNA)} on three inner folds, "
            "minimising the class-balanced log loss. Only the best third after the first inner "
            "fold went on to the others."
        )
    else:
        yield "Classifiers ran with their default hyperparameters, without tuning."
    yield (
        "Scores were calibrated on the inner out-of-fold predictions with a temperature and a bias "
        f"per class, and people were classified by {DESCRIPTION_BY_DECISION[settings.decision]}."
    )
    finished_keys = study_design.list_finished_keys(results)
    if any(key.classifier in results.combined_titles for key in finished_keys):
        yield (
            "In each split, the inner folds' choice ('auto') is the classifier with the lowest "
            "inner loss, and the ensemble is a mean of the classifiers' log probabilities, with "
            "weights that fall exponentially with that loss, recalibrated on the inner folds."
        )
        if settings.decision == "native":
            yield f"The ensemble classified people by {DESCRIPTION_BY_DECISION['balanced']}."


def _describe_statistics(results: Results, bibliography: Bibliography) -> Iterator[str]:
    settings = results.settings
    yield "We report means over splits, and compare classifiers on the splits that they share."
    correction = (
        "Nadeau and Bengio's correction for overlapping training sets "
        f"{bibliography.cite(references.CORRECTED_T_TEST)}"
    )
    if settings.split_column:
        yield (
            "Their 95% intervals and tests come from a bootstrap of the held-out people. Where "
            f"many splits differ by more than their people explain, t tests with {correction} are "
            "used instead."
        )
    else:
        yield f"Their 95% intervals and paired t tests use {correction}."
    if results.ranking.duplicated(["task", "features"]).any():
        yield (
            "Classifiers were ranked on the class-balanced log loss. Of k classifiers, one was "
            "ruled out as the best if any other beat it in a one-sided test at 0.05/(k − 1), as in "
            f"multiple comparisons with the best {bibliography.cite(references.BEST_SET)}."
        )
    if len(results.comparisons):
        yield (
            "Other paired tests are two-sided, with Holm's adjustment "
            f"{bibliography.cite(references.HOLM)} within each task, metric and question (which "
            "classifier, which feature set, or whether one control suffices)."
        )
    if list_shown_traits(results):
        yield (
            "Subgroups were scored on the pooled held-out predictions, with Wilson intervals at "
            "the sample size implied by a cluster-robust variance, which for AUC extends DeLong's "
            f"{bibliography.cite(references.DELONG)}."
        )
    if len(results.permutations):
        within = f" with the same {settings.split_column}" if settings.split_column else ""
        yield (
            "For one-sided, unadjusted tests against chance, preprocessing, tuning and fitting "
            f"were repeated on {format_count(settings.permutations, 'permutation')} of the labels "
            f"between people{within}."
        )
    if len(results.importance):
        yield (
            f"SHAP values {bibliography.cite(references.SHAP)} of the calibrated probabilities "
            "were estimated by antithetic permutation, for up to 20 held-out rows per split of "
            "the first repeat, and the classifiers' ranks of the features were averaged."
        )
    if len(results.failures):
        missing_units = format_count(len(results.failures), "planned unit")
        yield f"{missing_units} did not finish; means and tests use those that did."


def _describe_software(results: Results, bibliography: Bibliography) -> Iterator[str]:
    packages = []
    for package, versions in results.versions.items():
        packages.append(f"{package} {join_with_and(versions)}")
    if packages:
        yield f"The units were computed with {'; '.join(packages)}."
    if any(len(versions) > 1 for versions in results.versions.values()):
        yield "A package has several versions if the study was resumed after an update."
    citation = bibliography.cite(references.SCIKIT_LEARN)
    yield f"The estimators follow scikit-learn's interface {citation}."
    yield (
        f"The seed was {results.settings.seed}, and the data's fingerprint is "
        f"{results.data_fingerprint}."
    )
