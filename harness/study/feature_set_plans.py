"""The feature sets of a study, with their preprocessing steps and their classifiers."""

from dataclasses import dataclass, replace

from harness.data.cohort import ALL_FEATURES, Cohort, parse_feature_set
from harness.exceptions import InputError
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.preprocessing import CONTROL_NAMES, FeatureSpec, PreprocessingStep
from harness.plugin_api.registry import Registry
from harness.preprocessing.feature_sets import (
    BASELINE,
    build_feature_spec,
    find_control_feature_sets,
    format_combined_name,
    format_panel_name,
    list_requested_biomarker_sets,
)
from harness.preprocessing.pipeline import select_steps
from harness.settings import Settings
from harness.utils.formatting import format_item_list

LOGISTIC_CLASSIFIER = "lr"  # Of the controls and the panels.


@dataclass(frozen=True)
class FeatureSetPlan:
    """A feature set's `spec`, its preprocessing `steps`, and the `classifiers` that run on it."""

    spec: FeatureSpec
    steps: list[PreprocessingStep]
    classifiers: list[Classifier]


def normalize_feature_set(feature_set: str, cohort: Cohort) -> str:
    """Return the name with its modalities spelled as in the cohort, in the order given."""
    if feature_set.casefold() in (ALL_FEATURES, *CONTROL_NAMES):
        return feature_set.casefold()
    modalities = parse_feature_set(feature_set, cohort.modalities)
    name_by_spelling = {name.casefold(): name for name in modalities}
    names = [name_by_spelling[part.strip().casefold()] for part in feature_set.split("+")]
    return "+".join(dict.fromkeys(names))


def plan_feature_sets(
    cohort: Cohort, classifiers: list[Classifier], settings: Settings, registry: Registry
) -> dict[str, FeatureSetPlan]:
    """Return the requested sets, then those that add the baseline, the panels and the controls."""
    biomarker_sets = list_requested_biomarker_sets(settings)
    _check_name_collisions(biomarker_sets, settings)
    classifiers_by_set = dict.fromkeys(biomarker_sets, classifiers)
    for name in biomarker_sets:
        if settings.baseline and not _equals_combined_set(cohort, name, settings):
            classifiers_by_set[format_combined_name(name)] = classifiers
    if LOGISTIC_CLASSIFIER in registry.classifiers:
        names = [*_list_panels(cohort, settings), *find_control_feature_sets(cohort, settings)]
        for name in names:
            classifiers_by_set[name] = [registry.classifiers[LOGISTIC_CLASSIFIER]]
    for name in settings.features:
        if name not in classifiers_by_set:
            raise InputError(
                f"--features {name}: this table has no such control. It needs an age, sex or "
                "education column outside --baseline (demographics), missing values (missingness), "
                "or several sites that are not the --split-column (site)."
            )
    plans = {}
    for name, set_classifiers in classifiers_by_set.items():
        spec = build_feature_spec(cohort, name, settings)
        steps = select_steps(registry.preprocessors, spec, settings.preprocessors)
        plans[name] = FeatureSetPlan(spec, steps, set_classifiers)
    return plans


def _check_name_collisions(biomarker_sets: list[str], settings: Settings) -> None:
    reserved_names = [format_panel_name(size) for size in settings.panel]
    if settings.baseline:
        reserved_names.append(BASELINE)
    for name in biomarker_sets:
        if set(name.split("+")) & set(reserved_names):
            raise InputError(
                f"--features {name}: --baseline or --panel needs that name. Give its columns "
                "another with --modality NAME=GLOB."
            )


def _equals_combined_set(cohort: Cohort, feature_set: str, settings: Settings) -> bool:
    """Return whether `feature_set` is already its markers plus the whole baseline."""
    spec = build_feature_spec(cohort, feature_set, settings)
    combined_spec = build_feature_spec(cohort, format_combined_name(feature_set), settings)
    return spec.select is None and set(spec.features) == set(combined_spec.features)


def _list_panels(cohort: Cohort, settings: Settings) -> list[str]:
    if not settings.panel:
        return []
    if not list_requested_biomarker_sets(settings):
        raise InputError("--panel needs markers, but --features names only controls.")
    largest_size = max(settings.panel)
    markers = build_feature_spec(cohort, format_panel_name(largest_size), settings).features
    if largest_size > len(markers):
        raise InputError(
            f"--panel {largest_size}: there are only {len(markers)} markers, since age, sex, "
            "education and the baseline's columns do not count. Ask for a smaller panel."
        )
    return [format_panel_name(size) for size in settings.panel]


def note_unadjustable_features(cohort: Cohort, feature_sets: dict[str, FeatureSetPlan]) -> Cohort:
    """Return `cohort` with a warning about the features that adjustment drops."""
    names: list[str] = []
    for plan in feature_sets.values():
        names += plan.spec.unadjustable
    if not names:
        return cohort
    warning = (
        f"--confounds and --harmonize cannot adjust {format_item_list(dict.fromkeys(names))}, so "
        "the models do not use them."
    )
    return replace(cohort, warnings=[*cohort.warnings, warning])
