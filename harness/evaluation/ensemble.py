"""`auto` and `ensemble`, from the members' inner out-of-fold predictions and no new fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.evaluation.decision_rules import apply_decision_rule
from harness.evaluation.records import Predictions, UnitResult
from harness.model_selection.calibration import Calibration, fit_calibrations
from harness.model_selection.splits import compute_subject_weights

AUTO = "auto"
ENSEMBLE = "ensemble"
COMBINED_TITLES = {AUTO: "The inner folds' choice", ENSEMBLE: "Ensemble"}
ROW_LOSS_SD = 0.5


def compute_member_weights(losses: Sequence[float], subject_count: int) -> np.ndarray:
    """Return weights that fall by a factor e for each standard error of the inner loss.

    Near-equal members are averaged, and a member that missed the signal does not dilute the rest.
    """
    excess_losses = np.array(losses) - min(losses)
    weights = np.exp(-excess_losses * subject_count**0.5 / ROW_LOSS_SD)
    return weights / weights.sum()


def combine_units(
    members: Sequence[UnitResult], subjects: np.ndarray, decision: str
) -> list[UnitResult]:
    """Return the `auto` and `ensemble` units of one split.

    Parameters
    ----------
    members : sequence of UnitResult
        The classifiers' units of that split.
    subjects : ndarray of shape (n_cohort_rows,)
        The subject of each row of the cohort.
    decision : str
        The decision rule.
    """
    members = sorted(members, key=lambda unit: unit.key.classifier)
    best = min(members, key=lambda unit: unit.inner_loss)
    auto = UnitResult(
        key=replace(best.key, classifier=AUTO),
        predictions=best.predictions,
        inner_predictions=best.inner_predictions,
        calibration=best.calibration,
        inner_loss=best.inner_loss,
        train_subject_count=best.train_subject_count,
        params={"classifier": best.key.classifier},
        member_weights={best.key.classifier: 1.0},
        seconds=sum(unit.seconds for unit in members),
    )

    inner_losses = [unit.inner_loss for unit in members]
    weights = compute_member_weights(inner_losses, best.train_subject_count).tolist()
    inner_members = [unit.inner_predictions for unit in members]
    inner_scores = _pool_log_probabilities(inner_members, weights)
    sample_weight = compute_subject_weights(subjects[best.inner_predictions.rows])
    (calibration,), (inner_loss,) = fit_calibrations(
        inner_scores[None], best.inner_predictions.y_true, sample_weight
    )
    held_out_members = [unit.predictions for unit in members]
    member_weights = {unit.key.classifier: weight for unit, weight in zip(members, weights)}
    ensemble = replace(
        auto,
        key=replace(best.key, classifier=ENSEMBLE),
        predictions=predict_ensemble(held_out_members, weights, calibration, decision),
        inner_predictions=predict_ensemble(inner_members, weights, calibration, decision),
        calibration=calibration,
        inner_loss=float(inner_loss),
        params={"share": member_weights},
        member_weights=member_weights,
    )
    return [auto, ensemble]


def predict_ensemble(
    members: Sequence[Predictions],
    weights: Sequence[float],
    calibration: Calibration,
    decision: str,
) -> Predictions:
    """Return the ensemble's predictions, from its members' predictions for the same rows."""
    y_prob = calibration.compute_probabilities(_pool_log_probabilities(members, weights))
    y_pred = apply_decision_rule(y_prob, calibration.priors, decision)
    return replace(members[0], y_pred=y_pred, y_prob=y_prob)


def _pool_log_probabilities(members: Sequence[Predictions], weights: Sequence[float]) -> np.ndarray:
    probabilities = np.clip([member.y_prob for member in members], 1e-12, 1)
    return np.tensordot(weights, np.log(probabilities), 1)
