"""What a study ran, as opposed to what it planned: a series counts once a split has finished."""

from harness import FeatureSetKind, Results, SeriesKey
from harness_reports.formatting import join_with_and
from harness_reports.queries import list_biomarker_sets

INPUTS_BY_CONTROL_KIND = {
    FeatureSetKind.MISSINGNESS: "only which values are missing",
    FeatureSetKind.SITE: "the site or batch alone",
}


def list_finished_keys(results: Results) -> list[SeriesKey]:
    """Return the series that have a held-out score."""
    return [key for key, units in results.units.items() if units]


def list_finished_sets(results: Results) -> list[str]:
    """Return the feature sets, of any kind, that have a held-out score."""
    names = {key.features for key in list_finished_keys(results)}
    return [name for name in results.feature_sets if name in names]


def list_finished_biomarker_sets(results: Results) -> list[str]:
    """Return those of `list_biomarker_sets` that have a held-out score."""
    return [name for name in list_finished_sets(results) if name in list_biomarker_sets(results)]


def list_compared_classifiers(results: Results, task: str | None = None) -> list[str]:
    """Return the classifiers with a score on a biomarker set, in `task` or by default in any."""
    biomarker_sets = list_biomarker_sets(results)
    names = {
        key.classifier
        for key in list_finished_keys(results)
        if key.features in biomarker_sets and task in (None, key.task)
    }
    return [name for name in results.classifiers if name in names]


def describe_control_inputs(results: Results, features: str) -> str:
    """Return what the control `features` predicts from, such as "age and sex alone"."""
    spec = results.feature_specs[features]
    if spec.kind is FeatureSetKind.DEMOGRAPHICS:
        return f"{join_with_and(spec.features)} alone"
    return INPUTS_BY_CONTROL_KIND[spec.kind]
