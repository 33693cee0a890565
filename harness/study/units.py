"""Expand a plan into its units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness.evaluation.records import MAIN_VARIANT, UnitKey, Variant, VariantKind
from harness.evaluation.task_data import TaskData
from harness.evaluation.unit_spec import UnitSpec
from harness.exceptions import InputError
from harness.model_selection.splits import (
    INNER_FOLD_COUNT,
    SUBSAMPLE_PART_COUNT,
    UNLABELED,
    Split,
    count_training_clusters,
    make_final_split,
    permute_labels,
    subsample_split,
)
from harness.plugin_api.preprocessing import FeatureSetKind
from harness.preprocessing.encoding import RowEncoder
from harness.study.plan import Plan
from harness.study.task_plans import TaskPlan, make_outer_splits
from harness.utils.random import derive_seed

MAX_UNITS = 500_000
UNLABELED_SHARES = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class _VariantPlan:
    variant: Variant
    y: np.ndarray
    splits: list[Split]


def build_unit_specs(plan: Plan) -> list[UnitSpec]:
    """Return every unit of the study."""
    _check_unit_count(plan)
    people = plan.cohort.people
    specs: list[UnitSpec] = []
    for features, feature_set in plan.feature_sets.items():
        rows = RowEncoder.from_cohort(plan.cohort, feature_set.spec).encode_cohort(plan.cohort)
        for task_plan in plan.tasks.values():
            for variant_plan in _iterate_variants(plan, task_plan, feature_set.spec.kind):
                data = TaskData(
                    feature_spec=feature_set.spec,
                    steps=feature_set.steps,
                    rows=rows,
                    y=variant_plan.y,
                    subjects=people.group.to_numpy(),
                    clusters=people.cluster.to_numpy(),
                    classes=task_plan.task.classes,
                )
                specs += _iterate_specs(plan, task_plan.task.name, features, variant_plan, data)
    return specs


def _check_unit_count(plan: Plan) -> None:
    split_count = sum(len(task_plan.splits) for task_plan in plan.tasks.values())
    series_count = sum(len(feature_set.classifiers) for feature_set in plan.feature_sets.values())
    variant_count = SUBSAMPLE_PART_COUNT if plan.settings.learning_curve else 1
    unit_count = split_count * series_count * (variant_count + plan.settings.permutations)
    if unit_count > MAX_UNITS:
        raise InputError(
            f"This study has {unit_count:,} units, past the limit of {MAX_UNITS:,}. Ask for fewer "
            "--permutations, --repeats or --classifiers."
        )


def _iterate_specs(
    plan: Plan, task: str, features: str, variant_plan: _VariantPlan, data: TaskData
) -> Iterator[UnitSpec]:
    variant = variant_plan.variant
    kind = data.feature_spec.kind
    settings = plan.settings
    if kind is FeatureSetKind.PANEL:
        # A few markers need no more than the default penalty.
        settings = settings.model_copy(update={"trials": 0})
    is_explained = (
        settings.explain and variant == MAIN_VARIANT and kind is FeatureSetKind.BIOMARKERS
    )
    for split in variant_plan.splits:
        for classifier in plan.feature_sets[features].classifiers:
            key = UnitKey(task, features, classifier.name, split.name, variant)
            if key.series in plan.skipped_series:
                continue
            if variant.kind is VariantKind.UNLABELED and not classifier.unlabeled:
                continue
            explain = is_explained and split.repeat == 0 and not key.is_final
            yield UnitSpec(key, data, split, classifier, settings, explain)


def _iterate_variants(
    plan: Plan, task_plan: TaskPlan, kind: FeatureSetKind
) -> Iterator[_VariantPlan]:
    splits = list(task_plan.splits)
    # The other controls describe this cohort, and mean nothing for new subjects.
    if not kind.is_control or kind is FeatureSetKind.DEMOGRAPHICS:
        splits.append(make_final_split(task_plan.y))
    yield _VariantPlan(MAIN_VARIANT, task_plan.y, splits)
    if not kind.is_control:
        yield from _iterate_permutations(plan, task_plan)
    if kind is FeatureSetKind.BIOMARKERS:
        yield from _iterate_unlabeled_draws(plan, task_plan)
        yield from _iterate_subsamples(plan, task_plan)


def _iterate_permutations(plan: Plan, task_plan: TaskPlan) -> Iterator[_VariantPlan]:
    task = task_plan.task.name
    clusters = plan.cohort.people.cluster.to_numpy()
    # Permuting within the held-out values keeps the class counts of each.
    blocks = plan.cohort.people.split.fillna("").to_numpy(object)
    for draw in range(1, plan.settings.permutations + 1):
        seed = derive_seed(plan.settings.seed, task, "shuffle", draw)
        y = permute_labels(task_plan.y, clusters, blocks, seed)
        splits = make_outer_splits(task, y, plan.cohort, plan.settings)
        yield _VariantPlan(Variant(VariantKind.PERMUTATION, draw), y, splits)


def _iterate_unlabeled_draws(plan: Plan, task_plan: TaskPlan) -> Iterator[_VariantPlan]:
    subjects = plan.cohort.people.group.to_numpy()
    unlabeled_subjects = np.unique(subjects[task_plan.y == UNLABELED])
    total_count = len(unlabeled_subjects)
    if total_count == 0:
        return
    subject_counts = sorted({round(share * total_count) for share in UNLABELED_SHARES})
    first_repeat = [split for split in task_plan.splits if split.repeat == 0]
    for draw in range(1, plan.settings.unlabeled_draws + 1):
        seed = derive_seed(plan.settings.seed, task_plan.task.name, draw)
        order = np.random.default_rng(seed).permutation(unlabeled_subjects)
        for subject_count in subject_counts:
            # With none of the subjects, or all of them, every draw is the same.
            if draw > 1 and subject_count in (0, total_count):
                continue
            is_drawn = np.isin(subjects, order[:subject_count])
            splits = [
                replace(split, unlabeled=split.unlabeled[is_drawn[split.unlabeled]])
                for split in first_repeat
            ]
            variant = Variant(VariantKind.UNLABELED, draw, subject_count)
            yield _VariantPlan(variant, task_plan.y, splits)


def _iterate_subsamples(plan: Plan, task_plan: TaskPlan) -> Iterator[_VariantPlan]:
    if not plan.settings.learning_curve:
        return
    people = plan.cohort.people
    y = task_plan.y
    clusters = people.cluster.to_numpy()
    seed = derive_seed(plan.settings.seed, task_plan.task.name, "subsample")
    for part_count in range(1, SUBSAMPLE_PART_COUNT):
        splits = [
            subsample_split(split, y, clusters, part_count, seed) for split in task_plan.splits
        ]
        cluster_counts = [
            count_training_clusters(split, y, clusters, class_index)
            for split in splits
            for class_index in range(len(task_plan.task.classes))
        ]
        if min(cluster_counts) >= INNER_FOLD_COUNT:
            subject_count = people.group.iloc[splits[0].train].nunique()
            yield _VariantPlan(Variant(VariantKind.SUBSAMPLE, part_count, subject_count), y, splits)
