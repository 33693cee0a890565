"""The external cohorts that a study's final models have scored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from harness.data.cohort import Cohort
from harness.evaluation.ensemble import AUTO, predict_ensemble
from harness.evaluation.records import Predictions, SeriesKey, UnitResult
from harness.model_selection.splits import compute_subject_weights
from harness.storage.results_store import ResultsStore
from harness.storage.validation_store import (
    CohortPredictions,
    ExternalCohort,
    read_cohort_predictions,
    read_external_cohorts,
)
from harness.utils.formatting import format_item_list

WARNING_PREFIX = "WARNING: "
FinalUnits = Mapping[SeriesKey, UnitResult]


@dataclass(frozen=True)
class Validation:
    """An external cohort, and what the final models predicted for it.

    Attributes
    ----------
    name : str
        The name of its table.
    cohort : Cohort
    predictions : dict
        For each `SeriesKey`, the `Predictions` for the rows that have a label and whose subject
        did not train the models. Their `rows` index `cohort`.
    notes : list of str
        Who and what was not scored. A reason for caution begins with "WARNING: ".
    is_training_subject : boolean ndarray of shape (n_rows,), optional
        The rows of `cohort` whose subject trained the models.
    """

    name: str
    cohort: Cohort
    predictions: dict[SeriesKey, Predictions]
    notes: list[str]
    is_training_subject: np.ndarray | None = None

    def compute_row_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return weights for these `rows` of `cohort` that add up to one for each subject."""
        return compute_subject_weights(self.cohort.people.group.to_numpy()[rows])


def read_validations(store: ResultsStore, final_units: FinalUnits) -> dict[str, Validation]:
    """Return the stored validations by name."""
    validations = {}
    for external in read_external_cohorts(store):
        scored = read_cohort_predictions(store, external, final_units)
        validations[external.name] = build_validation(
            external, scored, final_units, store.settings.decision
        )
    return validations


def build_validation(
    external: ExternalCohort, scored: CohortPredictions, final_units: FinalUnits, decision: str
) -> Validation:
    """Return the predictions that may be scored: of labelled subjects who trained no model."""
    eligible = {}
    for key, predictions in add_combined_models(scored.predictions, final_units, decision).items():
        is_eligible = (predictions.y_true >= 0) & ~external.is_training_subject[predictions.rows]
        if is_eligible.any():
            eligible[key] = predictions.select(is_eligible)
    warnings = [WARNING_PREFIX + text for text in describe_failures(scored.failures)]
    notes = [*scored.notes, *external.notes, *warnings]
    return Validation(external.name, external.cohort, eligible, notes, external.is_training_subject)


def add_combined_models(
    predictions: Mapping[SeriesKey, Predictions], final_units: FinalUnits, decision: str
) -> dict[SeriesKey, Predictions]:
    """Return `predictions` with `auto` and `ensemble`, wherever all their members have some."""
    combined = {}
    for key, unit in final_units.items():
        member_keys = [key._replace(classifier=name) for name in unit.member_weights] or [key]
        if any(member_key not in predictions for member_key in member_keys):
            continue
        members = [predictions[member_key] for member_key in member_keys]
        if key in predictions or key.classifier == AUTO:
            combined[key] = members[0]
        else:
            weights = list(unit.member_weights.values())
            combined[key] = predict_ensemble(members, weights, unit.calibration, decision)
    return combined


def describe_failures(failures: Mapping[SeriesKey, str]) -> list[str]:
    """Return a sentence for each reason why final models have no predictions."""
    names_by_reason = defaultdict(list)
    for key, reason in failures.items():
        names_by_reason[reason].append("/".join(key))
    return [
        f"no predictions from {format_item_list(names, 4)}: {reason.rstrip('.')}."
        for reason, names in names_by_reason.items()
    ]
