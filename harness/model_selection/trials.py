"""Record an Optuna trial, replay it, and find its parameters at the ends of their ranges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.plugin_api.classifier import Classifier, Params, Shape

if TYPE_CHECKING:
    import optuna

MIN_RANGE_VALUES = 5  # In a smaller range, selecting an end says nothing.
BOUND_MARGIN = 0.03


@dataclass(frozen=True)
class TrialRecord:
    """What the search drew for a candidate.

    Attributes
    ----------
    draws : dict
        Optuna's internal value of each parameter: a number, or the index of a choice.
    path_index : int
        The candidate's index along the classifier's `Path`.
    shape : Shape
        The shape that the search space was given.
    """

    draws: Mapping[str, float]
    path_index: int
    shape: Shape


def record_trial(trial: "optuna.Trial", path_index: int, shape: Shape) -> TrialRecord:
    """Return the record of the candidate at `path_index` of `trial`."""
    draws = {
        name: distribution.to_internal_repr(trial.params[name])
        for name, distribution in trial.distributions.items()
    }
    return TrialRecord(draws, path_index, shape)


def replay_trial(classifier: Classifier, record: TrialRecord) -> Params:
    """Return the parameters that the search space of `classifier` gives for `record`."""
    from optuna.trial import FixedTrial

    class ReplayedTrial(FixedTrial):
        def _suggest(self, name: str, distribution: Any) -> Any:
            return distribution.to_external_repr(record.draws[name])

    return classifier.suggest(ReplayedTrial({}), record.shape)[record.path_index]


def find_params_at_bounds(
    classifier: Classifier, trial: "optuna.Trial", path: list[Params], path_index: int
) -> dict[str, str]:
    """Return "low" or "high" for each numeric parameter that lies at an end of its range."""
    relative_positions = {}
    for name, distribution in trial.distributions.items():
        if _is_wide_range(distribution):
            relative_positions[name] = _get_relative_position(distribution, trial.params[name])

    if classifier.path is not None and len(path) >= MIN_RANGE_VALUES:
        name = classifier.path.parameter
        values = [params[name] for params in path]
        if isinstance(values[0], int | float):
            ranks = np.argsort(values).argsort()
            relative_positions[name] = ranks[path_index] / (len(path) - 1)

    params_at_bounds = {}
    for name, position in relative_positions.items():
        if position < BOUND_MARGIN:
            params_at_bounds[name] = "low"
        elif position > 1 - BOUND_MARGIN:
            params_at_bounds[name] = "high"
    return params_at_bounds


def _is_wide_range(distribution: Any) -> bool:
    if hasattr(distribution, "choices"):
        return False
    step = distribution.step or 0
    return distribution.high - distribution.low > (MIN_RANGE_VALUES - 2) * step


def _get_relative_position(distribution: Any, value: float) -> float:
    scale = math.log if distribution.log else float
    low = scale(distribution.low)
    high = scale(distribution.high)
    return (scale(value) - low) / (high - low)
