"""Whether the scores could come from demographics, missing values, the site, or chance."""

from collections.abc import Iterator

from harness import Block, FeatureSetKind, Results, SeriesKey, Table, Text
from harness_reports import queries, study_design
from harness_reports.formatting import (
    format_difference,
    format_p_value,
    format_series_label,
    join_with_and,
)
from harness_reports.subgroup_tables import build_subgroup_table, list_shown_traits
from harness_reports.tables import build_table


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the tests against the controls and against shuffled labels, and the subgroups."""
    if results.feature_set_comparisons["is_control"].any():
        yield Text(" ".join(_describe_controls(results)))
        yield _build_control_table(results)
    if len(results.permutations):
        yield _build_permutation_table(results)
    for trait in list_shown_traits(results):
        yield build_subgroup_table(results, trait)


def _describe_controls(results: Results) -> Iterator[str]:
    yield "A control shows what can be predicted without the biomarkers under study."
    controls = list(filter(results.is_control, study_design.list_finished_sets(results)))
    for name in controls:
        yield f"The control '{name}' uses {study_design.describe_control_inputs(results, name)}."
    yield "The biomarkers are shown to add something only if they beat every control."
    kinds = [results.feature_sets[name].kind for name in controls]
    clinical_controls = [
        name for name, kind in zip(controls, kinds) if kind is FeatureSetKind.DEMOGRAPHICS
    ]
    yield from _describe_shared_columns(results, clinical_controls)


def _describe_shared_columns(results: Results, controls: list[str]) -> Iterator[str]:
    # The default control calls a column by its role, such as "sex" for PTGENDER.
    roles = results.cohort.roles
    names = [name for control in controls for name in results.feature_specs[control].features]
    columns = dict.fromkeys(roles.get(name, name) for name in names)
    for name in study_design.list_finished_biomarker_sets(results):
        features = set(results.feature_specs[name].features)
        shared = [column for column in columns if column in features]
        if shared:
            yield f"The feature set '{name}' includes {join_with_and(shared)} too."


def _build_control_table(results: Results) -> Table:
    summary = queries.index_summary(results)
    rows = []
    for test in results.feature_set_comparisons.itertuples():
        if not test.is_control or test.metric != results.ranking_metric:
            continue
        biomarker_key = SeriesKey(test.task, test.a_features, test.a)
        control_key = SeriesKey(test.task, test.b_features, test.b)
        rows.append(
            [
                results.tasks[test.task].title,
                test.a_features,
                test.b_features,
                summary[biomarker_key, results.primary_metric].mean,
                summary[control_key, results.primary_metric].mean,
                format_difference(test),
                format_p_value(test.p_adjusted),
                "yes" if test.better_features == test.a_features else "not shown",
            ]
        )
    header = ["Task", "Feature set", "Control", "Score of the set", "Score of the control"]
    header += ["Difference in loss", "Adjusted p", "Beats the control"]
    caption = (
        "The biomarkers against each control. A feature set is represented by the classifier "
        "that its inner folds chose, and scores are balanced accuracy. The test is on the "
        "class-balanced log loss: a negative difference (95% interval) favours the biomarkers."
    )
    return build_table("controls", caption, header, rows, folded=False, key_column_count=3)


def _build_permutation_table(results: Results) -> Table:
    rows = []
    for test in results.permutations.itertuples():
        if test.metric != results.primary_metric:
            continue
        task_title = results.tasks[test.task].title
        label = format_series_label(results, test.features, test.classifier)
        scores = [test.observed, test.null_mean, test.null_95]
        rows.append([task_title, label, *scores, test.permutations, format_p_value(test.p)])
    header = ["Task", "Classifier", "Observed", "Shuffled, mean", "Shuffled, 95th percentile"]
    header += ["Permutations", "p"]
    caption = (
        "Balanced accuracy against that of the whole procedure, tuning included, on labels "
        "shuffled between people. With N permutations p cannot fall below 1/(N + 1)."
    )
    return build_table("permutations", caption, header, rows, key_column_count=2)
