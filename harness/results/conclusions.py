"""What a study shows about each task and biomarker set, as typed records."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from harness.evaluation.records import SeriesKey
from harness.metrics.best_set import compute_detectable_difference, convert_loss_to_accuracy
from harness.metrics.classification import PRIMARY_METRIC, RANKING_METRIC
from harness.metrics.statistical_tests import Estimate
from harness.results.study_scores import StudyScores


class ControlVerdict(StrEnum):
    """Whether a biomarker set beats every control on the ranking metric."""

    BEATS_ALL = "beats all"
    NOT_SHOWN = "not shown"
    NO_CONTROLS = "no controls"


@dataclass(frozen=True)
class Conclusion:
    """The answer for one task and biomarker set.

    Attributes
    ----------
    task, features : str
    winner : str
        The classifier with the lowest class-balanced log loss on `splits`.
    runner_up : str, optional
        None if only one classifier is ranked.
    splits : list of str
        The splits that all ranked classifiers finished.
    score : Estimate
        The winner's balanced accuracy on `splits`.
    margin, accuracy_margin : Estimate, optional
        The winner's lead over the runner-up in class-balanced log loss, and in balanced accuracy.
        Positive values favour the winner.
    best_set, ruled_out : list of str
        The classifiers that may be the best, and the others, both in the order of their ranks.
    unranked : list of str
        The classifiers that finished too few splits to be ranked.
    detectable_loss, detectable_accuracy : float
        The deficit in class-balanced log loss that rules a classifier out with 80% power, and its
        approximate equivalent in balanced accuracy. NaN without a runner-up.
    representative : str, optional
        `auto`, or the only classifier: the series that was not picked in hindsight.
    control_verdict : ControlVerdict
    beaten_controls, unbeaten_controls : list of str
        The control feature sets that `representative` is, and is not, shown to beat.
    shifted_splits : list of str
        The held-out values at which the winner's AUC holds up but its threshold does not.
    """

    task: str
    features: str
    winner: str
    runner_up: str | None
    splits: Sequence[str]
    score: Estimate
    margin: Estimate | None
    accuracy_margin: Estimate | None
    best_set: Sequence[str]
    ruled_out: Sequence[str]
    unranked: Sequence[str]
    detectable_loss: float
    detectable_accuracy: float
    representative: str | None
    control_verdict: ControlVerdict
    beaten_controls: Sequence[str]
    unbeaten_controls: Sequence[str]
    shifted_splits: Sequence[str]


def draw_conclusions(
    scores: StudyScores,
    ranking: pd.DataFrame,
    feature_set_comparisons: pd.DataFrame,
    threshold_shifts: pd.DataFrame,
) -> dict[str, list[Conclusion]]:
    """Return each task's conclusions, from the `Results` tables of the same names."""
    conclusions: dict[str, list[Conclusion]] = {task: [] for task in scores.tasks}
    for _, ranks in ranking.groupby(["task", "features"], sort=False):
        conclusion = _draw_conclusion(scores, ranks, feature_set_comparisons, threshold_shifts)
        conclusions[conclusion.task].append(conclusion)
    return conclusions


def _draw_conclusion(
    scores: StudyScores,
    ranks: pd.DataFrame,
    feature_set_comparisons: pd.DataFrame,
    threshold_shifts: pd.DataFrame,
) -> Conclusion:
    winner, *others = map(SeriesKey, ranks.task, ranks.features, ranks.classifier)
    task, features, _ = winner
    candidates = scores.list_classifier_series(task, features)
    ranked, splits = scores.select_shared_splits(candidates, RANKING_METRIC)

    margins = [scores.estimate_difference(key, winner, RANKING_METRIC, splits) for key in others]
    accuracy_margin = None
    detectable_loss = detectable_accuracy = np.nan
    if others:
        accuracy_margin = scores.estimate_difference(winner, others[0], PRIMARY_METRIC, splits)
        detectable_loss = compute_detectable_difference(margins, scores.count_smallest_class(task))
        class_count = len(scores.tasks[task].classes)
        winner_loss = ranks["mean"].iloc[0]
        detectable_accuracy = convert_loss_to_accuracy(detectable_loss, winner_loss, class_count)

    controls = scores.list_feature_sets(task, is_control=True)
    beaten_controls = _find_beaten_controls(feature_set_comparisons, task, features)
    unbeaten_controls = [name for name in controls if name not in beaten_controls]
    representative = scores.find_representative(task, features)
    return Conclusion(
        task=task,
        features=features,
        winner=winner.classifier,
        runner_up=others[0].classifier if others else None,
        splits=splits,
        score=scores.estimate_score(winner, PRIMARY_METRIC, splits),
        margin=margins[0] if others else None,
        accuracy_margin=accuracy_margin,
        best_set=ranks.classifier[ranks.in_best_set].tolist(),
        ruled_out=ranks.classifier[~ranks.in_best_set].tolist(),
        unranked=[key.classifier for key in candidates if key not in ranked],
        detectable_loss=detectable_loss,
        detectable_accuracy=detectable_accuracy,
        representative=representative.classifier if representative else None,
        control_verdict=_get_control_verdict(controls, unbeaten_controls),
        beaten_controls=beaten_controls,
        unbeaten_controls=unbeaten_controls,
        shifted_splits=_find_shifted_splits(threshold_shifts, winner),
    )


def _find_beaten_controls(tests: pd.DataFrame, task: str, features: str) -> list[str]:
    is_relevant = (tests.task == task) & (tests.metric == RANKING_METRIC) & tests.is_control
    return tests.b_features[is_relevant & (tests.better_features == features)].tolist()


def _get_control_verdict(controls: list[str], unbeaten_controls: list[str]) -> ControlVerdict:
    if not controls:
        return ControlVerdict.NO_CONTROLS
    if unbeaten_controls:
        return ControlVerdict.NOT_SHOWN
    return ControlVerdict.BEATS_ALL


def _find_shifted_splits(threshold_shifts: pd.DataFrame, key: SeriesKey) -> list[str]:
    shifts = threshold_shifts.itertuples()
    return [
        str(shift.split)
        for shift in shifts
        if shift.is_shifted and (shift.task, shift.features, shift.classifier) == key
    ]
